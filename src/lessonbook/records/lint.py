"""Lint: what must change before a record is published."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from lessonbook.config import SEVERITIES
from lessonbook.errors import LessonsError, TooLargeError
from lessonbook.failures.identity import lasting_phrase
from lessonbook.failures.reading import read_failure
from lessonbook.records import parser, sections
from lessonbook.records.checkout import are_bounds, is_project_path
from lessonbook.records.front_matter import SplitFile, split
from lessonbook.records.layout import SKILL_FILE, is_binary, readable_parts
from lessonbook.records.markdown import unrendered
from lessonbook.records.model import EVIDENCE_LEVELS, HIDDEN_STATUSES, STATUSES, Record
from lessonbook.records.secrets import Gate
from lessonbook.shell.triggers import normalise
from lessonbook.text import INVISIBLE, composed, decode, line_at, one_line, unix_lines, visible

Level = Literal["error", "warning"]
_OfText = Literal["content", "conflict", "risky command", "hard to find"]
_OfFile = Literal["other file", "binary file", "deletion", "path"]
_OfControl = Literal["unusable settings", "settings", "workflows", "maintainers"]
FindingKind = Literal[_OfText, _OfFile, _OfControl]
_Remark = tuple[int, Level, str]  # a finding's line, level and message

_REQUIRED = {
    "lesson": ("title", "domain", "status", "evidence_level"),
    "skill": ("name", "description"),
    "decision": ("title", "key", "value"),
}
CHOICES = {"status": STATUSES, "evidence_level": EVIDENCE_LEVELS, "severity": SEVERITIES}
LESSON_KEYS = (
    *("title", "domain", "tags", "status", "evidence_level", "errors", "triggers", "check"),
    *("severity", "os", "supersedes", "uid", "author", "created", "updated", "source", "reason"),
    *("symptoms", "projects", "imported_from", "imported_hashes", "when", "cites", "cited_in"),
    "fixed_in",
)
_MOST_OF_A_KIND = 100
_SKILL_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_OWN_PATH = r"(?<![\w.])(?:/home|/Users|/tmp|[A-Z]:\\Users)[/\\]\w"
MAY_BE_UNKNOWN = ("cause", "verification")  # in an imported lesson at E0


@dataclass(frozen=True)
class Finding:
    path: str
    line: int
    level: Level
    message: str
    kind: FindingKind = "content"


class LintError(LessonsError):
    """A record must be corrected before it can go further."""

    def __init__(self, message: str, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)
        super().__init__(message, findings=self.findings)


def stays_at_e0(lesson: Record) -> bool:
    """Whether it was imported, and still lacks the cause or verification that evidence needs."""
    lacks = any(sections.is_blank(getattr(lesson, section)) for section in MAY_BE_UNKNOWN)
    return bool(lesson.imported_from) and lacks


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.level == "error" for finding in findings)


def lint(data: bytes, path: str, kind: str | None, gate: Gate) -> list[Finding]:
    """A file's findings. With no `kind` it is no record, and only what it hides is looked for."""
    if not kind and is_binary(data):
        unseen = Finding(path, 1, "warning", "It is binary, so no diff shows it.", "binary file")
        return [*_secrets_in_bytes(data, path, gate), unseen]
    try:
        text = decode(data)
    except LessonsError as error:
        if kind or isinstance(error, TooLargeError):
            return [Finding(path, 1, "error" if kind else "warning", str(error))]
        return _secrets_in_bytes(data, path, gate)
    notes = list(_concealed(text, gate))
    if kind:
        file = split(text)
        notes += [*_front_matter(file, kind), *_body(file)]
        if kind == "lesson":
            notes += [*_lesson_fields(file), *_sections(file)]
        elif kind == "skill":
            notes += _skill(file, *f"/{path}".replace("\\", "/").split("/")[-2:])
    findings = [Finding(path, n, level, gate.redact(said)) for n, level, said in sorted(set(notes))]
    if kind == "lesson" and not has_errors(findings):
        lesson = parser.parse_text(text, "")
        if lesson.status not in HIDDEN_STATUSES and (why := why_hard_to_find(lesson)):
            message = gate.redact(f"This will be hard to find. {why}")
            findings.append(Finding(path, 1, "warning", message, "hard to find"))
    return findings


def lint_change(
    data: bytes, before: bytes | None, path: str, kind: str | None, gate: Gate
) -> list[Finding]:
    """The findings of `lint`, where an error that the file had before is only a warning."""
    findings = lint(data, path, kind, gate)
    if not before or not has_errors(findings):
        return findings
    old_text, text = (unix_lines(each.decode("utf-8-sig", "replace")) for each in (before, data))
    old = {finding.message for finding in lint(before, path, kind, gate)}
    old_lines, lines = set(old_text.split("\n")), text.split("\n")
    same_body = split(old_text).body == split(text).body

    def is_old(finding: Finding) -> bool:
        # A second piece of hidden text can have the same message as the first.
        untouched = same_body and set(lines[finding.line - 1 : finding.line]) <= old_lines
        return finding.message in old and (untouched or not finding.message.startswith("Hidden"))

    return [replace(each, level="warning") if is_old(each) else each for each in findings]


