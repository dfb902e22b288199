"""A merge's hunks as changes to the downstream's file, each behind a gate where the lanes differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import libcst as cst

from m2m.codemod.editing.layout import Statement, blank_lines, gate_statement, statements
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import Document
from m2m.codemod.fixing.model import ReplaceNode
from m2m.codemod.fixing.task import Task
from m2m.codemod.porting.merge import Hunk, Insert, Retest, Swap
from m2m.codemod.porting.steps import MergeStep


class Statements:
    """The libcst node of each step of a document."""

    def __init__(self, document: Document) -> None:
        self.document = document

    @cached_property
    def _by_line(self) -> dict[int, Statement]:
        document = self.document
        nodes: list[Statement] = [node for block in document.nodes(cst.IndentedBlock) for node in statements(block)]
        return {document.lines(node)[0]: node for node in nodes}

    def __getitem__(self, step: MergeStep) -> Statement:
        node = self._by_line.get(step.lines[0])
        is_simple = isinstance(node, cst.SimpleStatementLine)
        if node is None or is_simple == bool(step.blocks) or (is_simple and len(getattr(node, "body", ())) > 1):
            raise UnsafeEdit("a statement that it would change shares its line with another")
        return node


@dataclass(frozen=True)
class HunkWriter:
    task: Task
    own: Statements
    new: Statements
    gated: bool

    def changes(self, hunks: Sequence[Hunk]) -> Iterator[ReplaceNode]:
        # A statement is replaced before another is put beside it, since a swap ignores earlier changes.
        for hunk in sorted(hunks, key=lambda hunk: isinstance(hunk, Insert)):
            yield from self._of(hunk)

    def _of(self, hunk: Hunk) -> Iterator[ReplaceNode]:
        match hunk:
            case Retest(own=own, new=new):
                test, node = getattr(self.new[new], "test"), getattr(self.own[own], "test")  # noqa: B009
                yield self.task.replace(node, lambda _: test, self._differs(own), host=node)
            case Insert(beside=beside, new=new, after=after):
                yield self._change(beside, partial(_beside, self._copies(new), after))
            case Swap(own=own, new=new):
                if len({id(self.own.document.parent(self.own[step])) for step in own}) > 1:
                    raise UnsafeEdit("the code that it would change is partly behind a gate")
                nodes = [self.own[step] for step in own]
                yield self._change(own[0], partial(_in_place_of, nodes, self._copies(new)), covers=True)
                for node in nodes[1:]:
                    yield ReplaceNode(self.task.document.path, node, _nothing, covers=True)

    def _differs(self, step: MergeStep) -> bool:
        return self.gated and not step.main_only

    def _change(self, step: MergeStep, make: Any, covers: bool = False) -> ReplaceNode:
        node = self.own[step]
        condition = self.task.need_gate(node) if self._differs(step) else ""
        return ReplaceNode(self.task.document.path, node, partial(make, condition), None, condition, covers)

    def _copies(self, steps: Sequence[MergeStep]) -> list[Statement]:
        return [self.new[step].deep_clone() for step in steps]


def _nothing(_: Statement) -> Any:
    return cst.FlattenSentinel([])


def _beside(new: list[Statement], after: bool, condition: str, done: Any) -> cst.FlattenSentinel[Statement]:
    own = done.nodes if isinstance(done, cst.FlattenSentinel) else [done]
    if condition:
        gap = new[0].leading_lines[: blank_lines(new[0])]
        new = [gate_statement(condition, [], _tight(new)).with_changes(leading_lines=gap)]
    return cst.FlattenSentinel([*own, *new] if after else [*new, *own])


def _in_place_of(own: list[Statement], new: list[Statement], condition: str, _: Any) -> cst.FlattenSentinel[Statement]:
    """The comments above the copy's statements stay there, and the upstream's come along unless they repeat them."""
    above = own[0].leading_lines
    if new and _words(new[0].leading_lines) == _words(above):
        new = [new[0].with_changes(leading_lines=[]), *new[1:]]
    new = _tight(new)
    if condition:
        gate = gate_statement(condition, [own[0].with_changes(leading_lines=[]), *own[1:]], new)
        return cst.FlattenSentinel([gate.with_changes(leading_lines=above)])
    first = [each.with_changes(leading_lines=[*above, *each.leading_lines]) for each in new[:1]]
    return cst.FlattenSentinel([*first, *new[1:]])


def _tight(block: list[Statement]) -> list[Statement]:
    """The statements with no empty line above the first."""
    first = [each.with_changes(leading_lines=each.leading_lines[blank_lines(each) :]) for each in block[:1]]
    return [*first, *block[1:]]


def _words(lines: Sequence[cst.EmptyLine]) -> list[str]:
    return [word for line in lines if line.comment for word in line.comment.value.lstrip("#").split()]
