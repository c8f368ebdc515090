import json
from pathlib import Path

from lessonbook.records.parser import parse
from tests.fleet import TOKEN, write

MISTAKE = """\
mistake_id: m-17
agent: builder
type: permissions
command: apt install nginx
error: "E: Could not open lock file"
lesson: Installing needs root.
solution: Use sudo.
severity: High
tags: [apt, no]
"""


def imported(node, file, text, *flags, code=0):
    report = node("import", write(node.root.parent / file, text), *flags, code=code)
    drafts = [parse(Path(draft["path"]).read_bytes(), "") for draft in report["drafts"]]
    return drafts, " ".join(finding["message"] for finding in report["findings"])


def test_a_mistake_file(solo):
    (draft,), said = imported(solo, "m.yaml", MISTAKE + "ticket: OPS-4\n")
    assert (draft.author, draft.severity, draft.status) == ("builder", "high", "draft")
    assert (draft.tags, draft.triggers) == (("apt", "no", "permissions"), ("apt install",))
    assert (draft.cause, draft.solution) == ("Installing needs root.", "Use sudo.")
    assert "apt install nginx" in draft.problem
    assert "OPS-4" in draft.body
    assert "Verification" in said
    assert "Imported fields" in said


def test_several_mistakes_in_one_file(solo):
    drafts, _ = imported(solo, "m.YML", MISTAKE + "---\n- error: a b\n- error: c d\n")
    assert len(drafts) == 3


def test_a_troubleshooting_page_gives_a_draft_for_each_topic(solo):
    topic = (
        "## {0} fails\n### Symptoms\n{0} hangs\n### Cause\n{0} waits\n### Resolution\nwake {0}\n"
    )
    page = "# Troubleshooting\nRead this first.\n" + topic.format("Alpha") + topic.format("Beta")
    (alpha, beta), _ = imported(solo, "page.md", page + "## See also\nThe manual.\n")
    assert (alpha.title, alpha.problem, alpha.solution) == (
        "Alpha fails",
        "Alpha hangs",
        "wake Alpha",
    )
    assert (beta.title, beta.cause) == ("Beta fails", "Beta waits")
    assert "Read this first." in alpha.body
    assert "The manual." in beta.body


def test_damaged_front_matter_loses_nothing(solo):
    second = json.dumps(
        {"title": "Real", "problem": "It sank.", "status": "Retracted", "odd": 0.85}
    )
    text = f"---\ntitle: First title\nevidence_level: high\n---\n---{second}---\n## 修复\n堵住\n"
    (draft,), said = imported(solo, "x.md", text)
    assert (draft.title, draft.problem, draft.solution) == ("Real", "It sank.", "堵住")
    assert draft.status == "retracted"
    assert "First title" in draft.body
    assert "evidence_level: high" in draft.body
    assert "Root Cause" in said


def test_importing_again_keeps_the_edited_draft(solo):
    file = write(solo.root.parent / "m.yaml", MISTAKE)
    draft = Path(solo("import", file)["drafts"][0]["path"])
    draft.write_text(edited := draft.read_text() + "Checked.\n")
    assert [each["path"] for each in solo("import", file)["drafts"]] == [str(draft)]
    assert draft.read_text() == edited


def test_a_bad_file_is_named_and_the_rest_go_on(solo):
    notes = solo.root.parent / "notes"
    write(notes / "good.yaml", MISTAKE)
    write(notes / "broken.yaml", "error: x\nlesson: [a\n")
    write(notes / "leak.md", f"# Leak\n\n{TOKEN}\n")
    report = solo("import", notes, code=1)
    errors = {Path(f["path"]).name: f for f in report["findings"] if f["level"] == "error"}
    assert len(report["drafts"]) == 1
    assert "Line 2" in errors["broken.yaml"]["message"]
    assert errors["leak.md"]["line"] == 3
    (masked,), _ = imported(solo, "leak.md", f"# Leak\n\n{TOKEN}\n", "--redact")
    assert "REDACTED" in masked.body
