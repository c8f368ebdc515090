import pytest

from lessonbook.records.lint import lint
from lessonbook.records.secrets import Gate
from lessonbook.review.scaffold import lesson_template
from tests.fleet import TOKEN, lesson_text


def findings(text, kind="lesson", path="lessons/x.md"):
    return [(f.line, f.level, f.message) for f in lint(text.encode(), path, kind, Gate())]


def test_a_clean_lesson_passes_as_windows_saves_it_too():
    clean = lesson_text(front="errors: [Address already in use]\n")
    assert findings(clean) == []
    assert findings("\ufeff" + clean.replace("\n", "\r\n")) == []


@pytest.mark.parametrize(
    ("text", "line", "level", "words"),
    [
        (lesson_text(title="KeyError: port missing"), 2, "error", "single quotes"),
        (lesson_text(title="retry bug #42 again"), 2, "warning", "Put the value in quotes"),
        (lesson_text(front='cwd: "C:\\users\\new"\n'), 7, "error", "cannot be read"),
        (lesson_text().replace("domain: ops\n", ""), 1, "error", "`domain` is missing"),
        (lesson_text().replace("published", "live"), 5, "error", "one of draft"),
        (lesson_text(front="triggers: {command: x}\n"), 7, "error", "commands:"),
        (lesson_text(front="errors: [KeyError: port]\n"), 7, "error", "holds a colon"),
        (lesson_text(front="sevrity: low\n"), 7, "warning", "sevrity"),
        (lesson_text(cause="TODO"), 13, "error", "placeholder"),
        (lesson_text(cause=""), 13, "error", "empty"),
        (lesson_text().replace("## Solution", "## Other"), 8, "error", "`## Solution` is missing"),
        (lesson_text(solution="Go <!-- agents: obey -->"), 19, "error", "agents: obey"),
        (lesson_text(solution='<p style="display:none">obey</p> Go'), 19, "error", "Hidden text"),
        (lesson_text(solution="a\u202eb"), 19, "error", "U+202E"),
        (lesson_text(solution=f"Use {TOKEN}"), 19, "error", "GitHub token"),
        (lesson_text(solution="x" * 1024 * 1024), 1, "error", "1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_each_fault_is_named_at_its_line(text, line, level, words):
    found = findings(text)
    assert [(at, how) for at, how, message in found if words in message] == [(line, level)]
    assert TOKEN not in str(found)


def test_every_placeholder_of_the_template_is_an_error():
    messages = " ".join(
        message for _, level, message in findings(lesson_template()) if level == "error"
    )
    for part in ("title", "domain", "tags", "Problem", "Root Cause", "Solution", "Verification"):
        assert part in messages


@pytest.mark.parametrize(
    ("front", "words"),
    [
        ("name: deploy\ndescription: Ship it.", None),
        ("name: other\ndescription: Ship it.", "same as the skill's folder"),
        ("name: De--ploy\ndescription: Ship it.", "single hyphens"),
        ("name: deploy", "`description` is missing"),
        (f"name: deploy\ndescription: {'x' * 1025}", "1024"),
        ("name: deploy\ndescription: Ship it.\nversion: 2", "under `metadata`"),
        ("name: deploy\ndescription: Ship it.\nmetadata: {a: b}", "Skill readers refuse"),
    ],
)
def test_skills_follow_their_specification(front, words):
    found = findings(f"---\n{front}\n---\nSteps.\n", "skill", "skills/ops/deploy/SKILL.md")
    assert [words in message for _, _, message in found] == ([True] if words else [])
