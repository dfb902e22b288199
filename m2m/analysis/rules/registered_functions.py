"""A call to a function by the name under which the upstream registers it, as in `torch.ops.lib.add`."""

import re
from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.case import Case
from m2m.analysis.changes.delta import Delta
from m2m.analysis.draft import Details, DraftFinding
from m2m.analysis.rules.calls import compare_calls
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.frameworks import REGISTRIES
from m2m.semantic.frameworks.base import Framework
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.context import whole_word
from m2m.semantic.inference.signatures import of_function
from m2m.semantic.inference.values import External, Func
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Module
from m2m.semantic.syntax.code import CallSite
from m2m.util.run_cache import run_cache


class MissingRegistration(Details, frozen=True):
    """The downstream calls a name that the upstream no longer registers."""

    rule: ClassVar[str] = "missing-registration"
    name: str

    def change(self) -> str:
        return f"the upstream no longer registers `{self.name}`"

    def effect(self, raises: str) -> str:
        return f"this call raises {raises}"


@checks(CallSite)
def registered(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    for callee in case.old.types.of(case.scope, site.term.callee):
        for prefix, framework in REGISTRIES.items():
            if isinstance(callee, External) and callee.name.startswith(prefix):
                namespace, name, *_ = [*callee.name.removeprefix(prefix).split("."), ""]
                drafts = list(_compare(case, site, framework, prefix, namespace, name)) if name else []
                # The downstream may register the name itself.
                if drafts and not case.downstream.has(name, _quoted(name)):
                    yield from drafts


def _quoted(name: str) -> str:
    """A pattern for the name in a string, with or without its namespace or its schema."""
    return rf"""["':]{re.escape(name)}[("'.]"""


def _compare(
    case: Case, site: CallSite, framework: Framework, prefix: str, namespace: str, name: str
) -> Iterator[DraftFinding]:
    paths = _naming(case.delta, framework.registering_words, name)
    before = _registrations(case.old, framework, paths, namespace, name)
    if not before:
        return
    after = _registrations(case.new, framework, paths, namespace, name)
    old, new = (next((func for _, func in side if func), None) for side in (before, after))
    if old and new:
        given = [arguments_of(view, case.scope, site.term) for view in (case.old, case.new)]
        yield from compare_calls(case, of_function(old, False), of_function(new, False), *given)
    # One that the upstream still calls has moved to compiled code.
    elif not after and not case.new.search_upstream(name, f"{_quoted(name)}|{whole_word(f'{namespace}.{name}')}"):
        yield DraftFinding(
            details=MissingRegistration(f"{prefix}{namespace}.{name}"),
            symbol=old.symbol if old else f"{before[0][0].name}.{name}",
            kind=Kind.REMOVED,
            use=Use.CALL,
            raises="AttributeError",
            names=(name,),
        )


@run_cache(1024)
def _naming(delta: Delta, words: tuple[str, ...], name: str) -> list[str]:
    """The changed files that may register something, and that have the name at either end."""
    search = re.compile(whole_word(name)).search
    return [path for path, code in _registering(delta, words).items() if name in code and search(code)]


@run_cache(8)
def _registering(delta: Delta, words: tuple[str, ...]) -> dict[str, str]:
    """Both versions of the code of each changed file that may register something."""
    versions = delta.code.items()
    return {path: "\n".join(both) for path, both in versions if any(word in code for code in both for word in words)}


def _registrations(
    view: View, framework: Framework, paths: list[str], namespace: str, name: str
) -> list[tuple[Module, Func | None]]:
    modules = filter(None, (view.module(view.context.upstream.name_of(path) or "") for path in paths))
    return [(module, func) for module in modules for func in framework.registered(view, module, namespace, name)]
