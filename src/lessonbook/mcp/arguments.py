"""A tool's arguments as clients really send them, brought into the form of its schema."""

import json
import math
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from lessonbook.errors import LessonsError
from lessonbook.text import one_line

Schema = Mapping[str, Any]
_TRUE, _FALSE = ("true", "t", "yes", "y", "on", "1"), ("false", "f", "no", "n", "off", "0")
_NOTHING = ("", "null", "none")
_OF_THE_HOST = ("wait_for_previous",)  # Gemini CLI adds it to order its own calls


def fitted(arguments: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """Raises with every fault at once, so that one more call is enough."""
    given = {name: value for name, value in arguments.items() if name not in _OF_THE_HOST}
    return _object(given, schema, schema.get("$defs", {}), "")


def _object(
    given: Mapping[str, Any], schema: Schema, definitions: Schema, where: str
) -> dict[str, Any]:
    known, result, faults = schema.get("properties", {}), {}, []
    # An empty one says nothing that could be lost.
    unknown = [name for name in given if name not in known and given[name] not in (None, "", [])]
    for name in unknown:
        near = [each for each in known if each.startswith(name)] or get_close_matches(name, known)
        guess = f" Did you mean `{near[0]}`?" if near else ""
        faults.append(f"There is no argument `{where}{one_line(name, 60)}`.{guess}")
    if unknown:
        faults.append(f"The arguments are: {', '.join(known)}.")
    for name, wanted in known.items():
        try:
            value = _value(given.get(name), wanted, definitions, where + name)
        except LessonsError as error:
            faults.append(str(error))
            continue
        if value is not None:
            result[name] = value
        elif name in schema.get("required", ()):
            faults.append(f"`{where}{name}` is missing. {wanted.get('description', '')}".strip())
    if faults:
        raise LessonsError(" ".join(faults))
    return result


def _value(value: Any, schema: Schema, definitions: Schema, name: str) -> Any:
    """None stands for an argument that was not given."""
    schema = schema.get("anyOf", [schema])[0]
    schema = definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)
    kind = schema["type"]
    is_free_text = kind == "string" and "enum" not in schema
    is_blank = isinstance(value, str) and value.strip().lower() in _NOTHING
    if value is None or (is_blank and not is_free_text):
        return None
    match kind:
        case "string":
            return _text(value, name) if is_free_text else _choice(value, schema["enum"], name)
        case "boolean":
            if (word := str(value).strip().lower()) not in (*_TRUE, *_FALSE):
                raise LessonsError(f"`{name}` must be true or false.")
            return word in _TRUE
        case "array":
            return _list(value, schema, definitions, name)
        case "object":
            if not isinstance(value := _unpacked(value), dict):
                keys = ", ".join(schema["properties"])
                raise LessonsError(f"`{name}` must be an object with: {keys}.")
            return _object(value, schema, definitions, f"{name}.")
    return _number(value, schema, name)


def _unpacked(value: Any) -> Any:
    """A list or an object that came as JSON text. `[Errno 2] No such file` stays text."""
    try:
        parsed = json.loads(value, parse_float=str) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value
    return parsed if isinstance(parsed, list | dict) else value


def _list(value: Any, schema: Schema, definitions: Schema, name: str) -> list[Any]:
    items = unpacked if isinstance(unpacked := _unpacked(value), list) else [value]
    each = (_value(v, schema["items"], definitions, f"{name}[{n}]") for n, v in enumerate(items))
    found = [item for item in each if item is not None]
    if len(found) < schema.get("minItems", 0):
        raise LessonsError(f"`{name}` is empty. Give at least {schema['minItems']}.")
    return found


def _text(value: Any, name: str) -> str:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    if isinstance(value, list | dict):
        raise LessonsError(f"`{name}` must be text.")
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _choice(value: Any, choices: list[str], name: str) -> str:
    if (word := _text(value, name).strip().lower()) not in choices:
        raise LessonsError(f"`{name}` must be one of {', '.join(choices)}.")
    return word


def _number(value: Any, schema: Schema, name: str) -> float:
    is_whole = schema["type"] == "integer"
    least, most = schema.get("minimum", -math.inf), schema.get("maximum", math.inf)
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if math.isfinite(number) and least <= number <= most and (number.is_integer() or not is_whole):
        return int(number) if is_whole else number
    span = f" from {least:g} to {most:g}" if math.isfinite(most) else ""
    raise LessonsError(f"`{name}` must be a {'whole number' if is_whole else 'number'}{span}.")
