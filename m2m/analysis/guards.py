"""How the gates and `except` blocks around a use change its finding."""

from m2m.analysis.case import Case
from m2m.analysis.draft import DraftFinding, Protection, protected, review
from m2m.analysis.reachability import gated_owner, is_optional, is_reachable
from m2m.analysis.subclasses import allow_for_subclasses
from m2m.model.changes import Kind
from m2m.model.findings import Severity, Use
from m2m.semantic.inference.argument_checks import rejection
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import follow
from m2m.semantic.inference.patches import is_probed
from m2m.semantic.inference.signatures import of_method
from m2m.semantic.inference.values import Func, Instance
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Guard, StoreSite

_CAUGHT_AS = {"ModuleNotFoundError": "ImportError", "KeyError": "LookupError", "IndexError": "LookupError"}
# Code that catches one of these by name is testing whether something exists.
_PROBES = frozenset({"ImportError", "ModuleNotFoundError", "AttributeError", "NameError"})
_ON_LOST_USES = frozenset({Kind.REMOVED, Kind.MOVED, Kind.RENAMED, Kind.FIELD, Kind.PROTOCOL, Kind.DEPRECATED})


def apply_guards(case: Case, draft: DraftFinding) -> DraftFinding | None:
    """Drop a draft that a gate or an `except` protects, or make it a review if the protection is not certain."""
    use_site = case.use_site
    guards = list(use_site.site.guard.chain()) if use_site.site.guard else []
    probed = isinstance(use_site.site, StoreSite) and is_probed(use_site.site, use_site.site.name)
    if probed and draft.kind in (Kind.REMOVED, Kind.MOVED, Kind.RENAMED) and is_reachable(case.old, use_site):
        return protected(draft, Protection.HASATTR)
    if not is_reachable(case.new, use_site):
        return None
    if draft.assumes_old_is_right and not is_reachable(case.old, use_site):
        # Code behind a gate that the range opens was written for a later version, but perhaps not for the new end.
        return review(draft) if draft.kind in _ON_LOST_USES else None
    if not draft.raises or draft.raised_elsewhere:
        return draft
    if isinstance(use_site.site, CallSite) and draft.use is Use.CALL and draft.kind in (Kind.SIGNATURE, Kind.FIELD):
        if (left := allow_for_subclasses(case, use_site.site.term, draft)) is None:
            return None
        draft = _allow_for_other_classes(case, use_site.site.term, left)
    if draft.severity is Severity.BREAK:
        draft = _review_if_avoidable(case, draft, guards)
    caught = {name for link in guards for name in link.catches}
    exact = caught & {draft.raises, _CAUGHT_AS.get(draft.raises)}
    if not (exact or caught & {"Exception", "BaseException"}):
        return draft
    if draft.use is Use.IMPORT or (exact and draft.raises in _PROBES):
        return None
    return protected(draft, Protection.CAUGHT)


def _allow_for_other_classes(case: Case, call: t.Call, draft: DraftFinding) -> DraftFinding:
    """The draft as a review if the receiver may be of another upstream class, whose method takes the call.

    A function that gives one class or another leaves it to the caller to know which. Only where the downstream itself
    makes the choice, or declares it, do all of the classes occur.
    """
    view, base = case.new, getattr(call.callee, "base", t.OPAQUE)
    if draft.severity is not Severity.BREAK or type(call.callee) is not t.Attribute or _is_own_choice(case, base):
        return draft
    arguments = arguments_of(view, case.scope, call)
    for cls in (each.cls for each in view.types.of(case.scope, base) if isinstance(each, Instance)):
        method = view.classes.method(cls, call.callee.name)
        if method and method.module.upstream and not method.function.is_property:
            signature = of_method(Func(method.scope, method.function, cls))
            if not follow(view, signature, arguments).problems and not rejection(signature, arguments):
                return protected(draft, Protection.OTHER_CLASS, cls.name)
    return draft


def _is_own_choice(case: Case, term: t.Term) -> bool:
    options = [case.new.types.of(case.scope, option) for option in t.alternatives(term)]
    is_declared = isinstance(term, t.Argument | t.Typed) and term.annotation is not None
    return is_declared or all(len(values) <= 1 for values in options)


def _review_if_avoidable(case: Case, draft: DraftFinding, guards: list[Guard]) -> DraftFinding:
    """The draft as a review if its code may never meet the error, though m2m cannot prove that."""
    use_site, is_import = case.use_site, draft.use is Use.IMPORT
    if any(link.condition and case.new.conditions.inspects(use_site.scope, link.condition) for link in guards):
        return protected(draft, Protection.CONDITION)
    if not is_import and any(draft.raises in link.handles for link in guards):
        return protected(draft, Protection.FALLBACK)
    if (owner := gated_owner(case.new, use_site)) and not case.downstream.imports(owner):
        return protected(draft, Protection.UNUSED, owner)
    fails_on_loading = is_import and draft.raises != "NameError" and not use_site.outer
    if fails_on_loading and is_optional(case.new, use_site.scope.module):
        return protected(draft, Protection.OPTIONAL_MODULE)
    return draft
