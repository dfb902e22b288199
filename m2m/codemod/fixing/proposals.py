"""Asking the fixes about each finding, and keeping the proposals that can be written together."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

import libcst as cst

from m2m.codemod.editing.source_file import SourceFile, UnsafeEdit
from m2m.codemod.fixing.model import AddGate, AddImport, Fix, Reimport, ReplaceNode, identity
from m2m.codemod.fixing.task import FixContext, Task
from m2m.model.findings import Finding
from m2m.semantic.syntax.parse import UnreadableSource

Write = Callable[[str, tuple[Fix, ...]], SourceFile]
Asker = Callable[[Task], Fix | None]

_UNREADABLE = (SyntaxError, UnreadableSource, RecursionError)


def proposals(
    work: FixContext, written: Write, askers: Sequence[Asker], barred: Mapping[Hashable, str]
) -> tuple[list[Fix], dict[Finding, str]]:
    """The fixes that can be written together, and the reason for each finding that a fix had to leave.

    Each asker gets the findings that the earlier ones left. `barred` has those that must stay, by their `identity`.
    """
    fixes: list[Fix] = []
    reasons = {finding: barred[key] for finding in work.findings if (key := identity(finding)) in barred}
    taken = _Taken(work)
    for ask, finding in product(askers, [each for each in work.findings if each not in reasons]):
        try:
            if finding.file in work.files and finding not in taken.findings and (fix := ask(Task(work, finding))):
                taken.add(fix)
                fixes.append(fix)
        except (UnsafeEdit, *_UNREADABLE) as error:
            reasons.setdefault(finding, _reason(error))
    for path, own in by_file(fixes).items():
        if refused := dict(_unwritable(written, path, (), own)):
            reasons |= {finding: reason for fix, reason in refused.items() for finding in fix.findings}
            fixes = [fix for fix in fixes if fix not in refused]
    done = {finding for fix in fixes for finding in fix.findings}
    return fixes, {finding: reason for finding, reason in reasons.items() if finding not in done}


def by_file(fixes: Iterable[Fix]) -> dict[str, tuple[Fix, ...]]:
    files: dict[str, list[Fix]] = {}
    for fix in fixes:
        for path in fix.paths:
            files.setdefault(path, []).append(fix)
    return {path: tuple(own) for path, own in files.items()}


def _unwritable(written: Write, path: str, good: tuple[Fix, ...], fixes: tuple[Fix, ...]) -> Iterator[tuple[Fix, str]]:
    """The fixes that a file cannot take on top of `good`, found by bisection. Usually it is written just once."""
    try:
        written(path, good + fixes)
    except (UnsafeEdit, *_UNREADABLE) as error:
        if len(fixes) == 1:
            yield fixes[0], _reason(error)
            return
        first, second = fixes[: len(fixes) // 2], fixes[len(fixes) // 2 :]
        refused = dict(_unwritable(written, path, good, first))
        yield from refused.items()
        yield from _unwritable(written, path, good + tuple(fix for fix in first if fix not in refused), second)


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, UnsafeEdit) else "a file that it concerns cannot be parsed for editing"


@dataclass
class _Taken:
    """The code that the fixes of this round change. A fix that overlaps it is tried again in the next round."""

    work: FixContext
    findings: set[Finding] = field(default_factory=set)
    _nodes: set[cst.CSTNode] = field(default_factory=set)
    _covered: set[cst.CSTNode] = field(default_factory=set)
    _edited_within: set[cst.CSTNode] = field(default_factory=set)
    _hosts: dict[cst.CSTNode, str] = field(default_factory=dict)
    """The condition of each gate."""
    _inside: dict[cst.CSTNode, set[str]] = field(default_factory=dict)
    """The conditions of the gates within a node. An empty one stands for a change that no gate may hold."""

    def add(self, fix: Fix) -> None:
        changes = [change for change in fix.changes if not isinstance(change, AddImport)]
        within = {outer for change in changes for outer in self.work.document(change.path).around(change.node)}
        covered = {change.node for change in changes if isinstance(change, ReplaceNode) and change.covers}
        if self._nodes & fix.nodes or self._covered & within or self._edited_within & covered:
            raise UnsafeEdit("it overlaps another edit")
        gates = list(self._gates(fix))
        for around, condition, is_host in gates:
            outer = {self._hosts[node] for node in around if node in self._hosts}
            if (outer | (self._inside.get(around[0], set()) if is_host else set())) - {condition}:
                raise UnsafeEdit("it overlaps another edit")
        for around, condition, is_host in gates:
            for node in around:
                self._inside.setdefault(node, set()).add(condition)
            if is_host:
                self._hosts[around[0]] = condition
        self._nodes |= fix.nodes
        self._covered |= covered
        self._edited_within |= within
        self.findings.update(fix.findings)

    def _gates(self, fix: Fix) -> Iterator[tuple[list[cst.CSTNode], str, bool]]:
        for change in fix.changes:
            document = self.work.document(change.path)
            if isinstance(change, ReplaceNode) and change.host:
                yield list(document.around(change.host)), change.condition, True
            elif isinstance(change, AddGate | Reimport) or (isinstance(change, ReplaceNode) and change.condition):
                yield list(document.around(change.node)), "", False
