"""What a fix is given: one finding, the code at it, and how that code resolves in each version of the upstream."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import takewhile
from typing import Any, Generic, TypeVar, cast

import libcst as cst
import msgspec

from m2m.analysis.case import UseSite, use_sites
from m2m.analysis.changes.losses import Loss
from m2m.analysis.changes.proofs import Proof
from m2m.analysis.comparison import Comparison
from m2m.analysis.draft import Details
from m2m.analysis.reachability import is_imported, is_reachable
from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import Document, grouped, leaf
from m2m.codemod.fixing.fallbacks import Fallbacks
from m2m.codemod.fixing.gate_function import GateFunction
from m2m.codemod.fixing.model import Change, Fix, ReplaceNode, ReviewNote
from m2m.codemod.gates.import_effects import ImportEffects
from m2m.model.findings import Finding, Use
from m2m.semantic.frameworks import COMPILERS
from m2m.semantic.frameworks.reading import is_decorated
from m2m.semantic.inference.values import Func, Values
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import code
from m2m.semantic.syntax import terms as t

S = TypeVar("S", bound=code.Site)
T = TypeVar("T")

_LAZY = (cst.Lambda, cst.BaseComp, cst.IfExp, cst.BooleanOperation)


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
    gate: GateFunction | Fallbacks
    release_view: Callable[[str], View | None]
    """The view of the older lane, if that supports the file: the release, or the old end of a declared range."""
    _known: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A value that many findings of a round need, so that the time for a file grows in line with them."""
        if key not in self._known:
            self._known[key] = compute()
        return cast(T, self._known[key])

    @property
    def supports_unseen(self) -> bool:
        """Whether the code must work on versions before the older lane, which may lack what that has."""
        return isinstance(self.gate, Fallbacks) and self.gate.reaches_further_back

    def document(self, path: str) -> Document:
        return self.once(("document", path), lambda: Document(self.files[path]))

    def places(self, path: str, kind: type[S], word: str = "") -> list[FixSite[S]]:
        """The sites of a kind in a file. Functions that lack `word` are passed over."""
        return self.once(("places", path, kind, word), lambda: list(self._places(path, kind, word)))

    def places_on(self, path: str, kind: type[S], lines: Iterable[int]) -> list[FixSite[S]]:
        """The sites of a kind that start on some lines."""
        table = self.once(("lines", path, kind), lambda: grouped(self.places(path, kind), lambda p: p.lines[0]))
        return [place for line in lines for place in table.get(line, ())]

    def functions_around(self, path: str, line: int) -> list[FixSite[code.FunctionSite]]:
        """The functions that hold a line, or whose `def` is on it."""

        def by_line() -> dict[int, list[tuple[int, FixSite[code.FunctionSite]]]]:
            places = self.places(path, code.FunctionSite)
            return grouped(((n, p) for p in places for n in range(p.lines[0], p.lines[1] + 1)), lambda pair: pair[0])

        return [place for _, place in self.once(("functions", path), by_line).get(line, ())]

    def findings_on(self, path: str, lines: Iterable[int]) -> list[Finding]:
        table = self.once("findings", lambda: grouped(self.findings, lambda finding: (finding.file, finding.line)))
        return [finding for line in sorted(set(lines)) for finding in table.get((path, line), ())]

    def mentioning(self, word: str) -> list[str]:
        return self.once(("word", word), lambda: [each.path for each in self.files if word.encode() in each.data])

    def claim(self, path: str, name: str, symbol: str) -> bool:
        """Whether a file has room for a new name that stands for a symbol. No other fix of the round then takes it."""
        return self.document(path).is_free(name) and self.once(("name", path, name), lambda: symbol) == symbol

    def import_acts(self, path: str) -> Callable[[int], bool]:
        """Whether the import on a line of a file may be there for an effect, so that no other can move past it."""
        effects = self.once("effects", lambda: ImportEffects(self.files))
        return lambda line: line in self.once(("acting", path), lambda: effects.acting_lines(path))

    def _places(self, path: str, kind: type[S], word: str) -> Iterator[FixSite[S]]:
        old, new = self.comparison.old, self.comparison.new
        for number, use_site in enumerate(use_sites(new.downstream_module(path), word)):
            if isinstance(site := use_site.site, kind) and is_reachable(new, use_site):
                on_release = partial(self._on_release, path, kind, word, number)
                yield FixSite(SiteOnLane(old, use_site, site), SiteOnLane(new, use_site, site), on_release)

    def _on_release(self, path: str, kind: type[S], word: str, number: int) -> SiteOnLane[S] | None:
        view = self.release_view(path)
        if view is None or not is_imported(view, module := view.downstream_module(path)):
            return None
        use_site = self.once(("release", path, word), lambda: list(use_sites(module, word)))[number]
        runs = is_reachable(view, use_site)
        return SiteOnLane(view, use_site, use_site.site) if runs and isinstance(use_site.site, kind) else None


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

    @property
    def loss(self) -> Loss | None:
        """What became of the symbol, for a finding on a name that is gone."""
        return msgspec.convert(details, Loss) if (details := self.finding.details.get("loss")) else None

    def successor(self) -> str | None:
        """What takes the place of the finding's symbol. It raises `UnsafeEdit` for one that is only likely."""
        successor, loss = self.finding.successor, self.loss
        if successor and loss and not loss.proof:
            raise UnsafeEdit(f"nothing in the upstream proves that `{successor}` takes its place")
        return successor

    def places(self, kind: type[S]) -> list[FixSite[S]]:
        """The sites of a kind at the finding's span, or on its first line if it has no columns."""
        span = self.finding.column, self.finding.end_column
        return [place for place in self.places_on_line(kind) if span in ((0, 0), place.old.use_site.columns)]

    def places_on_line(self, kind: type[S]) -> list[FixSite[S]]:
        """The sites of a kind on the finding's line, for a fix that edits every mention there."""
        return self.work.places_on(self.finding.file, kind, [self.finding.line])

    def call(self, place: FixSite[code.CallSite]) -> cst.Call:
        """The libcst node of a call site."""
        document, term = self.work.document(place.path), place.old.site.term
        shape = (place.lines, len(term.args), [name for name, _ in term.keywords])
        calls = [call for call in document.ending_on(cst.Call, place.lines[1]) if _shape(document, call) == shape]
        calls = [call for call in calls if leaf(call) == t.leaf(term)] or calls
        calls = [call for call in calls if document.end_column(call) == place.old.use_site.columns[1]] or calls
        if len(calls) != 1:
            raise UnsafeEdit("several calls on this line look alike")
        return calls[0]

    def function(self, place: FixSite[code.FunctionSite]) -> cst.FunctionDef:
        """The libcst node of a `def`."""
        document = self.work.document(place.path)
        starts = self.work.once(
            ("defs", place.path), lambda: {document.lines(node)[0]: node for node in document.nodes(cst.FunctionDef)}
        )
        if place.lines[0] not in starts:
            raise UnsafeEdit("it is a lambda")
        return starts[place.lines[0]]

    def replace(
        self,
        node: cst.CSTNode,
        make: Callable[[Any], cst.CSTNode],
        gated: bool,
        host: cst.CSTNode | None = None,
        path: str = "",
        probe: str = "",
    ) -> ReplaceNode:
        """A change to a node. With `gated` the release lane keeps `host`, by default the statement, as it is."""
        document = self.work.document(path or self.finding.file)
        if document.in_assertion(node):
            raise UnsafeEdit("it would change an assertion")
        if document.shows_its_name(node):
            raise UnsafeEdit("it would change the text that an f-string prints")
        if not gated:
            return ReplaceNode(document.path, node, make)
        host = _host(document, host or node, inline=host is not None)
        if isinstance(document.parent(host), cst.Decorator) and isinstance(self.work.gate, Fallbacks):
            raise UnsafeEdit("the two ends differ here, and a decorator cannot hold a test before Python 3.9")
        probe = probe if _can_be_asked_at(document, node, host) else ""
        return ReplaceNode(document.path, node, make, host, self.need_gate(host, document.path, probe))

    def need_gate(self, node: cst.CSTNode, path: str = "", probe: str = "") -> str:
        """The condition of a gate at a node. It raises where none can stand.

        `probe` is a test of the upstream's objects that is true only on the old side. It serves where the project has
        no gate function, since it needs no version.
        """
        document = self.work.document(path or self.finding.file)
        line = document.lines(node)[0]
        for place in self.work.functions_around(document.path, line):
            function = Func(place.new.scope, place.new.site.function)
            if place.lines[0] < line and is_decorated(self.new, function, COMPILERS):
                raise UnsafeEdit("the lanes differ here, and a compiled function cannot hold a gate")
        if isinstance(gate := self.work.gate, Fallbacks):
            return probe or gate.version_test(document, self.finding)
        gate.needed_import(document.source, line)
        return gate.condition

    def need_gated_import(self, node: cst.CSTNode) -> None:
        """Raise unless an import at a node can differ between the lanes. A `try` can stand anywhere."""
        if isinstance(self.work.gate, GateFunction):
            self.need_gate(node)

    def fix(
        self, summary: str, changes: Sequence[Change], notes: Sequence[ReviewNote] = (), also: Sequence[Finding] = ()
    ) -> Fix:
        """The fix made of these changes. `also` are the other findings that they remove."""
        notes = (*notes, *self._other_code())
        return Fix(summary, tuple(dict.fromkeys((self.finding, *also))), tuple(changes), tuple(notes))

    def _other_code(self) -> Iterator[ReviewNote]:
        """A review where a function's successor is proved by something other than its code, which differs."""
        loss, finding = self.loss, self.finding
        if not loss or not finding.successor or finding.use in (Use.OVERRIDE, Use.PATCH):
            return
        if loss.proof is Proof.MESSAGE or loss.body_changed:
            reason = "the deprecation message says" if loss.proof is Proof.MESSAGE else "the upstream's own callers do"
            effect = f"`m2m fix` made this use `{finding.successor}`, as {reason}, but its code differs"
            yield self.review_note(finding.successor.rpartition(".")[2], effect)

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


