"""Written by `python -m benchmarks.fit DATA --semantic --write`."""

from lessonbook.search.ranking import Weights

LEXICAL = Weights(
    order={
        "strongest_terms": 6.41,
        "in_title": 1.27,
        "in_tags": 2.43,
        "line_covered": 3.1,
        "title_covered": 5.45,
        "message": 2.87,
        "wording": 8.08,
        "record_length": -1.07,
    },
    confidence={
        "constant": -4.99,
        "score": 0.21,
        "lead": 0.97,
        "message": 1.86,
        "wording": 2.45,
        "terms_in_output": -0.61,
        "record_length": -0.9,
        "query_worth": 1.48,
        "other_error": -2.07,
        "query_covered": 1.42,
    },
    match=0.5,
    possible=0.1,
)
SEMANTIC = Weights(
    order={
        "strongest_terms": 5.86,
        "in_title": 1.02,
        "in_tags": 1.52,
        "line_covered": 2.32,
        "title_covered": 5.18,
        "message": 3.05,
        "wording": 7.86,
        "record_length": -0.88,
        "meaning": 8.9,
    },
    confidence={
        "constant": -5.57,
        "score": 0.22,
        "lead": 0.94,
        "message": 1.38,
        "wording": 2.75,
        "terms_in_output": -0.67,
        "record_length": -0.85,
        "query_worth": 1.32,
        "other_error": -2.03,
        "query_covered": 1.11,
        "meaning": 1.03,
    },
    match=0.6,
    possible=0.1,
)
