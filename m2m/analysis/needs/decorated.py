"""What the upstream needs from a function or a class that is defined under one of its decorators.

A decorator may wrap it, put it in a registry, or only mark it with an attribute, by which other code finds it later.
"""

from collections.abc import Iterator
from itertools import islice

from m2m.analysis.callers import calls_in
from m2m.analysis.needs.collector import CALLED, Collector, Needs, Trail
from m2m.semantic.inference import values as v
from m2m.semantic.inference.context import whole_word
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.signatures import signature_of
from m2m.semantic.inference.values import Class, Func
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ReadSite, ReturnSite, StoreSite

_MAX_DEPTH = 3
_MAX_MODULES = 8
_COPIED = frozenset({"", "__name__", "__qualname__", "__doc__", "__module__", "__wrapped__", "__signature__"})


@remembered({})
def of_decorated(view: View, decorator: Func | Class, with_arguments: bool) -> Needs:
    """The needs for a definition under `@decorator`, or under `@decorator(...)`."""
    collector = Collector(view, decorator.receiver if isinstance(decorator, Func) else decorator)
    for func, parameter in _made_by(view, decorator, _MAX_DEPTH) if with_arguments else _taker(view, decorator, 0):
        collector.parameter(func, parameter, Trail())
    marks = {name: func for func, name in collector.marks if name not in _COPIED}
    for name, marker in marks.items():
        own = _labels_in(view, marker) | (_labels_in(view, decorator) if isinstance(decorator, Func) else set())
        for reader, marked in _readers(view, name, marker, own):
            finder = Collector(view)
            finder.scan(reader, marked.__contains__, Trail(hops=2, shared=True))
            if need := finder.found.get(CALLED):
                known = collector.found.setdefault(CALLED, need)
                known.calls += need.calls if known is not need else ()
    return collector.found


def _taker(view: View, value: v.Value, position: int) -> Iterator[tuple[Func, str]]:
    """The upstream function that calling a value runs, with its parameter at a position."""
    signature = signature_of(view, value)
    if signature and signature.func and signature.module.upstream:
        yield from ((signature.func, p.name) for p in signature.parameters[position : position + 1] if not p.is_rest)


def _made_by(view: View, factory: v.Value, depth: int) -> Iterator[tuple[Func, str]]:
    """The functions that get the definition when the result of `factory` decorates it, each with its parameter."""
    if isinstance(factory, Class):
        yield from _taker(view, v.Instance(factory), 0)
    if not isinstance(factory, Func) or not factory.module.upstream or not depth:
        return
    scope = factory.inner
    for term in (each for site in factory.sites if isinstance(site, ReturnSite) for each in t.alternatives(site.term)):
        if isinstance(term, t.Call) and term.args and t.leaf(term) == "partial":
            for value in view.types.of(scope, term.args[0]):
                yield from _taker(view, value, len(term.args) - 1)
        elif isinstance(term, t.Call):
            for value in view.types.of(scope, term.callee):
                yield from _made_by(view, value, depth - 1)
        elif isinstance(term, t.Defined):
            for value in view.types.of(scope, term):
                yield from _taker(view, value, 0)


def _readers(view: View, mark: str, marker: Func, labels: set[str]) -> list[tuple[Func, set[t.Term]]]:
    """The functions that read a mark, each with the terms on which it does.

    Decorators often share one mark, and tell their kinds apart by a label. The readers that ask for one of `labels` are
    then the ones that count, or else those that ask for none.
    """
    paths = view.context.nearest_matching(view.files, mark, whole_word(mark), marker.module.path)
    modules = map(view.upstream_module, islice(paths, _MAX_MODULES))
    funcs = [Func(module.scope, each) for module in modules for each in module.outline.functions if mark in each.text]
    reads = {func: found for func in funcs if not func.is_same(marker) and (found := _reads_of(func, mark))}
    asked = {func: _labels_asked(view, func, set(found)) for func, found in reads.items()}
    chosen = [func for func in reads if asked[func] & labels] or [func for func in reads if not asked[func]]
    return [(func, {each for on in reads[func].values() for each in t.alternatives(on)}) for func in chosen]


def _reads_of(func: Func, mark: str) -> dict[t.Term, t.Term]:
    """The terms that read a mark, each with the term that it is read on."""
    found: dict[t.Term, t.Term] = {}
    for site in func.sites:
        match site:
            case ReadSite(term=t.Attribute(base, name) as term) if name == mark:
                found[term] = base
            case CallSite(term=t.Call(t.Global("getattr" | "hasattr"), (base, key, *_)) as term):
                found |= {term: base} if mark in (t.text_of(key), t.leaf(key)) else {}
    return found


def _labels_asked(view: View, func: Func, reads: set[t.Term]) -> set[str]:
    """The constants by which a function indexes a mark, or with which it compares it."""
    guards = {link for site in func.sites if site.guard for link in site.guard.chain()}
    roots = [link.condition for link in guards if link.condition]
    roots += (term for site in func.sites if isinstance(term := getattr(site, "term", None), t.Term))
    keys: list[t.Term] = []
    for term in {part for root in roots for part in t.parts(root)}:
        match term:
            case t.Index(base, key) | t.Call(t.Attribute(base, "get"), (key, *_)) if base in reads:
                keys.append(key)
            case t.Operation("Eq" | "NotEq" | "Is" | "IsNot" | "In" | "NotIn", sides) if reads.intersection(sides):
                keys += (side for side in sides if side not in reads)
    return {label for key in keys for label in _labels(view, func.inner, key)}


def _labels_in(view: View, func: Func) -> set[str]:
    """The constants that a decorator passes on or stores."""
    terms = [term for site in calls_in(func.sites) for term in (*site.term.args, *dict(site.term.keywords).values())]
    terms += (site.value for site in func.sites if isinstance(site, StoreSite))
    return {label for term in terms for label in _labels(view, func.inner, term)}


def _labels(view: View, scope: Scope, term: t.Term) -> Iterator[str]:
    for part in term.items if isinstance(term, t.TupleOf) else (term,):
        for value in view.types.of(scope, part):
            if isinstance(value, v.Constant) and isinstance(value.value, str):
                yield value.value
