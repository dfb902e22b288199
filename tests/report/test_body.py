import hashlib
import re

import pytest

from m2m.model.lane import Lane
from m2m.report.body import render_body
from m2m.report.build import at_commit
from m2m.report.model import Cause, Downstream, FileRows, Origin
from m2m.report.templates import Templates
from m2m.util.errors import InputError
from tests.support import reports
from tests.support.reports import (
    FIRST,
    HEAD,
    NEW,
    OLD,
    SECOND,
    Rendered,
    finding,
    report,
    result,
    review,
    row,
    with_results,
)


def body(value, **options):
    return render_body(value, Templates(), **options)


def test_a_row_links_the_upstream_diff_line_and_the_downstream_line():
    page = Rendered(body(report()))
    digest = hashlib.sha256(b"lib/cache.py").hexdigest()
    assert f"https://github.com/acme/lib/commit/{FIRST}#diff-{digest}R12" in page.links
    assert f"https://github.com/acme/plugin/blob/{HEAD}/plugin/runner.py#L7" in page.links
    assert f"https://github.com/acme/lib/compare/{OLD}...{NEW}" in page.links
    assert page.rows[-2:] == [
        ["Change", "Upstream change", "Downstream adaptation", "Why it is needed"],
        [
            "Unpack the result of load",
            "PR 101: load returns 3 values instead of 2.",
            "L7: Unpacks 3 values.",
            "Unpacking 2 raises ValueError.",
        ],
    ]


@pytest.mark.parametrize("web", ["https://github.com/acme/lib", "https://git.example.com/acme/lib"])
def test_no_link_leaves_a_backlink_upstream(web):
    text = body(report(upstream_web=web))
    assert f"{web}/pull/" not in text
    assert "#101" not in text


def test_without_web_addresses_there_are_no_links():
    page = Rendered(body(report(upstream_web="", downstream=Downstream())))
    assert page.links == []
    assert "PR 101" in page.text


def test_an_uncommitted_file_is_linked_on_its_branch_until_it_has_a_commit():
    before = report(downstream=Downstream(web="https://x.test/a/b", branch="fix", uncommitted=("plugin/runner.py",)))
    assert "/blob/fix/plugin/runner.py#L7" in body(before)
    assert f"/blob/{NEW}/plugin/runner.py#L7" in body(at_commit(before, NEW))


def test_failures_have_their_verdict_and_cause():
    text = Rendered(body(reports.failing_report())).text
    assert "Not verified: 1 break in 1 file; 1 new test failure on main." in text
    assert "main: 1 passed, 1 newly failed, 1 failed before too, 1 did not run." in text
    assert "ValueError: too many values\n1 new failure: tests/test_a.py::test_load\nbisected to PR 101" in text
    assert "conftest.py failed to import" in text


PASSES = (result("test_a"), result("test_a", Lane.RELEASE))
CLEAN = report(findings=())


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (CLEAN, "no tests were run"),
        (with_results(CLEAN), "no tests were run"),
        (with_results(CLEAN, PASSES[0], runs=(reports.lane_run(),)), "the release lane was not tested"),
        (with_results(CLEAN, PASSES[0], runs=(reports.lane_run(finished=False),)), "the main lane did not finish"),
        (with_results(CLEAN, *PASSES, stale=(Lane.MAIN,)), "the test results for main are stale"),
        (with_results(report(), *PASSES), "1 break in 1 file"),
    ],
)
def test_nothing_is_verified_without_fresh_results_on_every_lane(value, reason):
    assert not value.verified
    assert reason in body(value).splitlines()[0]


def test_a_clean_run_is_verified():
    assert body(with_results(CLEAN, *PASSES)).startswith("**Verified.**")


@pytest.mark.parametrize("budget", [30_000, 3_000])
def test_a_long_body_drops_whole_rows_and_the_least_important_first(budget):
    files = tuple(
        FileRows(f"plugin/é{n}.py", (row(why=f"Reason {n}."), row(origin=Origin.DOWNSTREAM, causes=())))
        for n in range(150)
    )
    text = body(report(files=files, findings=(finding(), *(review(line=n) for n in range(50)))), budget=budget)
    kept = [cells for cells in Rendered(text).rows if cells[0].startswith("Unpack")]
    assert budget - 700 < len(text.encode()) <= budget
    assert [cells[3] for cells in kept] == [f"Reason {n}." for n in range(len(kept))]
    assert f"50 review findings and {300 - len(kept)} table rows. `report.html`" in text
    assert "- [ ] [`plugin/runner.py:7`]" in text


