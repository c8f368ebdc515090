"""The one analyser: any text, in any script, becomes terms, each with its rarity.

It also tells a message's fixed words from its values, and finds the codes that tools give pages.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from lessonbook.failures.lines import alarming_words, line_signals
from lessonbook.records.model import Record
from lessonbook.search.common_terms import COMMON_TERMS

# These are compiled on first use, which a hook after a success never reaches.
_QUOTED = r"""(?<!\w)(?:"[^"\n]{0,80}"|['`‘][^\s'`’]{0,80}['`’])(?!\w)"""
_SETTING = r"(?<![\w-])([\w-]+)=\S+"
_VALUE = (
    f"{_QUOTED}|{_SETTING}"
    r"|%\w+%|%[sdr]\b|\{[\w.]*\}|<[\w .-]{1,30}>"  # a template's placeholder
    r"|(?<!\S)\S*(?:[/\\]|\.\w{1,6}[:(]\d)\S*"  # a path, or a place in a file
    r"|(?<![\w.])(?:\d+(?:[.:-]\d+)+|\d{1,2}|\d{4,})\b"  # a number, unless it may be a status
)
_PHRASE_AS_CODE = r"`([^`]{1,200})`"
_CODE_AND_LABEL = r"^.*?(?<!\S)(?:#|//)>? |\[[\w-]+\]$"  # around a message in an example
_MOST_MESSAGES = 16
_LONGEST_MESSAGE = 300
_MOST_CHARACTERS = 20_000
_WORD_BYTES = bytes(b if b > 127 or chr(b).isalnum() or chr(b) in "_+" else 32 for b in range(256))
_PARTS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_CANNOT = dict.fromkeys(("can't", "Can't", "CAN'T"), "cannot")
_CONTRACTIONS = {"n’t": "n't", "N’T": "N'T", **_CANNOT, "n't": " not", "N'T": " not"}  # in order
_HEX = "0123456789abcdefABCDEF"
_LONGEST_WORD = 60
_LONGEST_NUMBER = 5
_REMEMBERED_WORDS = 300_000
_NAME = r"[A-Za-z][\w-]{1,60}+"
_CODE = r"(?<![\w./-])[A-Z]{1,8}-?\d{3,5}(?![\w/-]|\.\w)"  # E0502, TS2307, ORA-00942
_LABEL = rf"(?:@?[\w-]{{1,40}}+(?:/|::)){{0,2}}(?:-W)?({_NAME})"  # a plug-in's name may go before
# Where any word is a name. Elsewhere `[index]` is a subscript, and `[docker]` a log's prefix.
_IN_BRACKETS = (
    rf"(?<!\S)\[(?:\w+=)?{_LABEL}(?:\]|, .*\])$",
    rf"(?i:error|warning) ?\[{_LABEL}\]",
)
# Where a word of several parts is one: in a last column or aside, or after `code:` or `rule:`.
_SET_APART = (
    rf"(?:^|\s\s|\t){_LABEL}$",
    rf"(?<!\S)\({_LABEL}\)$",
    rf"(?<!\S)\[{_LABEL}\]",
    rf"""\b(?i:code|rule)["']?[:=] ?["']?{_LABEL}""",
)
_SEVERAL_PARTS = "[a-zA-Z][-_][a-zA-Z]|[a-z][A-Z]"
_LINK = r"https?://[^\s/]++(/[^\s<>'\"`)\]]*+)"
# A link that stands in a sentence without these is the address that failed, not a page on it.
_POINTS_TO_HELP = r"(?i)\b(?:see|visit|more|further|help|doc(?:s|umentation)|details?|info\w*)\b"
_MOST_NAMES = 20
# A small corpus cannot show which words are common, so this many imagined records are added to it.
_IMAGINED_RECORDS = 50
# In a corpus of several languages common English words look rare, so their share has a floor.
_LEAST_OF_USUAL_SHARE = 0.5
_UNLISTED_SHARE = 0.004
_USUAL_SHARES = {term: share for share, terms in COMMON_TERMS.items() for term in terms.split()}


def without_values(line: str) -> str:
    return re.sub(_VALUE, " ", line)


def names_given(line: str) -> set[str]:
    """The values that say what failed: quoted names, and the names of options and settings."""
    options = re.findall(r"(?<!\S)--?\w[\w-]*", line)
    return {*re.findall(_QUOTED, line), *re.findall(_SETTING, line), *options}


