import pytest

from tests.support.closes import Stocks


@pytest.fixture
def stocks(tmp_path):
    return Stocks(tmp_path)
