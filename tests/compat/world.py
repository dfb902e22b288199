"""A small upstream, downstream and fork whose SHAs never change, and one use of every command on them.

This module also runs under the released m2m, so it uses only the command line.
"""

import contextlib
import io
import json
import re
import shlex
import sys
from pathlib import Path
from string import Template

import jinja2
import pytest

from m2m.cli import main
from tests.support.repos import GitRepo, Ran

RELEASED = Path(__file__).parent / "released"

_LIBRARY = "def load(path):\n    return path\n\n\ndef size(items):\n    return len(items)\n"
_DOWNSTREAM = {
    "m2m.toml": """
        [upstream]
        repo = "../lib"
        web = "https://git.example.com/acme/lib"
        packages = ["lib"]
        [anchor]
        file = "lib.commit"
        [release]
        file = "lib.tag"
        [gates]
        equals = ["version_is"]
        [tests]
        paths = ["tests"]
        python = "../python"
        [github]
        repo = "GITHUB_REPO"
        author = "Bot <bot@example.invalid>"
        [workflow]
        install = "git+https://git.example.com/acme/m2m@0123abcd"
        """,
    ".gitignore": "__pycache__/\n.m2m/templates/\n",
    ".m2m/waivers.toml": (
        '[[waiver]]\nsymbol = "lib.core.spare"\nreason = "Unused."\nfile = "app/*"\nexpires = 2999-01-01\n'
    ),
    ".m2m/notes.toml": '[[note]]\nfile = "app/loading.py"\npr = 1\nwhy = "A note of our own."\n',
    "lib.tag": "v1.0.0\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "app/__init__.py": "",
    "app/compat.py": "import lib\n\n\ndef version_is(version):\n    return lib.__version__ == version\n",
    "app/gated.py": 'from app.compat import version_is\n\n# For 1.0.0\nif version_is("1.0.0"):\n    print("old")\n',
    "app/loading.py": "from lib.core import load\n\n\ndef start():\n    return load('x')\n",
    "app/sizing.py": "from lib.core import size\n\n\ndef count():\n    return size([1])\n",
    "app/unused.py": "from lib.core import spare\n",
    "limits.txt": "1\n",
    "tests/test_app.py": """
        from app import sizing

        def test_count():
            assert sizing.count() == 1

        def test_name():
            assert sizing.count.__name__ == "count"
        """,
}


class World:
    def __init__(self, folder, github):
        self.folder, self.github = folder, github
        lib = GitRepo(folder / "lib")
        files = {"lib/__init__.py": '__version__ = "1.0.0"\n', "lib/core.py": f"{_LIBRARY}\n\nspare = 1\n"}
        self.old = lib.commit("Start", files)
        lib.git("tag", "v1.0.0")
        load, size = _LIBRARY.split("\n\n\n")
        moved = {"lib/__init__.py": '__version__ = "2.0.0"\n', "lib/core.py": size, "lib/files.py": f"{load}\n"}
        lib.commit("Move load (#1)", moved)
        self.new = lib.commit("Need a unit (#2)", {"lib/core.py": size.replace("(items):", "(items, unit):")})

        self.app = GitRepo(folder / "app")
        settings = _DOWNSTREAM["m2m.toml"].replace("GITHUB_REPO", github.repo)
        self.app.commit("Start", _DOWNSTREAM | {"m2m.toml": settings, "lib.commit": f"{self.old}\n"})
        self.app.git("clone", "-q", ".", "../fork")
        self.feature = GitRepo(folder / "fork").commit("Raise the limit", {"limits.txt": "2\n", "app/more.py": ""})
        self.app.commit("Raise the limit further", {"limits.txt": "3\n"})
        github.host(self.app)

        # The settings are committed, so they cannot hold this machine's path to Python.
        (folder / "python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
        (folder / "python").chmod(0o755)

    def m2m(self, command):
        out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
        with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            patch.chdir(self.app.path)
            patch.setattr(sys, "argv", ["m2m", *shlex.split(command)])
            with pytest.raises(SystemExit) as stopped:
                main()
        return Ran(stopped.value.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    def stop_an_extraction(self):
        return self.m2m(f"extract --source ../fork {self.feature} --branch topic --no-tests --format json")

    def resolve_the_conflict(self):
        (self.app.path / ".git/m2m/stopped/topic/commit-1/limits.txt").write_text("4\n")


def use_every_command(world, keep=lambda stage: None):
    """Yield each command's name and result. `keep` is called whenever m2m has stored something of interest."""
    yield "init", world.m2m("init --dry-run --format json")
    for command in ("analyze", "check"):
        yield command, world.m2m(f"{command} --format json")
    yield "analyze, as SARIF", world.m2m("analyze --format sarif")
    yield "analyze, to an unknown ref", world.m2m("analyze --to nowhere")

    yield from _workflow_steps(world)
    keep("workflow")
    yield "status", world.m2m("status --format json")
    world.app.git("checkout", "-q", ".")
    world.app.git("clean", "-qfd")

    yield "extract", world.stop_an_extraction()
    keep("extract")
    world.resolve_the_conflict()
    yield "extract --continue", world.m2m("extract --continue --no-tests --pr --format json")

    yield "fix", world.m2m("fix --format json")
    keep("fix")
    yield "advance", world.m2m("advance --no-tests --format json")
    # Only now that the anchor has moved do the lanes have different versions, so that a gate can be retired.
    for command in ("describe", "gates", "gates --retire 1.0.0 --dry-run"):
        yield command, world.m2m(f"{command} --format json")


def _workflow_steps(world):
    """Run the m2m commands of the workflow that the release's `init` wrote, as they are spelled there."""
    text = (RELEASED / "workflow.yml").read_text().replace("\\\n", "")
    text = text.replace("${TARGET:-$DEFAULT_TARGET}", "latest").replace('${ALL:+"$ALL"}', "--all")
    (temp := world.folder / "temp").mkdir()
    values = {"RUNNER_TEMP": temp, "GITHUB_REF_NAME": "main"}
    for name, rest, target in re.findall(r'\bm2m ((?:test|ci) \w+|publish) ([^>|)\n]*)(?:> "(\S+)")?', text):
        cells = json.loads((temp / "matrix.json").read_text())["matrix"]["include"] if name == "test run" else [{}]
        for cell in cells:
            ran = world.m2m(Template(f"{name} {rest}").substitute(values, CELL=cell.get("cell")))
            assert ran.code in (0, 1), ran.stderr
            if target:
                Path(Template(target).substitute(values)).write_text(ran.stdout)
            yield name, ran


@contextlib.contextmanager
def rendered_templates():
    """Collect each template that m2m renders, with its values."""
    calls, render = [], jinja2.Template.render

    def spy(template, *args, **kwargs):
        calls.append((template, dict(*args, **kwargs)))
        return render(template, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jinja2.Template, "render", spy)
        yield calls
