"""The fix that carries an upstream change into a body that the downstream copied or replaced."""

import ast
import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from m2m.analysis.changes.bodies import statements
from m2m.analysis.changes.shapes import reshaping_between
from m2m.codemod.editing.source_file import SourceFile, UnsafeEdit
from m2m.codemod.fixing.gate_function import GateFunction
from m2m.codemod.fixing.model import Change, Fix, ReviewNote
from m2m.codemod.fixing.results import PortConflict
from m2m.codemod.fixing.task import Task
from m2m.codemod.porting.merge import Clash, Hunk, Insert, Outcome, Retest, Swap, merge, paired
from m2m.codemod.porting.needs import check_receiver, imports_for
from m2m.codemod.porting.originals import CopiedBody, Excerpt
from m2m.codemod.porting.steps import MergeStep, every, steps_of
from m2m.codemod.porting.variables import Variables, arriving, check_variables, merged, reads
from m2m.codemod.porting.writing import HunkWriter, Statements
from m2m.model.findings import Finding
from m2m.report.words import count
from m2m.semantic.inference.values import Func
from m2m.semantic.layout import is_test
from m2m.semantic.syntax.code import CallSite

_LONGEST_HUNK = 40


class MergeConflict(UnsafeEdit):
    def __init__(self, conflicts: Sequence[PortConflict]) -> None:
        super().__init__(f"the upstream's change conflicts with this code in {count(len(conflicts), 'place')}")
        self.conflicts = tuple(conflicts)


@dataclass(frozen=True)
class BodyPort:
    finding: Finding
    body: CopiedBody

    def whole(self) -> Fix | None:
        """All of the upstream's change, or none of it. None if the copy has it already."""
        if clashes := [each for each in self._outcomes if isinstance(each, Clash)]:
            raise MergeConflict([self._shown(clash) for clash in clashes])
        hunks = [each for each in self._outcomes if not isinstance(each, Clash)]
        if hunks:
            self._check_result()
        return self._fix(hunks, f"has the upstream's change to `{self._title}`") if hunks else None

    def call(self) -> Fix | None:
        """The upstream's change to the arguments of the one call that broke, if the copy has that call as it was."""
        line = self.finding.line
        for swap in (each for each in self._outcomes if isinstance(each, Swap)):
            if len(swap.own) == len(swap.new) == 1 and swap.own[0].lines[0] <= line <= swap.own[0].lines[1]:
                if (frame := _around_arguments(swap.own[0])) and frame == _around_arguments(swap.new[0]):
                    return self._fix([swap], f"has the change that `{self._title}` made to this call, and no other")
        return None

    def attribute(self, name: str) -> Fix | None:
        """The statement by which the upstream's `__init__` sets a new attribute."""
        setters = [step for step in every(self._new) if _sets(step, name)]
        if len(setters) != 1 or setters[0] not in self._new or not self._own:
            raise UnsafeEdit(f"`{self._title}` does not set `{name}` in one plain statement")
        if any(isinstance(step.node, ast.Return) for step in every(self._own)):
            raise UnsafeEdit("this `__init__` may return early")
        # It goes before the first statement that follows it in the upstream too, since that one may need it.
        index = self._new.index(setters[0])
        later = (self._own[mine] for theirs, mine in paired(self._new, self._own).items() if theirs > index)
        beside = next(later, None)
        insert = Insert(beside or self._own[-1], setters, after=beside is None)
        return self._fix([insert], f"sets `{name}` as `{self._title}` does")

    @property
    def _task(self) -> Task:
        return self.body.task

    @property
    def _title(self) -> str:
        return self.body.new.function.qualname

    @cached_property
    def _excerpts(self) -> tuple[Excerpt, Excerpt]:
        return Excerpt.of_function(self.body.old), Excerpt.of_function(self.body.new)

    @cached_property
    def _old(self) -> tuple[MergeStep, ...]:
        return steps_of(self._excerpts[0].function.body)

    @cached_property
    def _new(self) -> tuple[MergeStep, ...]:
        return steps_of(self._excerpts[1].function.body)

    @cached_property
    def _own(self) -> tuple[MergeStep, ...]:
        condition, gate = "", self._task.work.gate
        if isinstance(gate, GateFunction):
            condition = gate.condition
        elif self.body.place.release:
            with suppress(UnsafeEdit):
                condition = gate.version_test(self._task.document, self.finding)
        return steps_of(self.body.node.body, condition)

    @cached_property
    def _outcomes(self) -> list[Outcome]:
        return list(merge(self._old, self._new, self._own))

    @cached_property
    def _gated(self) -> bool:
        """Whether the release runs the copy, and does not have the new body itself."""
        other = self.body.on_release
        has_it = other is not None and statements(other.function.text) == statements(self.body.new.function.text)
        return self.body.place.release is not None and (not has_it or self._task.work.supports_unseen)

    def _fix(self, hunks: Sequence[Hunk], did: str) -> Fix:
        task, body, finding = self._task, self.body, self.finding
        ported, result = arriving(hunks), list(merged(self._own, hunks))
        old, new = (
            Variables(e.function, every(b)) for e, b in zip(self._excerpts, (self._old, self._new), strict=True)
        )
        check_variables(old, new, Variables(body.node, every(self._own)), Variables(body.node, result), ported)
        _check_once(ported, result, new.steps, list(every(self._own)))
        check_receiver(body, ported, old.steps, result)
        if is_test(task.document.path) and any(isinstance(s.node, ast.Assert) for s in _leaving(hunks)):
            raise UnsafeEdit("it would change an assertion")
        own = task.work.once(("statements", task.document.path), lambda: Statements(task.document))
        writer = HunkWriter(task, own, Statements(self._excerpts[1].document), self._gated)
        changes: list[Change] = [*writer.changes(hunks)]
        release = body.place.release.view if body.place.release else None
        changes += imports_for(task, body.new.module, reads(ported) - new.all, release, self._gated)
        lines = (
            line for step in _leaving(hunks) if not step.blocks for line in range(step.lines[0], step.lines[1] + 1)
        )
        also = task.work.findings_on(task.document.path, lines)
        effect = f"after `m2m fix --port`, this {did}: check that it suits your own edits"
        note = ReviewNote(finding.file, finding.line, "", effect)
        return Fix(did, tuple(dict.fromkeys((finding, *also))), tuple(changes), (note,), ported=True)

    def _check_result(self) -> None:
        """Raise `UnsafeEdit` if the new body gives another kind of result, and the downstream calls its copy."""
        task, body = self._task, self.body
        if body.new.function.is_async != body.own.function.is_async or body.new.is_generator != body.old.is_generator:
            raise UnsafeEdit("the upstream's function is no longer of the same kind as this one")
        if reshaping_between(task.old, body.old, task.new, body.new):
            for path in task.work.mentioning(body.own.name):
                for call in task.work.places(path, CallSite, body.own.name):
                    callees = call.new.values(call.new.site.term.callee)
                    if any(isinstance(each, Func) and each.is_same(body.own) for each in callees):
                        raise UnsafeEdit(f"it would return something else, and `{path}:{call.lines[0]}` calls it")

    def _shown(self, clash: Clash) -> PortConflict:
        old, new = (_text(e.document.source, b) for e, b in zip(self._excerpts, (clash.old, clash.new), strict=True))
        diff = list(difflib.unified_diff(old, new, lineterm="", n=2))[3:]
        line = clash.own[0].lines[0] if clash.own else clash.near.lines[1] if clash.near else self.body.node.lineno
        document = self._task.document
        return PortConflict(document.path, line, _cut(diff), _cut(_text(document.source, clash.own)))


