"""Writes `verified.json`, the short record of a run's result."""

from pathlib import Path, PurePosixPath

from m2m.model.findings import Severity
from m2m.model.testing import Verdict
from m2m.project.checkout import Checkout
from m2m.project.state import store
from m2m.project.state.verified import FILE_NAME, LaneResult, Verification, VerificationResult, VerifiedFile
from m2m.report.model import Report
from m2m.util.errors import Exit


def verified_file(checkout: Checkout, report: Report) -> tuple[str, bytes]:
    """Return the path and content of the record to commit. The same result always gives the same bytes."""
    return committed_path(checkout), store.encode(VerifiedFile(last=_verification(report)))


def remember(checkout: Checkout, report: Report) -> None:
    """Store a run's result for `m2m status`, without touching the working tree."""
    store.save(local_path(checkout), VerifiedFile(last=_verification(report)))


def committed_path(checkout: Checkout) -> str:
    """Where a commit holds the record, from the root of the repository."""
    folder = checkout.state_dir.resolve().relative_to(checkout.root.resolve())
    return str(PurePosixPath(folder.as_posix(), FILE_NAME))


def local_path(checkout: Checkout) -> Path:
    """Return the path of this checkout's own record. It is in the git folder, so it is never committed."""
    return checkout.private_dir / FILE_NAME


def result_of(report: Report) -> VerificationResult:
    if report.verified:
        return VerificationResult.VERIFIED
    if report.exit_code is Exit.BROKEN:
        return VerificationResult.BROKEN
    return VerificationResult.UNFINISHED if report.lanes else VerificationResult.UNTESTED


def _verification(report: Report) -> Verification:
    lanes = (
        LaneResult(
            lane=run.lane.value,
            upstream=run.upstream,
            finished=run.finished,
            new_failures=sum(test.lane is run.lane and test.verdict is Verdict.NEW for test in report.tests),
        )
        for run in sorted(report.lanes, key=lambda run: run.lane)
    )
    return Verification(
        old=report.range.old,
        new=report.range.new,
        release=report.release,
        result=result_of(report),
        breaks=sum(finding.severity is Severity.BREAK for finding in report.findings),
        lanes=tuple(lanes),
    )
