"""Report values for the tests of the views."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options
from msgspec.structs import replace

from m2m.git.history import Commit, Relation
from m2m.model import testing as lanes
from m2m.model.changes import DiffLine, Kind
from m2m.model.findings import Coverage, Finding, Severity, Use
from m2m.model.lane import Lane
from m2m.report.build import with_tests
from m2m.report.model import Cause, Downstream, FileRows, Origin, RangeSummary, Report, Row

OLD, FIRST, SECOND, NEW, HEAD, TREE = (digit * 40 for digit in "abcdef")
PLACE = DiffLine("lib/cache.py", 12)


def finding(**fields):
    change, effect = "`load` returns 3 values instead of 2", "unpacking 2 raises `ValueError`"
    usual = Finding(
        file="plugin/runner.py",
        line=7,
        symbol="lib.cache.load",
        kind=Kind.RETURN,
        use=Use.CALL,
        severity=Severity.BREAK,
        commit=FIRST,
        pr=101,
        message=f"{change}; {effect}",
        change=change,
        effect=effect,
        place=PLACE,
        hunk="@@ -11,2 +11,2 @@\n def load():\n-    return a, b\n+    return a, b, c\n",
    )
    return replace(usual, **fields)


def review(**fields):
    change = "the body of `Store.save` changed"
    usual = finding(file="plugin/store.py", severity=Severity.REVIEW, kind=Kind.BEHAVIOUR, commit=SECOND, pr=102)
    return replace(replace(usual, change=change, effect="", message=change), **fields)


def row(**fields):
    usual = Row(
        origin=Origin.RANGE,
        causes=(Cause(FIRST, 101, "`load` returns 3 values instead of 2", PLACE),),
        change="Unpack the result of `load`",
        adaptation="Unpacks 3 values.",
        why="Unpacking 2 raises `ValueError`.",
        line=7,
    )
    return replace(usual, **fields)


def report(**fields):
    usual = Report(
        command="advance",
        range=RangeSummary(OLD, NEW, 3, Relation.AHEAD),
        upstream_web="https://github.com/acme/lib",
        downstream=Downstream(web="https://github.com/acme/plugin", commit=HEAD),
        release="v1.0",
        tree=TREE,
        timeline=(
            Commit(FIRST, (OLD,), "Return the boundary too (#101)", 1_700_000_000, 101),
            Commit(SECOND, (FIRST,), "Flush on save (#102)", 1_700_100_000, 102),
            Commit(NEW, (SECOND,), "Tidy the docs", 1_700_200_000),
        ),
        findings=(finding(), review()),
        coverage=Coverage(4, 20, 3),
        files=(FileRows("plugin/runner.py", (row(),)),),
    )
    return replace(usual, **fields)


def lane_run(lane=Lane.MAIN, **fields):
    upstream, label = (NEW, "main") if lane is Lane.MAIN else ("1.0", "v1.0")
    return replace(lanes.LaneRun(lane=lane, upstream=upstream, label=label, tree=TREE, finished=True), **fields)


def result(name, lane=Lane.MAIN, outcome="passed", verdict="ok", **fields):
    outcome, verdict = lanes.Outcome(outcome), lanes.Verdict(verdict)
    return lanes.TestResult(id=f"tests/test_a.py::{name}", lane=lane, outcome=outcome, verdict=verdict, **fields)


def with_results(base, *results, runs=None, groups=(), stale=()):
    runs = runs or (lane_run(), lane_run(Lane.RELEASE))
    return with_tests(base, lanes.Testing(lanes=runs, tests=results, groups=groups), stale)


def failing_report(error="ValueError: too many values"):
    failure = result("test_load", outcome="failed", verdict="new", commit=FIRST, pr=101, error=error)
    group = lanes.FailureGroup(
        lane=Lane.MAIN, error=error, tests=(failure.id,), commit=FIRST, pr=101, evidence=lanes.Evidence.BISECTED
    )
    return with_results(
        report(),
        failure,
        result("test_ok"),
        result("test_old", outcome="failed", verdict="preexisting", error="KeyError: 1"),
        result("test_gpu", outcome="not-run", verdict="not-run", error="conftest.py failed to import"),
        result("test_load", Lane.RELEASE),
        groups=(group,),
    )


class Rendered(HTMLParser):
    """Markdown as GitHub's parser reads it, with raw HTML let through so that any would show."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.links, self.rows, self.text, self.in_cell = [], [], [], "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        if tag == "a":
            self.links.append(dict(attrs)["href"])
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell = self.in_cell and tag not in ("td", "th")

    def handle_comment(self, data):
        self.tags.append("comment")

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.rows[-1][-1] += data
