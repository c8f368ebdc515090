import pytest

from tests.search.corpora import searcher_of


@pytest.fixture
def root(tmp_path):
    return tmp_path / "reviewed"


@pytest.fixture
def searcher(tmp_path):
    return searcher_of(tmp_path)
