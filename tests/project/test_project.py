import pytest

from m2m.config import Overrides
from m2m.git.history import Relation
from m2m.project import Project
from m2m.util.errors import InputError

SETTINGS = '[upstream]\nrepo = "../upstream"\npackages = ["lib"]\n[anchor]\nfile = "./pin"\n'


@pytest.fixture
def commits(upstream):
    return [upstream.commit(name) for name in "abcd"]


@pytest.mark.parametrize(("base", "setting"), [("main", ""), ("master", ""), ("dev", '[github]\nbase = "dev"\n')])
def test_the_range_starts_at_the_anchor_on_the_base_branch(downstream, commits, base, setting):
    downstream.git("checkout", "-qb", base)
    start = downstream.commit("Start", {"m2m.toml": SETTINGS + setting, "pin": commits[0]})
    downstream.git("checkout", "-qb", "bump")
    downstream.commit("Bump", {"pin": commits[1]})
    downstream.write({"pin": commits[2]})
    project = Project.open(downstream.path)
    span = project.range(None, None)
    assert (project.base_branch, project.base_commit()) == (base, start)
    assert (span.old, span.new, project.anchor()) == (commits[0], commits[3], commits[2])


def test_a_stale_local_base_branch_yields_to_the_remote_one(downstream, commits):
    downstream.commit("Start", {"m2m.toml": SETTINGS, "pin": commits[0]})
    downstream.git("checkout", "-qb", "topic")
    merged = downstream.commit("Merged elsewhere", {"pin": commits[1]})
    downstream.git("update-ref", "refs/remotes/origin/main", merged)
    downstream.commit("Bump", {"pin": commits[2]})
    assert Project.open(downstream.path).range(None, None).old == commits[1]


def test_an_anchor_that_was_never_committed_counts(downstream, commits):
    downstream.commit("Start")
    downstream.write({"m2m.toml": SETTINGS, "pin": commits[1]})
    assert Project.open(downstream.path).range(None, None).old == commits[1]


def test_going_back_must_be_asked_for(downstream, commits):
    downstream.commit("Start", {"m2m.toml": SETTINGS, "pin": commits[2]})
    project = Project.open(downstream.path)
    with pytest.raises(InputError, match="--allow-backward"):
        project.range(None, commits[0])
    assert project.range(None, commits[0], allow_backward=True).relation is Relation.BEHIND


def test_a_wrong_anchor_is_named_as_the_anchor(downstream, commits):
    downstream.commit("Start", {"m2m.toml": SETTINGS, "pin": "nonsense"})
    with pytest.raises(InputError, match="That is the anchor, in pin"):
        Project.open(downstream.path).range(None, None)


def test_a_base_counts_from_where_the_branch_left_it(downstream):
    start = downstream.commit("Start")
    downstream.git("update-ref", "refs/remotes/origin/stable", downstream.commit("Later, elsewhere"))
    downstream.git("checkout", "-qb", "topic", start)
    downstream.commit("Work")
    project = Project.open(downstream.path)
    assert project.fork_point("stable") == start
    with pytest.raises(InputError, match="--base '--all' is no commit"):
        project.fork_point("--all")


def test_a_range_with_both_ends_given_needs_no_anchor(upstream, downstream):
    old, new = upstream.commit("One", {"lib.py": "a = 1\n"}), upstream.commit("Two", {"lib.py": "a = 2\n"})
    span = Project.open(downstream.path, Overrides(str(upstream.path), ("lib",))).range(old, new)
    assert [commit.sha for commit in span.commits] == [new]
