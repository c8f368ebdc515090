"""The one analyser: any text, in any script, becomes a sequence of terms."""

import re
import unicodedata
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from lessonbook.records.model import Record
from lessonbook.search.messages import messages_of

_WORD_BYTES = bytes(b if b > 127 or chr(b).isalnum() or chr(b) in "_+" else 32 for b in range(256))
_PARTS = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_HEX = "0123456789abcdefABCDEF"
_LONGEST_WORD = 60
_LONGEST_NUMBER = 5
_REMEMBERED_WORDS = 300_000


@cache
def _stemmer(language: str) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.lowercase())
    return builder.filter(Filter.ascii_fold()).filter(Filter.stemmer(language)).build()


def _is_volatile(word: str) -> bool:
    """Hashes, process ids and the like differ from one run to the next."""
    if word.isdigit():
        return len(word) > _LONGEST_NUMBER
    if word.startswith("0x"):
        return len(word) > 10  # a shorter one may be a status code
    return len(word) > _LONGEST_WORD or (len(word) > 6 and not word.strip(_HEX))


def _ascii_terms(word: str) -> list[str]:
    """An identifier counts whole and in its parts."""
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
    spelled_out = text.replace("n’t", "n't").replace("can't", "cannot").replace("n't", " not")
    return spelled_out.encode(errors="replace").translate(_WORD_BYTES).split()


def analyse(text: str) -> str:
    """The terms in order, each followed by a space."""
    return "".join(map(_VOCABULARY.__getitem__, _words(text)))


def whole_words(text: str) -> set[str]:
    """The terms, without those that are only parts of an identifier."""
    return {term for word in _words(text) for term in _whole(word)}


def _whole(word: bytes) -> list[str]:
    found = _VOCABULARY[word].split()
    return found[:1] if word.isascii() else found


def terms(text: str) -> list[str]:
    return analyse(text).split()


def file_name(record: Record) -> str:
    """Without its folder, and without the random ending that `lessons new` adds."""
    if record.anchor:  # tools link to a topic by it
        return record.anchor
    name = (
        record.id.removeprefix(f"{record.source_name}:").rpartition("/")[2] if record.path else ""
    )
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
    messages: list[str]  # without their values

    @classmethod
    def of(cls, record: Record) -> "Analysed":
        labels = (record.domain, *record.tags, *record.triggers, record.check, *record.above)
        return cls(
            title=analyse(record.title),
            labels=analyse(" ".join(labels)),
            errors=[analyse(error) for error in record.errors],
            problem=analyse(record.problem),
            body=analyse(record.body or record.solution),
            symptoms=analyse(" ".join(record.symptoms)),
            name=analyse(file_name(record).replace("_", " ")),
            messages=list(filter(None, map(analyse, messages_of(record)))),
        )

    def weighted(self) -> str:
        """All the terms, repeated as often as their field counts."""
        heading = self.title + "".join(self.errors) + self.symptoms
        return heading * 3 + (self.labels + self.name) * 2 + self.problem + self.body
