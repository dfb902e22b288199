from hypothesis import given
from hypothesis import strategies as st

from m2m.git.history import Commit, Range, Relation
from m2m.model.testing import Outcome
from m2m.testrun.bisection import OUT_OF_TIME, OUTSIDE, UNREPRODUCED, Bisection, CommitGraph
from m2m.testrun.results import RawResult, Run
from tests.support.verdicts import by_name

STATES = {
    ".": (Outcome.PASSED, ""),
    "F": (Outcome.FAILED, "assert 1 == 2"),
    "G": (Outcome.FAILED, "KeyError"),
    "?": (Outcome.NOT_RUN, "it does not import"),
}


def history(parents, subjects=None, content=None):
    """Commit "0" is the old end, and `parents[n]` belong to commit n + 1."""
    commits = tuple(
        Commit(str(number), tuple(map(str, own)), (subjects or {}).get(number, ""), 0)
        for number, own in enumerate(parents, 1)
    )
    ids = {str(number): (content or {}).get(number, number) for number in range(len(parents) + 1)}
    return CommitGraph(Range("0", commits[-1].sha, commits, Relation.AHEAD), ids)


def blame(timelines, parents=None, hints=(), limit=1000, **shape):
    """Each timeline has a test's state at each commit. Returns the blamed commits, and the commits that were tried."""
    tried = []

    def probe(commit, tests):
        tried.append(commit)
        results = {
            test: RawResult(test, *STATES[test[int(commit)]][:1], error=STATES[test[int(commit)]][1]) for test in tests
        }
        return Run(results) if len(tried) <= limit else None

    parents = parents or [[number] for number in range(len(timelines[0]) - 1)]
    failures = [RawResult(timeline, Outcome.FAILED, error=STATES["F"][1]) for timeline in timelines]
    return list(Bisection(history(parents, **shape), probe, hints).blame(failures).values()), tried


@given(st.data())
def test_the_blamed_commit_is_found_in_any_history(data):
    size = data.draw(st.integers(1, 25))
    parents = [[data.draw(st.integers(0, number))] for number in range(size)]
    parents.append(sorted(set(range(size + 1)) - {parent for [parent] in parents}))
    blamed = data.draw(st.integers(1, size + 1))
    broken = {blamed}
    for number, own in enumerate(parents, 1):
        broken |= {number} if broken.intersection(own) else set()
    [found], _ = blame(["".join("F" if number in broken else "." for number in range(size + 2))], parents)
    assert found.commit == str(blamed)


def test_many_tests_share_their_runs():
    blames, tried = blame(["." * 40 + "F" * 89 + str(index) for index in range(500)], [[n] for n in range(128)])
    assert {blamed.commit for blamed in blames} == {"40"}
    assert len(tried) == 7 + 2  # a search with a sample, then the blamed commit and its parent with the rest


def test_a_good_hint_settles_it_in_two_runs():
    assert blame(["." * 40 + "F" * 60], hints=["40"])[1] == ["40", "39"]


def test_commits_that_leave_the_package_alone_are_not_tried():
    [blamed], tried = blame(["....FFFF"], content={1: 0, 2: 0, 3: 0, 5: 4, 6: 4, 7: 4})
    assert (blamed.commit, len(tried)) == ("4", 2)


def test_commits_that_cannot_be_tested_are_stepped_over_and_never_blamed():
    (clear, unclear), _ = blame(["..????.FF", "...??FFFF"])
    assert clear.commit == "7"
    assert unclear.commit is None
    assert "one of 3 commits" in unclear.note


def test_a_break_that_was_reverted_is_no_cause():
    assert blame([".GGGG..FF", ".FGGGGGFF"])[0][0].commit == "7"
    assert blame([".FGGGGGFF"])[0][0].commit == "1"
    assert blame([".FFFFF.FF"], subjects={6: 'Revert "Something"'})[0][0].commit == "7"
    assert blame([".FFFFF.FF"], content={6: 0})[0][0].commit == "7"


def test_nothing_is_blamed_without_proof():
    assert blame(["FFFF", "....", "??FF"])[0] == [OUTSIDE, UNREPRODUCED, OUTSIDE]
    assert blame(["....FFFF"], limit=1)[0] == [OUT_OF_TIME]


def test_real_runs_are_traced_into_a_merge_and_past_a_commit_that_does_not_import(pair):
    tests = "import lib, lib.b\ndef test_a(): assert lib.A == 1\ndef test_b(): assert lib.b.B == 1"
    pair.start({"lib/__init__.py": "A = 1", "lib/b.py": "B = 1"}, {"tests/test_a.py": tests}, "retries = 0")
    pair.upstream.git("switch", "-qc", "side")
    second = pair.change("Change B", {"lib/b.py": "B = 2"})
    pair.upstream.git("switch", "-q", "main")
    pair.change("Half done", "A = (")
    pair.change("Finish it", "A = (1)")
    first = pair.change("Change A (#5)", "A = 2")
    pair.upstream.git("merge", "-q", "--no-ff", "-m", "Merge pull request #6 from someone/side", "side")

    report = pair.advance()

    blamed = {name: (test.commit, test.pr, test.evidence) for name, test in by_name(report).items()}
    assert blamed == {"test_a": (first, 5, "bisected"), "test_b": (second, 6, "bisected")}
    assert [(group.commit, len(group.tests)) for group in report.groups] == [(first, 1), (second, 1)]
