"""A hook, a callback or an override that is now called with keywords it does not take. It gets `**kwargs`.

That needs no gate, since the older caller passes none.
"""

from functools import partial

import libcst as cst

from m2m.analysis.changes import wording
from m2m.analysis.replacement_details import ReplacementParameters
from m2m.analysis.stand_in_details import CallbackArguments
from m2m.codemod.editing.layout import inserted
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.fallbacks import Fallbacks
from m2m.codemod.fixing.model import Change, Fix, ReviewNote
from m2m.codemod.fixing.replacement import replacement_at
from m2m.codemod.fixing.task import Task, fixes
from m2m.model.findings import Severity

Definition = cst.FunctionDef | cst.Lambda


@fixes(CallbackArguments)
def for_a_callback(task: Task) -> Fix | None:
    finding, details = task.finding, CallbackArguments.of(task.finding)
    if not details or details.missing or details.too_many or not details.refused:
        return None
    places = [
        place for place in task.work.functions_around(finding.file, finding.line) if place.lines[0] == finding.line
    ]
    lambdas = task.document.ending_on(cst.Lambda, finding.end_line or finding.line)
    found: list[Definition] = [task.function(p) for p in places if p.old.site.function.name != "<lambda>"]
    if len(found := found or [*lambdas]) != 1:
        return None
    name = _rest_name(task, found[0])
    # A hook is free to ignore what it is told. An object that stands in for the upstream's own may have to obey.
    stands_in = details.method or (isinstance(found[0], cst.FunctionDef) and found[0].name.value == "__init__")
    notes = [_ignores(task, name, details.refused)] if stands_in else []
    summary = f"takes `**{name}`, for {wording.listed(details.refused)}"
    return task.fix(summary, [task.replace(found[0], partial(_with_rest, name=name), False)], notes)


# Where the base names the new parameters and a gate is at hand, the fix of overrides spells them out instead.
@fixes(ReplacementParameters, priority=4)
def for_an_override(task: Task) -> Fix | None:
    details = ReplacementParameters.of(task.finding)
    if not details or details.evidence != "caller" or any(gap.required or gap.taken_as for gap in details.gaps):
        return None
    names = tuple(gap.name for gap in details.gaps)
    if not set(names) <= set(details.keywords) or not (found := replacement_at(task)):
        return None
    is_new = all(name in found.new.names and name not in found.old.names for name in names)
    lacks_gate = isinstance(task.work.gate, Fallbacks) and found.place.release is not None
    if (is_new and not lacks_gate) or not set(found.old.names) <= set(found.new.names):
        return None
    function, calls = task.function(found.place), [task.call(place) for place in found.delegations]
    name = _rest_name(task, function)
    if any(arg.keyword and arg.keyword.value in names for call in calls for arg in call.args):
        raise UnsafeEdit(f"it passes its own value for {wording.listed(names)}")
    changes: list[Change] = [task.replace(call, partial(_passing_on, name=name), False) for call in calls]
    changes.append(task.replace(function, partial(_with_rest, name=name), False))
    lines = (line for place in found.delegations for line in range(place.lines[0], place.lines[1] + 1))
    also = [other for other in task.work.findings_on(task.finding.file, lines) if other.symbol == task.finding.symbol]
    if any(other.severity is Severity.BREAK for other in also):
        # Its call lacks a required value as far as the analysis can see, so the parameters must be spelled out.
        return None
    summary = f"`{found.name}` {'passes on' if calls else 'takes'} `**{name}`, for {wording.listed(names)}"
    return task.fix(summary, changes, [] if calls else [_ignores(task, name, names)], also)


def _ignores(task: Task, name: str, keywords: tuple[str, ...]) -> ReviewNote:
    return task.review_note(name, f"`m2m fix` made this take {wording.listed(keywords)}, which it ignores")


def _rest_name(task: Task, function: Definition) -> str:
    document = task.document
    if function.params.star_kwarg:
        raise UnsafeEdit("it takes any keyword already, and hands them to something that does not")
    if document.variables("locals", function):
        raise UnsafeEdit("it reads `locals()`, which a new parameter would change")
    names = ("kwargs", "more_kwargs", "new_keywords")
    if (name := next((name for name in names if not document.variables(name, function)), None)) is None:
        raise UnsafeEdit("it has no free name for `**kwargs`")
    return name


def _with_rest(function: Definition, name: str) -> Definition:
    """The function with `**name`, in the layout of its other parameters."""
    params, new = function.params, cst.Param(cst.Name(name), star="**")
    star = [params.star_arg] if isinstance(params.star_arg, cst.Param) else []
    fields = {"kwonly_params": params.kwonly_params, "star_arg": star, "params": params.params}
    field = next((field for field, items in fields.items() if items), None)
    if field is None:
        spaced = {"whitespace_after_lambda": cst.SimpleWhitespace(" ")} if isinstance(function, cst.Lambda) else {}
        return function.with_changes(params=params.with_changes(star_kwarg=new), **spaced)
    every = [*params.params, *star, *params.kwonly_params]
    opening = function.whitespace_before_params if isinstance(function, cst.FunctionDef) else cst.SimpleWhitespace("")
    *_, last, new = inserted(every, len(every), new, opening)
    changed = last if field == "star_arg" else [*fields[field][:-1], last]
    return function.with_changes(params=params.with_changes(star_kwarg=new, **{field: changed}))


def _passing_on(call: cst.Call, name: str) -> cst.Call:
    new = cst.Arg(cst.Name(name), star="**")
    return call.with_changes(args=inserted(call.args, len(call.args), new, call.whitespace_before_args))
