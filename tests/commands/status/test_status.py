import pytest
from msgspec.structs import replace

from m2m.commands.status.build import gather_status
from m2m.commands.status.view import status_lines
from m2m.project import Project
from m2m.report.model import RangeSummary
from m2m.report.verification import local_path, remember, verified_file
from m2m.util.errors import InputError
from tests.support import reports

DAY = 86_400
SETTINGS = '[upstream]\nrepo = "../upstream"\npackages = ["lib"]\n[anchor]\nfile = "ci.yml"\npattern = "lib: (.+)"\n'


@pytest.fixture
def commits(upstream, downstream):
    """An upstream with a commit each day. The anchor moved to day 0 on day 2, and to day 5 on day 6."""
    start, commits = upstream.clock, []
    for day in range(10):
        upstream.clock = start + day * DAY
        commits.append(upstream.commit(f"Day {day}", {"lib/__init__.py": ""}))
    downstream.commit("Before the anchor", {"ci.yml": "other: 1\n"})
    for day, files in [
        (2, {"m2m.toml": SETTINGS, "ci.yml": f"lib: {commits[0]}\n"}),
        (4, {"ci.yml": f"lib: {commits[0]}\nother: 2\n"}),
        (6, {"ci.yml": f"lib: {commits[5][:10]}\n"}),
    ]:
        downstream.clock = start + day * DAY + 3600
        downstream.commit(f"Day {day}", files)
    return commits


def status(repo):
    return gather_status(Project.open(repo.path))


def text(repo):
    return "\n".join(status_lines(status(repo), 120))


def over(old, new, report):
    return replace(report, range=RangeSummary(old, new, 1, report.range.relation))


def test_lag_now_and_through_the_anchors_history(downstream, commits):
    document = downstream.m2m("status", "--format", "json").json
    assert (document["schema"], document["anchor"]["commit"]) == (1, commits[5])
    assert document["lag"] == {"commits": 4, "days": 4.0}
    assert [(move["anchor"], move["lag"]["commits"]) for move in document["history"]] == [
        (commits[0], 2),
        (commits[5], 1),
    ]
    lags = [sample["commits"] for sample in document["samples"]]
    assert [lag for lag, before in zip(lags, [None, *lags], strict=False) if lag != before] == [2, 3, 4, 5, 1, 2, 3, 4]
    assert downstream.git("status", "--porcelain") == ""


@pytest.mark.parametrize(("encoding", "bar"), [("utf-8", "█"), ("ascii", "#")])
def test_the_chart_fits_the_terminal(downstream, commits, encoding, bar):
    ran = downstream.m2m("status", env={"COLUMNS": "50", "PYTHONIOENCODING": encoding})
    lines = ran.stdout.splitlines()
    assert "Lag       4 commits, 4 days" in lines
    assert lines[-6].startswith("  5 |") and bar in lines[-6]
    assert lines[-1].split() == ["2023-11-16", "2023-11-23"]
    assert max(map(len, lines)) <= 50


def test_an_uncommitted_anchor_that_is_up_to_date(downstream, commits):
    downstream.write({"ci.yml": f"lib: {commits[9]}\n"})
    assert "(not committed)" in text(downstream)
    assert "0 commits, up to date" in text(downstream)


def test_verdicts_come_from_the_commit_the_bots_branch_and_the_last_run(downstream, commits):
    project = Project.open(downstream.path)
    clean = reports.report(findings=(), release=None)
    passed = reports.with_results(clean, reports.result("test_a"), runs=[reports.lane_run()])
    assert "none recorded yet" in text(downstream)

    downstream.commit("Record", dict([verified_file(project.checkout, over(commits[0], commits[5], passed))]))
    pending = dict([verified_file(project.checkout, over(commits[5], commits[8], reports.failing_report()))])
    downstream.git("update-ref", "refs/remotes/origin/m2m/advance", downstream.commit("The bot's", pending))
    downstream.git("reset", "--hard", "HEAD~")
    remember(project.checkout, over(commits[5], commits[9], reports.report(findings=())))

    assert [line.removeprefix("Verdict   ") for line in text(downstream).splitlines() if "Verdict" in line] == [
        f"{commits[5][:8]} verified (committed)",
        f"{commits[8][:8]} broken: 1 break and 1 new failure on main (on the bot's branch; not the anchor)",
        f"{commits[9][:8]} not verified, no tests run (last run here; not the anchor)",
    ]
    assert downstream.git("status", "--porcelain") == ""


def test_a_stale_or_damaged_local_run_is_passed_over(downstream, commits):
    project = Project.open(downstream.path)
    remember(project.checkout, over(commits[0], commits[1], reports.report()))
    assert status(downstream).verdicts == ()
    local_path(project.checkout).write_bytes(b"{\xff")
    assert status(downstream).verdicts == ()


def test_the_record_ignores_what_differs_between_equal_runs(downstream, commits):
    project = Project.open(downstream.path)
    runs = [
        reports.with_results(reports.report(), reports.result("test_a", seconds=n), runs=[reports.lane_run(seconds=n)])
        for n in (1.0, 2.0)
    ]
    assert verified_file(project.checkout, runs[0]) == verified_file(project.checkout, replace(runs[1], base="f" * 40))


@pytest.mark.parametrize(("content", "expected"), [('{"version": 2}', "format version 2"), ("<<<<<<<", "not valid")])
def test_a_committed_record_that_cannot_be_read_is_named(downstream, commits, content, expected):
    downstream.write({".m2m/verified.json": content})
    with pytest.raises(InputError, match=f"verified.json.*{expected}"):
        status(downstream)


def test_a_copy_that_disagrees_and_an_anchor_off_the_branch_are_noted(upstream, downstream, commits):
    upstream.git("checkout", "-q", "-b", "side", commits[3])
    side = upstream.commit("Backport")
    settings = SETTINGS + 'copies = [{ file = "copy" }]\n'
    downstream.commit("Go aside", {"m2m.toml": settings, "ci.yml": f"lib: {side}\n", "copy": commits[0]})
    first, second = status(downstream).notices
    assert "does not descend from the anchor" in first
    assert second == "copy does not hold the same value as ci.yml."
