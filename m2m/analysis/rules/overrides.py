"""An override that no longer fits its base, or that the upstream no longer calls."""

import re
from collections.abc import Iterator
from typing import ClassVar, Literal

import msgspec

from m2m.analysis.callers import callers, calls_in, dispatches_by_prefix, mentions_attribute
from m2m.analysis.case import Case, Missing
from m2m.analysis.changes.wording import listed
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.drift import drift
from m2m.analysis.replacements import ReplacementPair, misfits
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.binding import Mismatch
from m2m.semantic.inference.calls import bind_arguments
from m2m.semantic.inference.classes import declaring
from m2m.semantic.inference.signatures import of_method
from m2m.semantic.inference.values import Absent, Class, Func, Member
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import FunctionSite, is_receiver

_BUILDS = re.compile(r"cls\(|\.__class__|type\(self\)")


class AccidentalOverride(Details, frozen=True):
    """A new upstream method has the name of a method that the subclass already had."""

    rule: ClassVar[str] = "accidental-override"
    method: str
    caller: str = ""
    """An upstream function whose call does not fit the subclass's method."""

    def change(self) -> str:
        return f"`{self.method}` is new"

    def effect(self, raises: str) -> str:
        failure = f", so the call in `{self.caller}` raises {raises}" if self.caller else ""
        return f"this method has the same name, and now overrides it{failure}"


class FactoryArguments(Details, frozen=True):
    """An inherited method now passes arguments that the subclass's constructor does not take."""

    rule: ClassVar[str] = "factory-arguments"
    factory: str
    parameters: tuple[str, ...]

    def change(self) -> str:
        return f"`{self.factory}` now builds its class with other arguments"

    def effect(self, raises: str) -> str:
        which = f" ({listed(self.parameters)})" if self.parameters else ""
        return f"this does not fit them{which}, so that raises {raises}"


class OrphanedOverride(Missing, frozen=True):
    """The method that the downstream overrides is gone."""

    rule: ClassVar[str] = "orphaned-override"
    called_by: Literal["nobody", "downstream", "unknown"]

    def effect(self, raises: str) -> str:
        return {
            "nobody": "the upstream never calls this override, so it silently does nothing",
            "downstream": "this no longer overrides anything, and only the downstream calls it",
            "unknown": "this no longer overrides anything",
        }[self.called_by]


class UncalledOverride(Details, frozen=True):
    """The method that the downstream overrides is still there, but the upstream no longer calls it."""

    rule: ClassVar[str] = "uncalled-override"
    method: str
    downstream_calls: bool

    def change(self) -> str:
        return f"the upstream no longer calls `{self.method}`"

    def effect(self, raises: str) -> str:
        return (
            "only the downstream still calls this" if self.downstream_calls else "this override silently does nothing"
        )


@checks(FunctionSite)
def method(case: Case, site: FunctionSite) -> Iterator[DraftFinding]:
    own = Func(case.scope, site.function)
    home, name = own.owner, own.name
    if home is None or own.function.decorator_names & {"setter", "deleter", "overload"} or _is_mangled(name):
        return
    cls = next(iter(case.old.classes.mixed_into(home)), home)
    if not case.old.classes.mro(cls).upstream:
        return
    before = case.old.classes.lookup(cls, name, home) if declaring(case.old, cls, name, home) else None
    old = case.old.classes.function_of(before) if isinstance(before, Member) and before.module.upstream else None
    if before is None and cls == home:
        yield from _collision(case, cls, own)
    if old is None or not isinstance(before, Member):
        return
    after = case.new.classes.lookup(cls, name, home)
    if after is Absent.MISSING:
        yield from _orphaned(case, cls, before, own)
    elif isinstance(after, Member) and (new := case.new.classes.function_of(after)) and new.module.upstream:
        drafts = list(_uncalled(case, cls, old))
        if name == "__init__":
            drafts += _built_by_a_factory(case, cls, own, old)
        elif not drafts:
            was, now = (
                ReplacementPair(case.old, of_method(old), of_method(own), cls),
                ReplacementPair(case.new, of_method(new), of_method(own), cls),
            )
            drafts += misfits(case, name, was, now, Use.OVERRIDE)
        yield from drafts or drift(case, old, new, own, Use.OVERRIDE)


def _is_mangled(name: str) -> bool:
    return name.startswith("__") and not name.endswith("__")


