"""A monkey patch on a third package, whose name the upstream has started to use."""

import re
from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import Case
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.site_check import WhichSites, checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.values import External, Func
from m2m.semantic.layout import is_test
from m2m.semantic.syntax.code import StoreSite


class ThirdPartyPatch(Details, frozen=True):
    """The upstream now uses a name of another package that the downstream replaces."""

    rule: ClassVar[str] = "third-party-patch"
    target: str
    user: str

    def change(self) -> str:
        return f"`{self.user}` now uses `{self.target}`"

    def effect(self, raises: str) -> str:
        return "it gets the replacement that is assigned here"


@checks(StoreSite, WhichSites.ALWAYS)
def assigned(case: Case, site: StoreSite) -> Iterator[DraftFinding]:
    paths = case.delta.gained_calls.get(site.name, ())
    if not paths or is_test(case.scope.module.path):
        return
    owners = [value for value in case.new.types.of(case.scope, site.base) if isinstance(value, External)]
    stores = (other for other in case.use_site.body if isinstance(other, StoreSite) and other.name == site.name)
    # Of several assignments, the last one stays.
    if not owners or any(other.base is site.base and other.line > site.line for other in stores):
        return
    target = f"{owners[0].name}.{site.name}"
    if user := next((user for path in paths for user in _new_users(case, path, target)), None):
        details = ThirdPartyPatch(target, user.function.qualname)
        names = (site.name,)
        yield review(DraftFinding(details=details, symbol=user.symbol, kind=Kind.BEHAVIOUR, use=Use.PATCH, names=names))


def _new_users(case: Case, path: str, target: str) -> Iterator[Func]:
    """The functions that call `target` in a module which did not before, and which the patching file imports."""
    name = case.new.context.upstream.name_of(path) or ""
    if not re.search(rf"\b(from|import) {re.escape(name)}(?![\w.])", case.scope.module.bare_code):
        return
    old, new = case.old.module(name), case.new.module(name)
    if old and new and f"{target}(" not in old.bare_code:
        yield from (Func(new.scope, each) for each in new.outline.functions if f"{target}(" in each.bare_code)
