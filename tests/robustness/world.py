"""A small upstream and a downstream that it breaks twice, with a release lane, a gate and a copy of the anchor."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.index import wheel
from tests.support.repos import GitRepo

SETTINGS = f"""\
[upstream]
repo = "../upstream"
packages = ["lib"]

[anchor]
file = "ci/anchor"
copies = [{{ file = "Dockerfile", pattern = 'LIB=(\\w+)' }}]

[release]
file = "ci/release"

[gates]
equals = ["version_is"]

[tests]
paths = ["tests"]
python = {json.dumps(sys.executable)}

[github]
repo = "acme/plugin"
"""
FILES = {
    "m2m.toml": SETTINGS,
    "ci/release": "v1.0\n",
    "plugin/__init__.py": "",
    "plugin/compat.py": "import lib\n\n\ndef version_is(version):\n    return lib.__version__ == version\n",
    "plugin/first.py": "from lib.util import helper\n\nVALUE = helper()\n",
    "plugin/second.py": "import lib\n\n\ndef read():\n    return lib.load(name='a')\n",
    "plugin/third.py": "from plugin.compat import version_is\n\nif version_is('1.0'):\n    A = 1\nelse:\n    A = 0\n",
    "tests/test_plugin.py": "from plugin import second\n\n\ndef test_read():\n    assert second.read() == 'a'\n",
}
BREAKS = [("plugin/first.py", 1, 2), ("plugin/second.py", 5, 3)]
"""The file, line and pull request of each."""
_PLAN = """\
    def plan(self, items):
        chosen = []
        for item in items:
            if item > 3:
                break
            chosen.append(item)
        return chosen
"""


@dataclass
class World:
    upstream: GitRepo
    downstream: GitRepo
    anchor: str
    tip: str

    @classmethod
    def make(cls, root: Path):
        upstream, downstream = GitRepo(root / "upstream"), GitRepo(root / "downstream")
        module, helper = "__version__ = '{}'\n\n\ndef load({}):\n    return 'a'\n", "def helper():\n    return 1\n"
        anchor = upstream.commit(
            "Start (#1)", {"src/lib/__init__.py": module.format("1.0", "name"), "src/lib/util.py": helper}
        )
        upstream.git("tag", "v1.0")
        upstream.commit("Move the helper (#2)", {"src/lib/util.py": None, "src/lib/tools.py": helper})
        tip = upstream.commit("Rename a parameter (#3)", {"src/lib/__init__.py": module.format("1.1", "path")})
        upstream.git("tag", "v1.1")
        downstream.commit("Start", {**FILES, "ci/anchor": f"{anchor}\n", "Dockerfile": f"ARG LIB={anchor}\n"})
        return cls(upstream, downstream, anchor, tip)

    def copy_a_body(self):
        """Start the range at a commit with a method that two files copy, and change that method at its end."""
        self.upstream.git("reset", "-q", "--hard", "v1.0")
        self.anchor = self.upstream.commit("Add a base (#4)", {"src/lib/core.py": "class Base:\n" + _PLAN})
        self.upstream.git("tag", "-f", "v1.0")
        self.upstream.git("cherry-pick", f"{self.tip}~2..{self.tip}")
        changed = {"src/lib/core.py": "class Base:\n" + _PLAN.replace("break", "continue")}
        self.tip = self.upstream.commit("Go past large items (#5)", changed)
        copy = "from lib.core import Base\n\n\nclass Mine(Base):\n" + _PLAN.replace("n chosen", "n sorted(chosen)")
        pins = {"ci/anchor": f"{self.anchor}\n", "Dockerfile": f"ARG LIB={self.anchor}\n"}
        self.downstream.commit("Copy a body", {**pins, "plugin/mine.py": copy, "plugin/other.py": copy})

    def lock_two_packages(self, folder):
        """Lock packages whose upgrades both edit one file. Returns the variables that make `folder` their index."""
        folder.mkdir()
        for name in ("gears", "motor"):
            for version, module, more in (("1.0", "old", ""), ("2.0", "new", ", fast=False")):
                base = f"class Base:\n    def run(self, a{more}):\n        return a\n\n"
                base += f"    def start(self):\n        return self.run(1{more})\n"
                files = {f"{name}/__init__.py": base, f"{name}/{module}.py": "def turn():\n    return 1\n"}
                (folder / f"{name}-{version}-py3-none-any.whl").write_bytes(wheel(files))
        uses = {
            "plugin/both.py": "from gears.old import turn\nfrom motor.old import turn as spin\n",
            "plugin/heir.py": "import motor\nclass Mine(motor.Base):\n    def run(self, a):\n        return 2\n",
        }
        self.downstream.commit("Lock", {**uses, "requirements.txt": "gears==1.0\nmotor==1.0\n"})
        return {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "UV_FIND_LINKS": str(folder)}


def files_of(root: Path):
    """The content of every file of a working tree, ignored or not."""
    paths = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.relative_to(root).parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def breaks_in(ran):
    return [(found["file"], found["line"], found["pr"]) for found in ran.json["findings"]]
