"""The files of a new corpus repository."""

import re
from importlib.resources import files
from typing import TYPE_CHECKING

from lessonbook.config import FORMAT, ForgeKind
from lessonbook.errors import LessonsError
from lessonbook.review.wheel import WHEEL_PATTERN

if TYPE_CHECKING:
    import jinja2

# GitHub reads .github/CODEOWNERS first, and Gitea only the one at the top.
_TEMPLATE_BY_PATH = {
    "lessons.toml": "lessons.toml.j2",
    "TEMPLATE.md": "lesson.md",
    "CONTRIBUTING.md": "contributing.md.j2",
    "CODEOWNERS": "codeowners-gitea.j2",
    ".github/CODEOWNERS": "codeowners-github.j2",
    ".github/ISSUE_TEMPLATE/new-lesson.yml": "form-new-lesson.yml",
    ".github/ISSUE_TEMPLATE/failure-note.yml": "form-failure-note.yml",
    ".github/ISSUE_TEMPLATE/wrong-lesson.yml": "form-wrong-lesson.yml",
    ".github/pull_request_template.md": "pull-request.md",
    ".github/workflows/lessons-check.yml": "workflow-check.yml.j2",
    ".github/workflows/lessons-curate.yml": "workflow-curate.yml.j2",
}


def lesson_template() -> str:
    return _source("lesson.md")


def corpus_files(
    *,
    id: str,
    maintainer_email: str,
    maintainer_login: str,
    forge: ForgeKind,
    fleet: bool,
    install_source: str,
    default_branch: str,
) -> dict[str, str]:
    """Each file's text by its path. The login and the install source may be empty."""
    import tomlkit

    # These three reach workflows and CODEOWNERS, where no quoting makes any text safe.
    login = maintainer_login.removeprefix("@")
    _require(maintainer_email, r"[\w.+'=%~\[\]()@-]+", "e-mail address", "Set git's user.email.")
    _require(login, r"[\w.-]*", "login", "Give the account's name on the forge.")
    _require(default_branch, r"\w[\w./-]*", "default branch", "Give it a plain name like main.")
    environment = _environment()
    environment.filters["toml"] = lambda value: tomlkit.item(value).as_string()
    values = {
        "format": FORMAT,
        "id": id,
        "email": maintainer_email,
        "login": login,
        "forge": forge,
        "fleet": fleet,
        "install": install_source,
        "wheel": WHEEL_PATTERN,
        "branch": default_branch,
    }
    texts = {
        path: environment.get_template(name).render(values)
        for path, name in _TEMPLATE_BY_PATH.items()
    }
    return {**texts, "lessons/.gitkeep": ""}


def readme(*, join_address: str, subfolder: str) -> str:
    """The address is empty if it is not known, or is of no use on another machine."""
    template = _environment().get_template("readme.md.j2")
    return template.render(address=join_address, subfolder=subfolder, wheel=WHEEL_PATTERN)


def _environment() -> "jinja2.Environment":
    import jinja2

    return jinja2.Environment(
        loader=jinja2.FunctionLoader(_source),
        # Workflows have their own use for braces.
        variable_start_string="[=",
        variable_end_string="=]",
        block_start_string="[%",
        block_end_string="%]",
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )


def _source(name: str) -> str:
    return (files("lessonbook.review") / "templates" / name).read_text(encoding="utf-8")


def _require(value: str, pattern: str, what: str, next_step: str) -> None:
    if not re.fullmatch(pattern, value):
        raise LessonsError(f"{value!r} cannot be a corpus's {what}. {next_step}")
