import json

import anyio
import pytest
from mcp import Client

from lessonbook import mcp
from lessonbook.mcp.tooling import Context, fitted


@pytest.fixture(scope="module")
def schemas():
    return {t.name: t.input_schema for t in anyio.run(mcp.Server(Context(None, None)).list_tools)}


@pytest.fixture
def call(solo):
    async def through_a_client(tool, arguments):
        async with Client(mcp.Server(Context(solo.root, "solo"))) as client:
            return await client.call_tool(tool, arguments)

    return lambda tool, **arguments: anyio.run(through_a_client, tool, arguments)


@pytest.mark.parametrize(
    ("name", "sent", "taken"),
    [
        ("title", None, None),
        ("wait_for_previous", True, None),
        ("title", 404, "404"),
        ("title", "null", "null"),
        ("kind", " Skill", "skill"),
        ("tags", '["a", 3.10]', ["a", "3.10"]),
        ("tags", "git", ["git"]),
        ("tags", "null", None),
        ("projects", "[]", []),
        ("errors", "[Errno 2] No file, or folder", ["[Errno 2] No file, or folder"]),
        ("errors", '{"error": "denied"}', ['{"error": "denied"}']),
        ("steps", ["One.", "Two."], "One.\nTwo."),
        ("redact", "False", False),
        ("redact", 1, True),
        ("value", 12345678901234567890, "12345678901234567890"),
        ("value", True, "true"),
    ],
)
def test_arguments_as_clients_send_them(schemas, name, sent, taken):
    assert fitted({name: sent}, schemas["propose"]).get(name) == taken


def test_objects_in_a_list_are_fitted_too(schemas):
    one = {"id": "x", "errors": "E1", "tags": None}
    for sent in (one, [one], json.dumps([one]), [json.dumps(one)]):
        taken = fitted({"lessons": sent}, schemas["propose_wordings"])
        assert taken == {"lessons": [{"id": "x", "errors": ["E1"]}]}


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("remember", {"kind": "handoff", "text": "a", "next": "b"}, "Did you mean `next_step`?"),
        ("remember", {"kind": "note"}, "`kind` must be one of segment, summary"),
        ("search", {"query": None}, "`query` is missing."),
        ("search", {"query": "a", "limit": "99"}, "`limit` must be a whole number from 1 to 20."),
        ("search", {"query": "a", "pending": "perhaps"}, "`pending` must be true or false."),
        ("propose_wordings", {"lessons": [{"id": "a", "error": "b"}]}, "`lessons[0].error`"),
    ],
)
def test_a_wrong_argument_is_answered_in_plain_words(call, tool, arguments, words):
    result = call(tool, **arguments)
    assert result.is_error
    assert words in result.content[0].text


def test_an_argument_of_another_kind_is_named(call):
    result = call("remember", kind="summary", text="Done", command="make", tags="ci", to=None)
    (warning,) = result.structured_content["warnings"]
    assert warning.endswith(": `command`.")
    assert call("search", query="Done", limit="2", kind=None).structured_content["hits"]


def test_a_skill_says_that_it_replaces_nothing(call, solo):
    solo("init", solo.root)
    skill = {"name": "release", "description": "Cut a release.", "steps": "Tag it."}
    result = call("propose", kind="skill", replaces="git/old", **skill)
    assert result.structured_content["warnings"][0].endswith(": `replaces`.")