def suggested_error(lesson: Record) -> str:
    """The fixed words of the error in its problem section, if it lists no `errors`."""
    if lesson.errors:
        return ""
    quoted = "\n".join(re.findall(r"`([^`\n]+)`", lesson.problem))
    failures = (read_failure(text) for text in (quoted, lesson.problem))
    phrase = next((lasting_phrase(each.line) for each in failures if each.is_reported), "")
    return phrase if " " in phrase else ""


def why_hard_to_find(lesson: Record) -> str:
    """What the lesson lacks for search, with the next step. It is empty if nothing is lacking."""
    if error := suggested_error(lesson):
        return f"It lists no `errors`, but its problem shows one. Add its fixed words: {error}"
    if not lesson.errors and not lesson.symptoms:
        return (
            "It has neither `errors` nor `symptoms`. Add the fixed words of its messages, or how "
            "someone who does not know the cause would describe it."
        )
    for error in lesson.errors:
        if re.search(_OWN_PATH, error):
            return f"An error holds a path that others will not have. Keep: {lasting_phrase(error)}"
    return ""


def _concealed(text: str, gate: Gate) -> Iterator[_Remark]:
    """The secrets and the unseen characters."""
    plain = visible(text)
    for secret in gate.find(plain)[:_MOST_OF_A_KIND]:
        message = f"Remove this secret ({secret.kind}), and revoke it. {secret.advice}"
        yield line_at(plain, secret.start), "error", message
    for number, line in enumerate(text.split("\n"), 1):
        if match := re.search(INVISIBLE, line):
            yield number, "error", f"Hidden text: remove the character U+{ord(match[0][0]):04X}."


def _secrets_in_bytes(data: bytes, path: str, gate: Gate) -> list[Finding]:
    notes = _concealed(readable_parts(data), gate)
    return [Finding(path, 1, level, message) for _, level, message in notes]


def _body(file: SplitFile) -> Iterator[_Remark]:
    text = file.head + file.body
    for start, end in unrendered(file.body)[:_MOST_OF_A_KIND]:
        hidden = one_line(file.body[start:end], 120)
        message = f"Hidden text that a rendered page does not show: {hidden} Remove it, or put it"
        yield line_at(text, len(file.head) + start), "error", f"{message} in a code block."
    if marker := re.search("(?m)^(<{7} yours|>{7} published)$", text):
        yield line_at(text, marker.start()), "error", "Settle this merge conflict."


def _line_of(file: SplitFile, key: str) -> int:
    found = re.search(rf'(?im)^[ \t]*+"?{re.escape(key)}"?\s*:', file.head)
    return line_at(file.head, found.end()) if found else 1


def _front_matter(file: SplitFile, kind: str) -> Iterator[_Remark]:
    yield from ((line, "error", message) for line, message in file.faults)
    if (name := file.dialect.upper()) in ("JSON", "TOML"):
        yield 1, "warning", f"The front matter is {name}. `lessons import` rewrites it as YAML."
    for key in _REQUIRED[kind]:
        value, line = file.fields.get(key), _line_of(file, key)
        if not value or not parser.scalar(value):
            yield line, "error", f"The field `{key}` is missing. Add it to the front matter."
        elif not isinstance(value, str):
            yield line, "error", f"`{key}` must be text. Put it in 'single quotes'."
        elif key != "value" and sections.is_placeholder(value):
            yield line, "error", f"`{key}` is still a placeholder. Fill it in."
    for key, value in list(file.fields.items())[:_MOST_OF_A_KIND]:
        typed = "\n".join(map(parser.as_text, value if isinstance(value, list) else [value]))
        if re.search(INVISIBLE, typed) or (key != "errors" and unrendered(typed)):
            message = f"Hidden text in `{one_line(key)}`. Remove its comment or unseen characters."
            yield _line_of(file, key), "error", message
    head = file.head if file.dialect == "yaml" else ""
    for match in re.finditer(r"^(title|check|description): +[^\s\"'#].* #", head, re.M | re.I):
        message = f"YAML drops everything from ` #` in `{match[1]}`. Put the value in quotes."
        yield line_at(file.head, match.start()), "warning", message


