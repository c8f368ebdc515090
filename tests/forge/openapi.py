"""Holds the GitHub stand-in, and so the product, to GitHub's OpenAPI description.

githubkit's client is generated from that description. Each request is replayed through it, which
shows the method, path, parameters and models that GitHub has for the operation.
"""

import importlib
import types
import typing
from datetime import datetime
from functools import cache
from urllib.parse import unquote

from githubkit import GitHub
from pydantic import BaseModel, TypeAdapter

_BLANKS = {str: "", int: 0, float: 0, bool: False, list: [], datetime: "2020-01-01T00:00:00Z"}


class _Recorder(GitHub):
    def request(self, method, url, **details):
        return method, url, details


@cache
def _recorder():
    return _Recorder()


@cache
def _adapter(model):
    return TypeAdapter(model)


def check_request(operation, method, path, arguments, query, body):
    """Returns the model of a successful reply, if it has one."""
    group, name = operation.split(".")
    function = getattr(getattr(_recorder().rest, group), name)
    data = {} if body is None else {"data": body}
    expected_method, expected_path, details = function(**arguments, **query, **data)
    assert (method, path) == (expected_method, unquote(expected_path))
    assert set(query) <= set(details.get("params") or ()), f"unknown parameter in {query}"
    for key, value in query.items():
        annotation = function.__annotations__[key]
        assert "Literal" not in annotation or repr(value) in annotation, f"bad {key}={value}"
    assert details.get("json") == body or not (body or details.get("json")), "unknown field"
    return details.get("response_model")


def checked_reply(model, facts):
    """`facts`, with a blank for each other field that GitHub always sends."""
    reply = _filled(model, facts)
    _adapter(model).validate_python(reply)
    return reply


def checked_error(facts):
    models = importlib.import_module("githubkit_schemas.latest.models")
    return checked_reply(models.ValidationError if "errors" in facts else models.BasicError, facts)


def _filled(annotation, facts):
    origin, options = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _filled(options[0], facts)
    if origin in (typing.Union, types.UnionType):
        if facts is ... and type(None) in options:
            return None
        return _filled(next((o for o in options if _fits(o, facts)), options[0]), facts)
    if origin is list and isinstance(facts, list):
        return [_filled(options[0], each) for each in facts]
    if _is_model(annotation) and facts is not None:
        given = {} if facts is ... else facts
        fields = _fields(annotation)
        assert set(given) <= set(fields), f"{annotation} has no {set(given) - set(fields)}"
        return {
            name: _filled(field.annotation, given.get(name, ...))
            for name, field in fields.items()
            if name in given or field.is_required()
        }
    if facts is not ...:
        return facts
    return options[0] if origin is typing.Literal else _BLANKS.get(origin or annotation)


def _fits(option, facts):
    if not isinstance(facts, dict):
        return isinstance(facts, list) and typing.get_origin(option) is list
    if not _is_model(option) or not set(facts) <= set(_fields(option)):
        return False
    tags = typing.get_args(_fields(option)["type"].annotation) if "type" in facts else ()
    return not tags or facts["type"] in tags


def _is_model(annotation):
    return typing.get_origin(annotation) is None and issubclass(annotation, BaseModel)


def _fields(model):
    return {field.alias or name: field for name, field in model.model_fields.items()}
