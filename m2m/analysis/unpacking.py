"""Whether the upstream's callers can take apart what a downstream function returns or yields."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from m2m.analysis.changes.shapes import Shape, ShapeKind, result_of
from m2m.semantic.inference.values import Func
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ReturnSite, UnpackSite

Calls = Iterable[tuple[Func, t.Call]]


@dataclass(frozen=True)
class OwnResult:
    """The shape of a downstream function's result, or of each of its items."""

    shape: Shape
    of_items: bool

    def fits(self, site: UnpackSite) -> bool:
        return self.shape.form is ShapeKind.TUPLE and site.accepts(self.shape.length)


def own_result(view: View, func: Func) -> OwnResult:
    """What a caller has to unpack. A list that is written out counts as a tuple, since both unpack alike."""
    result = result_of(view, func, prefer_body=True)
    if result.shape.form is ShapeKind.MANY and (length := _written_length(func)):
        return OwnResult(Shape(ShapeKind.TUPLE, length), of_items=False)
    of_items = result.item.form is ShapeKind.TUPLE
    return OwnResult(result.item if of_items else result.shape, of_items)


def _written_length(func: Func) -> int | None:
    """The length of the lists that a function returns, if each is written in its `return` and they agree."""
    exits = [site for site in func.sites if isinstance(site, ReturnSite)]
    lists = [site.term for site in exits if isinstance(site.term, t.ListOf) and not (site.yields or site.term.loop)]
    lengths = {len(each.items) for each in lists if t.Starred not in map(type, each.items)}
    written = func.function.bare_code.count("return [")
    return lengths.pop() if len(lengths) == 1 and len(lists) == len(exits) == written else None


def unpackings(calls: Calls, own: OwnResult) -> dict[Func, list[UnpackSite]]:
    """For each caller that unpacks the result, the places where it does. With several, it allows for each."""
    found = defaultdict(list)
    for func, call in calls:
        for site in func.sites:
            if isinstance(site, UnpackSite) and _is_result(site.term, call, own.of_items):
                found[func].append(site)
    return found


def newly_refused(old: Calls, new: Calls, own: OwnResult) -> tuple[Func, UnpackSite] | None:
    """A caller at the new end that cannot unpack the result in any of its ways, if no caller was like that before."""
    refusal = _refusal(new, own)
    return refusal if refusal and not _refusal(old, own) else None


def _refusal(calls: Calls, own: OwnResult) -> tuple[Func, UnpackSite] | None:
    return next(((f, sites[0]) for f, sites in unpackings(calls, own).items() if not any(map(own.fits, sites))), None)


def _is_result(term: t.Term, call: t.Call, of_items: bool) -> bool:
    if of_items:
        return isinstance(term, t.Item | t.Entered) and _is_result(term.base, call, False)
    return (term.base if isinstance(term, t.Awaited) else term) is call
