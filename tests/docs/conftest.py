import pytest

from m2m.commands.demo.example import build_example
from tests.support.github import github, pauses  # noqa: F401
from tests.support.repos import GitRepo


@pytest.fixture
def example(tmp_path, monkeypatch):
    """The demo's downstream, as the working directory."""
    plugin = GitRepo(build_example(tmp_path))
    monkeypatch.chdir(plugin.path)
    return plugin
