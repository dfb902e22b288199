"""A monkey patch whose target is gone or no longer read, or whose replacement no longer fits."""

import re
from collections.abc import Iterator
from typing import ClassVar

import msgspec

from m2m.analysis.callers import mentions_attribute
from m2m.analysis.case import Case, Missing
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.drift import drift
from m2m.analysis.needs.sources import of_attribute
from m2m.analysis.patch_reach import bypassed
from m2m.analysis.replacements import ReplacementPair, misfits
from m2m.analysis.site_check import checks
from m2m.analysis.stand_in_misfits import Handover, built_misfits, is_own, stand_in_misfits
from m2m.model.changes import Kind
from m2m.model.findings import Severity, Use
from m2m.semantic.inference import values as v
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.signatures import Signature, of_method, signature_of
from m2m.semantic.inference.values import Absent, Class, Func, Member, ModuleValue
from m2m.semantic.inference.view import View
from m2m.semantic.layout import is_test
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ClassDef, Function, StoreSite

_SILENT = "this patch is never read, so it silently does nothing"


class MissingPatchTarget(Missing, frozen=True):
    """The downstream patches a name that is gone."""

    rule: ClassVar[str] = "missing-patch-target"
    on_the_way: bool = False
    """Whether a module or class on the dotted path to the target is gone, so that the error may be of another type."""

    def effect(self, raises: str) -> str:
        return f"this patch raises {'an error' if self.on_the_way else raises} as it starts" if raises else _SILENT


class UnreadPatch(Details, frozen=True):
    """The downstream patches a name that is still there, but that the upstream no longer reads."""

    rule: ClassVar[str] = "unread-patch"
    target: str
    moved_to: str | None
    downstream_calls: bool

    def change(self) -> str:
        home = f", which now lives in `{self.moved_to}`" if self.moved_to else ""
        return f"the upstream no longer reads `{self.target}`{home}"

    def effect(self, raises: str) -> str:
        return "this patch now reaches only the downstream's own calls" if self.downstream_calls else _SILENT


@checks(StoreSite)
def by_assignment(case: Case, site: StoreSite) -> Iterator[DraftFinding]:
    for old, new in case.pairs(site.base):
        is_method = isinstance(old, v.Instance) and case.old.classes.method(old.cls, site.name)
        if isinstance(old, ModuleValue | Class) or (is_method and case.new.types.has(new, site.name)):
            yield from _patch(case, old, new, site.name, site.value, strict=False)