def _lesson_fields(file: SplitFile) -> Iterator[_Remark]:
    if not file.fields.get("tags"):
        yield _line_of(file, "tags"), "warning", "There are no `tags`. Add a few."
    if unknown := [key for key in file.fields if key not in LESSON_KEYS]:
        names = one_line(", ".join(unknown))
        message = f"Not in format 1, so kept but never used: {names}. Check the spelling."
        yield _line_of(file, unknown[0]), "warning", message
    for key in LESSON_KEYS:
        if (value := file.fields.get(key)) and (fault := field_fault(key, value)):
            yield _line_of(file, key), "error", fault
    # Lessons from before these fields may have them in any shape, so a fault is only a warning.
    if (when := file.fields.get("when")) and not _is_condition(when):
        shape = '{files: [PATH], versions: {NAME: ">=1.2, <2"}}, with paths inside the project'
        yield _line_of(file, "when"), "warning", f"`when` cannot be checked. Write it as {shape}."
    cites = file.fields.get("cites")
    paths = (each.partition("#")[0] for each in parser.cited_paths(cites))
    if sum(map(is_project_path, paths)) < len(parser.word_list(cites)):
        shape = "[PATH, PATH#TARGET], with paths inside the project and without spaces"
        yield _line_of(file, "cites"), "warning", f"`cites` cannot be checked. Write it as {shape}."


def _is_condition(when: Any) -> bool:
    versions = when.get("versions", {}) if isinstance(when, dict) else None
    if not isinstance(versions, dict) or not when.keys() <= {"files", "versions"}:
        return False
    has_bounds = all(are_bounds(parser.scalar(each)) for each in versions.values())
    return has_bounds and all(map(is_project_path, parser.word_list(when.get("files"))))


def field_fault(key: str, value: Any) -> str | None:
    if key in CHOICES and parser.scalar(value).lower() not in map(str.lower, CHOICES[key]):
        return f"Set `{key}` to one of {', '.join(CHOICES[key])}."
    if key == "triggers":
        if not (triggers := parser.trigger_list(value)) or not all(map(normalise, triggers)):
            return 'Write `triggers` as {commands: ["program subcommand"]}.'
    elif key in ("tags", "errors", "symptoms", "projects", "os", "supersedes"):
        if not all(isinstance(item, str) for item in value) or isinstance(value, dict):
            return f"Write `{key}` as a list, with quotes around any item that holds a colon."
        if any(re.fullmatch("<[^<>]*>", item) for item in parser.text_list(value)):
            return f"`{key}` still holds a placeholder. Fill it in or remove it."
    return None


def _sections(file: SplitFile) -> Iterator[_Remark]:
    parts = sections.format_parts(file.body)
    level = parser.scalar(file.fields.get("evidence_level")).upper()
    may_lack = MAY_BE_UNKNOWN if file.fields.get("imported_from") and level == "E0" else ()
    for key, title in sections.SECTION_TITLES.items():
        start = next((part.start for part in parts if part.section == key), None)
        line = line_at(file.head + file.body, len(file.head) + (start or 0))
        is_lacking = sections.is_blank(sections.section_text(parts, key))
        if is_lacking and key in may_lack:
            yield line, "warning", f"The imported page gave no `## {title}`, so this stays at E0."
        elif is_lacking:
            fault = "missing. Add it" if start is None else "empty or a placeholder. Fill it in"
            yield line, "error", f"The section `## {title}` is {fault}."


def _skill(file: SplitFile, folder: str, file_name: str) -> Iterator[_Remark]:
    """What breaks the Agent Skills specification, as its reference validator reads it."""
    if file_name != SKILL_FILE:
        yield 1, "error", f"Hosts find a skill only in a file spelled {SKILL_FILE}. Rename it."
    fields = file.fields
    unknown = (key for key in list(fields)[:_MOST_OF_A_KIND] if key not in _SKILL_KEYS)
    faults = {key: f"A skill cannot have `{key}`. Move it under `metadata`." for key in unknown}
    for key, limit in {"name": 64, "description": 1024, "compatibility": 500}.items():
        if len(parser.scalar(fields.get(key))) > limit:
            faults[key] = f"Shorten `{key}` to {limit} characters."
    name = composed(parser.scalar(fields.get("name")))
    if name and (name != name.lower() or not all(word.isalnum() for word in name.split("-"))):
        faults["name"] = "Write `name` in lower-case letters and digits, with single hyphens."
    elif name and name != composed(folder):
        faults["name"] = f"`name` must be the same as the skill's folder, `{folder}`."
    metadata = fields.get("metadata") or {}
    if not isinstance(metadata, dict) or not all(isinstance(v, str) for v in metadata.values()):
        faults["metadata"] = "`metadata` must map names to text."
    for key, message in faults.items():
        yield _line_of(file, key), "error", message
    for match in re.finditer(r"^ *[\w-]+:(?: +[\[{]|.*---)", file.head, re.M):
        message = "Skill readers refuse [a], {a: b} and `---` in front matter. Rewrite this value."
        yield line_at(file.head, match.start()), "error", message
    if not file.body.strip():
        yield line_at(file.head, len(file.head)), "error", "The skill has no steps. Add them."
    if fields.get("allowed-tools"):
        line = _line_of(file, "allowed-tools")
        yield line, "warning", "`allowed-tools` lets agents use these tools unasked. Check them."
