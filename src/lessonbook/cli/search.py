"""`lessons search`: its text, and a short path that runs a plain search without typer."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from lessonbook.cli.output import Line, Reply, Styled, count, quoted, table
from lessonbook.cli.session import Session
from lessonbook.search.results import WITH_SOURCES

_VERDICTS = {
    "match": Styled("match: the first hit fits this failure.", "good"),
    "possible": Styled("possible: these may not fit. Check before you act on one.", "caution"),
    "none": Styled(
        "none: no lesson fits. Once you have solved it, write one with `lessons new`.", "strong"
    ),
}


def run_plain_search(arguments: list[str]) -> int | None:
    """The exit code, or None if typer must read the arguments: for any but the common options."""
    session, words, values, rest = Session(), list[str](), {}, iter(arguments)
    for argument in rest:
        name, equals, value = argument.partition("=")
        if argument == "--":
            words += rest
        elif argument == "--json":
            session.as_json = True
        elif name in ("--repo", "--agent", "--project"):
            values[name] = value if equals else next(rest, "")
        elif argument.startswith("-") and argument != "-":
            return None
        else:
            words.append(argument)
    repo = values.get("--repo")
    is_wrong = not all(values.values()) or (repo and not os.access(repo, os.R_OK))
    if is_wrong or os.environ.get("LESSONS_ENGINE"):
        return None
    session.repo = Path(repo) if repo else None
    session.named_agent, session.project = values.get("--agent"), values.get("--project")
    return session.perform(lambda: _plain_reply(session, words))


def _plain_reply(session: Session, words: list[str]) -> Reply:
    """What `Corpus.search` finds, without its dataclasses: they cost a tenth of the process."""
    found = session.api._find(query_text(session, words), WITH_SOURCES, record=True)
    return result_reply(found.verdict, list(found.hit_fields()), found.warnings)


def query_text(session: Session, words: list[str] | None) -> str:
    return " ".join(words) if words and words != ["-"] else session.read_stdin("query")


def result_reply(verdict: str, hits: list[dict[str, Any]], warnings: tuple[str, ...]) -> Reply:
    lines: list[Line] = [_VERDICTS[verdict]]
    for number, hit in enumerate(hits, 1):
        lines += ["", *hit_lines(hit, f"{number}. ")]
    return Reply({"verdict": verdict, "hits": hits, "warnings": warnings}, lines, 0 if hits else 1)


def hit_lines(hit: Mapping[str, Any], prefix: str = "") -> Iterator[Line]:
    yield Styled(f"{prefix}{hit['title']}", "strong")
    yield Styled(f"   {' | '.join(facts_of(hit))}", "faint" if hit["reviewed"] else "caution")
    yield from (Styled(f"   warning: {warning}", "caution") for warning in hit["warnings"])
    yield from quoted("Problem", hit["problem"])
    yield from quoted("Solution", hit["solution"])
    if signals := hit["explanation"]:
        yield f"   Matched: {', '.join(hit['matched'])}"
        yield from table([("  ", name, f"{value:+.2f}") for name, value in signals.items()])


def facts_of(record: Mapping[str, Any]) -> Iterator[str]:
    """The name and the standing of a hit, or of a record that is shown."""
    yield f"{record['id']}#{record['anchor']}" if record["anchor"] else record["id"]
    if record.get("confidence") is not None:
        yield f"confidence {record['confidence']:.2f}"
    origin = f"the source {record['source']}" if record["source"] else record["author"]
    unreviewed = f"UNREVIEWED, from {origin}" if origin else "UNREVIEWED"
    yield f"reviewed, {record['evidence_level']}" if record["reviewed"] else unreviewed
    if record["status"] != "published":
        yield record["status"]
    if record["projects"]:
        yield f"only for {', '.join(record['projects'])}"
    if record["confirmations"]:
        yield f"confirmed on {count(record['confirmations'], 'machine')}"
    yield from (f"flagged {reason} by {number}" for reason, number in record["flags"].items())
