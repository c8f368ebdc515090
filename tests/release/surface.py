"""Everything that a program may rely on, a line each."""

import dataclasses
import inspect
import json
import re
from pathlib import Path

import anyio

import lessonbook
from lessonbook import cli, mcp
from lessonbook.mcp.tooling import Context
from tests.fleet import LESSONS, Fleet, git, lesson_text, write
from tests.hosts import transcripts

PORT = LESSONS["port"][1]
SKILL = "---\nname: deploy\ndescription: Roll a release out.\n---\nDrain the nodes.\n"
# These objects are keyed by data, such as agents' names.
KEYED = ("report.tokens", "report.agents", "report.projects", "explanation", "flags", "tools")


def commands(command=None, path=()):
    command = command or cli.build()
    for name, each in getattr(command, "commands", {}).items():
        yield from commands(each, (*path, name))
    if path and not hasattr(command, "commands"):
        yield " ".join(path), command


def python_names():
    for name in lessonbook.__all__:
        yield f"python {name}"
        if dataclasses.is_dataclass(value := getattr(lessonbook, name)):
            yield from (f"python {name}.{field.name}" for field in dataclasses.fields(value))
    members = vars(lessonbook.Corpus).items()
    methods = [each for name, each in members if inspect.isfunction(each) and name[0] != "_"]
    for function in (lessonbook.Corpus.__init__, *methods):
        for position, each in enumerate(inspect.signature(function).parameters.values()):
            place = "keyword" if each.kind == each.KEYWORD_ONLY else position
            default = "" if each.default is each.empty else f"={each.default!r}"
            yield f"python {function.__qualname__} {place} {each.name}{default}"


def flags():
    for name, command in commands():
        required = [each.opts[0] for each in command.params if each.required]
        yield f"command {name} requires {required}"
        for position, each in enumerate(command.params):
            if each.param_type_name == "option":
                yield from (f"command {name} {flag}" for flag in each.opts)
            else:
                yield f"command {name} operand {position}"


def schema_lines(prefix, schema, definitions):
    schema = definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)
    if "type" in schema:
        yield f"{prefix} {schema['type']}"
    yield from (f"{prefix} = {choice}" for choice in schema.get("enum", ()))
    for option in schema.get("anyOf", ()):
        yield from schema_lines(prefix, option, definitions)
    if "items" in schema:
        yield from schema_lines(f"{prefix}[]", schema["items"], definitions)
    for name, inner in schema.get("properties", {}).items():
        yield from schema_lines(f"{prefix}.{name}", inner, definitions)


def mcp_schemas():
    for tool in anyio.run(mcp.build(Context(None, None)).list_tools):
        yield f"mcp {tool.name} requires {tool.input_schema.get('required', [])}"
        for side, schema in {"in": tool.input_schema, "out": tool.output_schema}.items():
            yield from schema_lines(f"mcp {tool.name} {side}", schema, schema.get("$defs", {}))


def key_lines(prefix, value):
    if isinstance(value, list):
        for item in value:
            yield from key_lines(f"{prefix}[]", item)
    elif isinstance(value, dict):
        for key, inner in value.items():
            path = f"{prefix}.{'*' if prefix.endswith(KEYED) else key}"
            yield path
            yield from key_lines(path, inner)


def json_keys(folder):
    """The keys that each command prints on a tour of the product."""
    fleet, lines = Fleet(folder, "--fleet"), set()
    owner, names = fleet.owner, [name for name, _ in commands()]

    def run(*arguments, code=0):
        reply = owner(*arguments, code=code)
        name = next(name for name in names if tuple(name.split()) in (arguments[:1], arguments[:2]))
        lines.update(key_lines(f"json {name}", reply))
        return reply

    lesson = lesson_text(front="triggers: {commands: [serve]}\n") + "\n```sh\ntrue\n```\n"
    fleet.commit({"lessons/port.md": lesson, "skills/ops/deploy/SKILL.md": SKILL})
    tour_of_lessons(run, fleet)
    tour_of_the_journal(run)
    tour_of_the_hub(run, folder)
    run("retract", "port", "--why", "Wrong", "--direct")
    run("new", "--title", "Draft")
    run("status")
    run("init", owner.root)
    run("join", fleet.url, folder / "joined")
    return lines


