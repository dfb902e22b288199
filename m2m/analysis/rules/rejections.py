"""A call that still binds, but that a new check at the top of the function refuses."""

from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import Case
from m2m.analysis.changes import wording
from m2m.analysis.draft import Details, DraftFinding, Protection, protected
from m2m.analysis.rules.calls import signature_pairs
from m2m.analysis.site_check import checks
from m2m.analysis.subclasses import upstream_subclasses
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.argument_checks import Rejection, rejection
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.decorators import wrappings
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.values import Class, Func
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite


class RejectedArgument(Details, frozen=True):
    """The function's own code now raises for what a call passes, or leaves out."""

    rule: ClassVar[str] = "rejected-argument"
    function: str
    passed: tuple[str, ...]
    left_out: tuple[str, ...]

    def change(self) -> str:
        return f"`{self.function}` now checks {wording.listed((*self.passed, *self.left_out))} before it starts"

    def effect(self, raises: str) -> str:
        parts = [f"passes {wording.listed(self.passed)}"] if self.passed else []
        parts += [f"leaves out {wording.listed(self.left_out)}"] if self.left_out else []
        return f"this call {wording.joined(parts)}, so the check raises {raises or 'an error'}"


@checks(CallSite)
def checked_arguments(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    for old, new in signature_pairs(case, case.scope, site.term.callee):
        if not (old.func and new.func and new.module.upstream):
            continue
        text = new.func.function.text
        if text == old.func.function.text or "raise" not in text or wrappings(case.new, new.func):
            continue
        found = _rejection(case, case.new, new, site)
        # A caller that catches this very error already expects it.
        caught = {name for link in site.guard.chain() for name in link.catches} if site.guard else set()
        if found and found.error not in caught and not _rejection(case, case.old, old, site):
            draft = DraftFinding(
                details=RejectedArgument(new.title, found.passed, found.left_out),
                symbol=old.symbol,
                kind=Kind.SIGNATURE,
                use=Use.CALL,
                raises=found.error,
                names=(*found.passed, *found.left_out),
            )
            subclass = _overriding_subclass(case, site, new.func)
            yield protected(draft, Protection.SUBCLASS, subclass.name) if subclass else draft


def _overriding_subclass(case: Case, site: CallSite, method: Func) -> Class | None:
    """An upstream subclass with its own version of the method, unless the call shows the object's exact class."""
    callee, cls = site.term.callee, method.receiver
    if cls is None or method.name == "__init__" or not isinstance(callee, t.Attribute):
        return None
    if isinstance(callee.base, t.Call) and t.leaf(callee.base) in ("super", cls.name):
        return None
    return next((each for each in upstream_subclasses(case.new, cls) if method.name in each.definition.members), None)


def _rejection(case: Case, view: View, signature: Signature, site: CallSite) -> Rejection | None:
    return rejection(signature, arguments_of(view, case.scope, site.term))
