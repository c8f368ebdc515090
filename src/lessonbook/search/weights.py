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
        "constant": -5.09,
        "score": 0.19,
        "lead": 1.02,
        "message": 1.95,
        "wording": 2.48,
        "terms_in_output": -0.77,
        "record_length": -0.99,
        "query_worth": 1.56,
        "other_error": -1.88,
        "query_covered": 1.46,
        "title_covered": 1.45,
    },
    match=0.5,
    possible=0.1,
)
SEMANTIC = Weights(
    order={
        "strongest_terms": 5.7,
        "in_title": 1.26,
        "in_tags": 1.93,
        "line_covered": 2.39,
        "title_covered": 5.31,
        "message": 3.3,
        "wording": 7.76,
        "record_length": -1.07,
        "meaning": 7.83,
    },
    confidence={
        "constant": -5.57,
        "score": 0.2,
        "lead": 1.06,
        "message": 1.37,
        "wording": 2.43,
        "terms_in_output": -0.75,
        "record_length": -1.05,
        "query_worth": 1.44,
        "other_error": -1.93,
        "query_covered": 1.34,
        "title_covered": 0.7,
        "meaning": 0.95,
    },
    match=0.6,
    possible=0.1,
)
