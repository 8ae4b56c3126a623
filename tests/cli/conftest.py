import pytest

from tests.scenes import ROOM, free_field, write_take


@pytest.fixture
def take(tmp_path):
    return write_take(tmp_path, ROOM, free_field(ROOM, [(3.0, 2.8)], windows=5), [(0, 0.8, 3.0, 2.8)])
