"""Arguments whose parameters are still there, but no longer at their positions. They are passed by keyword."""

from functools import partial

import libcst as cst

from m2m.analysis.changes import wording
from m2m.analysis.rules.calls import RefusedArguments, ShiftedArgument
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.headers import TIGHT, positional
from m2m.codemod.fixing.model import Fix
from m2m.codemod.fixing.task import SiteOnLane, Task, fixes
from m2m.model.findings import Severity
from m2m.semantic.inference.calls import callees
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Passing


@fixes(RefusedArguments, ShiftedArgument, priority=1)
def name_arguments(task: Task) -> Fix | None:
    finding = task.finding
    if finding.severity is not Severity.BREAK:
        return None
    for place in task.places(CallSite):
        old, new, call = _callee(place.old), _callee(place.new), place.old.site.term
        if not old or not new or old.symbol != finding.symbol or any(isinstance(a, t.Starred) for a in call.args):
            continue
        names = positional(old)[: len(call.args)]
        first = next((n for n, name in enumerate(names) if positional(new)[n : n + 1] != [name]), None)
        if first is None or len(names) < len(call.args) or not _takes_by_keyword(new, names[first:]):
            continue
        given = {*names, *(name for name, _ in call.keywords)}
        if lacking := next((p.name for p in new.parameters if p.required and p.name not in given), None):
            raise UnsafeEdit(f"it needs a value for `{lacking}`, which m2m does not guess")
        gated = place.release is not None and not _takes_by_keyword(_callee(place.release), names[first:])
        args = zip(task.call(place).args[first:], names[first:], strict=False)
        changes = [task.replace(arg, partial(_named, name=name), gated) for arg, name in args]
        return task.fix(f"passes {wording.listed(names[first:])} by keyword", changes)
    return None


def _callee(side: SiteOnLane[CallSite]) -> Signature | None:
    signatures = callees(side.view, side.scope, side.site.term.callee)
    return signatures[0] if len(signatures) == 1 else None


def _takes_by_keyword(signature: Signature | None, names: list[str]) -> bool:
    parameters = signature.parameters if signature else ()
    return set(names) <= {p.name for p in parameters if p.passing in (Passing.EITHER, Passing.KEYWORD)}


def _named(arg: cst.Arg, name: str) -> cst.Arg:
    value = arg.value
    if isinstance(value, cst.GeneratorExp | cst.NamedExpr) and not value.lpar:
        value = value.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    return arg.with_changes(keyword=cst.Name(name), equal=TIGHT, value=value)
