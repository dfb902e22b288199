import sys
import sysconfig

import pytest

from m2m.commands import advance
from m2m.project import Project
from tests.support.index import serve_index
from tests.support.packages import publish


class Pair:
    """An upstream with the package `lib`, and a downstream that is anchored to it."""

    def __init__(self, upstream, downstream):
        self.upstream, self.downstream = upstream, downstream
        self.old = None

    def start(self, lib, files, settings="", python=sys.executable, release=False):
        """`lib` is the text of lib/__init__.py, or all of the upstream's files. `settings` continue `[tests]`."""
        self.old = self.change("Start", lib)
        self.upstream.git("tag", "v1.0")
        lines = [
            f'[upstream]\nrepo = "{self.upstream.path}"\nbranch = "main"\npackages = ["lib"]',
            '[anchor]\nfile = "anchor"',
            '[release]\nfile = "release"' if release else "",
            release if isinstance(release, str) else "",
            '[tests]\npaths = ["tests"]',
            f'python = "{python}"' if python else "",
            settings,
        ]
        pins = {"anchor": f"{self.old}\n", "release": "v1.0\n"}
        self.downstream.commit("Start", {"m2m.toml": "\n".join(lines), **pins, **files})

    def change(self, subject, lib):
        return self.upstream.commit(subject, {"lib/__init__.py": lib} if isinstance(lib, str) else lib)

    @property
    def project(self):
        return Project.open(self.downstream.path)

    def advance(self, everything=True):
        return advance.advance(self.project, advance.AdvanceRequest(everything=everything))[0]


@pytest.fixture
def pair(upstream, downstream):
    return Pair(upstream, downstream)


@pytest.fixture
def index(monkeypatch, tmp_path):
    with serve_index(monkeypatch) as index:
        monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
        monkeypatch.setenv("UV_NO_CONFIG", "1")
        monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
        # uv asks whether a file can be read in parts.
        monkeypatch.setattr(index.RequestHandlerClass, "do_HEAD", lambda self: self.send_error(405), raising=False)
        # This "pytest" lends the one that is running.
        publish(index, "pytest", "1", {"borrowed.pth": sysconfig.get_path("purelib")})
        yield index
