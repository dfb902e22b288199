"""One row of the table, and the evidence that each result needs."""

import traceback
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path

import msgspec

from m2m.analysis.named_modules import MAX_UNANALYZED_BYTES, PackageUsage
from m2m.model.findings import Analysis, Finding, Severity
from m2m.report.model import SCHEMA
from m2m.report.words import count, quote, series
from m2m.semantic.syntax.parse import MAX_FILE_BYTES
from m2m.util.errors import Exit, M2MError


class Result(StrEnum):
    """The gravest first."""

    BROKEN = "broken"
    NOT_CHECKED = "not-checked"
    REVIEW = "review"
    CLEAR = "clear"
    UNUSED = "unused"

    @property
    def words(self) -> str:
        return self.replace("-", " ")


class ResultRow(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    result: Result
    reason: str = ""
    """What kept it from being checked in full, as sentences."""
    checked: int = 0
    """The number of uses that were resolved and compared."""
    unresolved: int = 0


class TableReport(msgspec.Struct, frozen=True, kw_only=True):
    """The keys that the documents of both commands have."""

    schema: int = SCHEMA
    command: str
    head: str | None = None
    pr: int | None = None
    url: str | None = None
    """With `--pr`: the comment."""
    in_job_summary: bool = False
    """Whether the job's summary and annotations were written, since GitHub refused the comment."""
    notices: tuple[str, ...] = ()


def row_for_analysis(name: str, analysis: Analysis, usage: PackageUsage) -> ResultRow:
    """The row for a package that is used. It is clear only if some use was checked, and no file was missed."""
    coverage = analysis.coverage
    missed = [each for each in analysis.skipped if each.upstream or each.file in usage.files]
    result, reason = Result.REVIEW if analysis.findings else Result.CLEAR, ""
    if missed:
        files = series((f"{quote(each.file)} ({each.reason})" for each in missed), 2)
        result, reason = Result.NOT_CHECKED, f"Could not analyze {files}."
    elif usage.too_large:
        result, reason = Result.NOT_CHECKED, too_large(usage)
    elif not coverage.checked and usage.imports:
        result, reason = Result.NOT_CHECKED, f"It is imported in {_listed(usage.files)}, and no use could be resolved."
    elif not coverage.checked:
        result, reason = Result.REVIEW, named_only(usage)
    elif files_not_read := not_analyzed(usage):
        result = Result.REVIEW
        reason = f"It is also named in {_listed(files_not_read)}. Only uses in `.py` files were checked."
    if breaks(analysis.findings):
        result = Result.BROKEN
    return ResultRow(name=name, result=result, reason=reason, checked=coverage.checked, unresolved=coverage.unresolved)


def not_analyzed(usage: PackageUsage) -> list[str]:
    """The notebooks, scripts and Cython files that import or name the package."""
    return [path for path in usage.others if not path.endswith(".py")]


def named_only(usage: PackageUsage) -> str:
    return f"No `.py` file imports it, but it is named in {_listed(usage.others)}. Only tests can check such a use."


def too_large(usage: PackageUsage) -> str:
    """Empty if every notebook, script and Cython file was read."""
    if not usage.too_large:
        return ""
    limit = f"{MAX_UNANALYZED_BYTES // 10**6} MB, or {MAX_FILE_BYTES // 10**6} MB of code"
    remedy = "Clear a notebook's outputs, or split the file."
    return f"It may be imported in {_listed(usage.too_large)}, past the limit of {limit}. {remedy}"


def reason_of(error: Exception) -> str:
    if isinstance(error, M2MError):
        return f"{error.cause} {error.remedy}".strip()
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}:{place.lineno}"
    return f"m2m failed in a way that it did not expect: {type(error).__name__} at {where}. Please report it."


def breaks(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity is Severity.BREAK]


def exit_code(rows: Iterable[ResultRow]) -> Exit:
    results = {row.result for row in rows}
    return Exit.BROKEN if Result.BROKEN in results else Exit.UNFINISHED if Result.NOT_CHECKED in results else Exit.OK


def tally(rows: Sequence[ResultRow]) -> str:
    """A clause such as `1 broken, 2 clear; checked 31 uses`."""
    counts = Counter(row.result for row in rows)
    words = {Result.REVIEW: "to review"}
    results = ", ".join(f"{counts[each]:,} {words.get(each, each.words)}" for each in Result if counts[each])
    return f"{results}; checked {count(sum(row.checked for row in rows), 'use')}"


def evidence(row: ResultRow, findings: Sequence[Finding]) -> list[str]:
    """What a row's result rests on, as short clauses."""
    if row.reason and not (row.checked or findings):
        return ["see below"]
    broken = len(breaks(findings))
    clauses = {
        count(broken, "break"): broken,
        f"{len(findings) - broken:,} to review": len(findings) - broken,
        f"{count(row.checked, 'use')} checked": row.checked,
        f"{row.unresolved:,} unresolved": row.unresolved,
    }
    return [clause for clause, number in clauses.items() if number]


def _listed(files: Iterable[str]) -> str:
    return series(map(quote, sorted(files)), 2)
