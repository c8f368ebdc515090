import pytest

from tests.forge.fixtures import hosted  # noqa: F401
from tests.forge.team import Team


@pytest.fixture
def team(hosted, tmp_path):  # noqa: F811
    return Team(hosted, tmp_path)
