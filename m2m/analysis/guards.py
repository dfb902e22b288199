"""How the gates and `except` blocks around a use change its finding."""

from m2m.analysis.case import Case
from m2m.analysis.draft import DraftFinding, Protection, protected
from m2m.analysis.reachability import gated_owner, is_optional, is_reachable
from m2m.analysis.subclasses import allow_for_subclasses
from m2m.model.changes import Kind
from m2m.model.findings import Severity, Use
from m2m.semantic.inference.patches import is_probed
from m2m.semantic.syntax.code import CallSite, Guard, StoreSite

_CAUGHT_AS = {"ModuleNotFoundError": "ImportError", "KeyError": "LookupError", "IndexError": "LookupError"}
# Code that catches one of these by name is testing whether something exists.
_PROBES = frozenset({"ImportError", "ModuleNotFoundError", "AttributeError", "NameError"})


def apply_guards(case: Case, draft: DraftFinding) -> DraftFinding | None:
    """Drop a draft that a gate or an `except` protects, or make it a review if the protection is not certain."""
    use_site = case.use_site
    guards = list(use_site.site.guard.chain()) if use_site.site.guard else []
    probed = isinstance(use_site.site, StoreSite) and is_probed(use_site.site, use_site.site.name)
    if probed and draft.kind in (Kind.REMOVED, Kind.MOVED, Kind.RENAMED) and is_reachable(case.old, use_site):
        return protected(draft, Protection.HASATTR)
    if not is_reachable(case.new, use_site):
        return None
    if not draft.raises or draft.raised_elsewhere:
        return draft
    if isinstance(use_site.site, CallSite) and draft.use is Use.CALL and draft.kind in (Kind.SIGNATURE, Kind.FIELD):
        if (left := allow_for_subclasses(case, use_site.site.term, draft)) is None:
            return None
        draft = left
    if draft.severity is Severity.BREAK:
        draft = _review_if_avoidable(case, draft, guards)
    caught = {name for link in guards for name in link.catches}
    exact = caught & {draft.raises, _CAUGHT_AS.get(draft.raises)}
    if not (exact or caught & {"Exception", "BaseException"}):
        return draft
    if draft.use is Use.IMPORT or (exact and draft.raises in _PROBES):
        return None
    return protected(draft, Protection.CAUGHT)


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
