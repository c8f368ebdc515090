from lessonbook.search.ranking import Weights

LEXICAL = SEMANTIC = Weights(
    {"strongest_terms": 7, "in_title": 2, "in_tags": 2, "line_covered": 3},
    {
        "constant": -5.8,
        "score": 0.42,
        "two_best_terms": 0.35,
        "several_lines": -0.8,
        "word_pairs": 0.8,
        "corpus_size": 0.4,
        "background": -0.42,
    },
    3800,
    0.5,
    0.1,
)
