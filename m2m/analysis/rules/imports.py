"""An import of a module or a name that is gone."""

from collections.abc import Iterator
from typing import ClassVar, Literal

from m2m.analysis.case import Case, Missing
from m2m.analysis.draft import DraftFinding, review
from m2m.analysis.site_check import checks
from m2m.model.findings import Use
from m2m.semantic.inference.values import Absent, External, Member, ModuleValue
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ImportSite, IndexSite, NameSite

Form = Literal["import", "typing-import", "star-import", "modules-index", "modules-get", "importorskip"]


class MissingImport(Missing, frozen=True):
    """The downstream imports a module or a name that is gone."""

    rule: ClassVar[str] = "missing-import"
    form: Form

    def effect(self, raises: str) -> str:
        return {
            "import": f"this import raises {raises}",
            "typing-import": "only type checkers run this import, and they will refuse it",
            "star-import": f"`import *` no longer brings it, so this raises {raises}",
            "modules-index": f"this look-up raises {raises}",
            "modules-get": "this look-up now gives its default",
            "importorskip": "the tests that follow are now skipped",
        }[self.form]


@checks(ImportSite)
def statement(case: Case, site: ImportSite) -> Iterator[DraftFinding]:
    term = site.term
    module = case.scope.module.absolute(term.module)
    form: Form = "typing-import" if term.typing_only else "import"
    if term.name in (None, "*"):
        drafts = _module(case, module, form, "ModuleNotFoundError")
    else:
        drafts = _name(case, module, term.name or "", form)
    yield from (review(draft, when=term.typing_only) for draft in drafts)


@checks(NameSite)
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
        yield MissingImport(case.loss(before), "star-import").draft(Use.IMPORT, "NameError")


@checks(CallSite, callees=["import_module", "__import__", "importorskip", "get"])
def loaded_by_name(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    call = site.term
    if not call.args:
        return
    form: Form
    match case.old.types.of(case.scope, call.callee):
        case (External("importlib.import_module" | "builtins.__import__"),):
            form, raises = "import", "ModuleNotFoundError"
        case (External("sys.modules.get"),):
            form, raises = "modules-get", ""
        case (External("pytest.importorskip"),):
            form, raises = "importorskip", ""
        case _:
            return
    for name in _names(case, call.args[0]):
        yield from (review(draft, when=not raises) for draft in _module(case, name, form, raises))


@checks(IndexSite)
def loaded_module(case: Case, site: IndexSite) -> Iterator[DraftFinding]:
    name = t.text_of(site.term.key)
    if (
        name
        and t.leaf(site.term.base) == "modules"
        and External("sys.modules") in case.old.types.of(case.scope, site.term.base)
    ):
        yield from _module(case, name, "modules-index", "KeyError")


def _names(case: Case, term: t.Term) -> list[str]:
    return [
        name for value in case.old.types.of(case.scope, term) if isinstance(name := getattr(value, "value", 0), str)
    ]


def _module(case: Case, name: str, form: Form, raises: str) -> Iterator[DraftFinding]:
    if case.old.context.upstream.owns(name) and not case.new.has_module(name):
        before = case.old.names.submodule(name)
        if before:
            yield MissingImport(case.loss(before), form).draft(Use.IMPORT, raises)


def _name(case: Case, module: str, name: str, form: Form) -> Iterator[DraftFinding]:
    before = case.old.names.lookup(module, name)
    if not isinstance(before, Member) or not before.module.upstream:
        return
    if case.new.types.has(ModuleValue(module), name) is not False:
        return
    now = case.new.module(module)
    if form == "typing-import" and now and name in now.outline.names:
        return
    error = "ImportError" if case.new.has_module(module) else "ModuleNotFoundError"
    yield MissingImport(case.loss(before), form).draft(Use.IMPORT, error)
