"""Written by `python -m benchmarks.fit DATA --semantic --write`."""

from lessonbook.search.ranking import Weights

LEXICAL = Weights(
    order={
        "strongest_terms": 6.39,
        "in_title": 1.43,
        "in_tags": 2.5,
        "line_covered": 3.08,
        "title_covered": 5.45,
        "message": 3.04,
        "wording": 8.13,
        "record_length": -1.15,
    },
    confidence={
        "constant": -5.08,
        "score": 0.19,
        "lead": 1.01,
        "message": 1.96,
        "wording": 2.49,
        "terms_in_output": -0.77,
        "record_length": -1.0,
        "query_worth": 1.56,
        "other_error": -1.84,
        "query_covered": 1.46,
        "heading_covered": 1.47,
    },
    match=0.5,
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
