"""Entry points, which are declared outside Python source, and the alias that setuptools serves by an import hook."""

import pytest

from m2m.analysis import engine
from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.semantic.trees import Tree
from m2m.util.progress import Step

OLD = {"lib/__init__.py": 'GROUPS = ["lib.plugins"]\n\n\ndef main(): ...\n'}
NEW = {"lib/__init__.py": 'GROUPS = ["lib.extensions"]\n'}
FILES = {
    "pyproject.toml": '[project.entry-points."lib.plugins"]\nmine = "app:load"\n[project.scripts]\nrun = "lib:main"\n',
    "setup.cfg": "[options.entry_points]\nlib.plugins =\n  mine = app:load\nconsole_scripts =\n  run = lib:main [x]\n",
    "setup.py": 'setup(entry_points={\n"lib.plugins": ["mine = app:load"],\n"console_scripts": ["run = lib:main"]})\n',
}


def findings(tmp_path, downstream, old=OLD, new=NEW, package="lib"):
    trees = [Tree.of_files({path: text.encode() for path, text in side.items()}) for side in (downstream, old, new)]
    paths = [path for path in downstream if path.endswith(".py")]
    found = engine.run(Comparison(AnalysisOptions((package,)), *trees, None), paths, tmp_path, Step()).findings
    return sorted((finding.rule, finding.line) for finding in found)


@pytest.mark.parametrize(
    ("path", "target", "group"), [("pyproject.toml", 4, 1), ("setup.cfg", 5, 2), ("setup.py", 3, 2)]
)
def test_a_lost_target_and_a_group_that_is_no_longer_read(tmp_path, path, target, group):
    assert findings(tmp_path, {path: FILES[path]}) == [("missing-dotted-path", target), ("unread-entry-point", group)]
    assert findings(tmp_path, {path: FILES[path]}, new=OLD) == []


@pytest.mark.parametrize("text", ["[project", "project = 1", "[project]\nentry-points = {a = 1}"])
def test_a_file_that_cannot_be_read_has_no_entry_points(tmp_path, text):
    assert findings(tmp_path, {"pyproject.toml": text}) == []


def test_distutils_is_the_copy_in_setuptools(tmp_path):
    code = "import distutils.files\n\ndistutils.files.seen.clear()\n"
    inits = {"setuptools/__init__.py": "", "setuptools/_distutils/__init__.py": ""}
    old, new = (inits | {"setuptools/_distutils/files.py": text} for text in ("seen = {}\n", "def walk(): ...\n"))
    assert findings(tmp_path, {"app.py": code}, old, new, "setuptools") == [("missing-attribute", 3)]
