import pytest

from tests.fleet import Fleet
from tests.hooks import checkout


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path, "--fleet")


@pytest.fixture
def shop(tmp_path):
    return checkout(tmp_path / "shop", "https://example.com/acme/shop.git")


@pytest.fixture
def blog(tmp_path):
    return checkout(tmp_path / "blog", "https://example.com/acme/blog.git")
