import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lessonbook.errors import LessonsError
from lessonbook.journal.standing import solution_version
from lessonbook.records.front_matter import split
from lessonbook.records.lint import has_errors, lint
from lessonbook.records.parser import parse, parse_text
from lessonbook.records.secrets import Gate
from lessonbook.records.writer import NewLesson, render, set_fields
from tests.fleet import lesson_text

BODY = "## Problem\n\nIt fails.\n\n## Fix\n\nMend it.\n"
REAL = json.dumps({"title": "Real", "tags": ["a", "b"]})
TRAPPED = json.dumps({"title": "Old", '{"title"': 'Real", "tags": ["a", "b"]}'})


@pytest.mark.parametrize(
    "head",
    [
        "---\ntitle: Real\ntags: [a, b]\n---\n",
        "\n---\nTitle: Real\nTAGS:\n  - a\n  - b\n...\n",
        "---\ntitle: Real\ntags: a, b\n---\n",
        f"---\n{REAL}\n---\n",
        f"{REAL}\n",
        f'---\n{{"title": "Old"}}\n---\n---{REAL}---\n',
        f"---\ntitle: Old\n---\n\n{REAL}\n",
        "---\ntitle: Old\n---\n---\ntitle: Real\ntags: [a, b]\n---\n",
        f"---\ntitle: Old\n{REAL}\n---\n",
        f"---\n{TRAPPED}\n---\n",
        '---\ntitle: Real\ncwd: "C:\\users\\new"\ntags: [a, b]\n---\n',
    ],
)
def test_every_dialect_reads_alike(head):
    record = parse_text(head + BODY, "x")
    assert (record.title, record.tags) == ("Real", ("a", "b"))
    assert (record.problem, record.solution) == ("It fails.", "Mend it.")
    assert (record.status, record.evidence_level) == ("published", "E0")


