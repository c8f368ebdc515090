"""Written by `python -m benchmarks.fit DATA --semantic --write`."""

from lessonbook.search.ranking import Weights

LEXICAL = Weights(
    order={
        "strongest_terms": 6.45,
        "in_title": 1.43,
        "in_tags": 2.51,
        "line_covered": 3.0,
        "title_covered": 5.43,
        "message": 3.04,
        "wording": 8.12,
        "record_length": -1.1,
    },
    confidence={
        "constant": -5.23,
        "score": 0.2,
        "lead": 0.95,
        "message": 1.98,
        "wording": 2.52,
        "terms_in_output": -0.73,
        "record_length": -0.84,
        "query_worth": 1.54,
        "other_error": -2.08,
        "query_covered": 1.63,
        "title_covered": 1.7,
    },
    match=0.5,
    possible=0.1,
)
SEMANTIC = Weights(
    order={
        "strongest_terms": 5.68,
        "in_title": 1.22,
        "in_tags": 1.81,
        "line_covered": 2.07,
        "title_covered": 5.27,
        "message": 3.3,
        "wording": 7.74,
        "record_length": -0.98,
        "meaning": 8.06,
    },
    confidence={
        "constant": -5.79,
        "score": 0.2,
        "lead": 0.96,
        "message": 1.42,
        "wording": 2.53,
        "terms_in_output": -0.73,
        "record_length": -0.84,
        "query_worth": 1.46,
        "other_error": -2.08,
        "query_covered": 1.5,
        "title_covered": 1.36,
        "meaning": 1.28,
    },
    match=0.6,
    possible=0.1,
)
