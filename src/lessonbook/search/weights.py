"""Written by `python -m benchmarks.fit DATA --semantic --write`."""

from lessonbook.search.ranking import Weights

LEXICAL = Weights(
    order={"strongest_terms": 7.28, "in_title": 2.17, "in_tags": 1.98, "line_covered": 3.11},
    confidence={
        "constant": -7.3,
        "score": 0.39,
        "background": -0.48,
        "corpus_size": 0.81,
        "two_best_terms": 0.24,
        "word_pairs": 0.57,
        "record_length": -0.18,
        "several_lines": -0.52,
    },
    match=0.5,
    possible=0.15,
)
SEMANTIC = Weights(
    order={
        "strongest_terms": 5.87,
        "in_title": 0.73,
        "in_tags": 1.44,
        "line_covered": 1.98,
        "meaning": 9.32,
    },
    confidence={
        "constant": -6.03,
        "score": 0.34,
        "background": -0.4,
        "corpus_size": 0.32,
        "two_best_terms": 0.25,
        "word_pairs": 0.66,
        "record_length": -0.65,
        "several_lines": -1.17,
        "meaning": 4.58,
    },
    match=0.48,
    possible=0.11,
)
