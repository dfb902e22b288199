import json
import sys

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from m2m.cli.options import Format
from m2m.cli.output import finish
from m2m.model.findings import Coverage, Skipped, UnresolvedUse, Waived
from m2m.report.sarif import to_sarif
from m2m.report.terminal import lay_out, worklist
from tests.support.reports import failing_report, finding, lane_run, report, result, review, with_results


def shown(value, width=80):
    return [line.text for line in lay_out(worklist(value), width)]


@pytest.mark.parametrize("note", ["", "A package is gone."])
def test_an_unfinished_lane_says_its_error_once(note):
    lost = result("test_a", outcome="not-run", verdict="infrastructure", error="No compiler.", note=note)
    run = lane_run(finished=False, problem="1 of its tests gave no verdict: No compiler.")
    text = "\n".join(shown(with_results(report(findings=()), lost, runs=(run,)), 200))
    assert text.count("No compiler.") == 1
    assert note in text


def test_the_worklist_says_each_change_once_and_ends_with_one_summary():
    assert shown(report(command="analyze", findings=(review(), finding(), finding(line=30)))) == [
        "Upstream aaaaaaaa..dddddddd: 3 commits",
        "",
        "PR 101 (bbbbbbbb): Return the boundary too",
        "  `load` returns 3 values instead of 2",
        "    plugin/runner.py:7",
        "    plugin/runner.py:30",
        "      unpacking 2 raises `ValueError`",
        "",
        "To review: not known to be broken, but worth a look",
        "  PR 102 (cccccccc): Flush on save",
        "    the body of `Store.save` changed",
        "      plugin/store.py:7",
        "",
        "Checked 20 uses in 4 files; 3 could not be resolved; no file skipped.",
        "2 breaks in 1 file, 1 to review.",
    ]


def test_reviews_do_not_drown_the_breaks():
    reviews = (review(line=n, symbol=f"lib.f{n // 10}") for n in range(200))
    lines = shown(report(findings=(finding(), *reviews)))
    assert len(lines) < 50
    assert lines.count("      and 7 more places") == 5
    assert "  and 15 more changes in 150 places; --format json lists them all" in lines


def test_findings_are_grouped_by_rule_symbol_and_cause_whatever_their_wording():
    same = [finding(line=1, change="one wording"), finding(line=2, change="another wording")]
    lines = shown(report(findings=(*same, finding(line=3, change="one wording", symbol="lib.other"))))
    assert [line for line in lines if "wording" in line] == ["  one wording", "  one wording"]
    assert lines[4:6] == ["    plugin/runner.py:1", "    plugin/runner.py:2"]


def test_no_breaks_comes_with_its_reach():
    coverage = Coverage(4, 20, 3, (UnresolvedUse("plugin/a.py", 9, "load", ("lib.load",)),))
    value = report(command="analyze", findings=(), coverage=coverage, skipped=(Skipped("b.py", "bad syntax"),))
    assert shown(value, 120)[-3:] == [
        "Checked 20 uses in 4 files; 3 could not be resolved; 1 file skipped.",
        "The range changes a name in 1 unresolved use: `m2m analyze --unresolved` shows where.",
        "No breaks.",
    ]
    assert "    plugin/a.py:9" in [line.text for line in lay_out(worklist(value, unresolved=True), 80)]


def test_an_unused_package_is_not_called_unbroken():
    lines = shown(report(command="analyze", findings=(), coverage=Coverage(4, unused=("lib",))))
    assert lines[-2:] == ["Read 4 files; no file skipped.", "Nothing here uses `lib`, so there was nothing to check."]


def test_lanes_show_their_failures_by_cause():
    lines = shown(failing_report())
    assert "  1 new failure, bisected to PR 101" in lines
    assert "Tests on release (v1.0) at 1.0: 1 passed" in lines
    assert lines[-1] == "Not verified: 1 break in 1 file; 1 new test failure on main."


def test_a_file_is_not_counted_as_one_test():
    results = (result("test_a"), replace(result("test_b"), id="tests/test_b.py"))
    assert "Tests on main at dddddddd: 1 passed, 1 file passed" in shown(with_results(report(), *results))


def test_text_wraps_but_a_path_stays_whole():
    path = "deep/" * 20 + "a b.py"
    lines = shown(report(findings=(finding(file=path, change="word " * 50),)))
    assert [line for line in lines if len(line) > 80] == [f"    {path}:7"]


@given(st.lists(st.sampled_from(["::error::", "##[group]", "\x1b]0;", "\x9b", "\n", "\r", " ", "x" * 70])).map("".join))
def test_quoted_text_steers_neither_a_terminal_nor_a_workflow(text):
    value = report(findings=(finding(file=text, change=text, effect=text),), skipped=(Skipped(text, text),))
    for line in shown(value) + shown(failing_report(text)):
        assert line.isprintable()
        assert not line.lstrip().startswith("::")
        assert "##[" not in line


@pytest.mark.parametrize(
    ("terminal", "no_color", "coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_colour_is_for_terminals_only_and_markup_is_never_read(capsys, monkeypatch, terminal, no_color, coloured):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    with pytest.raises(typer.Exit) as stop:
        finish(report(findings=(finding(change="[bold]x[/red] :smile:"),)), Format.TEXT)
    out = capsys.readouterr().out
    assert (stop.value.exit_code, "\x1b[" in out) == (1, coloured)
    assert "[bold]x[/red] :smile:" in out


def test_sarif_has_a_result_for_each_finding_that_is_not_waived(capsys):
    value = report(findings=(finding(file="my plugin/é.py"), review()), waived=(Waived(finding(), "Dead code"),))
    with pytest.raises(typer.Exit):
        finish(value, Format.SARIF)
    document = json.loads(capsys.readouterr().out)
    (run,) = document["runs"]
    assert document["version"] == "2.1.0"
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["behaviour", "return"]
    assert [(r["ruleId"], r["level"], "suppressions" in r) for r in run["results"]] == [
        ("return", "error", False),
        ("behaviour", "warning", False),
    ]
    assert run["properties"]["waived"][0]["suppressions"][0]["justification"] == "Dead code"
    assert all(rule["fullDescription"]["text"] and rule["help"]["text"] for rule in run["tool"]["driver"]["rules"])
    place = run["results"][0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "my%20plugin/%C3%A9.py"
    assert place["region"] == {"startLine": 7, "startColumn": 1, "endLine": 8, "endColumn": 1}


def test_a_sarif_fingerprint_is_unique_and_outlasts_a_move():
    def results(*lines):
        findings = tuple(finding(line=line, end_line=line, column=5, end_column=9) for line in lines)
        return to_sarif(report(findings=findings))["runs"][0]["results"]

    before, after = ([result["partialFingerprints"] for result in results(*lines)] for lines in ((1, 5), (11, 15)))
    assert before == after and before[0] != before[1]
    region = results(3)[0]["locations"][0]["physicalLocation"]["region"]
    assert region == {"startLine": 3, "startColumn": 5, "endLine": 3, "endColumn": 9}
