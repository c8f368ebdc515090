"""Another tool's front matter, and a page's place among folders, as the fields of a lesson."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lessonbook.records.lint import CHOICES, LESSON_KEYS, field_fault
from lessonbook.records.model import HIDDEN_STATUSES
from lessonbook.records.parser import as_text, scalar, text_list, why_withdrawn, word_list

_CATEGORY_KEYS = ("category", "categories")
_SUBJECT_KEYS = ("component", "components", "product", "service", "module")
_TAG_KEYS = ("tags", "keywords", "labels")
_LONGEST_TAG = 40
# Folders that say what kind of page they hold, and nothing of its subject.
_GENERIC = (
    r"(?i)(?:\W*|doc|documentation|content|src|page|post|article|note|lesson|solution|guide|wiki|"
    r"kb|knowledge.?base|runbook|playbook|troubleshooting|faq|post.?mortem|incident|help|support|"
    r"site|website|en|en-us|v?[\d.-]+)s?"
)


def domain_and_tags(fields: Mapping[str, Any], folders: Sequence[str]) -> tuple[str, list[str]]:
    """`folders` are those above the page, from the top of its repository."""
    categories = [name.rpartition("/")[2] for name in _words(fields, _CATEGORY_KEYS)]
    places = [name for name in (*reversed(folders[1:]), *categories) if not _is_generic(name)]
    subjects = _words(fields, _SUBJECT_KEYS)
    top = [name for name in folders[:1] if not _is_generic(name)]
    choices = [*_words(fields, ["domain"]), *places, *subjects, *top]
    domain = scalar(fields.get("domain")) if isinstance(fields.get("domain"), str) else ""
    domain = domain or next(iter(choices), "general")
    derived = [name for name in (*subjects, *places[:2]) if len(name) <= _LONGEST_TAG]
    return domain, list(dict.fromkeys([*_words(fields, _TAG_KEYS), *derived])) or [domain]


def _words(fields: Mapping[str, Any], keys: Sequence[str]) -> list[str]:
    values = (fields.get(key) for key in keys)
    return [word for value in values if isinstance(value, str | list) for word in word_list(value)]


def _is_generic(name: str) -> bool:
    return bool(re.fullmatch(_GENERIC, name))


def usable_fields(fields: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The fields that a lesson can keep, and as lines those that lint would refuse."""
    kept = {key: value for key, value in fields.items() if value}
    if withdrawn := why_withdrawn(kept):
        status = "retracted" if scalar(kept.get("status")).lower() == "retracted" else "archived"
        kept |= {"status": status, "reason": kept.get("reason", withdrawn)}
    leftovers = list(unusable_choices(kept))
    for key in ("errors", "symptoms"):
        if isinstance(kept.get(key), list):  # an item with a colon was read as a mapping
            kept[key] = [_as_typed(item) for item in kept[key]]
    for key in LESSON_KEYS:
        if key in kept and field_fault(key, kept[key]):
            leftovers.append(f"{key}: {as_text(kept.pop(key))}")
    return kept, leftovers


def _as_typed(item: Any) -> str:
    if isinstance(item, dict):
        return ", ".join(f"{key}: {as_text(value)}" for key, value in item.items())
    return " ".join(text_list(item))


def unusable_choices(fields: dict[str, Any]) -> Iterator[str]:
    """Correct the case of each field with fixed choices, or yield it. `published` is dropped."""
    for key, allowed in CHOICES.items():
        typed = scalar(fields.pop(key, ""))
        value = next((choice for choice in allowed if choice.lower() == typed.lower()), None)
        if typed and not value:
            yield f"{key}: {typed}"
        elif value and (key != "status" or value in HIDDEN_STATUSES):
            fields[key] = value
