"""The files of a new corpus repository."""

import base64
import hashlib
import io
import re
import zipfile
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

from lessonbook.config import FORMAT, ForgeKind
from lessonbook.errors import LessonsError
from lessonbook.records.layout import STARTER

WHEEL_PATTERN = ".github/lessonbook-*.whl"
EMAIL, LOGIN = r"[\w.+'=%~\[\]()@-]+", r"[\w.-]*"
_PACKAGE = Path(__file__).resolve().parents[1]
_TEMPLATES = _PACKAGE / "review" / "templates"
_LEFT_OUT = {"__pycache__", "starter"}  # a source tree has the starter lessons elsewhere
# GitHub reads .github/CODEOWNERS first, and Gitea only the one at the top.
_TEMPLATE_BY_PATH = {
    "lessons.toml": "lessons.toml.j2",
    "README.md": "readme.md.j2",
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


@cache
def own_wheel() -> tuple[str, bytes]:
    """The path and content of the running tool as a wheel, which a corpus's workflows install.

    The tool is on no index, and an installed one has no source tree to build from.
    """
    installed = distribution("lessonbook")
    info = f"lessonbook-{installed.version}.dist-info"
    files = {
        file.relative_to(_PACKAGE.parent).as_posix(): file.read_bytes()
        for file in sorted(_PACKAGE.rglob("*"))
        if file.is_file() and _LEFT_OUT.isdisjoint(file.relative_to(_PACKAGE).parts)
    }
    for file in sorted(STARTER.rglob("*.md")):
        files[f"lessonbook/starter/{file.relative_to(STARTER).as_posix()}"] = file.read_bytes()
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    archive, rows = io.BytesIO(), []
    with zipfile.ZipFile(archive, "w") as wheel:
        for name, content in files.items():
            wheel.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode()
            rows.append(f"{name},sha256={digest.rstrip('=')},{len(content)}\n")
        record = "".join([*rows, f"{info}/RECORD,,\n"])
        wheel.writestr(zipfile.ZipInfo(f"{info}/RECORD"), record, zipfile.ZIP_DEFLATED)
    return WHEEL_PATTERN.replace("*", f"{installed.version}-py3-none-any"), archive.getvalue()


def lesson_template() -> str:
    return (_TEMPLATES / "lesson.md").read_text("utf-8")


class Scaffold(NamedTuple):
    """What the templates are filled with."""

    email: str  # of the first maintainer
    branch: str
    id: str = ""
    login: str = ""
    forge: ForgeKind = "git"
    fleet: bool = False
    install: str = ""
    address: str = ""  # for `lessons join`
    subfolder: str = ""


def corpus_files(scaffold: Scaffold) -> dict[str, str]:
    """Each file's text by its path."""
    import jinja2
    import tomlkit

    # These three reach workflows and CODEOWNERS, where no quoting makes any text safe.
    for value, pattern, what, next_step in (
        (scaffold.email, EMAIL, "e-mail address", "Set git's user.email."),
        (scaffold.login, LOGIN, "login", "Give the account's name on the forge."),
        (scaffold.branch, r"\w[\w./-]*", "default branch", "Give it a plain name like main."),
    ):
        if not re.fullmatch(pattern, value):
            raise LessonsError(f"{value!r} cannot be a corpus's {what}. {next_step}")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        # Workflows have their own use for braces.
        variable_start_string="[=",
        variable_end_string="=]",
        block_start_string="[%",
        block_end_string="%]",
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    environment.filters["toml"] = lambda value: tomlkit.item(value).as_string()
    values = {"format": FORMAT, "wheel": WHEEL_PATTERN, **scaffold._asdict()}
    return {
        path: environment.get_template(name).render(values)
        for path, name in _TEMPLATE_BY_PATH.items()
        # A forge reads workflows and forms only at the top, which would be the code's.
        if not scaffold.subfolder or path in ("lessons.toml", "README.md", "TEMPLATE.md")
    } | {"lessons/.gitkeep": ""}
