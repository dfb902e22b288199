"""What a fix is given: one finding, the code at it, and how that code resolves in each version of the upstream."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import libcst as cst

from m2m.analysis.case import UseSite, use_sites
from m2m.analysis.comparison import Comparison
from m2m.analysis.draft import Details
from m2m.analysis.reachability import is_imported, is_reachable
from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import Document, leaf
from m2m.codemod.fixing.gate_function import GateFunction
from m2m.codemod.fixing.model import Change, Fix, ReplaceNode, ReviewNote
from m2m.model.findings import Finding
from m2m.semantic.frameworks import COMPILERS
from m2m.semantic.frameworks.reading import is_decorated
from m2m.semantic.inference.values import Func, Values
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import code
from m2m.semantic.syntax import terms as t

S = TypeVar("S", bound=code.Site)


@dataclass(frozen=True)
class SiteOnLane(Generic[S]):
    """A downstream site beside one version of the upstream."""

    view: View
    use_site: UseSite
    site: S

    @property
    def scope(self) -> Scope:
        return self.use_site.scope

    def values(self, term: t.Term) -> Values:
        return self.view.types.of(self.scope, term)


@dataclass(frozen=True)
class FixSite(Generic[S]):
    """A downstream site that runs on the main lane."""

    old: SiteOnLane[S]
    new: SiteOnLane[S]
    on_release: Callable[[], SiteOnLane[S] | None]

    @cached_property
    def release(self) -> SiteOnLane[S] | None:
        """The same site on the release lane. None if that lane does not run it, so that an edit needs no gate."""
        return self.on_release()

    @property
    def path(self) -> str:
        return self.old.scope.module.path

    @property
    def lines(self) -> tuple[int, int]:
        return self.old.scope.line(self.old.site.line), self.old.scope.line(self.old.site.end_line)

    @property
    def catches(self) -> bool:
        """Whether the code around it handles an error, and so may be ready for either version already."""
        guard = self.old.site.guard
        return guard is not None and any(link.catches for link in guard.chain())


@dataclass
class FixContext:
    """The downstream as one round of fixes sees it."""

    files: Edits
    comparison: Comparison
    findings: Sequence[Finding]
    gate: GateFunction
    release_view: Callable[[str], View | None]
    """The release lane's view, if that lane supports the file."""
    _documents: dict[str, Document] = field(default_factory=dict)

    def document(self, path: str) -> Document:
        return self._documents.setdefault(path, Document(self.files[path]))

    def places(self, path: str, kind: type[S], word: str = "") -> Iterator[FixSite[S]]:
        """The sites of a kind in a file. Functions that lack `word` are passed over."""
        old, new = self.comparison.old, self.comparison.new
        for number, use_site in enumerate(use_sites(new.downstream_module(path), word)):
            if isinstance(site := use_site.site, kind) and is_reachable(new, use_site):
                yield FixSite(
                    SiteOnLane(old, use_site, site),
                    SiteOnLane(new, use_site, site),
                    self._on_release(path, kind, word, number),
                )

    def mentioning(self, word: str) -> list[str]:
        return [source.path for source in self.files if word.encode() in source.data]

    def _on_release(self, path: str, kind: type[S], word: str, number: int) -> Callable[[], SiteOnLane[S] | None]:
        def find() -> SiteOnLane[S] | None:
            view = self.release_view(path)
            if view is None or not is_imported(view, module := view.downstream_module(path)):
                return None
            use_site = list(use_sites(module, word))[number]
            return (
                SiteOnLane(view, use_site, use_site.site)
                if isinstance(use_site.site, kind) and is_reachable(view, use_site)
                else None
            )

        return find


