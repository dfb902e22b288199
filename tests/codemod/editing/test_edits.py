import errno
import subprocess

import pytest

from m2m.codemod.editing.edits import Edits
from m2m.git import Repo
from m2m.semantic.trees import Tree
from m2m.util import files as module
from m2m.util.errors import RunError

BEFORE = {"a.py": b"a = 1\r\n", "b.py": b"b = 1"}


@pytest.fixture
def edits(downstream):
    downstream.write(BEFORE)
    edits = Edits(Tree.of_worktree(Repo(downstream.path)))
    for source in list(edits):
        edits.put(source.with_text(source.text.replace("1", "2")))
    return edits


def contents(repo):
    return {name: (repo.path / name).read_bytes() for name in BEFORE}


def test_the_diff_applies_and_gives_what_write_would(edits, downstream):
    subprocess.run(["git", "apply"], cwd=downstream.path, input=edits.diff().encode(), check=True)
    assert contents(downstream) == {"a.py": b"a = 2\r\n", "b.py": b"b = 2"} == edits.tree.read_many(BEFORE)


def test_putting_the_original_back_undoes_an_edit(edits):
    edits.put(edits.originals["a.py"])
    assert edits.paths == ["b.py"]


def test_nothing_is_written_over_an_edit_made_meanwhile(edits, downstream):
    downstream.write({"b.py": b"mine"})
    with pytest.raises(RunError, match=r"b\.py changed"):
        edits.write(downstream.path)
    assert contents(downstream) == {**BEFORE, "b.py": b"mine"}


def test_nothing_is_written_through_a_link_that_leaves_the_repository(edits, downstream, tmp_path):
    (downstream.path / "b.py").rename(tmp_path / "outside.py")
    (downstream.path / "b.py").symlink_to(tmp_path / "outside.py")
    with pytest.raises(RunError, match="outside the repository"):
        edits.write(downstream.path)
    assert contents(downstream) == BEFORE


def test_a_failed_write_restores_the_files_before_it(edits, downstream, monkeypatch):
    write = module.write_atomic

    def fill_disk(path, data):
        if path.name == "b.py":
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data)

    monkeypatch.setattr(module, "write_atomic", fill_disk)
    with pytest.raises(OSError, match="No space"):
        edits.write(downstream.path)
    assert contents(downstream) == BEFORE
