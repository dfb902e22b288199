"""What a reviewer should do next, the most urgent first."""

from collections.abc import Iterable, Iterator

from m2m.model.lane import Lane
from m2m.report.model import Origin, Report, Topic
from m2m.report.status import unmet
from m2m.report.words import cause_label, count, quote, series

_MOST_FILES = 3


def next_steps(report: Report) -> list[str]:
    """Sentences with code in backticks."""
    steps = list(dict.fromkeys([*_mending(report), *_reading(report)]))
    return steps or ["Review the edits, and merge." if report.verified else "Run the tests with `m2m advance`."]


def _mending(report: Report) -> Iterator[str]:
    for lane in Lane:
        if breaks := [finding for finding in report.breaks if finding.lane is lane]:
            where = " on the release lane" if lane is Lane.RELEASE else ""
            yield f"Adapt {count(len(breaks), 'break')}{where}, in {_files(finding.file for finding in breaks)}."
    if failures := report.new_failures:
        files = _files(test.id.partition("::")[0] for test in failures)
        yield f"Fix {count(len(failures), 'new test failure')}, in {files}."
    for condition in unmet(report):
        if condition.id not in ("no-breaks", "no-new-failures"):
            yield condition.remedy
    if not report.lanes and not report.verified:
        yield "Run the tests with `m2m advance`."


def _reading(report: Report) -> Iterator[str]:
    rows = [(file.path, row) for file in report.files for row in file.rows]
    if unexplained := [path for path, row in rows if row.origin is Origin.UNEXPLAINED and not row.noted]:
        yield f"Read the edits with no known cause, in {_files(unexplained)}."
    if likely := [cause for _, row in rows if not row.noted for cause in row.causes if cause.likely]:
        labels = series((cause_label(cause.commit, cause.pr, cause.version) for cause in likely), _MOST_FILES)
        yield f"Check the rows whose cause is only likely: {labels}."
    if weakened := [remark.file for remark in report.remarks if remark.topic is Topic.TEST]:
        yield f"Check the tests that are skipped, deleted or loosened, in {_files(weakened)}."
    if report.reviews:
        yield f"Look at {count(len(report.reviews), 'place')} to review."


def _files(paths: Iterable[str]) -> str:
    return series(map(quote, paths), _MOST_FILES)
