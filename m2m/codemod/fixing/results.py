"""What a run of fixes reports."""

import msgspec

from m2m.model.findings import Finding
from m2m.report.model import Report


class Fixed(msgspec.Struct, frozen=True):
    summary: str
    findings: tuple[Finding, ...]
    """With their lines before the edit."""
    gated: bool = False
    by_command: bool = False
    ported: bool = False


class PortConflict(msgspec.Struct, frozen=True):
    """A place that both the upstream and the downstream's copy have changed."""

    file: str
    line: int
    upstream: str
    """The upstream's change, as the lines of a diff."""
    downstream: str
    """What the copy has in place of the old code. Empty if it has nothing there."""


class Left(msgspec.Struct, frozen=True):
    """A finding that a fix applies to but could not safely edit, with the reason."""

    finding: Finding
    reason: str
    conflicts: tuple[PortConflict, ...] = ()


class FixReport(Report, frozen=True, kw_only=True):
    """The report of `m2m fix`. Its findings are those that are left after the edits."""

    written: bool = False
    fixed: tuple[Fixed, ...] = ()
    left: tuple[Left, ...] = ()
    doubts: tuple[Finding, ...] = ()
    """The reviews among `findings` that the edits leave behind."""
    edited: tuple[str, ...] = ()
    diff: str = ""
