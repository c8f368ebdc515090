"""Output that names a page gets that page, and a template finds its filled-in message."""

import pytest

from tests.search.corpora import ENGINES, ids, searcher_of, write

PAGES = {
    "arg-kind": "Arguments of the wrong kind",
    "E0777": "A value is used twice",
    "typed/missing_field": "A required part is absent",
    "no-stray-spaces": "Blanks at the end of a line",
    "unused": "Something that nothing reads",
    "mismatch": "ZX2307: The module is not known",
}


@pytest.fixture
def pages(tmp_path):
    for id, title in PAGES.items():
        write(tmp_path / "reviewed", id, title)
    write(tmp_path / "reviewed", "decoy", "Widget rejected", "error: the widget was rejected")
    return searcher_of(tmp_path)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("output", "page"),
    [
        ("a.py:3: error: the widget was rejected  [arg-kind]", "arg-kind"),
        ("error[E0777]: the widget was rejected", "E0777"),
        ("a.ts(3,1): error ZX2307: the widget was rejected", "mismatch"),
        ("error: the widget was rejected [type=missing_field, input=3]", "typed/missing_field"),
        ("3:1  error  the widget was rejected  style/no-stray-spaces", "no-stray-spaces"),
        ("a.c:3: warning: the widget was rejected [-Wunused]", "unused"),
        ("error: the widget was rejected\nhttps://example.com/e/arg_kind", "arg-kind"),
        ("error: the widget was rejected\nSee https://example.com/rules.html#unused.", "unused"),
    ],
)
def test_a_code_or_a_link_gets_its_page(pages, engine, output, page):
    found = pages.search(output, engine=engine)
    assert (found.verdict, ids(found)[0]) == ("match", page)


@pytest.mark.parametrize(
    "output",
    [
        "error: the widget was rejected in rows[unused]",
        "[unused] error: the widget was rejected",
        "error: the widget was rejected by https://example.com/api/unused",
        "error: the widget was rejected in src/E0777.txt",
    ],
)
def test_a_name_that_is_only_part_of_the_message_names_no_page(pages, output):
    assert ids(pages.search(output))[0] == "decoy"


@pytest.mark.parametrize(
    "shown",
    [
        "```\n%name% has no part called %part%, so it cannot be bound\n```",
        "> {name} has no part called {part}, so it cannot be bound",
        "```py\nbind(a)  # error: 'Cart' has no part called 'sum', so it cannot be bound\n```",
    ],
)
def test_a_message_is_found_with_other_values_than_its_page_shows(tmp_path, shown):
    root = tmp_path / "reviewed"
    write(root, "page", "Binding", shown)
    write(root, "other", "Parts", "A part that is called early cannot have been bound.")
    output = "error: 'Invoice' has no part called 'total', so it cannot be bound"
    first = searcher_of(tmp_path).search(output, explain=True).hits[0]
    assert (first.id, first.explanation["message"] > 0.5) == ("page", True)


@pytest.mark.parametrize(
    ("output", "verdict"),
    [
        ("zorp: error: unknown option: --depth=3 --quiet", "match"),
        ("zorp: error: unknown option: --width=3", "possible"),
    ],
)
def test_an_error_may_differ_in_its_values_but_not_in_all_its_names(tmp_path, output, verdict):
    error = "zorp: error: unknown option: --depth=12"
    write(tmp_path / "reviewed", "depth", "zorp lacks an option", f"`{error}`", errors=[error])
    assert searcher_of(tmp_path).search(output).verdict == verdict
