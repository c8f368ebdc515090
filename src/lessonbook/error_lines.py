"""The lines of an output that may leave a node. The rest can hold anything that a program read."""

import re

from lessonbook.failure_identity import is_report, read_failure
from lessonbook.failures import distinct_lines, error_line, role

_MOST_LINES = 5
_LONGEST_QUERY = 400
_TRACEBACK = "Traceback (most recent call last):"
_VARIABLE = r"(?:export |declare -x )?[A-Z_][A-Z_\d]*="  # as in ERROR_PAGE=…, which is no error


def error_lines(output: str) -> str:
    """A few lines that read as errors, in their order. They name the same failure as the whole."""
    lines = [line for line in distinct_lines(output) if not re.match(_VARIABLE, line)]
    said = "\n".join(lines)
    failure = read_failure(said)
    chosen = [failure.line] if failure.is_reported or role(failure.line) == "error" else []
    if _TRACEBACK in lines:
        # What stands between its frames is source code, which often holds the word "error".
        chosen += [_TRACEBACK] if chosen else []
    else:
        chosen += [line for line in [error_line(said)] if role(line) == "error"]
        chosen += filter(is_report, lines)
    kept = list(dict.fromkeys(chosen))[:_MOST_LINES]
    return "\n".join(line for line in lines if line in kept)


def query_lines(query: str) -> str:
    """One line is somebody's question. Several are pasted output."""
    lines = distinct_lines(query)
    is_question = len(lines) == 1 and len(lines[0]) <= _LONGEST_QUERY
    return lines[0] if is_question else error_lines(query)
