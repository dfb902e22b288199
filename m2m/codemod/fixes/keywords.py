"""An argument that the upstream renamed, or dropped where it made no difference."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import libcst as cst

from m2m.analysis.rules.calls import IgnoredKeyword, RefusedArguments, ShiftedArgument
from m2m.codemod.editing.layout import is_pure, without, without_arguments
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing import parameters
from m2m.codemod.fixing.document import Document, leaf, text_of, with_text
from m2m.codemod.fixing.model import Change, Fix
from m2m.codemod.fixing.task import FixSite, SiteOnLane, Task, fixes
from m2m.model.findings import Severity
from m2m.semantic.inference.arguments import Arguments, Given, arguments_of
from m2m.semantic.inference.binding import Mismatch
from m2m.semantic.inference.calls import Passage, callees
from m2m.semantic.inference.calls import follow as follow_call
from m2m.semantic.inference.signatures import Signature, signature_of
from m2m.semantic.inference.values import Ref
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Site

Entry = cst.Arg | cst.DictElement


@dataclass(frozen=True)
class _Route:
    """The functions that a call's arguments pass through, in one version of the upstream."""

    view: View
    passage: Passage

    def receiver(self, key: str | int) -> tuple[Signature, str] | None:
        """The function that ends up with an argument, and its name there."""
        landing = next((each for each in self.passage.landings if each.given.key == key), None)
        if landing:
            return landing.signature, landing.parameter.name
        popping = (
            s for s in self.passage.signatures if isinstance(key, str) and parameters.is_ignored(self.view, s, key)
        )
        return next(((signature, str(key)) for signature in popping), None)

    def has_no_effect(self, key: str | int, value: str) -> bool:
        """Whether leaving the argument out changes nothing: it is the default, or nothing reads it."""
        if (receiver := self.receiver(key)) is None:
            return False
        default = parameters.declaration(*receiver)[1]
        if default is not None and parameters.is_literal(default) and ast.unparse(default) == _normal(value):
            return True
        return parameters.is_ignored(self.view, *receiver)

    def is_optional(self, key: str | int) -> bool:
        receiver = self.receiver(key)
        return receiver is None or not any(p.required for p in receiver[0].parameters if p.name == receiver[1])

    def refused(self, given: Arguments) -> list[str | int]:
        """The keywords that nothing takes, and the positions past the last that something does."""
        keys: list[str | int] = [p.name for p in self.passage.problems if p.mismatch is Mismatch.UNEXPECTED]
        keys += (each.given.key for each in self.passage.swallowed if each.given.key)
        if any(problem.mismatch is Mismatch.TOO_MANY for problem in self.passage.problems):
            keys += (n for n in range(len(given.positional)) if not self.receiver(n))
        return keys


@fixes(RefusedArguments, ShiftedArgument, IgnoredKeyword)
def follow(task: Task) -> Fix | None:
    finding = task.finding
    if (details := RefusedArguments.of(finding)) and details.via_dict is not None:
        return _at_dict(task)
    for place in task.places(CallSite):
        if not (place.catches and finding.severity is Severity.REVIEW) and (fix := _at_call(task, place)):
            return fix
    return None


def _at_call(task: Task, place: FixSite[CallSite]) -> Fix | None:
    old, new = _route(place.old), _route(place.new)
    if not old or not new or all(signature.symbol != task.finding.symbol for signature in old.passage.signatures):
        return None
    given = arguments_of(task.new, place.new.scope, place.new.site.term)
    if not new.refused(given):
        _check_complete(old, new, {})
        return None
    call = task.call(place)
    entries = {key: _entry(task.document, call, key) for key in new.refused(given)}
    release = _route(place.release) if place.release else None
    return _fix(task, entries, old, new, release, place.release is not None)


def _at_dict(task: Task) -> Fix | None:
    """The fix for a dict of keywords that is built here, and spread into the call elsewhere."""
    document, line = task.document, task.finding.line
    dicts = [*document.nodes(cst.Dict), *(call for call in document.nodes(cst.Call) if leaf(call) == "dict")]
    entries = {k: e for node in dicts if document.lines(node)[0] == line for k, e in _entries(node).items()}
    place = next((p for p in task.work.places(document.path, Site) if p.lines[0] >= line), None)
    if place is None:
        return None
    given = Arguments([], {key: Given(Ref(place.old.scope, t.OPAQUE)) for key in entries}, more_keywords=True)
    old, new = (_route_by_name(view, task.finding.symbol, given) for view in (task.old, task.new))
    if not old or not new or not new.refused(given):
        return None
    release = _route_by_name(place.release.view, task.finding.symbol, given) if place.release else None
    return _fix(task, {key: entries[str(key)] for key in new.refused(given)}, old, new, release, bool(place.release))


def _fix(
    task: Task, entries: dict[str | int, Entry], old: _Route, new: _Route, release: _Route | None, two_lanes: bool
) -> Fix:
    renames = {key: name for key in entries if (name := _new_name(key, old, new))}
    values = {key: task.document.code(entry.value) for key, entry in entries.items() if key not in renames}
    for key, value in values.items():
        if not old.has_no_effect(key, value):
            raise UnsafeEdit(f"the upstream may have used `{_title(key, old)}`, and nothing is known to replace it")
        if not is_pure(entries[key].value):
            raise UnsafeEdit(f"computing `{_title(key, old)}` may have effects")
    _check_complete(old, new, renames)
    gated = two_lanes and not (release and _suits(release, renames, values))
    parts = [f"passes `{name}` in place of `{key}`" for key, name in renames.items()]
    parts += [f"no longer passes `{_title(key, old)}`, which made no difference" for key in values]
    return task.fix(" and ".join(parts), list(_changes(task, entries, renames, gated)))


