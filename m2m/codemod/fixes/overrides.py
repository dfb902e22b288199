"""An override, or the replacement in a patch, whose original has a new name or other parameters.

One definition serves both lanes where it can. Where the lanes call it in ways that exclude each other, each gets its
own, so that retiring the gate leaves just what main needs.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import libcst as cst

from m2m.analysis.changes import wording
from m2m.analysis.changes.bodies import difference
from m2m.analysis.changes.parameters import outline
from m2m.analysis.replacement_details import ReplacementParameters
from m2m.analysis.rest_keywords import IgnoredKeyword
from m2m.analysis.rules.attributes import MissingAttribute
from m2m.analysis.rules.calls import RefusedArguments, ShiftedArgument
from m2m.analysis.rules.overrides import FactoryArguments, OrphanedOverride
from m2m.analysis.rules.patches import MissingPatchTarget
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import Document
from m2m.codemod.fixing.headers import HeaderChange, positional
from m2m.codemod.fixing.model import AddGate, Change, Fix, ReviewNote
from m2m.codemod.fixing.own_callers import follow_callers
from m2m.codemod.fixing.replacement import Replacement, replacement_at
from m2m.codemod.fixing.task import FixSite, Task, fixes
from m2m.model.changes import Kind
from m2m.model.findings import Finding, Severity, Use
from m2m.semantic.syntax.code import CallSite, StoreSite

_LONGEST_COPY = 80
_READ_BY_NAME = ("locals", "vars", "eval", "exec")


_AT_THE_DEFINITION = (ReplacementParameters, OrphanedOverride, FactoryArguments, MissingPatchTarget)
_AT_ITS_CALL_TO_THE_ORIGINAL = (RefusedArguments, ShiftedArgument, IgnoredKeyword, MissingAttribute)


# It goes first, since fixing the call alone would leave the definition as it was.
@fixes(*_AT_THE_DEFINITION, *_AT_ITS_CALL_TO_THE_ORIGINAL, priority=3)
def follow(task: Task) -> Fix | None:
    if task.finding.kind not in (Kind.SIGNATURE, Kind.RENAMED) or not (found := replacement_at(task)):
        return None
    if task.finding.severity is Severity.REVIEW and not found.delegations:
        return None
    header = HeaderChange.between(found.own, found.old, found.new)
    edit = _Edit(task, found, header)
    # A mere suspicion is not worth a second definition.
    if not (header or found.renamed) or (task.finding.severity is Severity.REVIEW and edit.copied):
        return None
    return edit.fix()


@dataclass
class _Edit:
    task: Task
    found: Replacement
    header: HeaderChange

    @property
    def document(self) -> Document:
        return self.task.document

    @cached_property
    def function(self) -> cst.FunctionDef:
        return self.task.function(self.found.place)

    @cached_property
    def calls(self) -> dict[cst.Call, FixSite[CallSite]]:
        return {self.task.call(place): place for place in self.found.delegations}

    @cached_property
    def differs(self) -> bool:
        """Whether the release has another original than main."""
        found = self.found
        if found.place.release is None:
            return False
        same = found.release is not None and outline(found.release) == outline(found.new)
        return not same or found.release_name != found.new_name

    @cached_property
    def copied(self) -> bool:
        serves = self.header.serves(self.found.release or self.found.old)
        return self.differs and (not serves or bool(self.header.removed and self.calls))

    @property
    def optional(self) -> bool:
        return self.differs and not self.copied

    def fix(self) -> Fix:
        self._check()
        callers, notes = follow_callers(self.task, self.found, self.header, self.function, self.copied, self.optional)
        changes = [*self._names(), *self._calls(), *self._definition(), *callers]
        return self.task.fix(self._summary(), changes, [*self._review_notes(), *notes], list(self._also()))

    def _check(self) -> None:
        first, last = self.document.lines(self.function)
        if self.copied and last - first >= _LONGEST_COPY:
            raise UnsafeEdit("each lane needs a definition of its own, and this one is too long to repeat")
        for name in (*self.header.renamed.values(), *(p.name for p in self.header.added)):
            if self.document.variables(name, self.function):
                raise UnsafeEdit(f"it has another `{name}` already")
        for name in (*self.header.renamed, *self.header.removed):
            self._check_only_a_variable(name)
        for name in (*self.header.replaced, *self.header.removed):
            mentions = self.document.variables(name, self.function.body)
            passed = [arg for call in self.calls for arg in call.args if arg.value in mentions]
            if len(passed) != len(mentions):
                raise UnsafeEdit(f"it reads `{name}`, which the upstream no longer passes")
        for call, place in self.calls.items():
            if any(arg.star == "*" for arg in call.args):
                raise UnsafeEdit("the positions of the arguments that it passes on are known only at run time")
            for name, arg in self._arguments(call, place).items():
                changed = (
                    name not in self.found.new.names and name not in self.header.renamed.keys() - self.header.replaced
                )
                if changed and self.document.code(arg.value) != name:
                    raise UnsafeEdit(f"it passes its own value for `{name}`, which the upstream no longer takes")

    def _check_only_a_variable(self, name: str) -> None:
        """Raise `UnsafeEdit` if the body depends on how a parameter is spelled, or has another of that name."""
        document, body = self.document, self.function.body
        if any(isinstance(document.parent(mention), cst.Param) for mention in document.variables(name, body)):
            raise UnsafeEdit(f"a function inside it has a `{name}` of its own")
        if reader := next((word for word in _READ_BY_NAME if document.variables(word, body)), None):
            raise UnsafeEdit(f"it may read `{name}` by its name, through `{reader}`")
        strings = (
            each for decorator in self.function.decorators for each in document.nodes(cst.SimpleString, decorator)
        )
        if any(name in re.findall(r"\w+", each.value) for each in strings):
            raise UnsafeEdit(f"its decorator names `{name}`")

    def _arguments(self, call: cst.Call, place: FixSite[CallSite]) -> dict[str, cst.Arg]:
        plain = [arg for arg in call.args if not arg.keyword and not arg.star][self.found.receivers(place) :]
        named = {
            arg.keyword.value: arg for arg in call.args if arg.keyword and arg.keyword.value in self.found.old.names
        }
        return dict(zip(positional(self.found.old), plain, strict=False)) | named

    def _inside(self, node: cst.CSTNode, make: Callable[[Any], cst.CSTNode], gated: bool = False) -> Change:
        if self.copied:
            return self.task.replace(node, make, True, self.function)
        return self.task.replace(node, make, gated)

    def _names(self) -> Iterator[Change]:
        for was, now in self.header.renamed.items():
            for mention in self.document.variables(was, self.function):
                yield self._inside(mention, partial(_with, value=now))

    def _calls(self) -> Iterator[Change]:
        for call, place in self.calls.items():
            gated = self.differs and place.release is not None
            if self.header:
                yield self._inside(call, partial(self.header.call, receivers=self.found.receivers(place)), gated)
            if self.found.renamed and isinstance(call.func, cst.Attribute):
                yield self._inside(call.func, partial(_with, attr=cst.Name(self.found.new_name)), gated)

    def _definition(self) -> Iterator[Change]:
        found = self.found
        yield self._inside(self.function, self._new_definition)
        if found.renamed and self.differs and not self.copied and found.release_name == found.name:
            condition = self.task.need_gate(self.function)
            yield AddGate(self.document.path, self.function, condition, f"{found.name} = {found.new_name}")

    def _new_definition(self, function: cst.FunctionDef) -> cst.FunctionDef:
        function = self.header.header(self.document.source, function, self.optional)
        names = {was: now for was, now in self.header.renamed.items() if was not in self.header.replaced}
        if self.found.renamed:
            function = function.with_changes(name=cst.Name(self.found.new_name))
        match function.body.body:
            case [cst.SimpleStatementLine(body=[cst.Expr(value=cst.SimpleString() as docstring)]), *_]:
                names |= {self.found.name: self.found.new_name}
                # Only where it is marked as a name, since a plain word may be prose.
                text = re.sub(r"(?<=[.`])\w+|\w+(?=:)", lambda word: names.get(word[0], word[0]), docstring.value)
                return function.with_deep_changes(docstring, value=text)
        return function

    def _review_notes(self) -> Iterator[ReviewNote]:
        found, header = self.found, self.header
        note = partial(ReviewNote, self.document.path, found.place.lines[0])
        fresh = [p.name for p in header.added] + [header.renamed[name] for name in sorted(header.replaced)]
        if fresh and not any(map(self._always_runs, self.calls)):
            where = " on the paths that do not call the upstream's" if self.calls else ""
            yield note(fresh[0], f"`m2m fix` made this take {wording.listed(fresh)}, which it ignores{where}")
        old, new = found.old.func, found.new.func
        if found.renamed and not self.calls and old and new and any(difference(old.function.text, new.function.text)):
            yield note(f"def {found.new_name}", "`m2m fix` renamed this, but the body that it replaces changed too")

    def _always_runs(self, call: cst.Call) -> bool:
        """Whether no branch holds the call, and nothing returns before it."""
        document, statement = self.document, self.document.nearest(call, cst.SimpleStatementLine)
        around = [node for node in document.around(call) if isinstance(node, cst.BaseCompoundStatement | cst.IfExp)]
        returns = (node for node in document.nodes(cst.Return, self.function) if document.parent(node) is not statement)
        plain = all(isinstance(node, cst.With) for node in around[: around.index(self.function)])
        return plain and all(document.lines(node) > document.lines(call) for node in returns)

    def _also(self) -> Iterator[Finding]:
        """The findings on the definition, on its calls to the original, and on each assignment of it."""
        finding = self.task.finding
        lines = {self.found.place.lines[0], *(line for place in self.found.delegations for line in place.lines)}
        lines |= {self.document.lines(call.func)[1] for call in self.calls}
        work = self.task.work
        stores = work.places(finding.file, StoreSite) if finding.use is Use.PATCH else ()
        for other in work.findings_on(finding.file, lines.union(store.lines[0] for store in stores)):
            if other.kind in (Kind.SIGNATURE, Kind.RENAMED) and other.symbol == self.found.old.symbol:
                if other.line in lines or (other.use is Use.PATCH and self._assigns(other)):
                    yield other

    def _assigns(self, finding: Finding) -> bool:
        other = replacement_at(Task(self.task.work, finding))
        return other is not None and other.own.source == self.found.own.source

    def _summary(self) -> str:
        header = self.header
        parts = [f"is now `{self.found.new_name}`"] if self.found.renamed else []
        parts += [f"takes `{now}` in place of `{was}`" for was, now in header.renamed.items()]
        parts += [f"no longer takes {wording.listed(header.removed)}"] if header.removed else []
        if header.added:
            parts.append(f"{'passes on' if self.calls else 'takes'} {wording.listed(p.name for p in header.added)}")
        return f"`{self.found.name}` {wording.joined(parts)}"


def _with(node: cst.CSTNode, **fields: object) -> cst.CSTNode:
    return node.with_changes(**fields)
