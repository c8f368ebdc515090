import json
import re
from pathlib import Path

from lessonbook.corpus.documents import documents_in
from lessonbook.records.parser import parse
from lessonbook.records.sections import NOT_STATED
from lessonbook.records.writer import set_fields
from tests.fleet import LESSONS, TOKEN, git, write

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


RUNBOOK = "# {0} stalls\n\n## Meaning\n\n{0} hangs.\n\n## Mitigation\n\nWake {0}.\n"
# What release 1.0 stored for the lesson of such a runbook.
STORED_HASHES = "0cc00f 0f4168 4463a1 e3b0c4 e3b0c4 e3b0c4 43d02f 1d20dc 594b2e 2fd05d e3b0c4"
TOPIC = "## {0}\n\n**Symptom:** {1}\n\n**Fix:** {3}\n\n"
PAGE = "# Troubleshooting\n\n" + "".join(TOPIC.format(*each) for each in LESSONS.values())


def counts(report):
    return report["new"], report["updated"], report["unchanged"]


def test_a_runbook_is_ready_and_nothing_is_invented(solo):
    text = f"---\nkeywords: [pumps]\ncomponent: Valve\n---\n{RUNBOOK.format('Pump')}<!-- aside -->"
    (draft,), said = imported(solo, "water/a.md", text)
    assert (draft.domain, draft.tags) == ("Valve", ("pumps", "Valve"))
    assert (draft.problem, draft.solution) == ("Pump hangs.", "Wake Pump.")
    assert (draft.cause, draft.verification) == ("", "")
    assert "```text\n<!-- aside -->\n```" in draft.body
    assert "stays at E0" in said
    assert "cannot be proposed" not in said


def test_the_domain_is_the_nearest_folder_with_a_subject(solo):
    git(solo.root.parent, "init", "-q")
    (draft,), _ = imported(solo, "docs/etcd/runbooks/a.md", RUNBOOK.format("Pump"))
    assert (draft.domain, draft.tags) == ("etcd", ("etcd",))


def test_only_an_imported_lesson_at_e0_may_lack_a_cause(solo):
    source = write(solo.root.parent / "a.md", RUNBOOK.format("Pump"))
    file = Path(solo("import", source)["drafts"][0]["path"])
    text = file.read_text()
    assert {each["level"] for each in solo("lint", file)["findings"]} == {"warning"}
    for old, new in [("level: E0", "level: E1"), ("imported_from", "source"), ("Wake Pump.", "")]:
        solo("lint", write(file, text.replace(old, new)), code=1)


def test_an_open_fence_does_not_swallow_the_sections(solo):
    (draft,), _ = imported(solo, "a.md", "## Problem\nIt stalls.\n## Fix\n```sh\ndrain\n")
    assert draft.solution == "```sh\ndrain\n```"


def test_a_question_is_the_problem_and_a_readmes_other_parts_stay_apart(solo):
    faq = "## FAQ\n### Why is it slow?\nSee [the cache].\n### Why is it red?\nPaint.\n"
    text = f"Logo\n# App\n## Install\nRun make.\n{faq}\n[the cache]: cache.md\n"
    (slow, red, rest), _ = imported(solo, "README.md", text)
    assert slow.problem == "Why is it slow?"
    assert slow.solution == "See [the cache].\n\n[the cache]: cache.md"
    assert ["Run make." in each.body for each in (slow, red, rest)] == [False, False, True]
    assert "Logo" in rest.body


def test_importing_again_takes_the_pages_changes_and_keeps_ours(solo):
    file = write(solo.root.parent / "help.md", PAGE)
    port, lock, _ = (Path(each["path"]) for each in solo("import", file)["drafts"])
    write(port, port.read_text().replace("## Root Cause\n", "## Root Cause\n\nOur cause.\n"))
    write(lock, lock.read_text().replace("busy timeout", "long timeout"))
    changed = PAGE.replace("another port", "port 81").replace("busy timeout", "short timeout")
    report = solo("import", write(file, changed.replace("behind a proxy", "at work")))
    assert counts(report) == (0, 2, 1)
    drafts = [parse(Path(each["path"]).read_bytes(), "") for each in report["drafts"]]
    assert (drafts[0].cause, drafts[0].solution[-8:]) == ("Our cause.", "port 81.")
    assert "long timeout" in drafts[1].solution
    assert "both changed" in str(report["findings"])
    assert drafts[2].title == "Certificate is not trusted at work"
    assert "no longer on the page" in str(solo("import", write(file, PAGE.rpartition("## ")[0])))


def test_a_stored_lesson_that_says_not_stated_is_read_and_left_as_it_is(solo):
    page = write(
        solo.root.parent / "water/a.md",
        f"---\ndomain: water\ntags: [pump]\n---\n{RUNBOOK}".format("Pump"),
    )
    draft = Path(solo("import", page)["drafts"][0]["path"])
    assert "Not stated" not in draft.read_text()
    stored = re.sub("(## Root Cause|## Verification)", rf"\1\n\n{NOT_STATED}", draft.read_text())
    write(draft, set_fields(stored, {"imported_hashes": STORED_HASHES}))
    assert counts(solo("import", page)) == (0, 0, 1)
    lesson = parse(draft.read_bytes(), "")
    assert (lesson.cause, lesson.verification) == ("", "")


def test_a_moved_page_is_not_doubled_and_a_namesake_is_not_overwritten(solo):
    file = write(solo.root.parent / "a" / "docs" / "x.md", RUNBOOK.format("Pump"))
    solo("import", file)
    assert counts(solo("import", file.rename(file.with_name("y.md")))) == (0, 1, 0)
    other = RUNBOOK.format("Pump").replace("hangs", "hums").replace("Wake", "Oil")
    assert counts(solo("import", write(solo.root.parent / "b/docs/y.md", other))) == (1, 0, 0)