def _collision(case: Case, cls: Class, own: Func) -> Iterator[DraftFinding]:
    """A finding if the upstream's base gained a method with the name of `own`."""
    name = own.name
    new = case.new.classes.method(cls, name, cls) if name in case.delta.gained_definitions else None
    if new is None or not new.module.upstream or name.endswith("__") or new.function.is_property:
        return
    theirs, ours = of_method(new), of_method(own)
    draft = DraftFinding(
        symbol=new.symbol,
        kind=Kind.SIGNATURE,
        use=Use.OVERRIDE,
        details=AccidentalOverride(new.function.qualname),
        raised_elsewhere=True,
        assumes_old_is_right=True,
    )
    for caller in callers(case.new, name, theirs, cls):
        if caller.certain and bind_arguments(ours, caller.arguments).problems:
            details = AccidentalOverride(new.function.qualname, caller.title)
            yield msgspec.structs.replace(draft, details=details, raises="TypeError", assumes_old_is_right=False)
            return
    # One with the same parameters was written for the new method.
    if ours.names != theirs.names and not ours.forwards:
        yield review(draft)


def _built_by_a_factory(case: Case, cls: Class, own: Func, base: Func) -> Iterator[DraftFinding]:
    """A finding if an inherited method calls this constructor with arguments that no longer fit.

    Otherwise a subclass may give its constructor any parameters.
    """
    if case.old.classes.mro(cls).classes == case.new.classes.mro(cls).classes:
        return
    known = {factory.name for factory, _ in _failing_factories(case.old, cls, own)}
    for factory, problems in _failing_factories(case.new, cls, own):
        if factory.name not in known and case.old.classes.method(cls, factory.name):
            names = tuple(name for _, name in problems if name)
            yield DraftFinding(
                symbol=base.symbol,
                kind=Kind.SIGNATURE,
                use=Use.OVERRIDE,
                details=FactoryArguments(factory.function.qualname, names),
                raises="TypeError",
                raised_elsewhere=True,
                names=names,
            )


def _failing_factories(view: View, cls: Class, own: Func) -> Iterator[tuple[Func, list[tuple[Mismatch, str]]]]:
    for base in view.classes.mro(cls).upstream:
        for factory in (Func(base.scope, each) for each in base.definition.methods if _BUILDS.search(each.text)):
            if view.classes.method(cls, factory.name) == factory:
                calls = (site.term for site in calls_in(factory.sites) if _is_own_class(factory, site.term.callee))
                bindings = (bind_arguments(of_method(own), arguments_of(view, factory.inner, call)) for call in calls)
                yield from [(factory, binding.problems) for binding in bindings if binding.problems][:1]


def _is_own_class(method: Func, term: t.Term) -> bool:
    """Whether a term is `cls`, `type(self)` or `self.__class__`."""
    match term:
        case t.Attribute(base, "__class__") | t.Call(t.Global("type"), (base,)):
            return is_receiver(base)
    return method.function.is_class_method and is_receiver(term)


def _orphaned(case: Case, cls: Class, before: Member, own: Func) -> Iterator[DraftFinding]:
    name, mro = before.name, case.new.classes.mro(cls)
    if name.endswith("__") or not mro.opaque <= case.old.classes.mro(cls).opaque:
        return
    loss, may_be_called = case.loss(before), dispatches_by_prefix(case.new, cls, name)
    if may_be_called and not loss.successor:
        return
    renamed = case.new.classes.method(cls, (loss.successor or "").rpartition(".")[2])
    if renamed and not renamed.module.upstream:
        return  # It is kept under both names.
    if (case.downstream.calls(name) and not loss.successor) or _is_named_in_its_class(own):
        details = OrphanedOverride(loss, "downstream")
    elif may_be_called:
        details = OrphanedOverride(loss, "unknown")
    elif loss.successor or (
        mentions_attribute(case.old, name) and not (mro.opaque and mentions_attribute(case.new, name))
    ):
        details = OrphanedOverride(loss, "nobody")
    else:
        details = OrphanedOverride(loss, "unknown")
    draft = msgspec.structs.replace(details.draft(Use.OVERRIDE), assumes_old_is_right=True)
    yield review(draft, when=details.called_by != "nobody")


def _is_named_in_its_class(own: Func) -> bool:
    """Whether the class body builds another member from a method, as `value = property(_get)` does."""
    members = own.function.owner.members if own.function.owner else {}
    parts = (part for name, term in members.items() if name != own.name for part in t.parts(term))
    return any(isinstance(part, t.Defined) and part.definition is own.function for part in parts)


def _uncalled(case: Case, cls: Class, old: Func) -> Iterator[DraftFinding]:
    name = old.name
    if name.endswith("__") or name not in case.delta.lost_attributes or dispatches_by_prefix(case.new, cls, name):
        return
    if mentions_attribute(case.old, name) and not mentions_attribute(case.new, name):
        details = UncalledOverride(old.function.qualname, case.downstream.calls(name))
        draft = DraftFinding(
            details=details, symbol=old.symbol, kind=Kind.PROTOCOL, use=Use.OVERRIDE, assumes_old_is_right=True
        )
        yield review(draft, when=details.downstream_calls)