def _new_name(key: str | int, old: _Route, new: _Route) -> str | None:
    receiver = old.receiver(key) if isinstance(key, str) else None
    pairs = ((receiver[0], now) for now in new.passage.signatures if receiver and receiver[0].title == now.title)
    pair = next(pairs, (receiver[0], new.passage.signatures[-1]) if receiver else None)
    return parameters.renamed(*pair).get(str(key)) if pair else None


def _check_complete(old: _Route, new: _Route, renames: dict[str | int, str]) -> None:
    """Raise `UnsafeEdit` unless every other argument stays on its parameter, and none is lacking."""
    for problem in new.passage.problems:
        if problem.mismatch is Mismatch.MISSING and problem.name not in renames.values():
            raise UnsafeEdit(f"it needs a value for `{problem.name}`, which m2m does not guess")
    for landing in new.passage.landings:
        receiver = old.receiver(landing.given.key) if isinstance(landing.given.key, int) else None
        if receiver and landing.parameter.name not in (
            receiver[1],
            parameters.renamed(receiver[0], landing.signature).get(receiver[1]),
        ):
            raise UnsafeEdit(f"the argument for `{receiver[1]}` would land on `{landing.parameter.name}`")


def _suits(release: _Route, renames: dict[str | int, str], values: dict[str | int, str]) -> bool:
    """Whether the edited call means the same on the release."""
    names = {name for signature in release.passage.signatures for name in signature.names}
    return all(name in names and not release.receiver(key) for key, name in renames.items()) and all(
        not release.receiver(key) or (release.has_no_effect(key, value) and release.is_optional(key))
        for key, value in values.items()
    )


def _changes(
    task: Task, entries: dict[str | int, Entry], renames: dict[str | int, str], gated: bool
) -> Iterator[Change]:
    for key, name in renames.items():
        yield task.replace(entries[key], partial(_renamed, name=name), gated)
    # From the last position down, so that each drop leaves the others where they are.
    for key in reversed([key for key in entries if key not in renames]):
        yield task.replace(task.document.parent(entries[key]), partial(_dropped, key=key), gated)


def _renamed(entry: Entry, name: str) -> Entry:
    if isinstance(entry, cst.DictElement) and isinstance(entry.key, cst.SimpleString):
        return entry.with_changes(key=with_text(entry.key, name))
    return entry.with_changes(keyword=cst.Name(name))


def _dropped(holder: cst.Call | cst.Dict, key: str | int) -> cst.Call | cst.Dict:
    if isinstance(holder, cst.Call):
        entry = holder.args[key] if isinstance(key, int) else _entries(holder)[key]
        return without_arguments(holder, lambda arg: arg is entry)
    unwanted = _entries(holder)[str(key)]
    elements, closing = without(holder.elements, lambda each: each is unwanted, holder.rbrace.whitespace_before)
    return holder.with_changes(elements=elements, rbrace=cst.RightCurlyBrace(closing)) if elements else cst.Dict([])


def _entries(node: cst.CSTNode) -> dict[str, Entry]:
    if isinstance(node, cst.Call):
        return {arg.keyword.value: arg for arg in node.args if arg.keyword}
    elements = (each for each in node.elements if isinstance(each, cst.DictElement)) if type(node) is cst.Dict else ()
    return {key: each for each in elements if isinstance(each.key, cst.SimpleString) and (key := text_of(each.key))}


def _entry(document: Document, call: cst.Call, key: str | int) -> Entry:
    """Where an argument is written: in the call, or in a dict that is built for this call alone."""
    if isinstance(key, int):
        if any(arg.star == "*" for arg in call.args):
            raise UnsafeEdit("the positions of its arguments are known only at run time")
        return call.args[key]
    holders: list[cst.CSTNode] = [call]
    for spread in (arg.value for arg in call.args if arg.star == "**"):
        mentions = document.variables(leaf(spread), document.nearest(call, cst.FunctionDef))
        assignment = document.nearest(mentions[0], cst.Assign) if len(mentions) == 2 else None
        holders.append(assignment.value if assignment else spread)
    holders[1:] = (each for each in holders[1:] if isinstance(each, cst.Dict) or leaf(each) == "dict")
    if found := [_entries(holder)[key] for holder in holders if key in _entries(holder)]:
        return found[0]
    raise UnsafeEdit(f"`{key}` is set elsewhere, and may serve other calls")


def _route(side: SiteOnLane[CallSite]) -> _Route | None:
    given = arguments_of(side.view, side.scope, side.site.term)
    signatures = sorted(callees(side.view, side.scope, side.site.term.callee), key=lambda s: not s.module.upstream)
    return _Route(side.view, follow_call(side.view, signatures[0], given)) if signatures else None


def _route_by_name(view: View, symbol: str, given: Arguments) -> _Route | None:
    module, _, name = symbol.removesuffix(".__init__").rpartition(".")
    reader = view.module(module)
    values = view.types.attribute(view.types.module(module), name, reader) if reader else ()
    signature = next(filter(None, (signature_of(view, value) for value in values)), None)
    return _Route(view, follow_call(view, signature, given)) if signature else None


def _title(key: str | int, route: _Route) -> str:
    receiver = route.receiver(key)
    return receiver[1] if receiver else str(key)


def _normal(code: str) -> str:
    try:
        return ast.unparse(ast.parse(f"({code})", mode="eval"))
    except SyntaxError:
        return code