def _can_be_asked_at(document: Document, node: cst.CSTNode, host: cst.CSTNode) -> bool:
    """Whether a node always runs when its host does, with the same variables, so that a probe of it can go first."""
    between = takewhile(lambda outer: outer is not host, document.around(node))
    return not any(isinstance(outer, _LAZY) for outer in between) and not document.nodes(cst.NamedExpr, host)


def _host(document: Document, node: cst.CSTNode, inline: bool) -> cst.CSTNode:
    """The node to write once for each lane: the statement, or in a compound statement's header, an expression."""
    if isinstance(node, cst.FunctionDef):
        return node
    if document.nearest(node, cst.Annotation):
        raise UnsafeEdit("the lanes differ here, and an annotation cannot hold a gate")
    if any(isinstance(outer, cst.MatchPattern) for outer in document.around(node)):
        raise UnsafeEdit("the lanes differ here, and a pattern cannot hold a gate")
    quoted = document.nearest(node, cst.FormattedString) is not None
    statement = document.nearest(node, cst.SimpleStatementLine)
    if inline and not quoted:
        return node
    expression = next((each for each in document.around(node) if isinstance(each, cst.Call | cst.Dict)), None)
    host = statement or (None if quoted else expression)
    if host is None:
        raise UnsafeEdit("the lanes differ here, and this line has no room for a gate")
    return host
