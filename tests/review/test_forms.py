import re
from dataclasses import replace
from importlib.resources import files

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lessonbook.review.forms import Note, parse_note, render_note

PIECES = ["### Fix", "### Source", "```", "````", "```text", "~~~", "_No response_", "@all", "\n"]
texts = (
    st.lists(st.sampled_from([*PIECES, "\n\n"]) | st.text(max_size=5), max_size=8)
    .map("".join)
    .map(lambda text: text.replace("\r", "").strip("\n") if text.strip() else "")
)
FIELDS = "kind error what_tried fix verification matched_lesson_id source cause domain"
notes = st.builds(
    Note,
    texts,
    tags=st.lists(st.sampled_from(["apt", "c++", "@x", "数据库"])).map(tuple),
    **dict.fromkeys(FIELDS.split(), texts),
)


def form_fields(name):
    form = yaml.safe_load((files("lessonbook.review") / f"templates/form-{name}.yml").read_text())
    return [field for field in form["body"] if field["type"] != "markdown"]


def submitted(name, **answers):
    """The text that a forge makes of a form, here one that never lengthens a fence."""
    sections = []
    for field in form_fields(name):
        value, render = answers.get(field["id"]), field["attributes"].get("render")
        text = f"```{render}\n{value}\n```" if value and render else value or "_No response_"
        sections.append(f"### {field['attributes']['label']}\n\n{text}\n")
    return "\n".join(sections)


@given(notes, st.sampled_from(["\n", "\r\n"]))
def test_a_note_survives_the_round_trip(note, line_end):
    assert parse_note(note.title, render_note(note).replace("\n", line_end)) == note


@given(notes)
def test_user_text_is_never_a_mention_or_a_heading(note):
    tokens = MarkdownIt().parse(render_note(note))
    assert not any("@" in token.content for token in tokens if token.type != "fence")
    optional = sum(map(bool, (note.cause, note.domain, note.tags)))
    assert sum(token.type == "heading_open" for token in tokens) == 8 + optional


def test_the_layout_is_that_of_the_form():
    answers = {"problem": "It fails", "kind": "missing lesson", "error": "E: lock"}
    assert render_note(Note(**answers)) == submitted("failure-note", **answers).strip()


@pytest.mark.parametrize("name", ["failure-note", "new-lesson", "wrong-lesson"])
def test_every_field_of_every_form_is_read(name):
    answers = {field["id"]: f"some {field['id']}" for field in form_fields(name)}
    expected = Note(**answers, title="Title")
    if name == "new-lesson":
        expected = replace(expected, kind="new lesson", tags=("some tags",))
    body = submitted(name, **answers)
    assert parse_note("Title", body) == expected
    retyped = re.sub("(?m)^### (.*)", lambda match: f"###\xa0{match[1].upper()} ", body)
    assert parse_note("Title", "\ufeff" + retyped) == expected


@pytest.mark.parametrize(
    "fix", ["Run:\n```sh\nmake\n```\nThen wait.", "```\nmake\n```", "a\n### Verification\nb"]
)
def test_a_fence_that_was_not_lengthened(fix):
    note = parse_note("", submitted("new-lesson", problem="p", fix=fix, verification="v"))
    assert (note.fix, note.verification) == (fix, "v")


def test_an_edited_issue_loses_no_text():
    body = (
        "Hello\n\n### Problem\n\nIt fails\n### Problem\ntwice\n\n### Error\n\n```text\n\n```\n\n"
        "### Fix\n\n```text\nmake\n```\n\n### Extra\n\nmore\n\n### Source\n\n```text\nme\n```"
    )
    assert parse_note("", body) == Note(
        problem="Hello\n\nIt fails\n### Problem\ntwice",
        fix="```text\nmake\n```\n\n### Extra\n\nmore",
        source="me",
        title="Hello",
    )


@pytest.mark.parametrize(
    "body", ["", "Please add a logo.", "### Problem\n\nA typo\n\n### Fix\n\nMend it"]
)
def test_other_issues_are_not_notes(body):
    assert parse_note("Title", body) is None