def test_links_are_shortened_before_a_row_is_dropped():
    value = report(files=(FileRows("plugin/runner.py", (row(),) * 5),))
    full = body(value)
    short = body(value, budget=len(full.encode()) - 1)
    assert Rendered(short).text == Rendered(full).text
    assert Rendered(short).links == [
        re.sub(r"(blob|commit)/(\w{12})\w+", r"\1/\2", url) for url in Rendered(full).links
    ]


def test_reviews_lose_their_links_before_anything_is_dropped():
    value = report(findings=tuple(review(line=line) for line in range(1, 21)))
    full = body(value)
    tight = body(value, budget=len(full.encode()) // 2)
    assert sum("store.py" in url for url in Rendered(full).links) == 20
    assert (tight.count("store.py"), "Left out" in tight) == (20, False)


def test_the_top_points_at_what_needs_a_reviewer_most():
    rows = {"a.py": row(origin=Origin.INHERITED), "b.py": row(origin=Origin.UNEXPLAINED, causes=()), "c.py": row()}
    files = tuple(FileRows(path, (each,)) for path, each in rows.items())
    text = Rendered(body(report(files=files, taken_up=(review(),)))).text
    assert "Inherited from: PR 101 (1 file)\n" in text
    steps = ["Adapt 1 break, in plugin/runner.py.", "Run the tests with m2m advance."]
    assert "\n".join([*steps, "Read the edits with no known cause, in b.py."]) in text
    assert text.index("Not verified") < text.index(steps[0]) < text.index("Return the boundary") < text.index("Range:")
    assert "plugin/store.py:7 (edited): the body" in text


def test_rows_go_by_the_weight_of_their_cause_with_mirrors_folded_in_and_the_anchor_last():
    heavy = (Cause(SECOND, 102, "flushes", likely=True),)
    rows = {
        ".anchor": row(origin=Origin.ANCHOR, causes=(), change="Move the anchor"),
        "a.py": row(change="Light"),
        "b.cfg": row(origin=Origin.DOWNSTREAM, causes=(), change="Own"),
        "tests/test_y.py": row(causes=heavy, why="It tests that.", mirrors="y.py", adaptation="Expects 3."),
        "y.py": row(causes=heavy, change="Heavy"),
        "z.py": row(causes=heavy, adaptation="Flushes too."),
    }
    page = Rendered(body(report(findings=(), files=tuple(FileRows(path, (each,)) for path, each in rows.items()))))
    shown = [cells for cells in page.rows[3:] if cells[0] != "Change"]
    assert [cells[0] for cells in shown] == ["Heavy", "Light", "Own", "Move the anchor"]
    assert shown[0][1] == "Likely PR 102: flushes."
    assert "Likewise in z.py, L7: Flushes too.\nMirrored in tests/test_y.py, L7: Expects 3.\n" in page.text


def test_a_budget_below_the_fixed_text_still_holds():
    text = body(report(), budget=300)
    assert len(text.encode()) <= 300
    assert "Cut short" in text


def test_a_downstream_keeps_its_own_headings_and_replaces_a_partial(tmp_path):
    (tmp_path / "pr").mkdir()
    (tmp_path / "pr/body.md.j2").write_text('### Why?\n\n{% include "m2m/pr/body.md.j2" %}', encoding="utf-16")
    (tmp_path / "pr/tests.md.j2").write_text("Ask {{ report.timeline[0].subject }}")
    text = render_body(report(), Templates(tmp_path))
    assert text.startswith("### Why?\n\n**Not verified")
    assert "Ask Return the boundary too (#\u200b101)" in text
    assert "How it was tested" not in text


@pytest.mark.parametrize(
    "source",
    ["{{ reprot }}", "{% if %}", "{{ report.__class__.__mro__ }}", '{% include "../outside" %}', "{{ 1 / 0 }}"],
)
def test_a_faulty_override_is_named_with_its_line(tmp_path, source):
    (tmp_path / "outside").write_text("not a template")
    (tmp_path / "own/pr").mkdir(parents=True)
    (tmp_path / "own/pr/tests.md.j2").write_text(f"fine\n{source}\n")
    with pytest.raises(InputError, match=r"tests\.md\.j2, line 2"):
        render_body(report(), Templates(tmp_path / "own"))
