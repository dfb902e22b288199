import pytest

from m2m.git import Repo
from m2m.git.history import Relation, walk
from m2m.git.pulls import stated_number
from m2m.util.errors import InputError


@pytest.mark.parametrize(
    ("subject", "body", "number"),
    [
        ("Speed up load (#12)", "", 12),
        ('Revert "Speed up load (#12)" (#15)', "", 15),
        ("Merge pull request #7 from someone/fix-#3", "", 7),
        ("Merged in topic (pull request #8)", "", 8),
        ("Merge branch 'topic' into 'main'", "See merge request group/lib!9", 9),
        ("Speed up load", "Why.\n\nPR-URL: https://example.invalid/o/lib/pull/31\n", 31),
        ("Speed up load", "Pull Request resolved: https://example.invalid/o/lib/pull/32", 32),
        ("Fix #12 in load", "Closes #12\nAs in https://example.invalid/o/lib/pull/3", None),
        ('Revert "Speed up load (#12)"', "", None),
    ],
)
def test_a_message_names_its_own_pull_request_only(subject, body, number):
    assert stated_number(subject, body) == number


def test_a_commit_gets_the_innermost_merge_that_brought_it_in(upstream):
    def merge(branch, subject):
        upstream.git("merge", "-q", "--no-ff", "-m", subject, branch)

    old = upstream.commit("Start")
    upstream.git("checkout", "-qb", "topic")
    upstream.commit("On topic")
    upstream.git("checkout", "-qb", "stable", old)
    upstream.commit("On stable")
    merge("topic", "Merge pull request #1 from someone/topic")
    upstream.git("checkout", "-q", "main")
    upstream.commit("Pushed to main")
    upstream.git("checkout", "-q", "stable")
    merge("main", "Catch up")
    upstream.git("checkout", "-q", "main")
    merge("stable", "Merge stable (#2)")
    new = upstream.commit("Squashed (#3)")

    commits = walk(Repo(upstream.path), old, new).commits
    assert {commit.subject: commit.pr for commit in commits} == {
        "On topic": 1,
        "Merge pull request #1 from someone/topic": 1,
        "On stable": 2,
        "Catch up": 2,
        "Merge stable (#2)": 2,
        "Pushed to main": None,
        "Squashed (#3)": 3,
    }
    order = [old, *(commit.sha for commit in commits)]
    assert all(order.index(parent) < order.index(commit.sha) for commit in commits for parent in commit.parents)


def test_relations_and_the_length_limit(upstream):
    first, _, third = (upstream.commit(name) for name in "abc")
    upstream.git("checkout", "-qb", "side", first)
    side = upstream.commit("Side")
    repo = Repo(upstream.path)
    pairs = [(first, first), (first, third), (third, first), (third, side)]
    assert [walk(repo, *pair, limit=2).relation for pair in pairs] == list(Relation)
    with pytest.raises(InputError, match="more than 1 commits"):
        walk(repo, first, third, limit=1)
