import re

import pytest

from m2m.extract.neighbours import regions
from m2m.git import Repo, compose, merge

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def repo(downstream):
    downstream.commit("Start", {"a.txt": LINES, "é/b.txt": "b\n"})
    return Repo(downstream.path)


@pytest.fixture(params=["new git", "old git"])
def merge_trees(request, monkeypatch):
    if request.param == "old git":
        monkeypatch.setattr(merge, "_MERGE_TREE", ("merge-tree", "--an-option-that-it-lacks", "-z"))
    return merge.merge_trees


def edited(repo, files):
    changes = {path: text and compose.store(repo, text.encode()) for path, text in files.items()}
    return compose.overlay(repo, repo.find_commit("HEAD"), changes)


def test_a_merge_follows_a_rename_and_leaves_the_checkout_alone(repo, downstream, merge_trees):
    downstream.write({"a.txt": "mine"})
    ours = edited(repo, {"a.txt": None, "moved.txt": LINES.replace("line 0", "first")})
    theirs = edited(repo, {"a.txt": LINES.replace("line 19", "last"), "é/b.txt": None})
    merged = merge_trees(repo, edited(repo, {}), ours, theirs).tree
    assert list(repo.files_at(merged)) == ["moved.txt"]
    assert repo.read_file(merged, "moved.txt").decode() == LINES.replace("line 0", "first").replace("line 19", "last")
    assert (downstream.read("a.txt"), downstream.git("status", "--short")) == ("mine", "M a.txt")


def test_a_conflict_gives_each_side_and_a_tree_with_markers(repo, merge_trees):
    base = edited(repo, {})
    ours = edited(repo, {"a.txt": "ours\n", "é/b.txt": "ours\n"})
    theirs = edited(repo, {"a.txt": "theirs\n", "é/b.txt": None})
    merged = merge_trees(repo, base, ours, theirs)
    sides = [compose.entries(repo, tree, ["a.txt", "é/b.txt"]) for tree in (base, ours, theirs)]
    assert merged.unmerged == tuple(merge.Unmerged(path, *(side[path] for side in sides)) for path in sides[0])
    assert re.match(rb"<{7} \w+\nours\n\|{7} ", repo.read_file(merged.tree, "a.txt"))
    assert regions(repo.read_file(merged.tree, "a.txt"))[0].theirs == (b"theirs\n",)


def test_a_scratch_checkout_shares_the_repository_and_leaves_no_trace(repo, downstream, tmp_path):
    folder, head = tmp_path / "scratch", repo.find_commit("HEAD")
    (folder / "left-by-a-kill").mkdir(parents=True)
    with compose.checkout(repo, folder, head, edited(repo, {"new.txt": "new\n"})) as scratch:
        assert sorted(path.name for path in folder.iterdir()) == [".git", "a.txt", "new.txt", "é"]
        assert (scratch.find_commit("main"), scratch.run("status", "--short")) == (head, "A  new.txt")
        assert len(downstream.git("worktree", "list").splitlines()) == 1
    assert not folder.exists()
    assert downstream.git("status", "--short") == ""
