"""Moving the release lane to another tag, and the old release's gates with it."""

import dataclasses
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from m2m.analysis.analyzer import Analyzer
from m2m.analysis.check import Lanes
from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.source_file import SourceFile, UnsafeEdit
from m2m.codemod.gates.decide import Decision, GateTrial, decide
from m2m.codemod.gates.lane_values import LaneValues, gate_number
from m2m.codemod.gates.reach import reach
from m2m.codemod.gates.retire import Retirement, retire
from m2m.codemod.gates.survey import scan
from m2m.project.pins import Pin
from m2m.report.model import Remark, Report, Topic
from m2m.report.words import count, quote, series
from m2m.semantic.gates.sites import GateForm, GateSite
from m2m.semantic.gates.versions import bare_version, same_version
from m2m.semantic.syntax.file_names import Span
from m2m.semantic.trees import Tree
from m2m.util.errors import InputError, M2MError

Gate = tuple[str, GateSite]

_NAMED_IN_NOTICE = 8


@dataclass(frozen=True)
class ReleaseMove:
    """A move that has been checked and worked out. `write` carries it out."""

    pin: Pin
    tag: str
    edits: Edits
    remarks: tuple[Remark, ...] = ()
    notices: tuple[str, ...] = ()

    def write(self, root: Path) -> None:
        # The tag goes last, so that the same command finishes a move that a kill cut short.
        self.edits.write(root)
        self.pin.move(root, self.tag)

    def told_in(self, report: Report) -> Report:
        return replace(report, remarks=report.remarks + self.remarks, notices=report.notices + self.notices)


def plan_release_move(analyzer: Analyzer, tag: str, commit: str) -> ReleaseMove:
    """Work out the move to `tag`, and write nothing. `commit` is where the main lane will be."""
    pin, tag = analyzer.checkout.release_pin, tag.strip()
    if pin is None:
        raise InputError("--release needs a release lane.", "Set `release.file` to the file that holds its tag.")
    old, lanes = pin.read(analyzer.checkout.root), Lanes.at(analyzer, commit, tag)
    pin.edits(analyzer.checkout.root, tag)
    edits = Edits(Tree.of_worktree(analyzer.checkout.repo))
    if same_version(old, tag):
        return ReleaseMove(pin, tag, edits)
    values = LaneValues(analyzer, edits.tree, tag, commit)
    sites = scan(analyzer, edits, values)[0]
    gates = [(path, site) for path in sites for site in sites[path] if _singles_out(site, old, values)]
    decisions = _decide(lanes, edits, gates, old, commit) if gates else []
    _retag(edits, (gate for gate, decision in zip(gates, decisions, strict=True) if decision.keeps), tag)
    retirement = retire(analyzer, edits, old, values, lambda site: _singles_out(site, old, values))
    decided = list(zip(gates, decisions, strict=True))
    return ReleaseMove(pin, tag, edits, tuple(_remarks(decided, tag)), tuple(_notices(decided, retirement, tag)))


def _singles_out(site: GateSite, old: str, values: LaneValues) -> bool:
    """Whether a gate names the old release, and so would give the new one main's branch."""
    if site.version is None or not same_version(site.version, old):
        return False
    if site.form is GateForm.CALL:
        return True
    main, spelled = values.on_main(site), bare_version(site.version) in site.text.replace(", ", ".")
    return spelled and main == values.on_release(site) and main != values.at(site, old)


def _decide(lanes: Lanes, edits: Edits, gates: list[Gate], old: str, commit: str) -> list[Decision]:
    analyzer, tag = lanes.analyzer, lanes.tag or ""
    retagged = Edits(edits.tree)
    _retag(retagged, gates, tag)
    reaches = [reach(edits, path, site.span) for path, site in gates]
    files = {region.path for each in reaches for region in each.regions}
    before, from_old = None, lanes
    try:
        former = Lanes.at(analyzer, commit, old)
        before = GateTrial(former.check_release(edits.tree, files), former.check_release(retagged.tree, files))
        # The rules are sharpest when they compare with a version on which the code held.
        from_old = dataclasses.replace(lanes, main=former.release or lanes.main)
    except M2MError as error:
        analyzer.progress.notice(f"The gates are decided without the old release. {error.cause}")
    new = GateTrial(from_old.check_release(retagged.tree, files), lanes.check_release(edits.tree, files))
    return decide(reaches, before, new, lambda: _contains(analyzer, tag, commit))


def _contains(analyzer: Analyzer, tag: str, commit: str) -> bool:
    with suppress(M2MError):  # A release from the package index need not have a tag in git.
        return analyzer.upstream.repo.is_ancestor(commit, analyzer.upstream.resolve(tag))
    return False


def _retag(edits: Edits, gates: Iterable[Gate], tag: str) -> None:
    """Make these gates name `tag`. No line moves."""
    by_file: dict[str, list[GateSite]] = {}
    for path, site in gates:
        by_file.setdefault(path, []).append(site)
    for path, sites in by_file.items():
        try:
            edits.put(edits[path].with_spans(dict(_retagged(edits[path], site, gate_number(tag)) for site in sites)))
        except UnsafeEdit as reason:
            raise InputError(f"Cannot retag the gates in {path}: {reason}.", "Retag them by hand first.") from reason


def _retagged(source: SourceFile, site: GateSite, number: str) -> tuple[Span, str]:
    """The replacement that makes a gate name another version, which keeps the quotes and the `v`."""
    text, written = source.at(site.span), bare_version(site.version or "")
    if written in text:
        return site.span, text.replace(written, number)
    if site.argument:
        return site.argument, f'"{number}"'
    if (numbers := written.replace(".", ", ")) in text and number.replace(".", "").isdigit():
        return site.span, text.replace(numbers, number.replace(".", ", "))
    raise UnsafeEdit(f"line {site.line} does not spell out its version")


def _remarks(decided: list[tuple[Gate, Decision]], tag: str) -> Iterator[Remark]:
    for (path, site), decision in decided:
        outcome = f"now names {gate_number(tag)}" if decision.keeps else "is retired"
        place = f" in {quote(site.scope)}" if site.scope else ""
        yield Remark(Topic.GATE, path, 0, f"{quote(site.text)}{place} {outcome}: {decision.value}")


def _notices(decided: list[tuple[Gate, Decision]], retirement: Retirement, tag: str) -> Iterator[str]:
    kept = sum(decision.keeps for _, decision in decided)
    yield (
        f"The release lane moves from {retirement.version} to {tag}: "
        f"{count(kept, 'gate')} retagged, {len(retirement.retired):,} retired."
    )
    undecided = (gate for gate, decision in decided if decision is Decision.UNDECIDED)
    if unclear := [quote(f"{path} {site.scope}".strip()) for path, site in undecided]:
        yield f"Retagged, but {Decision.UNDECIDED.value}; check by hand: {series(unclear, _NAMED_IN_NOTICE)}."
    for entry in retirement.left:
        yield f"The gate at `{entry.file}:{entry.line}` is dead, and was left: {entry.reason}."
    for entry in retirement.leftovers:
        yield f"`{entry.file}:{entry.line}`: {entry.reason}."
