"""Renders the pull request's body. One that is too long gets shorter links, then loses its least important items."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from m2m.model.findings import Finding, Severity
from m2m.model.images import ImagePackage
from m2m.model.testing import FailureGroup
from m2m.report.links import Links
from m2m.report.markdown import shorten_links
from m2m.report.model import FileRows, Origin, Remark, Report, Row
from m2m.report.next_steps import next_steps
from m2m.report.reach import no_use
from m2m.report.status import Batch, lane_views, reasons_not_verified, untested_lanes
from m2m.report.tables import tables
from m2m.report.templates import Templates
from m2m.report.words import count
from m2m.report.worklist import CauseGroup, inherited_pulls, pulls

BUDGET = 60_000
"""The most bytes of UTF-8 in a body. GitHub refuses one of more than 65,536 characters."""

Importance = Callable[[object], tuple[int, str]]
"""Returns how much an item matters to a reviewer, and the noun by which to count it if it is left out."""

_TRUNCATED_NOTE = "\n\n**Cut short to fit.** The rest is in `report.html` and `report.json`.\n"


def context(report: Report) -> dict[str, object]:
    """Return the values that the templates of the PR body and of the HTML page can use."""
    return {
        "report": report,
        "links": Links(report),
        "pulls": pulls(report),
        "inherited": inherited_pulls(report),
        "unexplained": [file.path for file in report.files if any(r.origin is Origin.UNEXPLAINED for r in file.rows)],
        "lanes": lane_views(report),
        "untested": untested_lanes(report),
        "doubts": reasons_not_verified(report),
        "steps": next_steps(report),
        "tables": tables(report),
        "no_use": no_use(report),
    }


def render_body(report: Report, templates: Templates, budget: int = BUDGET) -> str:
    return fit_body(templates, "pr/body.md.j2", context(report), _importance, budget)


def fit_body(
    templates: Templates, name: str, values: dict[str, object], importance: Importance, budget: int = BUDGET
) -> str:
    """Render a template in at most `budget` bytes.

    The template passes each list that may be shortened through `fitting`, and shows `dropped`, which counts the items
    that were left out.
    """
    template = templates.load(name)

    def render(attempt: _Attempt) -> str:
        nouns = Counter(importance(item)[1] for item in attempt.left_out.values())
        dropped = [count(number, noun) for noun, number in nouns.items()]
        text = template({**values, "fitting": attempt.fitting, "dropped": dropped, "roomy": attempt.roomy})
        return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"

    everything = _Attempt(roomy=True)
    whole = render(everything)
    for body in (whole, shorten_links(whole)):
        if len(body.encode()) <= budget:
            return body
    # Among equals the last go first, so what stays is the start of each list.
    items = sorted(everything.offered.values(), key=lambda item: -importance(item)[0])[::-1]

    def without(number: int) -> str:
        return shorten_links(render(_Attempt({id(item): item for item in items[:number]})))

    fewest = bisect_left(range(len(items)), True, key=lambda number: len(without(number).encode()) <= budget)
    return _truncate(without(fewest), budget)


@dataclass
class _Attempt:
    """One rendering of a body, which omits the items in `left_out` and records the others in `offered`."""

    left_out: dict[int, object] = field(default_factory=dict)
    offered: dict[int, object] = field(default_factory=dict)
    roomy: bool = False
    """Whether there is room for links that a reviewer can do without."""

    def fitting(self, items: Iterable[object]) -> list[object]:
        kept = [item for item in items if id(item) not in self.left_out]
        self.offered.update((id(item), item) for item in kept)
        return kept


def _importance(item: object) -> tuple[int, str]:
    match item:
        case (FileRows(), Row() as echo):
            return _importance(echo)
        case Finding(severity=Severity.REVIEW):
            return 0, "review finding"
        case ImagePackage(after=after):
            return 0 if after else 6, "package"
        case Row(noted=False, origin=Origin.DOWNSTREAM):
            return 1, "table row"
        case Batch():
            return 2, "test note"
        case Row(noted=False, origin=Origin.INHERITED | Origin.UNEXPLAINED):
            return 4, "table row"
        case Row(noted=False, origin=Origin.RANGE):
            return 5, "table row"
        case Remark():
            return 6, "compatibility note"
        case Finding():
            return 7, "open break"
        case FailureGroup():
            return 8, "failure group"
        case Row():
            return 9, "table row"
        case CauseGroup():
            return 10, "upstream PR"
    return 3, "other item"


def _truncate(body: str, budget: int) -> str:
    """Cut whole lines from the end. This is needed only if a template's fixed text is over the budget."""
    data = body.encode()
    if len(data) <= budget:
        return body
    room = budget - len(_TRUNCATED_NOTE)
    return data[:room].rpartition(b"\n")[0].decode() + _TRUNCATED_NOTE if room > 0 else ""
