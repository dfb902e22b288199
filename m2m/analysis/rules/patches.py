"""A monkey patch whose target is gone or no longer read, or whose replacement no longer fits."""

import re
from collections.abc import Iterator

import msgspec

from m2m.analysis.callers import mentions_attribute
from m2m.analysis.case import Case, DraftFinding, review
from m2m.analysis.drift import drift
from m2m.analysis.replacements import ReplacementPair, misfits
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import values as v
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.signatures import Signature, of_method, signature_of
from m2m.semantic.inference.values import Absent, Class, Func, Member, ModuleValue
from m2m.semantic.inference.view import View
from m2m.semantic.layout import is_test
from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Function, StoreSite

_SILENT = "this patch is never read, so it silently does nothing"


def by_assignment(case: Case, site: StoreSite) -> Iterator[DraftFinding]:
    for old, new in case.pairs(site.base):
        is_method = isinstance(old, v.Instance) and case.old.classes.method(old.cls, site.name)
        if isinstance(old, ModuleValue | Class) or (is_method and case.new.types.has(new, site.name)):
            yield from _patch(case, old, new, site.name, site.value, strict=False)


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
    if effect := t.keyword_of(call, "side_effect"):
        # A mock hands on its arguments as they are, with no receiver unless it has the original's spec.
        return effect if t.keyword_of(call, "autospec") else t.Call(t.Global("staticmethod"), (effect,))
    return call.args[position] if len(call.args) > position else t.keyword_of(call, "new") or t.OPAQUE


def _dotted(case: Case, term: t.Term) -> str | None:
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
            yield case.gone(target or before, Use.PATCH, "this patch raises an error as it starts", "AttributeError")
            return
        else:
            old, new = _step(case.old, old, name), _step(case.new, new, name)


@remembered(v.UNKNOWN)
def _step(view: View, owner: v.Value, name: str) -> v.Value:
    """As `mock` does, import a submodule in preference to an attribute of the same name."""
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
    before = _upstream_member(case, old, name)
    if before is None or not case.still_exists(new):
        return
    after = case.new.types.lookup(new, name)
    if after is Absent.MISSING and strict:
        if not case.new.types.has(new, name):
            yield case.gone(before, Use.PATCH, "this patch raises AttributeError as it starts", "AttributeError")
    elif after is Absent.MISSING:
        draft = msgspec.structs.replace(case.gone(before, Use.PATCH, _SILENT), assumes_old_is_right=True)
        if not _patches_too(case, draft.successor):
            # A mock that is told to create its target was written for an upstream that may lack it.
            yield review(draft) if isinstance(case.use_site.site, CallSite) else draft
    elif isinstance(after, Member):
        yield from list(_unread(case, before, after)) or _misfit(case, before, after, (old, new), value)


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
        change = f"the upstream no longer reads `{before.symbol}`"
        origin = after if after.owner else case.new.names.origin(after)
        moved = origin.symbol if origin.module is not after.module else None
        change += f", which now lives in `{origin.module.name}`" if moved else ""
        kind = Kind.MOVED if moved else Kind.PROTOCOL
        draft = DraftFinding(
            symbol=before.symbol,
            kind=kind,
            use=Use.PATCH,
            change=change,
            effect=_SILENT,
            successor=moved,
            assumes_old_is_right=True,
        )
        only_us = not moved and (is_test(case.scope.module.path) or case.downstream.calls(name))
        yield review(draft, "this patch now reaches only the downstream's own calls") if only_us else draft


def _is_read(view: View, module: Module, name: str) -> bool:
    """Whether upstream code looks the name up in this module: from inside it, or by way of it."""
    word, home = re.escape(name), re.escape(module.name.rpartition(".")[2])
    code = re.sub(r'(?s)""".*?"""|#[^\n]*|\bimport \([^)]*\)|\bimport [^\n]*', "", module.text)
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
        drafts = [f if f.kind is Kind.RETURN or required.intersection(f.words) else review(f) for f in drafts]
    if not drafts and old.original.func and new.original.func and new.own.func and not is_test(case.scope.module.path):
        drafts += drift(case, old.original.func, new.original.func, new.own.func, Use.PATCH)
    yield from drafts


def _is_undone(case: Case, name: str) -> bool:
    stores = [site for site in case.use_site.body if isinstance(site, StoreSite) and site.name == name]
    return len(stores) > 1 or isinstance(case.use_site.site, CallSite)


def _side(view: View, case: Case, member: Member, owner: v.Value, value: t.Term) -> ReplacementPair | None:
    cls = class_of(owner)
    original = _callable(view, view.types.of(member.scope, member.term), cls is not None)
    # A plain function in place of a static method works as long as it is called on the class.
    was_static = isinstance(member.definition, Function) and "staticmethod" in member.definition.marks
    on_class = isinstance(owner, Class) and t.leaf(value) != "staticmethod" and not was_static
    unbound = on_class or t.leaf(value) == "MethodType"
    own = _callable(view, view.types.of(case.scope, value), unbound)
    return ReplacementPair(view, original, own, cls) if original and own else None


def _callable(view: View, values: v.Values, as_method: bool) -> Signature | None:
    value = next((value for value in values if isinstance(value, Func | Class)), None)
    if isinstance(value, Func) and as_method:
        return of_method(value)
    return signature_of(view, value) if value else None
