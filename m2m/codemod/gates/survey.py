"""The downstream's version gates, with their value on each lane."""

from collections.abc import Iterable
from dataclasses import replace

import msgspec

from m2m.analysis.analyzer import Analyzer
from m2m.analysis.workers import without_collector
from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.source_file import SourceFile
from m2m.codemod.gates.lane_values import LaneValues
from m2m.model.findings import Skipped
from m2m.semantic.gates.sites import GateForm, GateSite, find_gates
from m2m.semantic.syntax.parse import UnreadableSource
from m2m.semantic.trees import Tree


class Gate(msgspec.Struct, frozen=True, kw_only=True):
    """A gate as `m2m gates` lists it. None is a value that the source does not tell."""

    file: str
    line: int
    scope: str
    form: GateForm
    text: str
    version: str | None
    main: bool | None
    release: bool | None
    dead: bool
    """Whether it is known to have the same value on every lane."""


class Survey(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    release: str | None
    gates: tuple[Gate, ...]
    skipped: tuple[Skipped, ...]
    notices: tuple[str, ...]


@without_collector()
def survey(analyzer: Analyzer) -> Survey:
    downstream = Tree.of_worktree(analyzer.checkout.repo)
    values = LaneValues(analyzer, downstream, analyzer.checkout.release_tag())
    sites, skipped = scan(analyzer, Edits(downstream), values)
    found = (_gate(path, site, values) for path in sites for site in sites[path])
    # A probe for a name that neither lane has asks about something else, such as the downstream's own patch.
    gates = tuple(gate for gate in found if gate.form is not GateForm.PROBE or gate.main is not False or gate.release)
    return Survey(release=values.release, gates=gates, skipped=skipped, notices=settings_notices(analyzer))


def scan(
    analyzer: Analyzer, sources: Iterable[SourceFile], values: LaneValues
) -> tuple[dict[str, list[GateSite]], tuple[Skipped, ...]]:
    """The gates of each file that has some, and the files that may have some but cannot be read."""
    sites, skipped = {}, []
    functions, packages = analyzer.gates, analyzer.packages
    for source in sources:
        try:
            if found := find_gates(source.data, functions, packages, values.is_upstream):
                sites[source.path] = [replace(site, path=source.path, source=source.data) for site in found]
        except (SyntaxError, UnreadableSource) as error:
            reason = f"{error.msg} at line {error.lineno}" if isinstance(error, SyntaxError) else str(error)
            skipped.append(Skipped(source.path, reason))
            analyzer.progress.notice(f"{source.path} was not read: {reason}")
    return sites, tuple(skipped)


def settings_notices(analyzer: Analyzer) -> tuple[str, ...]:
    if analyzer.gates:
        return ()
    return ("No gate function is set. Name yours in `gates.equals`, or pass --gate NAME.",)


def _gate(path: str, site: GateSite, values: LaneValues) -> Gate:
    main, release = values.on_main(site), values.on_release(site)
    # A probe may also guard against an upstream that is absent, or patched already.
    dead = site.form is not GateForm.PROBE and main is not None and (values.release is None or main == release)
    return Gate(
        file=path,
        line=site.line,
        scope=site.scope,
        form=site.form,
        text=site.text,
        version=site.version,
        main=main,
        release=release,
        dead=dead,
    )
