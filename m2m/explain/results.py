"""The test results of an earlier run, and whether they still hold for the code as it is."""

from pathlib import Path

from m2m.git.snapshot import changed_files
from m2m.model.lane import Lane
from m2m.model.testing import LaneRun, Testing
from m2m.project.checkout import Checkout
from m2m.report.build import with_tests
from m2m.report.files import JSON, load_report
from m2m.report.model import Report
from m2m.util.errors import InputError


def earlier_report(checkout: Checkout, folder: Path) -> Report | None:
    """The report in `folder`, if there is one that can be read."""
    if not (folder / JSON).exists():
        return None
    try:
        return load_report(folder)
    except InputError as error:
        checkout.progress.notice(f"Earlier test results are left out. {error.cause}")
        return None


def with_earlier_results(report: Report, checkout: Checkout, earlier: Report | None) -> Report:
    """The report with the tests of an earlier one. Results for other code are kept, and marked stale."""
    if earlier is None:
        return report
    stale = tuple(run.lane for run in earlier.lanes if not _is_fresh(run, report, earlier, checkout))
    return with_tests(report, Testing(lanes=earlier.lanes, tests=earlier.tests, groups=earlier.groups), stale)


def _is_fresh(run: LaneRun, report: Report, earlier: Report, checkout: Checkout) -> bool:
    if run.lane is Lane.MAIN and run.upstream != report.range.new:
        return False
    if run.lane is Lane.RELEASE and earlier.release != report.release:
        return False
    if run.tree == report.tree:
        return True
    if not report.tree or checkout.repo.attempt("cat-file", "-e", "--end-of-options", f"{run.tree}^{{tree}}").code:
        return False
    # Writing a note or a record changes no code.
    changed = changed_files(checkout.repo, run.tree, report.tree)
    return all(
        (checkout.root / path).is_relative_to(checkout.state_dir) and not path.endswith(".py") for path in changed
    )