def tour_of_lessons(run, fleet):
    folder = fleet.folder
    for command in ("list", "skills list", "skills show deploy", "skills history deploy"):
        run(*command.split())
    run("search", PORT, "--explain")
    run("show", "port")
    run("skills", "recommend", "roll a release out")
    run("discard", run("edit", "port")["id"])
    run("lint", write(folder / "bad.md", "Text"), code=1)
    run("import", folder / "bad.md")
    run("eval", write(folder / "q.jsonl", json.dumps({"query": PORT, "relevant": []})))
    again = write(folder / "again.md", lesson_text(front="odd: 1\n"))
    run("propose", again, code=2)
    proposal = run("propose", again, "--allow-duplicate")["proposal"]
    note = run("intake", "It broke")["note"]
    run("review", "list")
    run("review", "show", note)
    run("review", "accept", note)
    run("review", "check", "--base", "main", "--head", run("review", "show", proposal)["commit"])
    run("review", "reject", proposal, "--why", "A duplicate")
    proposal = run("propose", write(folder / "tls.md", lesson_text("tls")))["proposal"]
    fleet.go_offline()
    run("intake", "It broke again")
    fleet.go_online()
    run("review", "approve", proposal, "--yes")
    run("sync")
    assert git(fleet.owner.root, "status", "--porcelain") == ""


def tour_of_the_journal(run):
    run("confirm", "port", "--agent", "a")
    run("flag", "port", "--reason", "stale", "--agent", "b")
    run("preflight", "serve", code=1)
    for agent, value in {"a": "1", "b": "2"}.items():
        run("claim", "set", "differs", value, "--agent", agent)
        run("claim", "set", "same", "1", "--certainty", "0.1", "--agent", agent)
        run("claim", "set", f"only {agent}", "1", "--agent", agent)
        run("search", "error: submarine leaks", code=1)
        told = ("--command", "fly zeppelin", "--error", "error: zeppelin deflated")
        run("mistake", *told, "--lesson", "Pump it", "--solution", "Pump", "--agent", agent)
        handoff = run("memory", "add", "--kind", "handoff", "Finish", "--agent", agent)["id"]
    run("purge", run("memory", "add", "--kind", "segment", "A leak")["id"])
    run("memory", "add", "--kind", "summary", "Did things")
    run("claim", "resolve", "settled", "1", "--why", "Measured", "--direct")
    for command in (
        "claim list",
        "claim compare a b",
        "claim seed c",
        "memory list",
        "brief",
        "gaps",
    ):
        run(*command.split())
    run("memory", "done", handoff)


def tour_of_the_hub(run, folder):
    transcript = transcripts.write_lines(folder / "session.jsonl", transcripts.claude())
    run("harvest", transcript, "--host", "claude-code")
    run("verify", "port", "--yes")
    run("curate", "--dry-run")
    run("report", "--html", folder / "report.html")
    run("report", "--markdown", "--since", "2020-01-01")
    run("install", "claude-code", "--dry-run")
    run("skills", "link", "claude-code")
    run("source", "add", "pages", write(folder / "pages" / "tls.md", lesson_text("tls")).parent)
    for command in ("source list", "source update", "source remove pages"):
        run(*command.split())


def undated(line):
    """The report's days are keyed by date, and the tour runs on any day."""
    return re.sub(r"\d{4}-\d\d-\d\d", "*", line)


def current(folder: Path):
    return set(map(undated, (*python_names(), *flags(), *mcp_schemas(), *json_keys(folder))))
