import pytest

from m2m.git import Repo, compose

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def repo(downstream):
    downstream.commit("Start", {"a.txt": LINES, "é/b.txt": "b\n"})
    return Repo(downstream.path)


def edited(repo, files):
    changes = {path: text and compose.store(repo, text.encode()) for path, text in files.items()}
    return compose.overlay(repo, repo.find_commit("HEAD"), changes)


def test_a_merge_follows_a_rename_and_leaves_the_checkout_alone(repo, downstream):
    downstream.write({"a.txt": "mine"})
    ours = edited(repo, {"a.txt": None, "moved.txt": LINES.replace("line 0", "first")})
    theirs = edited(repo, {"a.txt": LINES.replace("line 19", "last"), "é/b.txt": None})
    merged = compose.merge(repo, edited(repo, {}), ours, theirs)
    assert list(repo.files_at(merged)) == ["moved.txt"]
    assert repo.read_file(merged, "moved.txt").decode() == LINES.replace("line 0", "first").replace("line 19", "last")
    assert (downstream.read("a.txt"), downstream.git("status", "--short")) == ("mine", "M a.txt")


def test_a_conflict_names_its_files(repo):
    ours, theirs = edited(repo, {"é/b.txt": "ours\n"}), edited(repo, {"é/b.txt": None})
    with pytest.raises(compose.ConflictError) as conflict:
        compose.merge(repo, edited(repo, {}), ours, theirs)
    assert conflict.value.paths == ["é/b.txt"]


def test_a_scratch_checkout_shares_the_repository_and_leaves_no_trace(repo, downstream, tmp_path):
    folder, head = tmp_path / "scratch", repo.find_commit("HEAD")
    (folder / "left-by-a-kill").mkdir(parents=True)
    with compose.checkout(repo, folder, head, edited(repo, {"new.txt": "new\n"})) as scratch:
        assert sorted(path.name for path in folder.iterdir()) == [".git", "a.txt", "new.txt", "é"]
        assert (scratch.find_commit("main"), scratch.run("status", "--short")) == (head, "A  new.txt")
        assert len(downstream.git("worktree", "list").splitlines()) == 1
    assert not folder.exists()
    assert downstream.git("status", "--short") == ""
