import pytest

from tests.compat.world import World
from tests.support.github import github, pauses  # noqa: F401


@pytest.fixture
def world(tmp_path, github):  # noqa: F811
    return World(tmp_path, github)
