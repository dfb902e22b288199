"""What `m2m fix` did in this checkout since the anchor last moved on the base branch.

The analysis no longer reports a use once it is fixed. With this record, later runs can mark its row as automatic, and
keep the review that the fix left.
"""

import datetime
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from m2m.analysis.engine import in_order
from m2m.analysis.waivers import waive
from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.line_map import LineMap
from m2m.git.history import Range
from m2m.model.findings import Analysis, Finding
from m2m.model.lane import Lane
from m2m.project.checkout import Checkout
from m2m.project.state import store
from m2m.project.state.waivers import load_waivers
from m2m.report.model import Report
from m2m.semantic.trees import Tree
from m2m.util.errors import InputError
from m2m.util.files import decode_text

_LINES_KEPT = 40
"""For each finding. With no limit, the record would grow with the square of a file's findings."""


class LedgerEntry(msgspec.Struct, frozen=True):
    """A finding that `m2m fix` removed or left for review, with the lines that it wrote."""

    finding: Finding
    code: tuple[str, ...]
    """The entry is valid only while its file has these lines."""

    def line_in(self, lines: list[str]) -> int | None:
        """Where its code stands in a file now, as near as can be to where it stood."""
        numbers = (number for number, line in enumerate(lines, 1) if line in self.code)
        return min(numbers, key=lambda number: abs(number - self.finding.line), default=None)


class Ledger(store.Stored, frozen=True):
    """The stored record of the fixes for one range."""

    start: str = ""
    """The old end of the range."""
    fixed: tuple[LedgerEntry, ...] = ()
    reviews: tuple[LedgerEntry, ...] = ()

    @classmethod
    def load(cls, checkout: Checkout, span: Range, dependency: str = "") -> "Ledger":
        """`m2m deps` has a record for each `dependency`."""
        try:
            ledger = store.load(_file(checkout, dependency), cls)
        except InputError as error:
            checkout.progress.notice(f"The record of earlier fixes is left aside. {error.cause}")
            ledger = cls()
        return ledger if ledger.start == span.old else cls(start=span.old)

    def save(self, checkout: Checkout, dependency: str = "") -> None:
        store.save(_file(checkout, dependency), self)

    def plus(self, edits: Edits, fixed: Iterable[Finding], reviews: Iterable[Finding]) -> "Ledger":
        """The ledger with one more run's fixes and reviews."""
        line_map = cache(lambda path: LineMap(edits.originals[path], edits[path]))
        lines = cache(lambda path: _lines(edits[path].data))
        made = [LedgerEntry(f, tuple(line_map(f.file).written_near(f.line, _LINES_KEPT))) for f in fixed]
        to_review = [LedgerEntry(finding, (lines(finding.file)[finding.line - 1],)) for finding in reviews]
        unique = (tuple(dict.fromkeys(each)) for each in ((*self.fixed, *made), (*self.reviews, *to_review)))
        return Ledger(start=self.start, fixed=next(unique), reviews=next(unique))

    def following(self, edits: Edits) -> "Ledger":
        """The ledger after m2m's edits for another dependency. Rewriting a line does not settle its review."""

        def followed(entry: LedgerEntry) -> LedgerEntry:
            path = entry.finding.file
            if path not in edits.paths or not (line := entry.line_in(_lines(edits.originals[path].data))):
                return entry
            moved = LineMap(edits.originals[path], edits[path]).moved(line)
            return replace(entry, code=tuple(dict.fromkeys((*entry.code, _lines(edits[path].data)[moved - 1]))))

        return replace(self, reviews=tuple(map(followed, self.reviews)))

    def automatic(self, tree: Tree) -> list[Finding]:
        """The findings whose fixes are still as m2m wrote them."""
        lines = cache(lambda path: set(_lines_in(tree, path)))
        return [entry.finding for entry in self.fixed if lines(entry.finding.file).issuperset(entry.code)]

    def open_reviews(self, checkout: Checkout, tree: Tree) -> Analysis:
        """Each review whose line is still there, wherever that has moved."""
        lines_in = cache(partial(_lines_in, tree))
        places = ((entry.finding, entry.line_in(lines_in(entry.finding.file))) for entry in self.reviews)
        found = dict.fromkeys(finding.at_line(line) for finding, line in places if line)
        if not found:
            return Analysis()
        waivers, today = load_waivers(checkout.state_dir), datetime.date.today()
        return waive(Analysis(findings=tuple(found)), waivers, today, report_stale=False)

    def with_reviews(self, checkout: Checkout, report: Report, tree: Tree) -> Report:
        own = self.open_reviews(checkout, tree)
        found = [*own.findings, *(each.finding for each in own.waived)]
        if not found:
            return report
        # A ported body may still seem to drift, and its own review says better what to look for.
        ported = {(f.file, f.line, f.symbol) for f in found if f.is_drift}
        others = (f for f in report.findings if not (f.is_drift and (f.file, f.line, f.symbol) in ported))
        main = in_order([*(f for f in others if f.lane is Lane.MAIN), *own.findings])
        findings = (*main, *(f for f in report.findings if f.lane is not Lane.MAIN))
        return replace(report, findings=findings, waived=report.waived + own.waived)


def _file(checkout: Checkout, dependency: str) -> Path:
    return checkout.private_dir / (f"fixes/{dependency}.json" if dependency else "fixes.json")


def _lines(data: bytes) -> list[str]:
    return [line.strip() for line in decode_text(data).split("\n")]


def _lines_in(tree: Tree, path: str) -> list[str]:
    return _lines(tree.read(path)) if path in tree.blobs else []
