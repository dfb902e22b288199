"""Removing the gates of one release, so that only the main lane's side of each stays."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import msgspec

from m2m.analysis.analyzer import Analyzer
from m2m.analysis.workers import without_collector
from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.imports import Binding, imported_names, remove_unused_imports
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.gates.aliases import Alias, inline, new_aliases, remove_unused
from m2m.codemod.gates.branches import settle
from m2m.codemod.gates.import_effects import ImportClause, ImportEffects
from m2m.codemod.gates.lane_values import LaneValues
from m2m.codemod.gates.leftovers import Leftover, leftovers
from m2m.codemod.gates.obstacles import GateObstacles, NeededNames
from m2m.codemod.gates.references import references
from m2m.codemod.gates.survey import scan, settings_notices
from m2m.model.findings import Skipped
from m2m.semantic.gates.sites import GateForm, GateSite
from m2m.semantic.gates.versions import same_version
from m2m.semantic.trees import Tree
from m2m.util.errors import InputError


class Retirement(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    version: str
    written: bool = False
    retired: tuple[Leftover, ...]
    """The gates that went, by their lines before the edit. The other lists give lines after it."""
    left: tuple[Leftover, ...]
    """The gates that could not be rewritten safely."""
    leftovers: tuple[Leftover, ...]
    """What the gates leave behind for a person to tidy."""
    files: tuple[str, ...]
    diff: str
    skipped: tuple[Skipped, ...]
    notices: tuple[str, ...] = ()


def retire_in_worktree(analyzer: Analyzer, version: str, dry_run: bool) -> Retirement:
    version = version.strip()
    if not re.fullmatch(r"\w[\w.+!/-]*", version) or not re.search(r"\d", version):
        raise InputError(f"{version!r} is not a version.", "Give the one that the gates name, such as --retire 1.2.0.")
    with analyzer.checkout.exclusive():
        edits = Edits(Tree.of_worktree(analyzer.checkout.repo))
        values = LaneValues(analyzer, edits.tree, analyzer.checkout.release_tag())
        result = retire(analyzer, edits, version, values, lambda site: belongs(site, version, values))
        if not dry_run:
            edits.write(analyzer.checkout.root)
    notices = settings_notices(analyzer)
    if result.retired and values.release and same_version(version, values.release):
        notices += (f"{values.release} is still the release lane. `m2m advance --release TAG` moves it.",)
    return msgspec.structs.replace(result, written=not dry_run, notices=notices)


@without_collector()
def retire(
    analyzer: Analyzer, edits: Edits, version: str, values: LaneValues, wanted: Callable[[GateSite], bool]
) -> Retirement:
    """Give each wanted gate of `version` its value on main, and simplify. Nothing is written.

    If the result reads a name that it no longer defines, it is tried again without the gates that define the name.
    """
    sites, skipped = scan(analyzer, edits, values)
    obstacles, needed = GateObstacles(edits, values), NeededNames()
    chosen = {path: {site: obstacles.reason(site) for site in sites[path] if wanted(site)} for path in sites}
    while True:
        attempt = _Attempt(edits.copy(), values, needed)
        attempt.run(chosen)
        if not needed.learn_from(attempt.edits):
            break
    for source in attempt.edits.changed:
        edits.put(source)
    every = [site for path in chosen for site in chosen[path]]
    retired = [Leftover(site.path, site.line, site.text) for site in every if site not in attempt.refused]
    reasons = {(site.path, site.scope, site.text): reason for site, reason in attempt.refused.items()}
    remaining = scan(analyzer, (edits[path] for path in sorted({path for path, _, _ in reasons})), values)[0]
    left = [
        Leftover(path, site.line, site.text, reason)
        for path in remaining
        for site in remaining[path]
        if (reason := reasons.get((path, site.scope, site.text)))
    ]
    return Retirement(
        version=version,
        retired=tuple(retired),
        left=tuple(left),
        leftovers=tuple(sorted([*leftovers(edits, version), *attempt.leftovers()])),
        files=tuple(edits.paths),
        diff=edits.diff(),
        skipped=skipped,
    )


def belongs(site: GateSite, version: str, values: LaneValues) -> bool:
    """Whether a gate is there, or may be there, to tell `version` from main."""
    if site.form is GateForm.CALL:
        return site.version is None or same_version(site.version, version)
    pinned = values.release is not None and same_version(version, values.release)
    main = values.on_main(site)
    if site.form is GateForm.PROBE:
        return pinned and {main, values.on_release(site)} == {True, False}
    if main is not None and values.release and not pinned and main != values.on_release(site):
        return False
    named = site.version is not None and same_version(site.version, version)
    return named or main is None or values.at(site, version) is (not main)


@dataclass
class _Attempt:
    """One try at retiring the gates, on a copy of the files."""

    edits: Edits
    values: LaneValues
    needed: NeededNames
    refused: dict[GateSite, str] = field(default_factory=dict)
    """The reason for each gate that has to stay."""
    kept_imports: dict[str, dict[Binding, ImportClause]] = field(default_factory=dict)

    def run(self, gates: dict[str, dict[GateSite, str]]) -> None:
        """`gates` holds those of each file, with the reason for any that must not be tried."""
        aliases = inline(self.edits, [a for path in gates for a in self._settle(path, gates[path])], self.needed)
        by_file: dict[str, list[Alias]] = defaultdict(list)
        for alias in reversed(aliases):
            by_file[alias.path].append(alias)
        texts = [*(site.text for path in gates for site in gates[path]), *(alias.name for alias in aliases)]
        self._tidy(by_file, set(re.findall(r"\w+", " ".join(texts))))

    def _settle(self, path: str, obstacles: dict[GateSite, str]) -> list[Alias]:
        before = self.edits[path]
        reasons = self.needed.reasons(before, [site.span for site in obstacles])
        reasons |= {site.span: reason for site, reason in obstacles.items() if reason}
        values = {site.span: bool(self.values.on_main(site)) for site in obstacles if site.span not in reasons}
        after, unsafe = settle(before, values)
        self.edits.put(after)
        reasons |= unsafe
        self.refused |= {site: reasons[site.span] for site in obstacles if site.span in reasons}
        return new_aliases(before, after) if after != before else []

    def _tidy(self, aliases: dict[str, list[Alias]], gate_names: set[str]) -> None:
        """Remove the aliases and imports left unused. One that goes may free another, in the file that it came from."""
        edits = self.edits

        def exported(path: str, name: str) -> bool:
            return bool(references(edits, path, name))

        while True:
            before, effects = edits.changed, ImportEffects(edits)
            for path in edits.paths:
                kept = self.kept_imports[path] = effects.must_stay(path, gate_names)
                with suppress(UnsafeEdit):
                    edits.put(remove_unused_imports(edits.originals[path], edits[path], partial(exported, path), kept))
            for path, own in aliases.items():
                kept = self.kept_imports.get(path, {})
                with suppress(UnsafeEdit):
                    remove_unused(edits, path, (alias for alias in own if (alias.scope, alias.name) not in kept))
            if before == edits.changed:
                return

    def leftovers(self) -> Iterator[Leftover]:
        for path, clauses in self.kept_imports.items():
            for binding in clauses.keys() & imported_names(self.edits[path]):
                reason = "only the removed code read this import; it stays, since loading its module may have effects"
                yield Leftover(path, clauses[binding].line, binding[1], reason)
