"""How far a finding holds when its evidence is a stub, which may be incomplete or wrong."""

from m2m.analysis.case import Case
from m2m.analysis.draft import DraftFinding, Protection, protected
from m2m.model.changes import Kind
from m2m.semantic.inference.values import Class, Func, ModuleValue
from m2m.semantic.inference.view import View


def allow_for_stub(case: Case, draft: DraftFinding, compared: bool) -> DraftFinding | None:
    """The draft as far as it holds. `compared` says that it comes from both ends, and not from the new one alone.

    A stub that differs from its own earlier version shows a change. One that differs from earlier source may only
    leave things out, and has no bodies to compare.
    """
    if not _is_stubbed(case.new, draft.symbol) or (compared and _is_stubbed(case.old, draft.symbol)):
        return draft
    return None if draft.kind is Kind.BEHAVIOUR else protected(draft, Protection.STUB)


def _is_stubbed(view: View, symbol: str) -> bool:
    """Whether what the view knows of a symbol, or of the module or class that should hold it, comes from a stub."""
    name, inside = symbol, ""
    while name and view.module(name) is None:
        name, _, inside = name.rpartition(".")
    module = view.module(name)
    if module is None or module.is_stub or not inside:
        return module is not None and module.is_stub
    values = view.types.attribute(ModuleValue(name), inside, module)
    return any(isinstance(value, Class | Func) and value.module.is_stub for value in values)
