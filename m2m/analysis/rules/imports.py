"""An import of a module or a name that is gone."""

from collections.abc import Iterator

from m2m.analysis.case import Case, DraftFinding, review
from m2m.model.findings import Use
from m2m.semantic.inference.values import Absent, External, Member, ModuleValue
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ImportSite, IndexSite, NameSite


def statement(case: Case, site: ImportSite) -> Iterator[DraftFinding]:
    term = site.term
    module = case.scope.module.absolute(term.module)
    if term.name in (None, "*"):
        drafts = _module(case, module, "this import raises ModuleNotFoundError", "ModuleNotFoundError")
    else:
        drafts = _name(case, module, term.name or "", term.typing_only)
    for draft in drafts:
        yield (
            review(draft, "only type checkers run this import, and they will refuse it") if term.typing_only else draft
        )


def starred_name(case: Case, site: NameSite) -> Iterator[DraftFinding]:
    module = case.scope.module
    if not module.outline.stars or not isinstance(site.term, t.Global) or site.term.name in module.outline.names:
        return
    before = case.old.names.own(module, site.term.name)
    if not isinstance(before, Member) or not before.module.upstream:
        return
    stars = [module.absolute(star.module) for star in module.outline.stars]
    whole = all(case.new.has_module(star) for star in stars if case.old.has_module(star))
    if whole and case.new.names.own(module, site.term.name) is Absent.MISSING:
        yield case.gone(before, Use.IMPORT, "`import *` no longer brings it, so this raises NameError", "NameError")


def loaded_by_name(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    call = site.term
    if not call.args or t.leaf(call) not in ("import_module", "__import__", "importorskip", "get"):
        return
    match case.old.types.of(case.scope, call.callee):
        case (External("importlib.import_module" | "builtins.__import__"),):
            effect, raises = "this import raises ModuleNotFoundError", "ModuleNotFoundError"
        case (External("sys.modules.get"),):
            effect, raises = "this look-up now gives its default", ""
        case (External("pytest.importorskip"),):
            effect, raises = "the tests that follow are now skipped", ""
        case _:
            return
    for name in _names(case, call.args[0]):
        yield from (draft if raises else review(draft) for draft in _module(case, name, effect, raises))


def loaded_module(case: Case, site: IndexSite) -> Iterator[DraftFinding]:
    name = t.text_of(site.term.key)
    if (
        name
        and t.leaf(site.term.base) == "modules"
        and External("sys.modules") in case.old.types.of(case.scope, site.term.base)
    ):
        yield from _module(case, name, "this look-up raises KeyError", "KeyError")


def _names(case: Case, term: t.Term) -> list[str]:
    return [
        name for value in case.old.types.of(case.scope, term) if isinstance(name := getattr(value, "value", 0), str)
    ]


def _module(case: Case, name: str, effect: str, raises: str) -> Iterator[DraftFinding]:
    if case.old.world.upstream.owns(name) and not case.new.has_module(name):
        before = case.old.names.submodule(name)
        if before:
            yield case.gone(before, Use.IMPORT, effect, raises)


def _name(case: Case, module: str, name: str, typing_only: bool) -> Iterator[DraftFinding]:
    before = case.old.names.lookup(module, name)
    if not isinstance(before, Member) or not before.module.upstream:
        return
    if case.new.types.has(ModuleValue(module), name) is not False:
        return
    now = case.new.module(module)
    if typing_only and now and name in now.outline.names:
        return
    error = "ImportError" if case.new.has_module(module) else "ModuleNotFoundError"
    yield case.gone(before, Use.IMPORT, f"this import raises {error}", error)
