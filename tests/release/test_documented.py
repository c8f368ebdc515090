"""Whatever the user docs show is there: commands, flags, variables, settings and the API."""

import inspect
import re
import tomllib
from pathlib import Path

import anyio
import pytest

import lessonbook
from lessonbook import cli, mcp
from lessonbook.mcp.tooling import Context

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("plugin/**/*.md")]
SOURCE = "\n".join(file.read_text() for file in (ROOT / "src").rglob("*.py"))


def shown_code(page):
    """Each line of its code blocks, and each code span."""
    text = page.read_text().replace("\\\n", " ")
    blocks = re.findall(r"(?ms)^```(?:sh|console|yaml)\n(.*?)^```", text)
    prose = re.sub(r"(?ms)^```.*?^```", "", text)
    return [*"\n".join(blocks).splitlines(), *re.findall(r"`([^`]+)`", prose)]


def table_under(page, heading):
    section = (ROOT / "docs" / page).read_text().partition(f"## {heading}\n")[2]
    rows = re.search(r"(?m)(^\|.*\n)+", section)[0].splitlines()[2:]
    return [[re.findall(r"`(\w+)`", cell) for cell in row.split("|")[1:-1]] for row in rows]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_each_command_that_a_page_shows_takes_its_flags(page):
    program = cli.build()
    for code in shown_code(page):
        unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "", code)
        for line in re.findall(r"(?:^|^\$ |\| |&& )lessons ([a-z][^|#&;]*)", unquoted):
            command, words = program, line.partition(" -- ")[0].split()
            while hasattr(command, "commands") and words and not words[0].startswith("-"):
                assert words[0] in command.commands, code
                command = command.commands[words.pop(0)]
            flags = {"--help", *(name for each in command.params for name in each.opts)}
            given = {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)}
            assert given <= flags or command.name in ("run", "hook"), code


def test_each_variable_that_the_docs_name_is_read():
    named = {name for page in PAGES for name in re.findall(r"\bLESSONS_[A-Z_]+", page.read_text())}
    assert len(named) > 5
    assert {name for name in named if name not in SOURCE} <= {"LESSONS_TEST_GITEA"}


def test_the_api_has_the_methods_and_results_of_its_page():
    rows = table_under("api.md", "Methods and results")
    methods = {name for name, _ in inspect.getmembers(lessonbook.Corpus, inspect.isfunction)}
    assert {name for row in rows for name in row[0]} == {m for m in methods if m[0] != "_"}
    types = [name for row in rows for name in row[1] if name[0].isupper()]
    errors = [name for row in table_under("api.md", "Errors") for name in row[0]]
    assert all(inspect.isclass(getattr(lessonbook, name)) for name in types)
    assert all(issubclass(getattr(lessonbook, name), lessonbook.LessonsError) for name in errors)


def test_the_server_has_the_tools_of_its_page():
    tools = anyio.run(mcp.Server(Context(None, None)).list_tools)
    rows = table_under("hosts.md", "The MCP server")
    assert {name for row in rows for name in row[0]} == {tool.name for tool in tools}


def test_the_changelog_starts_with_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.search(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text())[1] == version
