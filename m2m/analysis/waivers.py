"""Setting aside the findings that have a waiver."""

import datetime
from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from m2m.model.findings import Analysis, Finding, Waived
from m2m.project.state.waivers import FILE, Waiver


def waive(analysis: Analysis, waivers: Sequence[Waiver], today: datetime.date, report_stale: bool) -> Analysis:
    """The analysis with the waived findings moved to `waived`. A waiver holds through the day on which it expires."""
    current = [waiver for waiver in waivers if waiver.expires is None or today <= waiver.expires]
    reasons = {f: next((w.reason.strip() for w in current if _covers(w, f)), None) for f in analysis.findings}
    notices = []
    for waiver in waivers:
        title = f"The waiver for `{waiver.symbol}` in {FILE}"
        if waiver not in current:
            notices.append(f"{title} expired on {waiver.expires}. Renew or delete it.")
        elif report_stale and not any(_covers(waiver, finding) for finding in analysis.findings):
            notices.append(f"{title} is stale: it matches no finding. Delete it.")
    return replace(
        analysis,
        findings=tuple(finding for finding, reason in reasons.items() if reason is None),
        waived=tuple(Waived(finding, reason) for finding, reason in reasons.items() if reason is not None),
        notices=(*analysis.notices, *notices),
    )


def _covers(waiver: Waiver, finding: Finding) -> bool:
    file = waiver.file.strip().replace("\\", "/").removeprefix("./")
    return (
        fnmatchcase(finding.symbol, waiver.symbol.strip())
        and (file == finding.file or fnmatchcase(finding.file, file))
        and waiver.kind in (None, finding.kind)
        and waiver.pr in (None, finding.pr)
    )
