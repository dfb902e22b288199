"""The pull request's body, made to fit by shorter and fewer links, then by leaving out the least important rows."""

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
from m2m.report.model import Origin, Remark, Report, Row
from m2m.report.status import Batch, doubts, lane_views, untested_lanes
from m2m.report.templates import Templates
from m2m.report.words import count
from m2m.report.worklist import CauseGroup, inherited_pulls, pulls

BUDGET = 60_000
"""In bytes of UTF-8. GitHub refuses a body of more than 65,536 characters."""

Weigh = Callable[[object], tuple[int, str]]
"""How much an item matters to a reviewer, and what to call it when it is left out."""

_CUT = "\n\n**Cut short to fit.** The rest is in `report.html` and `report.json`.\n"


def context(report: Report) -> dict[str, object]:
    """What the templates of the body and of the page see."""
    return {
        "report": report,
        "links": Links(report),
        "pulls": pulls(report),
        "inherited": inherited_pulls(report),
        "unexplained": [file.path for file in report.files if any(r.origin is Origin.UNEXPLAINED for r in file.rows)],
        "lanes": lane_views(report),
        "untested": untested_lanes(report),
        "doubts": doubts(report),
    }


def render_body(report: Report, templates: Templates, budget: int = BUDGET) -> str:
    return fit_body(templates, "pr/body.md.j2", context(report), _weigh, budget)


def fit_body(templates: Templates, name: str, values: dict[str, object], weigh: Weigh, budget: int = BUDGET) -> str:
    """Run a template that passes its lists through `fitting`, and shows `dropped`, within a budget."""
    template = templates.load(name)

    def render(fit: _Fit) -> str:
        nouns = Counter(weigh(item)[1] for item in fit.left_out.values())
        dropped = [count(number, noun) for noun, number in nouns.items()]
        text = template({**values, "fitting": fit.fitting, "dropped": dropped, "roomy": fit.roomy})
        return re.sub(r"\n{3,}", "\n\n", text).strip() + "\n"

    everything = _Fit(roomy=True)
    whole = render(everything)
    for body in (whole, shorten_links(whole)):
        if len(body.encode()) <= budget:
            return body
    # Among equals the last go first, so what stays is the start of each list.
    items = sorted(everything.offered.values(), key=lambda item: -weigh(item)[0])[::-1]

    def without(number: int) -> str:
        return shorten_links(render(_Fit({id(item): item for item in items[:number]})))

    fewest = bisect_left(range(len(items)), True, key=lambda number: len(without(number).encode()) <= budget)
    return _cut(without(fewest), budget)


@dataclass
class _Fit:
    """One attempt at a body. A template passes each list that may be shortened through `fitting`."""

    left_out: dict[int, object] = field(default_factory=dict)
    offered: dict[int, object] = field(default_factory=dict)
    roomy: bool = False
    """Whether there is room for links that a reviewer can do without."""

    def fitting(self, items: Iterable[object]) -> list[object]:
        kept = [item for item in items if id(item) not in self.left_out]
        self.offered.update((id(item), item) for item in kept)
        return kept


def _weigh(item: object) -> tuple[int, str]:
    match item:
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


def _cut(body: str, budget: int) -> str:
    """The last resort, for a template whose fixed text is too long: whole lines go from the end."""
    data = body.encode()
    if len(data) <= budget:
        return body
    room = budget - len(_CUT)
    return data[:room].rpartition(b"\n")[0].decode() + _CUT if room > 0 else ""