def _leaving(hunks: Sequence[Hunk]) -> Iterator[MergeStep]:
    for hunk in hunks:
        if isinstance(hunk, Swap):
            yield from every(hunk.own)
        elif isinstance(hunk, Retest):
            yield hunk.own


def _check_once(ported: list[MergeStep], result: list[MergeStep], *sides: list[MergeStep]) -> None:
    """Raise `UnsafeEdit` if the copy has a new statement in another place, and so would run it twice."""
    after, *before = (Counter(step.whole for step in steps) for steps in (result, *sides))
    if any(
        after[step.whole] > max(each[step.whole] for each in before)
        for step in ported
        if not step.blocks and _acts(step)
    ):
        raise UnsafeEdit("this has part of the upstream's change already, in another place")


def _acts(step: MergeStep) -> bool:
    return isinstance(step.node, ast.Expr | ast.AugAssign | ast.Assign | ast.AnnAssign)


def _sets(step: MergeStep, name: str) -> bool:
    stores = (node for node in step.parts if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))
    return any(ast.unparse(node) == f"self.{name}" for node in stores)


def _around_arguments(step: MergeStep) -> list[str]:
    """The targets and the callee of a statement that is one call. Empty for any other."""
    call = None if step.blocks else getattr(step.node, "value", None)
    if not isinstance(call, ast.Call):
        return []
    return [type(step.node).__name__, *map(ast.dump, (*getattr(step.node, "targets", ()), call.func))]


def _text(source: SourceFile, steps: Sequence[MergeStep]) -> list[str]:
    lines = [line.rstrip() for line in source.lines[steps[0].lines[0] - 1 : steps[-1].lines[1]]] if steps else []
    indent = lines[0].removesuffix(lines[0].lstrip()) if lines else ""
    return [line.removeprefix(indent) for line in lines]


def _cut(lines: list[str]) -> str:
    more = len(lines) - _LONGEST_HUNK
    return "\n".join(lines[:_LONGEST_HUNK] + [f"... and {count(more, 'more line')}"] * (more > 0))
