"""The files that a lane runs on: the downstream's copy, and the upstream's source."""

import importlib.metadata
import runpy

from m2m.git import Repo
from m2m.git.snapshot import tree_id
from m2m.testrun.environments.downstream import copy_downstream, keep_bytecode
from m2m.testrun.environments.overlay import write_overlay
from tests.support.repos import GitRepo


def files(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix(): (folder / path).read_text() for path in paths if not path.parts[0].startswith(".git")}


def test_a_copy_has_the_working_tree_or_the_base_and_what_was_built(downstream, tmp_path):
    ignored = {"pkg/fast.so": "", "pkg/__pycache__/a.pyc": "", "env/pyvenv.cfg": ""}
    base = downstream.commit(
        "Start", {".gitignore": "*.so\n__pycache__\nenv\n", "pkg/a.py": "old", "gone": "", **ignored}
    )
    downstream.write({"pkg/a.py": "new", "gone": None, "added": ""})
    repo = Repo(downstream.path)

    copy_downstream(repo, tree_id(repo), tmp_path / "now")
    copy_downstream(repo, tree_id(repo), tmp_path / "before", base)

    assert files(tmp_path / "now") == {"pkg/a.py": "new", "added": "", "pkg/fast.so": ""}
    assert files(tmp_path / "before") == {"pkg/a.py": "old", "gone": "", "pkg/fast.so": ""}
    assert Repo(tmp_path / "before").run("status", "--porcelain") == ""


def test_bytecode_is_kept_only_for_a_file_with_the_same_content(tmp_path):
    earlier, folder = tmp_path / "earlier", tmp_path / "now"
    for root, edited in ((earlier, "x = 1"), (folder, "x = 2")):
        (root / "tests/__pycache__").mkdir(parents=True)
        (root / "tests/same.py").write_text("x = 1")
        (root / "tests/edited.py").write_text(edited)
    for name in ("same", "edited", "deleted"):
        (earlier / f"tests/__pycache__/{name}.cpython-311-pytest-8.3.5.pyc").touch()
    keep_bytecode(earlier, folder)
    assert [file.name for file in folder.rglob("*.pyc")] == ["same.cpython-311-pytest-8.3.5.pyc"]


def test_the_baseline_keeps_a_submodule_that_the_branch_moved(downstream, tmp_path):
    inner = GitRepo(downstream.path / "inner")
    inner.commit("Start", {"a": "1"})
    base = downstream.commit("Start")
    inner.commit("Move", {"a": "2"})
    repo = Repo(downstream.path)
    copy_downstream(repo, tree_id(repo), tmp_path / "before", base)
    assert (tmp_path / "before/inner/a").read_text() == "2"


def test_an_overlay_has_the_version_and_entry_points_that_a_build_would_write(upstream, tmp_path):
    project = """
        project = { name = "The.Lib", dynamic = ["version"], entry-points = { plugins = { one = "lib:one" } } }
        tool.setuptools_scm.version_file = "python/lib/_version.py"
    """
    sources = {"pyproject.toml": project, "python/lib/__init__.py": "", "python/tests/__init__.py": ""}
    tagged = upstream.commit("Start", sources)
    upstream.git("tag", "v1.2.0")
    later = upstream.commit("Later")

    for commit, version in ((tagged, "1.2.0"), (later, f"1.2.1.dev1+g{later[:9]}")):
        [root] = write_overlay(Repo(upstream.path), commit, ["lib"], tmp_path / commit, tmp_path / "store")
        [distribution] = importlib.metadata.distributions(name="the-lib", path=[str(root)])
        assert distribution.version == runpy.run_path(root / "lib/_version.py")["__version__"] == version
        assert [point.value for point in distribution.entry_points] == ["lib:one"]
        assert not (root / "tests").exists()
