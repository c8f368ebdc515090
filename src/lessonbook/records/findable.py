"""Whether a lesson has what search needs, and how its author is asked for that."""

import re

from lessonbook.failure_identity import lasting_phrase, read_failure
from lessonbook.records.model import Record

ERRORS_HELP = (
    "Each message that it prints, letter for letter, but only the fixed words: "
    "no paths, names or numbers that would differ for someone else."
)
SYMPTOMS_HELP = (
    "Two to four ways in which someone who has the problem, and does not know its cause, "
    "would describe it. Use other words than the title's."
)
TAGS_HELP = "Every tool, language and library involved, by its usual name."


def suggested_error(lesson: Record) -> str:
    """The fixed words of the error in its problem section, if it lists no `errors`."""
    if lesson.errors:
        return ""
    quoted = "\n".join(re.findall(r"`([^`\n]+)`", lesson.problem))
    failures = (read_failure(text) for text in (quoted, lesson.problem))
    phrase = next((lasting_phrase(each.line) for each in failures if each.is_reported), "")
    return phrase if " " in phrase else ""


def why_hard_to_find(lesson: Record) -> str:
    """With the next step. Empty for a lesson that has enough."""
    if error := suggested_error(lesson):
        return f"It lists no `errors`, but its problem shows one. Add its fixed words: {error}"
    if not lesson.errors and not lesson.symptoms:
        return (
            "It has neither `errors` nor `symptoms`. Add the fixed words of its messages, or how "
            "someone who does not know the cause would describe it."
        )
    for error in lesson.errors:
        if _has_own_path(error):
            return f"An error holds a path that others will not have. Keep: {lasting_phrase(error)}"
    return ""


def _has_own_path(error: str) -> bool:
    return bool(re.search(r"(?<![\w.])(?:/home|/Users|/tmp|[A-Z]:\\Users)[/\\]\w", error))
