"""What a command answers, and how that reaches a terminal, a pipe or a JSON reader."""

import json
import os
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import typer

from lessonbook.errors import option
from lessonbook.text import visible

if TYPE_CHECKING:
    from lessonbook.records.lint import Finding

_STYLES: dict[str, dict[str, Any]] = {
    "strong": {"bold": True},
    "faint": {"dim": True},
    "good": {"fg": "green", "bold": True},
    "added": {"fg": "green"},
    "caution": {"fg": "yellow"},
    "bad": {"fg": "red"},
}


class Styled(NamedTuple):
    text: str
    style: str


Line = str | Styled


class Reply(NamedTuple):
    """`data` is a result or a dict. For a person, the texts in its `warnings` go to stderr."""

    data: Any
    lines: Iterable[Line] = ()
    code: int = 0


def as_dict(data: Any) -> dict[str, Any]:
    return (
        {f.name: getattr(data, f.name) for f in fields(data)} if is_dataclass(data) else dict(data)
    )


def print_json(data: dict[str, Any]) -> None:
    typer.echo(json.dumps(data, ensure_ascii=False, default=as_dict))


def say(lines: Iterable[Line], *, err: bool = False) -> None:
    """Corpus text cannot move the cursor or colour anything: only the styles here do."""
    coloured = (sys.stderr if err else sys.stdout).isatty() and not os.environ.get("NO_COLOR")
    for line in lines:
        text = visible(line if isinstance(line, str) else line.text)
        if coloured and isinstance(line, Styled):
            text = typer.style(text, **_STYLES[line.style])
        with suppress(OSError) if err else nullcontext():  # a lost remark changes no outcome
            typer.echo(text, err=err)


def warn(warnings: Iterable[object]) -> None:
    say(
        (Styled(f"warning: {each}", "caution") for each in warnings if isinstance(each, str)),
        err=True,
    )


def quoted(label: str, text: str) -> Iterator[Line]:
    if text.strip():
        yield Styled(f"   {label}", "faint")
        yield textwrap.indent(text.strip("\n"), "   > ", lambda _: True)


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Columns that line up. The last may be of any width."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def with_flags(message: str) -> str:
    return re.sub(option(r"(\w+)"), lambda name: f"--{name[1].replace('_', '-')}", message)


def finding_lines(findings: Iterable["Finding"]) -> Iterator[Line]:
    for each in findings:
        style = "bad" if each.level == "error" else "caution"
        yield Styled(f"{each.path}:{each.line}: {each.level}: {with_flags(each.message)}", style)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def show_progress(
    done: int, total: int, text: str = "Indexing {:,} of {:,} records", every: int = 10_000
) -> None:
    """A log gets a line after `every` steps, and a terminal one line that is kept current."""
    if sys.stderr.isatty():
        line = text.format(done, total) if done < total else ""
        typer.echo(f"\r\x1b[K{line}", err=True, nl=False)
    elif done < total and done % every == 0:
        typer.echo(text.format(done, total), err=True)
