import pytest

from tests.search.shelves import catalog_of


@pytest.fixture
def root(tmp_path):
    return tmp_path / "reviewed"


@pytest.fixture
def catalog(tmp_path):
    return catalog_of(tmp_path)