def _shown_in(body: str) -> Iterator[str]:
    """Quotations, what may be errors in code blocks, and phrases that are set as code."""
    fenced = False
    for line in body.split("\n"):
        bare = line.strip()[:_LONGEST_MESSAGE]
        if bare.lstrip("0123456789.)-+* ").startswith(("```", "~~~")):  # it may open a list item
            fenced = not fenced
        elif bare.startswith(">"):
            yield bare
        elif fenced or line.startswith("   "):
            # A line too many costs little, and an example seldom reads like the real output.
            is_code = bare.endswith((",", ";", "{", "(")) and ": " not in bare
            if not is_code and not alarming_words().isdisjoint(line_signals(bare)[0]):
                yield re.sub(_CODE_AND_LABEL, "", bare)
        elif "`" in line:
            yield from (each for each in re.findall(_PHRASE_AS_CODE, line) if each.count(" ") > 1)


@cache
def _stemmer(language: str) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.lowercase())
    return builder.filter(Filter.ascii_fold()).filter(Filter.stemmer(language)).build()


def _is_volatile(word: str) -> bool:
    """Whether a word differs from one run to the next, as hashes and process ids do."""
    if word.isdigit():
        return len(word) > _LONGEST_NUMBER
    if word.startswith("0x"):
        return len(word) > 10  # a shorter one may be a status code
    return len(word) > _LONGEST_WORD or (len(word) > 6 and not word.strip(_HEX))


def _ascii_terms(word: str) -> list[str]:
    """The stems of a word. An identifier counts whole and in its parts."""
    if word.endswith("++") and word[:-2].isalpha():
        return [word.lower()]
    if "+" in word:
        return [term for piece in word.split("+") for term in _ascii_terms(piece)]
    if _is_volatile(word):
        return []
    parts = [word] if word.isalpha() and word.islower() else _PARTS.findall(word)
    if len(parts) > 1:
        worded = (part for part in parts if len(part) > 1 and not _is_volatile(part))
        parts = ["".join(parts), *worded]
    return _stemmer("english").analyze(" ".join(parts))


@cache
def _script(character: str) -> str:
    if unicodedata.category(character)[0] not in "LMN" and character not in "_+":
        return ""
    if character < "\u0370" or "\u1e00" <= character < "\u1f00":
        return "latin"
    name = unicodedata.name(character, "")
    unspaced = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")
    return "unspaced" if name.startswith(unspaced) else "spaced"


def _unicode_terms(word: str) -> list[str]:
    found = []
    for script, characters in groupby(unicodedata.normalize("NFKC", word), _script):
        run = "".join(characters)
        if script == "unspaced":
            found += list(map("".join, pairwise(run))) or [run]
        elif script and run.isascii():
            found += _ascii_terms(run)
        elif script and len(run) <= _LONGEST_WORD:
            found += _stemmer("english" if script == "latin" else "russian").analyze(run)
    return found


class _Vocabulary(dict[bytes, str]):
    """Each word is analysed once, which is what makes a build fast."""

    def __missing__(self, word: bytes) -> str:
        if len(self) > _REMEMBERED_WORDS:
            self.clear()
        text = word.decode()
        found = _ascii_terms(text) if text.isascii() else _unicode_terms(text)
        self[word] = spelled = "".join([f"{term} " for term in found])
        return spelled


_VOCABULARY = _Vocabulary()


def _words(text: str) -> list[bytes]:
    if "'" in text or "’" in text:
        for contraction, spelled_out in _CONTRACTIONS.items():  # a pattern would slow a build
            text = text.replace(contraction, spelled_out)
    return text.encode(errors="replace").translate(_WORD_BYTES).split()


def analyse(text: str) -> str:
    """The terms in order, each followed by a space."""
    return "".join(map(_VOCABULARY.__getitem__, _words(text)))


def whole_words(text: str) -> set[str]:
    """The terms, without those that are only parts of an identifier."""
    found = ((word, _VOCABULARY[word].split()) for word in _words(text))
    return {term for word, own in found for term in (own[:1] if word.isascii() else own)}


def terms(text: str) -> list[str]:
    return analyse(text).split()


