from m2m.git import Repo
from m2m.git.snapshot import changed_files, tree_id


def test_the_tree_holds_edits_and_new_files_and_leaves_the_index_alone(downstream):
    head = downstream.commit("Start", {"a": "1", "gone": "1", ".gitignore": "ignored\n"})
    downstream.write({"a": "2", "gone": None, "new": "1", "ignored/x": "1"})
    index = (downstream.path / ".git/index").read_bytes()
    repo = Repo(downstream.path)

    tree = tree_id(repo)

    assert changed_files(repo, head, tree) == ["a", "gone", "new"]
    assert (downstream.path / ".git/index").read_bytes() == index
