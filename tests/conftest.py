import gc
import os
import sys

import pytest
from hypothesis import settings

from tests.support.fence import Fence
from tests.support.repos import GitRepo

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Without cached bytecode, each of the many m2m and pytest processes would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# A worker holds thousands of tests and all of m2m, which the collector would walk again and again.
gc.set_threshold(50_000, 20, 100)


@pytest.fixture(scope="session", autouse=True)
def fence(tmp_path_factory):
    """Keep the whole run away from the network, and from the user's git settings, cache, logins and tokens."""
    home = tmp_path_factory.mktemp("session")
    # Otherwise git starts one more process after each commit, fetch and push.
    (home / "gitconfig").write_text("[maintenance]\nauto = false\n[receive]\nautogc = false\n")
    with Fence() as fence, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GITHUB_")]:
            patch.delenv(name)
        variables = {
            "GIT_ALLOW_PROTOCOL": "file:http",
            "GIT_CONFIG_GLOBAL": str(home / "gitconfig"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GITHUB_API_URL": fence.url,
            "DOCKER_CONFIG": str(home / "docker"),
            "M2M_CACHE_DIR": str(home / "cache"),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        for name, value in (variables | fence.variables).items():
            patch.setenv(name, value)
        yield fence
        fence.shutdown()


@pytest.fixture(autouse=True)
def isolated(fence, tmp_path, monkeypatch):
    """Each test has a cache of its own, and fails if it tried to reach another machine."""
    monkeypatch.setenv("M2M_CACHE_DIR", str(tmp_path / "cache"))
    yield
    refused = fence.take()
    assert not refused, "The test tried to leave this machine."


@pytest.fixture
def package_index(fence):
    """The variables for a process that may download from the machine's own package index."""
    return {name: value for name, value in (os.environ | fence.before).items() if value is not None}


@pytest.fixture
def installed_plugins(monkeypatch):
    """Let the pytest processes that a test starts load their plugins, which takes a tenth of their time."""
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")


@pytest.fixture
def upstream(tmp_path):
    return GitRepo(tmp_path / "upstream")


@pytest.fixture
def downstream(tmp_path):
    return GitRepo(tmp_path / "downstream")