class Rarity(dict[str, float]):
    """Inverse document frequency by term: 1 for a term of one record, near 0 for one of all."""

    def __init__(self, size: int, mean_length: float, frequency: Callable[[str], int]) -> None:
        """`frequency` gives how many of the `size` records hold a term."""
        self.size, self.mean_length = size, mean_length or 1
        # The index counts a deleted record until its segment is merged.
        self.holders = cache(lambda term: min(frequency(term), size))
        self._unit = self._surprise(1, _UNLISTED_SHARE)

    def __missing__(self, term: str) -> float:
        usual = _USUAL_SHARES.get(term, _UNLISTED_SHARE)
        self[term] = self._surprise(max(1, self.holders(term)), usual) / self._unit
        return self[term]

    def plain_idf(self, term: str) -> float:
        """The inverse document frequency as BM25 has it."""
        return math.log((self.size + 1) / (self.holders(term) + 0.5))

    def _surprise(self, holders: int, usual: float) -> float:
        share = (holders + _IMAGINED_RECORDS * usual) / (self.size + _IMAGINED_RECORDS)
        return -math.log(max(share, _LEAST_OF_USUAL_SHARE * (usual - _UNLISTED_SHARE)))


def _file_name(record: Record) -> str:
    """The name of its file, without the random ending that `lessons new` adds."""
    if record.anchor:  # tools link to a topic by it
        return record.anchor
    id = record.id.removeprefix(f"{record.source_name}:")
    name = id.rpartition("/")[2] if record.path else ""
    return name.removesuffix(f"-{record.uid.rpartition(':')[2][:6]}")


class Analysed(NamedTuple):
    """A record's fields, each as `analyse` gives it."""

    title: str
    labels: str
    errors: list[str]
    problem: str
    body: str
    symptoms: str
    name: str  # of its file
    messages: list[str]  # the fixed words of its `errors`, and of those that its text shows

    @classmethod
    def of(cls, record: Record) -> "Analysed":
        labels = (record.domain, *record.tags, *record.triggers, record.check, *record.above)
        shown = dict.fromkeys((*record.errors, *_shown_in(record.body[:_MOST_CHARACTERS])))
        fixed = (without_values(each[:_LONGEST_MESSAGE]) for each in list(shown)[:_MOST_MESSAGES])
        return cls(
            title=analyse(record.title),
            labels=analyse(" ".join(labels)),
            errors=[analyse(error) for error in record.errors],
            problem=analyse(record.problem),
            body=analyse(record.body or record.solution),
            symptoms=analyse(" ".join(record.symptoms)),
            name=analyse(_file_name(record).replace("_", " ")),
            messages=list(filter(None, map(analyse, fixed))),
        )

    def weighted(self) -> str:
        """All the terms, repeated as often as their field counts."""
        heading = self.title + "".join(self.errors) + self.symptoms
        return heading * 3 + (self.labels + self.name) * 2 + self.problem + self.body

    def weighted_terms(self) -> list[str]:
        """The same as a list. The problem is most of a body, so it is split only once."""
        before, problem, after = f" {self.body}".partition(f" {self.problem}")
        if not problem:
            return self.weighted().split()
        rest = self._replace(problem="", body=f"{before} {after}")
        return rest.weighted().split() + problem.split() * 2


def names_of(record: Record) -> set[str]:
    """The names of a page: its file's, and a code that is, opens or closes its title."""
    title = record.title.strip("`")
    in_title = re.findall(rf"^({_NAME})$|^({_CODE})|\[({_NAME})\]$|\(({_CODE})\)$", title)
    names = [_file_name(record), *map("".join, in_title)] if record.path else []
    return {_spelled(name) for name in names if re.fullmatch(_NAME, name)}


def names_in(lines: Iterable[str]) -> list[str]:
    """The names that an output sets apart from its message."""
    found = dict.fromkeys(_spelled(name) for line in lines for name in _names_in_line(line))
    return list(found)[:_MOST_NAMES]


def _names_in_line(line: str) -> Iterator[str]:
    yield from re.findall(_CODE, line)
    if "[" in line:
        yield from (name for form in _IN_BRACKETS for name in re.findall(form, line))
    if re.search(_SEVERAL_PARTS, line):  # else the patterns need not even be compiled
        apart = (name for form in _SET_APART for name in re.findall(form, line))
        yield from (name for name in apart if re.search(_SEVERAL_PARTS, name))
    if "://" in line:
        words = re.sub(_LINK, "", line)
        if not re.search(r"\w", words) or re.search(_POINTS_TO_HELP, words):
            for link in re.findall(_LINK, line):
                path, _, anchor = link.rstrip(".,;:").partition("#")
                last = path.partition("?")[0].rstrip("/").rpartition("/")[2]
                yield from re.findall(f"^{_NAME}$", anchor or re.sub(r"\.(?:html?|md)$", "", last))


def _spelled(name: str) -> str:
    return re.sub("[-_]", "", name).casefold()