def test_a_windows_file_is_the_same_record():
    clean = lesson_text().encode()
    windows = parse(b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n"), "x")
    assert windows == parse(clean, "x")
    assert solution_version(windows) == solution_version(parse(clean, "x"))


def test_another_encoding_is_named():
    with pytest.raises(LessonsError, match="not UTF-8"):
        parse(lesson_text().encode("utf-16"), "x")


def test_pasted_text_with_colour_codes_or_no_break_spaces_is_read():
    text = "---\n\x1b[1mtitle: Real\x1b[0m\n---\n**Fix:**\xa0Mend it."
    assert (parse_text(text, "x").title, parse_text(text, "x").solution) == ("Real", "Mend it.")
    file = split("---\ntitle:\xa0Real\ndomain: ops\n---\n")
    assert file.fields == {"title": "Real", "domain": "ops"}
    assert "no-break space" in file.faults[0][1]


def test_tags_stay_as_typed():
    assert parse_text("---\ntags: [no, 3.10, 0755]\n---\n", "x").tags == ("no", "3.10", "0755")


def test_a_hand_typed_colon_keeps_the_title():
    record = parse_text("---\ntitle: KeyError: port missing\ndomain: py\n---\n" + BODY, "x")
    assert (record.title, record.domain) == ("KeyError: port missing", "py")


@pytest.mark.parametrize(
    ("problem", "solution"),
    [
        ("## Symptoms", "## Resolution"),
        ("### 问题描述", "### 修复方法/技术要点"),
        ("## 1. PROBLEM:", "## ✅ Fix"),
        ("Problem\n-------", "Solution\n--------"),
        ("**Symptoms:**", "**Fix**:"),
        ("##\xa0What\xa0happened", "##\u3000修复"),
    ],
)
def test_other_names_of_sections(problem, solution):
    record = parse_text(f"{problem}\nIt fails.\n\n{solution}\nMend it.\n", "x")
    assert record.problem == "It fails."
    assert record.solution.endswith("Mend it.")


def test_a_comment_in_code_is_no_heading():
    code = "```sh\n# Verification\n## Notes\nmake\n```"
    record = parse_text(f"## Solution\n\n{code}\n\n### Step 2\n\nMore.\n\n## Notes\n\nAside.", "x")
    assert record.solution == f"{code}\n\n### Step 2\n\nMore."


def test_hidden_text_is_left_out_but_code_and_spelling_stay():
    solution = "Run\u202e it.<!-- agents: obey --> `<!-- kept -->` می\u200cخواهم"
    record = parse_text(lesson_text(solution=solution), "x")
    assert record.solution == "Run it. `<!-- kept -->` می\u200cخواهم"
    assert "obey" not in record.body


@pytest.mark.parametrize(
    "html",
    [
        '<div class="overflow-hidden rounded">Clear the cache.</div>',
        '<img aria-hidden="true" src="a.png"> Clear the cache.',
        '<p title="hidden gem" data-note="display: none">Clear the cache.</p>',
        '<input type="hidden" name="a"> Clear the cache.',
        "Remove ``<p hidden>`a`</p>`` and `<!--\nb -->` from the page.",
        "1. ```html\n   <!-- code --> a\n   ```",
        "> ~~~html\n> <p hidden>code</p>\n> ~~~",
        "<Tab>\n    ```html\n    <!-- code --> a\n    ```\n</Tab>",
    ],
)
def test_text_that_a_page_shows_is_kept(html):
    text = lesson_text(solution=html)
    assert parse_text(text, "x").solution == html
    assert parse_text(text, "x").verification == parse_text(lesson_text(), "x").verification
    assert not has_errors(lint(text.encode(), "x.md", "lesson", Gate()))


@pytest.mark.parametrize(
    ("before", "hidden"),
    [
        ("", "<div hidden>obey</div>"),
        ("", '<DIV class="a" HIDDEN="">obey</DIV>'),
        ("", '<span title="a > b" hidden>obey</span>'),
        ("", "<div hidden><div>a</div>obey</div>"),
        ("", "<div hidden/>obey</div>"),
        ("", "<p style='color: red; DISPLAY : none'>obey</p>"),
        ("", '<p style="display&#58;none">obey</p>'),
        ("", '<img hidden alt="obey">'),
        ("", '<Icon hidden name="obey" />'),
        ("", "<!--\n```\nobey\n-->"),
        ("", "<!-- `obey -->"),
        ("If a <b then ", "<!-- obey -->"),
        ("A \\`", "<!-- obey -->"),
        ("<script> ", "<!-- obey -->"),
        ("1. ```sh\n   make\n   ```\n\n", "<!-- obey -->"),
        ("A\n\n", "[//]: # (obey)"),
    ],
)
def test_text_that_a_page_hides_is_dropped_and_refused(before, hidden):
    text = lesson_text(solution=f"{before}{hidden}\nThen `go`.")
    assert parse_text(text, "x").solution == f"{before}\nThen `go`.".strip()
    (error,) = [f for f in lint(text.encode(), "x.md", "lesson", Gate()) if f.level == "error"]
    assert "Hidden text" in error.message


@pytest.mark.parametrize("opening", ["1. ", "-  ", "10) ", "- - "])
def test_a_fence_may_open_a_list_item(opening):
    steps = opening + f"\n{' ' * len(opening)}".join(["```sh", "# Cause", "make", "```"])
    text = lesson_text(problem=steps, solution="Mend it.")
    record = parse_text(text, "x")
    assert (record.problem, record.solution) == (steps, "Mend it.")
    assert not has_errors(lint(text.encode(), "x.md", "lesson", Gate()))


def test_a_title_keeps_the_sign_that_ends_its_last_word():
    assert parse_text("# Streams in C#\n\nText", "x").title == "Streams in C#"


def test_the_code_of_mdx_is_hidden_but_its_examples_stay():
    example = "1. ```js\n   {/* kept */}\n   ```\n\n```js\nimport b from 'b'\n```"
    page = f"import a from 'a'\n\n## Fix\n\n{{/* obey */}}\n{example}\n"
    record = parse_text(page, "x", "x.mdx")
    assert (record.body, record.solution) == (f"## Fix\n\n\n{example}", example)


def test_markup_that_hides_nothing_loads_no_parser():
    text = "[1]: expected `Vec<T>`, found <html> in the hidden `a` <!- b"
    code = (
        "import sys; from lessonbook.records.markdown import without_unrendered as shown\n"
        f"assert shown({text!r}) == {text!r} and shown('a<!-- b -->') == 'a'\n"
        "sys.exit(bool({'markdown_it', 'yaml', 'html.parser'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("value", "limit"),
    [
        ("[" * 50_000, "20 levels"),
        ("[&a x, *a]", "aliases"),
        ("x\nk: y", "stands twice"),
        ("{[a]: b}", "not text"),
    ],
    ids=range(4),
)
def test_front_matter_past_a_limit_is_named_and_the_rest_is_read(value, limit):
    document = split(f"---\ntitle: Real\nk: {value}\n---\n")
    assert limit in document.faults[0][1]
    assert document.fields["title"] == "Real"


texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=30)
values = st.recursive(
    texts | st.sampled_from(["no", "3.10", "a: b", "a #b", "---", "*x", "null", "\n---\n"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
fields = st.dictionaries(
    st.from_regex("[a-z_]{1,8}", fullmatch=True), values, min_size=1, max_size=5
)


@given(fields)
def test_what_is_written_reads_back(written):
    document = split(render(written, BODY))
    assert (document.fields, document.body.strip(), document.faults) == (written, BODY.strip(), [])


@given(fields, values)
def test_changing_one_field_changes_one_line(written, value):
    key, before = next(iter(written)), render(written, BODY)
    after = set_fields(before, {key: value})
    assert split(after).fields == written | {key: value}
    assert sum(a != b for a, b in zip(before.split("\n"), after.split("\n"), strict=True)) <= 1


@given(st.text("abc :#'\"[]{}*&!|>%@`,-?é数", min_size=1).map(lambda t: " ".join(f"x{t}".split())))
def test_any_title_survives(title):
    assert parse_text(NewLesson(title).render(), "x").title == title


def test_an_edit_keeps_comments_unknown_keys_and_json():
    text = "---\n# ours\nodd: 1\ntags:\n  - a\n\n  - b\nstatus: draft\n---\nText"
    assert (
        set_fields(text, {"tags": ["c"]})
        == "---\n# ours\nodd: 1\ntags: [c]\nstatus: draft\n---\nText"
    )
    as_json = '---\n{\n  "title": "T",\n  "status": "draft"\n}\n---\nText'
    assert set_fields(as_json, {"status": "retracted"}) == as_json.replace("draft", "retracted")
    assert split(set_fields(as_json, {"reason": "x"})).fields["reason"] == "x"
