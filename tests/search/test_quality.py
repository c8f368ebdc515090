"""Floors under the ranking, and proof that every fitted weight is needed to stay above them."""

from statistics import mean

import pytest

from lessonbook.journal.queries import Wording
from lessonbook.search.query import Query
from lessonbook.search.weights import LEXICAL
from tests.search.corpora import searcher_of, write
from tests.search.labelled_set import ANSWERED, CONFIRMED, ERRORS, LESSONS, UNANSWERED

# Each stands just short of what is measured. After a new fit, set them again.
FLOORS = {
    "first": 1,
    "first_and_match": 0.87,
    "no_false_match": 1,
    "sure": 0.805,  # mean confidence in the right answers
    "doubtful": 0.884,  # 1 less the mean confidence when there is no answer
}


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    for id, title, tags, problem, solution in LESSONS:
        fields = {"tags": tags.split(), "errors": ERRORS.get(id, [])}
        write(folder / "reviewed", id, title, problem, solution, **fields)
    wordings = {id: [Wording("ada", text, True, True)] for id, text in CONFIRMED.items()}
    searcher = searcher_of(folder, wordings=wordings)
    queries = [*ANSWERED, *((text, None) for text in UNANSWERED)]
    return [(searcher.compare(Query(text)), answer) for text, answer in queries]


def below_floors(compared, weights):
    right, unanswered = [], []
    for comparison, answer in compared:
        first = comparison._replace(weights=weights).ranked()[0]
        if answer is None:
            unanswered.append(first.confidence)
        elif first.item.record.id == answer:
            right.append(first.confidence)
    figures = {
        "first": len(right) / len(ANSWERED),
        "first_and_match": sum(each >= weights.match for each in right) / len(ANSWERED),
        "no_false_match": mean(each < weights.match for each in unanswered),
        "sure": sum(right) / len(ANSWERED),
        "doubtful": 1 - mean(unanswered),
    }
    return {name: figure for name, figure in figures.items() if figure < FLOORS[name]}


def test_the_ranking_stays_above_its_floors(compared):
    assert below_floors(compared, LEXICAL) == {}


@pytest.mark.parametrize(
    ("model", "signal"),
    [(model, signal) for model in ("order", "confidence") for signal in getattr(LEXICAL, model)],
)
def test_the_floors_notice_a_zeroed_weight(compared, model, signal):
    zeroed = LEXICAL._replace(**{model: {**getattr(LEXICAL, model), signal: 0}})
    assert below_floors(compared, zeroed)