@dataclass(frozen=True)
class Task:
    """One finding to fix, with helpers to find its code and to describe edits."""

    work: FixContext
    finding: Finding

    @property
    def document(self) -> Document:
        return self.work.document(self.finding.file)

    @property
    def old(self) -> View:
        return self.work.comparison.old

    @property
    def new(self) -> View:
        return self.work.comparison.new

    def places(self, kind: type[S]) -> list[FixSite[S]]:
        """The sites of a kind at the finding's span, or on its first line if it has no columns."""
        span = self.finding.column, self.finding.end_column
        return [place for place in self.places_on_line(kind) if span in ((0, 0), place.old.use_site.columns)]

    def places_on_line(self, kind: type[S]) -> list[FixSite[S]]:
        """The sites of a kind on the finding's line, for a fix that edits every mention there."""
        return [place for place in self.work.places(self.finding.file, kind) if place.lines[0] == self.finding.line]

    def call(self, place: FixSite[code.CallSite]) -> cst.Call:
        """The libcst node of a call site."""
        document, term = self.work.document(place.path), place.old.site.term
        shape = (place.lines, len(term.args), [name for name, _ in term.keywords])
        calls = [call for call in document.nodes(cst.Call) if _shape(document, call) == shape]
        calls = [call for call in calls if leaf(call) == t.leaf(term)] or calls
        calls = [call for call in calls if document.end_column(call) == place.old.use_site.columns[1]] or calls
        if len(calls) != 1:
            raise UnsafeEdit("several calls on this line look alike")
        return calls[0]

    def replace(
        self,
        node: cst.CSTNode,
        make: Callable[[Any], cst.CSTNode],
        gated: bool,
        host: cst.CSTNode | None = None,
        path: str = "",
    ) -> ReplaceNode:
        """A change to a node. With `gated` the release lane keeps `host`, by default the statement, as it is."""
        document = self.work.document(path or self.finding.file)
        if document.in_assertion(node):
            raise UnsafeEdit("it would change an assertion")
        if not gated:
            return ReplaceNode(document.path, node, make)
        host = _host(document, host or node, inline=host is not None)
        self.need_gate(host, document.path)
        return ReplaceNode(document.path, node, make, host)

    def need_gate(self, node: cst.CSTNode, path: str = "") -> None:
        """Raise unless a gate can stand at a node."""
        document = self.work.document(path or self.finding.file)
        module, (line, _) = self.new.downstream_module(document.path), document.lines(node)
        for use_site in use_sites(module):
            site, scope = use_site.site, use_site.scope
            if isinstance(site, code.FunctionSite) and scope.line(site.line) < line <= scope.line(site.end_line):
                if is_decorated(self.new, Func(scope, site.function), COMPILERS):
                    raise UnsafeEdit("the lanes differ here, and a compiled function cannot hold a gate")
        self.work.gate.needed_import(document.source, line)

    def fix(
        self, summary: str, changes: Sequence[Change], notes: Sequence[ReviewNote] = (), also: Sequence[Finding] = ()
    ) -> Fix:
        """The fix made of these changes. `also` are the other findings that they remove."""
        return Fix(summary, tuple(dict.fromkeys((self.finding, *also))), tuple(changes), tuple(notes))

    def review_note(self, marker: str, effect: str) -> ReviewNote:
        return ReviewNote(self.finding.file, self.finding.line, marker, effect)


@dataclass(frozen=True, eq=False)
class Fixer:
    """A function that proposes a fix for the findings of some rules."""

    propose: Callable[[Task], Fix | None]
    rules: frozenset[str]
    priority: int


def fixes(*rules: type[Details], priority: int = 0) -> Callable[[Callable[[Task], Fix | None]], Fixer]:
    """Declare a fix for these rules, in a file of `m2m.codemod.fixes`. The highest priority is asked first."""
    return lambda propose: Fixer(propose, frozenset(each.rule for each in rules), priority)


def _shape(document: Document, call: cst.Call) -> tuple[tuple[int, int], int, list[str | None]]:
    keywords = [arg.keyword.value if arg.keyword else None for arg in call.args if arg.keyword or arg.star == "**"]
    return document.lines(call), len(call.args) - len(keywords), keywords


def _host(document: Document, node: cst.CSTNode, inline: bool) -> cst.CSTNode:
    """The node to write once for each lane: the statement, or in a compound statement's header, an expression."""
    if isinstance(node, cst.FunctionDef):
        return node
    if document.nearest(node, cst.Annotation):
        raise UnsafeEdit("the lanes differ here, and an annotation cannot hold a gate")
    quoted = document.nearest(node, cst.FormattedString) is not None
    statement = document.nearest(node, cst.SimpleStatementLine)
    if inline and not quoted:
        return node
    expression = next((each for each in document.around(node) if isinstance(each, cst.Call | cst.Dict)), None)
    host = statement or (None if quoted else expression)
    if host is None:
        raise UnsafeEdit("the lanes differ here, and this line has no room for a gate")
    return host
