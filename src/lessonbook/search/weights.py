"""Written by `python -m benchmarks.fit DATA --semantic --write`."""

from lessonbook.search.ranking import Weights

LEXICAL = Weights(
    order={
        "strongest_terms": 6.63,
        "in_title": 1.43,
        "in_tags": 2.43,
        "line_covered": 2.32,
        "title_covered": 6.05,
        "message": 2.99,
        "wording": 8.3,
    },
    confidence={
        "constant": -4.71,
        "score": 0.23,
        "lead": 1.1,
        "message": 1.92,
        "wording": 1.79,
        "terms_in_output": -0.67,
        "record_length": -1.42,
        "query_worth": 1.15,
        "other_error": -1.92,
    },
    match=0.55,
    possible=0.1,
)
SEMANTIC = Weights(
    order={
        "strongest_terms": 6.63,
        "in_title": 1.43,
        "in_tags": 2.43,
        "line_covered": 2.32,
        "title_covered": 6.05,
        "message": 2.99,
        "wording": 8.3,
        "meaning": 9,
    },
    confidence={
        "constant": -4.71,
        "score": 0.23,
        "lead": 1.1,
        "message": 1.92,
        "wording": 1.79,
        "terms_in_output": -0.67,
        "record_length": -1.42,
        "query_worth": 1.15,
        "other_error": -1.92,
    },
    match=0.55,
    possible=0.1,
)
