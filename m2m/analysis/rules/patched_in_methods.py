"""A keyword for a method that the upstream puts on another library's class, and that no longer takes it."""

from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import Case
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.signatures import of_method
from m2m.semantic.inference.values import External, Func
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, StoreSite


class PatchedInKeyword(Details, frozen=True):
    """The upstream's patch on another library lost a parameter, which a call by the patched name passes."""

    rule: ClassVar[str] = "patched-in-keyword"
    function: str
    target: str
    keyword: str

    def change(self) -> str:
        return f"`{self.function}`, which the upstream sets as `{self.target}`, no longer takes `{self.keyword}`"

    def effect(self, raises: str) -> str:
        return "this call has that name and that keyword, so it may reach it"


@checks(CallSite)
def keywords(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    callee = site.term.callee
    if not (site.term.keywords and isinstance(callee, t.Attribute) and callee.name in case.delta.patched_names):
        return
    owners = case.old.types.of(case.scope, callee.base)
    if any(class_of(owner) and case.old.types.has(owner, callee.name) for owner in owners):
        return
    for path in case.delta.patched_names[callee.name]:
        before, after = (_patches(view, path, callee.name) for view in (case.old, case.new))
        for target in sorted(before.keys() & after.keys()):
            old, new = of_method(before[target]), of_method(after[target])
            for name in (name for name, _ in site.term.keywords if name and name in old.names):
                if name not in new.names and not (new.func and f'"{name}"' in new.func.function.code.replace("'", '"')):
                    details = PatchedInKeyword(old.title, target, name)
                    yield review(
                        DraftFinding(
                            details=details, symbol=old.symbol, kind=Kind.SIGNATURE, use=Use.CALL, names=(name,)
                        )
                    )


def _patches(view: View, path: str, name: str) -> dict[str, Func]:
    """The functions that an upstream file sets under a name on outside objects, by the dotted name that they get."""
    module = view.module(view.context.upstream.name_of(path) or "")
    if module is None:
        return {}
    return {
        f"{owner.name}.{name}": value
        for site in module.outline.sites
        if isinstance(site, StoreSite) and site.name == name
        for owner in view.types.of(module.scope, site.base)
        for value in view.types.of(module.scope, site.value)
        if isinstance(owner, External) and isinstance(value, Func)
    }
