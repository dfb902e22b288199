import pytest

from m2m.commands.init.propose import Choices
from m2m.commands.init.write import Overwrite, set_up
from m2m.config import load_settings
from m2m.util.progress import Progress


@pytest.fixture(autouse=True)
def local_only(monkeypatch):
    """`init` clones the URL that it detects, so git is kept to paths. Nor may the way m2m was installed show."""
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setattr("m2m.commands.init.propose.own_source", lambda: "")


@pytest.fixture
def commits(upstream):
    """Three commits of the upstream, whose package is `lib`. The first is the release v1.0."""
    first = upstream.commit("Start", {"src/lib/__init__.py": "", "tests/test_lib.py": "", "setup.py": ""})
    upstream.git("tag", "v1.0")
    return first, upstream.commit("Second"), upstream.commit("Third")


@pytest.fixture
def init(upstream, downstream, commits):
    """Runs `init` on a downstream with these files, and checks that what it wrote reads back the same."""

    def run(files=None, overwrite=Overwrite.NOTHING, ask=None, dry_run=False, **choices):
        downstream.commit("Work", {"plugin/__init__.py": "import lib\nimport os\n", **(files or {})})
        choices = Choices(**{"upstream": str(upstream.path), **choices})
        setup = set_up(downstream.path, choices, Progress(), ask, overwrite, dry_run)
        assert dry_run or load_settings(downstream.path) == setup.settings
        return setup

    return run
