"""Written by `python -m benchmarks.fit DATA --semantic --write`."""

from lessonbook.search.ranking import Weights

LEXICAL = Weights(
    order={
        "strongest_terms": 6.44,
        "in_title": 1.43,
        "in_tags": 2.49,
        "line_covered": 3.03,
        "title_covered": 5.42,
        "message": 3.04,
        "wording": 7.74,
        "record_length": -1.09,
    },
    confidence={
        "constant": -5.12,
        "score": 0.23,
        "lead": 0.94,
        "message": 1.97,
        "wording": 2.75,
        "terms_in_output": -0.68,
        "record_length": -0.81,
        "query_worth": 1.54,
        "other_error": -2.17,
        "query_covered": 0.93,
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
        "constant": -5.71,
        "score": 0.22,
        "lead": 0.98,
        "message": 1.44,
        "wording": 2.52,
        "terms_in_output": -0.71,
        "record_length": -0.81,
        "query_worth": 1.38,
        "other_error": -2.13,
        "query_covered": 0.84,
        "meaning": 1.34,
    },
    match=0.6,
    possible=0.1,
)
