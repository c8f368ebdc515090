"""Writes commands.md from the program's own help."""

from pathlib import Path

from lessonbook import cli

PAGE = Path(__file__).with_name("commands.md")
COMMON = ("--repo", "--agent", "--json")
HEAD = """\
# Commands

Generated from `--help` by `make docs`.

| Every command takes | Meaning |
|---|---|
| `--repo PATH` | The corpus. [The default](fleet.md#nodes) is `LESSONS_REPO` or the nearest |
| `--agent NAME` | The agent. Default: `LESSONS_AGENT`, or git's user name |
| `--json` | Print one object, with `corpus` and, on failure, `error` |

| Exit code | Meaning |
|---|---|
| 0 | Success, which includes work that was queued |
| 1 | Nothing found, lint errors, pre-flight warnings or a failed verification |
| 2 | An error, with its cause and the next step on stderr |
| 3 | A bug in `lessons` |
| 130, 141 | It was interrupted; its reader went away before it had an outcome |

`run`, `hook`, `mcp` and `sync --watch` follow their own protocols. Without a terminal nothing
prompts. `lessons --install-completion` sets up the shell's completion.
"""


def sections(command, path):
    for name, inner in getattr(command, "commands", {}).items():
        yield from sections(inner, f"{path} {name}")
    if not hasattr(command, "commands"):
        rows = [row(each) for each in command.params if each.opts[0] not in COMMON]
        table = ["", "| | |", "|---|---|", *rows] if rows else []
        yield "\n".join([f"## {path}", "", " ".join(command.help.split()), *table, ""])


def row(parameter):
    if parameter.param_type_name == "option":
        name = ", ".join(f"`{flag}`" for flag in parameter.opts)
    else:
        name = (
            f"`{(parameter.metavar or parameter.name.upper()).replace('[', '').replace(']', '')}`"
        )
    default = f" Default: {parameter.default}." if parameter.default else ""
    return f"| {name} | {parameter.help}{default}{' Required.' * parameter.required} |"


def page():
    return "\n".join([HEAD, *sections(cli.build(), "lessons")])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
