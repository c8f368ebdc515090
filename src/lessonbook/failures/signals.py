"""What is measured of one line of output. The fitted weights say what each signal is worth.

A hook runs this after every piped command, so it imports little and compiles one pattern.
"""

import re
from functools import lru_cache
from itertools import pairwise

_MOST_WORDS = 32
_OPENING, _CLOSING = "([{<*_'\"`‘“«„", ")]}>*_'\"`’”»,.;:!?"
_QUOTES = "'\"`‘“«„"
_FIRST_IDEOGRAPHIC = "\u2e80"
_FAILED_MARKS = frozenset({"FAIL", "FAILED", "(fail)", "[FAIL]", "[FAILED]", "✗", "✘", "✕", "×"})
_LENGTHS = (0, 1, 2, 3, 3, 5, 5, 5, 8, 8, 8, 8, 8, 8, 14)
# Runners put a time, a task's name or a step's number before each line that they pass on.
_RUNNER = (
    r"(?:\d{4}[-/]\d\d[-/]\d\d[T ]\d[\d:.,+]+Z? "
    r"| ?\[(?!Errno)[^\]\n]{1,40}\]:? "
    r"|#\d+ |\d+\.\d\d+ "
    r"|[a-z@][\w@/.-]*:[a-z][\w:-]*: "
    r"|[a-z][\w.-]* +\| "
    r"|[a-z][\w.-]*/[\w./-]+ [a-z][\w:-]*: (?=\S+ )"
    r"|[│┃] |remote: |npm (?:error|ERR!) )*"
)


@lru_cache(maxsize=20_000)
def split_prefix(line: str) -> tuple[str, str]:
    """What runners have put before the line, and the rest."""
    match = re.match(_RUNNER, line)
    end = match.end() if match else 0
    return line[:end], line[end:]


@lru_cache(maxsize=20_000)
def read_word(text: str) -> tuple[str, tuple[str, ...]]:
    """The shape of a run of characters between spaces, and the words in it."""
    core = text.lstrip(_OPENING).rstrip(_CLOSING)
    ending = ":" if text[-1] in ":：" else ""
    if not core.isascii() and max(core) >= _FIRST_IDEOGRAPHIC:
        pairs = [a + b for a, b in pairwise(core) if min(a, b) >= _FIRST_IDEOGRAPHIC]
        return "a" + ending, tuple(pairs)
    if not any(map(str.isalnum, core)):
        return text[0], ()
    if text[0] in _QUOTES and text.rstrip(",.;:)?")[-1:] in _CLOSING:
        return "'a'" + ending, ()
    if core.replace("'", "").replace("-", "a").isalpha() and core[0] != "-":
        return _read_letters(core, ending)
    return _read_value(core, ending)


def _read_letters(core: str, ending: str) -> tuple[str, tuple[str, ...]]:
    if core.isupper():
        return "A" + ending, (core.lower(),)
    if core[1:] == core[1:].lower():
        return ("a" if core[0].islower() else "Aa") + ending, (core.lower(),)
    # The last part of a name says what it is, as in KeyError. A whole name may mean more.
    last = max(at for at, letter in enumerate(core) if letter.isupper())
    return "AaA" + ending, (core[last:].lower(), core.lower())


def _read_value(core: str, ending: str) -> tuple[str, tuple[str, ...]]:
    name, _, place = core.replace("(", ":").partition(":")
    last = core.rpartition(".")[2].rpartition("::")[2]
    if core[0].isdigit() and "/" not in core:
        return "9" + ending, ("0" if core == "0" else "9",)
    if "." in name and place[:1].isdigit():
        return "a.a:9" + ending, ()
    if "/" in core or "\\" in core:
        return ("url" if "://" in core else "a/a") + ending, ()
    if core[0] == "-":
        return "-a" + ending, ()
    if last.isalpha() and last[0].isupper():
        return "a.A" + ending, _read_letters(last, "")[1]
    if core.isupper():
        return ("A9" if core[-1].isdigit() else "A_A") + ending, ()
    mark = next((each for each in "=([._" if each in core), "9")
    first = core.partition(mark)[0].lower()
    return f"a{mark}a{ending}", (first,) if mark == "[" else ()


def names_failed_test(line: str) -> bool:
    """Whether a test runner marks one test as failed here, and not a file, a package or a build."""
    words = line.split()
    if _FAILED_MARKS.isdisjoint(word.rstrip(":") for word in (*words[:2], *words[-1:])):
        return False
    shapes = [read_word(word)[0] for word in words]
    return "::" in line or "AaA" in shapes or "a_a" in shapes or shapes.count("a") > 2


def line_signals(line: str) -> tuple[list[str], list[str]]:
    """The signals of the line itself, and the few of them that its neighbours are given too."""
    prefix, rest = split_prefix(line)
    read = [read_word(each) for each in rest.split(None, _MOST_WORDS)[:_MOST_WORDS]]
    shapes = [shape for shape, _ in read]
    words = [word for _, found in read for word in found]
    signals = ["constant"]
    signals += [f"prefix {word}" for each in prefix.split() for word in read_word(each)[1]]
    signals += words
    signals += [f"{first} {second}" for first, second in pairwise(words)]
    signals += [f"{found[0]}:" for shape, found in read if found and shape[-1] == ":"]
    signals += [f"has {shape}" for shape in shapes]
    signals.append(f"begins {' '.join(shapes[:2])}")
    signals.append(f"words {_LENGTHS[min(len(words), len(_LENGTHS) - 1)]}")
    signals.append(f"worded {round(3 * len(words) / max(len(read), len(words), 1))}")
    first, last = (read[0] if read else ("", ())), rest.rstrip()[-1:]
    outline = [
        f"first {first[0]}",
        f"opens {''.join(first[1][:1])}",
        f"last {'a' if last.isalnum() else last}",
        f"indented {rest[:1].isspace()}",
    ]
    return list(dict.fromkeys(signals + outline)), outline