@checks(CallSite, callees=["patch", "object", "multiple", "dict", "setattr", "delattr", "setitem"])
def by_mock(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    """`patch`, `patch.object`, `patch.multiple`, `patch.dict` and `monkeypatch.setattr`, by string or by object."""
    call = site.term
    name = t.leaf(call)
    chained = isinstance(call.callee, t.Attribute) and t.leaf(call.callee.base) == "patch"
    if not call.args or not (name in ("patch", "setattr", "delattr", "setitem") or chained):
        return
    optional = t.is_literal(t.keyword_of(call, "create"), True) or t.is_literal(t.keyword_of(call, "raising"), False)
    if any(isinstance(x, Func) and x.name == "patch" for x in case.new.types.of(case.scope, call.callee)):
        return
    path = _dotted(case, call.args[0])
    if path and name != "multiple":
        value = t.OPAQUE if name == "dict" else _replacement(call, 1)
        yield from _by_path(case, path, value, strict=not optional)
    elif name == "multiple":
        for key, value in ((key, value) for key, value in call.keywords if key):
            yield from (
                _by_path(case, f"{path}.{key}", value, not optional)
                if path
                else _on(case, call, key, value, not optional)
            )
    elif name != "setitem" and len(call.args) > 1 and (attribute := t.text_of(call.args[1])):
        yield from _on(case, call, attribute, _replacement(call, 2), strict=not optional)


def _replacement(call: t.Call, position: int) -> t.Term:
    """What a call of `patch` or the like puts in the target's place."""
    if effect := t.keyword_of(call, "side_effect"):
        # A mock hands on its arguments as they are, with no receiver unless it has the original's spec.
        return effect if t.keyword_of(call, "autospec") else t.Call(t.Global("staticmethod"), (effect,))
    return call.args[position] if len(call.args) > position else t.keyword_of(call, "new") or t.OPAQUE


def _dotted(case: Case, term: t.Term) -> str | None:
    """The text of a string that is written out, or joined from constants."""
    if isinstance(term, t.Operation) and term.operator in ("Add", "Join"):
        parts = [_dotted(case, operand) for operand in term.operands]
        return "".join(filter(None, parts)) if all(parts) else None
    match case.old.types.of(case.scope, term) if isinstance(term, t.Literal | t.Global | t.Imported) else ():
        case (v.Constant(str(text)),):
            return text
    return None


def _on(case: Case, call: t.Call, name: str, value: t.Term, strict: bool) -> Iterator[DraftFinding]:
    for old, new in case.pairs(call.args[0]):
        yield from _patch(case, old, new, name, value, strict)


def _by_path(case: Case, path: str, value: t.Term, strict: bool) -> Iterator[DraftFinding]:
    top, *parts = path.split(".")
    old = new = case.old.types.module(top)
    for position, name in enumerate(parts, 1):
        if position == len(parts):
            yield from _patch(case, old, new, name, value, strict)
        elif isinstance(old, v.External):
            return
        elif (before := _upstream_member(case, old, name)) and case.new.types.lookup(new, name) is Absent.MISSING:
            target = _find(case.old, old, parts[position - 1 :])
            yield MissingPatchTarget(case.loss(target or before), on_the_way=True).draft(Use.PATCH, "AttributeError")
            return
        else:
            old, new = _step(case.old, old, name), _step(case.new, new, name)


@remembered(v.UNKNOWN)
def _step(view: View, owner: v.Value, name: str) -> v.Value:
    """The value of one more name on a dotted path. As in `mock`, a submodule wins over an attribute of its name."""
    if isinstance(owner, ModuleValue) and view.has_module(f"{owner.name}.{name}"):
        return ModuleValue(f"{owner.name}.{name}")
    found = view.types.lookup(owner, name)
    return (view.types.of(found.scope, found.term) or v.ANYTHING)[0] if isinstance(found, Member) else v.UNKNOWN


def _find(view: View, owner: v.Value, names: list[str]) -> Member | None:
    """The first thing on a path that is not a module."""
    found = view.types.lookup(owner, names[0])
    if isinstance(found, Member) and not found.name and names[1:]:
        return _find(view, _step(view, owner, names[0]), names[1:])
    return found if isinstance(found, Member) else None


def _upstream_member(case: Case, owner: v.Value, name: str) -> Member | None:
    found = case.old.types.lookup(owner, name)
    return found if isinstance(found, Member) and found.module.upstream else None


def _patch(case: Case, old: v.Value, new: v.Value, name: str, value: t.Term, strict: bool) -> Iterator[DraftFinding]:
    """The findings on a patch of `name` on an owner. A `strict` patch raises an error if its target is missing."""
    before = _upstream_member(case, old, name)
    if before is None or not case.still_exists(new):
        return
    after = case.new.types.lookup(new, name)
    if after is Absent.MISSING and strict:
        if not case.new.types.has(new, name):
            yield MissingPatchTarget(case.loss(before)).draft(Use.PATCH, "AttributeError")
    elif after is Absent.MISSING:
        draft = msgspec.structs.replace(
            MissingPatchTarget(case.loss(before)).draft(Use.PATCH), assumes_old_is_right=True
        )
        if not _patches_too(case, draft.successor):
            # A mock that is told to create its target was written for an upstream that may lack it.
            yield review(draft) if isinstance(case.use_site.site, CallSite) else draft
    elif isinstance(after, Member):
        yield from list(_unread(case, before, after)) or _misfit(case, before, after, (old, new), value)
        yield from _patched_in(case, before, after, (old, new), value)
        yield from bypassed(case, after) if isinstance(new, ModuleValue) else ()


def _patches_too(case: Case, successor: str | None) -> bool:
    """Whether the same code also patches the symbol under its new name."""
    if not successor:
        return False
    stores = (site for site in case.use_site.body if isinstance(site, StoreSite) and site is not case.use_site.site)
    members = (
        case.new.types.lookup(owner, site.name)
        for site in stores
        if successor.endswith(f".{site.name}") and case.new.conditions.allow(case.scope, site.guard)
        for owner in case.new.types.of(case.scope, site.base)
    )
    return any(isinstance(member, Member) and member.symbol == successor for member in members)


def _unread(case: Case, before: Member, after: Member) -> Iterator[DraftFinding]:
    name = before.name
    if name not in case.delta.lost_words or name.endswith("__"):
        return
    if before.owner:
        unread = (
            name in case.delta.lost_attributes
            and mentions_attribute(case.old, name)
            and not mentions_attribute(case.new, name)
        )
    else:
        unread = _is_read(case.old, before.module, name) and not _is_read(case.new, after.module, name)
    if unread:
        origin = after if after.owner else case.new.names.origin(after)
        moved = origin.symbol if origin.module is not after.module else None
        only_us = not moved and (is_test(case.scope.module.path) or case.downstream.calls(name))
        draft = DraftFinding(
            details=UnreadPatch(before.symbol, origin.module.name if moved else None, only_us),
            symbol=before.symbol,
            kind=Kind.MOVED if moved else Kind.PROTOCOL,
            use=Use.PATCH,
            successor=moved,
            assumes_old_is_right=True,
        )
        yield review(draft, when=only_us)


def _is_read(view: View, module: Module, name: str) -> bool:
    """Whether upstream code looks the name up in this module: from inside it, or by way of it."""
    word, home = re.escape(name), re.escape(module.name.rpartition(".")[2])
    code = re.sub(r"\bimport \([^)]*\)|\bimport [^\n]*", "", module.bare_code)
    if re.search(rf"(?<!def )(?<!class )(?<![.\w\"']){word}\b(?! *(:[^=\n]*)?=[^=])", code):
        return True
    through = rf"{home}\.{word}\b|{home} import (\([^)]*|[^\n]*)\b{word}\b"
    return any(
        other is not module and not other.path.endswith("__init__.py") for other in view.search_upstream(name, through)
    )


def _misfit(
    case: Case, before: Member, after: Member, owners: tuple[v.Value, v.Value], value: t.Term
) -> Iterator[DraftFinding]:
    sides = [
        _side(view, case, member, owner, value)
        for view, member, owner in zip((case.old, case.new), (before, after), owners, strict=True)
    ]
    if not sides[0] or not sides[1] or sides[1].own.module.upstream:
        return
    old, new = sides[0], sides[1]
    drafts = list(misfits(case, before.name, old, new, Use.PATCH))
    if case.use_site.func and _is_undone(case, before.name):
        # Such a patch lasts for one piece of work, which may never make the call that fails.
        required = {parameter.name for parameter in new.original.parameters if parameter.required}
        drafts = [f if f.kind is Kind.RETURN or required.intersection(f.names) else review(f) for f in drafts]
    if not drafts and old.original.func and new.original.func and new.own.func and not is_test(case.scope.module.path):
        drafts += drift(case, old.original.func, new.original.func, new.own.func, Use.PATCH)
    yield from drafts


def _patched_in(
    case: Case, before: Member, after: Member, owners: tuple[v.Value, v.Value], term: t.Term
) -> Iterator[DraftFinding]:
    """The findings on a stand-in for a class or a variable. One for a function is checked by `_misfit` alone."""
    values = [value for value in case.new.types.of(case.scope, term) if is_own(case.new, value)]
    originals = case.old.types.of(before.scope, before.term) if values else ()
    if not values or any(isinstance(original, Func) for original in originals):
        return
    old = of_attribute(case.old, class_of(owners[0]) or before.module, before.name)
    new = of_attribute(case.new, class_of(owners[1]) or after.module, before.name)
    handover = Handover(before.symbol, "attribute", before.name, old, new, may_bind=before.owner is not None)
    find_misfits = built_misfits if isinstance(before.definition, ClassDef) else stand_in_misfits
    drafts = [draft for value in values for draft in find_misfits(case, value, handover)]
    if case.use_site.func and _is_undone(case, before.name):
        drafts = [review(draft) for draft in drafts if draft.severity is Severity.BREAK]
    yield from drafts


def _is_undone(case: Case, name: str) -> bool:
    """Whether the patch is temporary: a mock, or an assignment that the same code reverses."""
    stores = [site for site in case.use_site.body if isinstance(site, StoreSite) and site.name == name]
    return len(stores) > 1 or isinstance(case.use_site.site, CallSite)


def _side(view: View, case: Case, member: Member, owner: v.Value, value: t.Term) -> ReplacementPair | None:
    cls = class_of(owner)
    original = _callable(view, view.types.of(member.scope, member.term), cls is not None)
    # A plain function in place of a static method works as long as it is called on the class.
    was_static = isinstance(member.definition, Function) and "staticmethod" in member.definition.decorator_names
    on_class = isinstance(owner, Class) and t.leaf(value) != "staticmethod" and not was_static
    unbound = on_class or t.leaf(value) == "MethodType"
    own = _callable(view, view.types.of(case.scope, value), unbound)
    return ReplacementPair(view, original, own, cls) if original and own else None


def _callable(view: View, values: v.Values, as_method: bool) -> Signature | None:
    value = next((value for value in values if isinstance(value, Func | Class)), None)
    if isinstance(value, Func) and as_method:
        return of_method(value)
    return signature_of(view, value) if value else None
