"""Write search/common_terms.py from the comments and strings of Python's standard library."""

import sysconfig
import textwrap
import tokenize
from collections import Counter
from pathlib import Path

from lessonbook.search import analysis
from lessonbook.search.analysis import terms

PASSAGE = 250  # terms: about the length of a lesson
SHARES = (0.6, 0.3, 0.15, 0.08, 0.04, 0.02)
LEFT_OUT = {"site-packages", "test", "tests", "idle_test", "encodings"}
# Reference prose seldom uses some of the function words with which people describe a problem.
FUNCTION_WORDS = """
a about after again against all almost already also although always am an and another any anything
are around as at away back be because been before being below between both but by can could did do
does each either else even ever every everything few for from get had has have he her here him his
how however i if in instead into is it its just many may me might more most much must my never no
none not nothing now of off on once one only or other our out over own quite rather really s same
seem several she should since so some something still such t than that the their them then there
these they this though through to too under until up upon us very was we were what when whenever
where whether which while who whole whose why will with without would yet you your
"""


def prose(file: Path) -> list[str]:
    with file.open("rb") as source:
        tokens = tokenize.tokenize(source.readline)
        texts = [each.string for each in tokens if each.type in (tokenize.COMMENT, tokenize.STRING)]
    return terms(" ".join(texts))


def main() -> None:
    library = Path(sysconfig.get_path("stdlib"))
    files = (f for f in library.rglob("*.py") if LEFT_OUT.isdisjoint(f.relative_to(library).parts))
    texts = [text for text in map(prose, sorted(files)) if len(text) >= 100]
    shares: Counter[str] = Counter()
    for text in texts:
        passages = [set(text[start : start + PASSAGE]) for start in range(0, len(text), PASSAGE)]
        for passage in passages:
            shares.update(dict.fromkeys(passage, 1 / len(passages) / len(texts)))
    shares |= Counter(dict.fromkeys(terms(FUNCTION_WORDS), SHARES[0]))
    lines = [
        '"""Terms by the share of technical English passages that hold them.\n',
        'Written by `python -m benchmarks.common_terms`.\n"""\n',
        "COMMON_TERMS = {",
    ]
    for share in SHARES:
        band = sorted(term for term in shares if shares[term] >= 0.7 * share)
        for term in band:
            del shares[term]
        lines += [f'    {share}: """', *textwrap.wrap(" ".join(band), 100), '""",']
    Path(analysis.__file__).with_name("common_terms.py").write_text("\n".join([*lines, "}\n"]))


if __name__ == "__main__":
    main()
