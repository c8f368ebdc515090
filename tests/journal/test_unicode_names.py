"""A name is one name in both Unicode forms."""

import pytest

from tests.fleet import lesson_text, write

FORMS = ("caf\u00e9", "cafe\u0301")


@pytest.mark.parametrize(("stored", "typed"), [FORMS, FORMS[::-1]], ids=["composed", "decomposed"])
def test_ids_tags_keys_and_agents(solo, stored, typed):
    write(solo.root / f"lessons/{stored}.md", lesson_text().replace("[ops]", f"[{stored}]"))
    assert solo("show", typed)["id"] == stored
    assert solo.hits("Address already in use", "--tag", typed)
    for name in FORMS:
        solo("confirm", typed, "--agent", name)
    assert solo("show", typed)["confirmations"] == 1
    solo("claim", "set", stored, "north", "--agent", stored)
    solo("claim", "set", typed, "south", "--agent", "other")
    assert len(solo("claim", "compare", typed, "other")["divergences"]) == 1
    solo("memory", "add", "--kind", "handoff", "Finish it", "--to", stored, "--tag", stored)
    assert "Finish it" in solo("brief", "--agent", typed)["text"]
    assert solo("memory", "list", "--tag", typed)["memories"]