def test_a_whole_import_is_one_proposal_and_later_an_edit(fleet):
    fleet.publish("tls", solution="Add that authority to the system bundle.")
    ada, notes = fleet.join("ada"), fleet.folder / "notes"
    git(fleet.folder, "init", "-q", notes)
    write(notes / "help.md", PAGE)
    write(notes / "about.md", "# About us\n\nWe ship.\n")
    write(notes / "config.yaml", "theme: dark\n")
    report = ada("import", notes, "--propose")
    assert (len(report["drafts"]), len(report["proposed"]["records"])) == (4, 2)
    assert "looks like a duplicate" in str(report["findings"])
    fleet.owner("review", "approve", report["proposed"]["proposal"], "--yes")
    bob = fleet.join("bob")
    (hit,) = bob.hits(LESSONS["lock"][1])
    assert (hit["reviewed"], hit["evidence_level"]) == (True, "E0")
    write(notes / "help.md", PAGE.replace("busy timeout", "short timeout"))
    assert bob("import", notes, "--propose")["proposed"]["records"] == [hit["id"]]


def test_a_long_import_shows_progress_and_says_each_warning_once(solo):
    for number in range(101):
        write(solo.root.parent / "notes" / f"{number}.md", RUNBOOK.format(number))
    result = solo.run("import", solo.root.parent / "notes")
    assert "Importing 100 of 101 files" in result.err
    assert result.out.count("Root Cause") == 1
    assert "101 drafts can be proposed" in result.out


def project_with(node, files):
    project = node.root.parent / "shop"
    for name, text in files.items():
        write(project / name, text)
    git(project, "init")
    git(project, "remote", "add", "origin", "https://git.example.invalid/acme/shop.git")
    return project


def test_notes_for_agents_give_a_draft_for_each_pitfall_of_their_project(solo):
    error = "error: tenant quota exceeded for bucket"
    text = f"# Shop\nBe concise.\n## Tests\n- Use `make test`.\n- On `{error}`, run `make quota`.\n"
    project_with(solo, {"README.md": "Shop"})
    (draft,), _ = imported(solo, "shop/AGENTS.md", text)
    assert (draft.projects, draft.errors) == (("acme/shop",), (error,))
    assert draft.solution == f"On `{error}`, run `make quota`."
    assert imported(solo, "shop/CLAUDE.md", "# Shop\nBe concise.\n")[0] == []


def test_only_a_repository_of_code_keeps_its_pages_to_itself(solo, monkeypatch):
    page = "## Problem\n{0} hangs.\n## Solution\nWake {0}.\n"
    monkeypatch.chdir(project_with(solo, {"README.md": "Shop"}))
    (runbook,), _ = imported(solo, "shop/alpha.md", page.format("Alpha"))
    for name in "abcd":
        write(Path(f"{name}.py").absolute(), "pass")
    (own,), _ = imported(solo, "shop/beta.md", page.format("Beta"))
    assert (runbook.projects, own.projects) == ((), ("acme/shop",))


def test_other_formats_and_older_versions_are_left_out_by_name(solo):
    page = "## Problem\nIt hangs.\n## Solution\nWake it with {}.\n"
    files = {f"version-{n}/hangs.md": page.format(n) for n in ("9.0", "10.0")}
    project = project_with(solo, files | {"faq.rst": "FAQ"})
    report = solo("import", project)
    said = " ".join(finding["message"] for finding in report["findings"])
    assert "faq.rst" in said
    assert "version-9.0/hangs.md" in said
    assert ["10.0" in Path(each["path"]).read_text() for each in report["drafts"]] == [True]
    assert [each.id for each in documents_in(project)] == ["version-10.0/hangs"]


def test_a_decomposed_accent_keeps_its_trigger(solo):
    mistake = MISTAKE.replace("apt install nginx", "./de\u0301ploy.sh")
    (draft,), _ = imported(solo, "m.yaml", mistake)
    assert draft.triggers == ("'d\xe9ploy.sh'",)


def test_a_deleted_page_archives_its_lesson_until_it_is_back(fleet):
    ada, notes = fleet.join("ada"), fleet.folder / "a" / "docs"
    page = write(notes / "water" / "x.md", RUNBOOK.format("Pump"))
    namesake = fleet.folder / "b" / "docs"
    write(namesake / "water" / "y.md", PAGE)

    def publish(folder):
        sent = ada("import", folder, "--propose")["proposed"]
        fleet.owner("review", "approve", sent["proposal"], "--yes")
        ada("sync")
        return sent["records"]

    (id,) = publish(notes)
    assert counts(ada("import", namesake)) == (3, 0, 0)
    page.unlink()
    page.parent.rmdir()
    assert counts(ada("import", notes)) == (0, 1, 0)
    assert (publish(notes), ada.hits("Pump hangs")) == ([id], [])
    write(page, RUNBOOK.format("Pump"))
    assert publish(notes) == [id] == [hit["id"] for hit in ada.hits("Pump hangs")]


def test_a_page_that_moved_before_it_was_deleted_is_noticed(solo):
    project = project_with(solo, {"docs/x.md": RUNBOOK.format("Pump"), "docs/help.md": PAGE})
    solo("import", project)
    moved = (project / "docs/x.md").rename(project / "docs/y.md")
    git(project, "add", "--all")
    git(project, "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", "Move")
    assert "deleted" not in str(solo("import", project)["findings"])
    moved.unlink()
    assert "A page was deleted" in str(solo("import", project)["findings"])
    assert "A page was deleted" not in str(solo("import", project / "docs/help.md")["findings"])
