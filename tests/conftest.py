import os

import pytest
from hypothesis import settings

from tests.support.repos import GitRepo

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keep each test away from the user's git settings, cache and token, and from the real GitHub."""
    for name in [name for name in os.environ if name.startswith("GITHUB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GITHUB_API_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("M2M_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def upstream(tmp_path):
    return GitRepo(tmp_path / "upstream")


@pytest.fixture
def downstream(tmp_path):
    return GitRepo(tmp_path / "downstream")
