"""A call whose arguments no longer fit: one was renamed, has another position, or made no difference and is gone."""

import ast
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import libcst as cst

from m2m.analysis.rest_keywords import IgnoredKeyword
from m2m.analysis.rules.calls import RefusedArguments, ShiftedArgument
from m2m.analysis.rules.deprecations import Deprecated
from m2m.codemod.editing.layout import is_pure, without, without_arguments
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.document import leaf, text_of, with_text
from m2m.codemod.fixing.headers import TIGHT
from m2m.codemod.fixing.model import Change, Fix
from m2m.codemod.fixing.parameters import is_literal
from m2m.codemod.fixing.rebinding import Rebinding
from m2m.codemod.fixing.routes import ArgumentRoute, Key
from m2m.codemod.fixing.task import FixSite, Task, fixes
from m2m.codemod.gates.references import references
from m2m.model.findings import Severity
from m2m.semantic.inference.arguments import Arguments, Given
from m2m.semantic.inference.values import Ref
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, Site

Entry = cst.Arg | cst.DictElement


@fixes(RefusedArguments, ShiftedArgument, IgnoredKeyword, Deprecated)
def follow(task: Task) -> Fix | None:
    finding = task.finding
    if (deprecated := Deprecated.of(finding)) and not deprecated.by_position:
        return None
    if (details := RefusedArguments.of(finding)) and details.via_dict is not None:
        return _at_dict(task, details.via_dict)
    for place in task.places(CallSite):
        if not (place.catches and finding.severity is Severity.REVIEW) and (fix := _at_call(task, place)):
            return fix
    return None


def _at_call(task: Task, place: FixSite[CallSite]) -> Fix | None:
    old, new = ArgumentRoute.of_call(place.old), ArgumentRoute.of_call(place.new)
    meant = (task.finding.symbol, f"{task.finding.symbol}.__init__")
    if not old or not new or all(signature.symbol not in meant for signature in old.passage.signatures):
        return None
    entry = cache(partial(_entry, task, task.call(place)))
    own = [each.module.path for each in old.passage.signatures if not each.module.upstream]
    return _fix(task, place, old, new, ArgumentRoute.of_call(place.release) if place.release else None, entry, own)


def _at_dict(task: Task, spreader: str) -> Fix | None:
    """The fix for a dict of keywords that is built here, and spread into the call elsewhere."""
    document, line = task.document, task.finding.line
    dicts = [*document.nodes(cst.Dict), *(call for call in document.nodes(cst.Call) if leaf(call) == "dict")]
    entries = {k: e for node in dicts if document.lines(node)[0] == line for k, e in _entries(node).items()}
    place = next((p for p in task.work.places(document.path, Site) if p.lines[0] >= line), None)
    if place is None:
        return None
    given = Arguments([], {key: Given(Ref(place.old.scope, t.OPAQUE)) for key in entries}, more_keywords=True)
    old, new = (ArgumentRoute.of_symbol(view, task.finding.symbol, given) for view in (task.old, task.new))
    if not old or not new:
        return None
    release = ArgumentRoute.of_symbol(place.release.view, task.finding.symbol, given) if place.release else None
    readers = [document.path, *task.work.mentioning(spreader)]
    return _fix(task, place, old, new, release, lambda key: entries[str(key)], readers)


def _fix(
    task: Task,
    place: FixSite[Any],
    old: ArgumentRoute,
    new: ArgumentRoute,
    release: ArgumentRoute | None,
    entry: Callable[[Key], Entry],
    on_the_way: list[str],
) -> Fix | None:
    """`on_the_way` are the downstream files whose code has the keywords as a dict, before the upstream gets them."""
    plan = Rebinding(old, new, lambda key: _value(task, entry(key).value)).plan()
    for key in plan.dropped:
        if not is_pure(entry(key).value):
            raise UnsafeEdit(f"computing `{plan.title(key)}` may have effects")
    for key in (key for key in (*plan.keywords, *plan.dropped) if isinstance(key, str)):
        for path in dict.fromkeys(on_the_way):
            if line := task.work.document(path).key_readers.get(key):
                raise UnsafeEdit(f"`{path}:{line}` may read the key `{key}` from the same dict")
    gated = place.release is not None and not (release and plan.suits(release, not task.work.supports_unseen))
    return task.fix(plan.summary(), list(_changes(task, plan, entry, gated))) if plan else None


def _value(task: Task, node: cst.BaseExpression) -> str:
    """The code of an argument or, for a variable that is set once to a literal, of that literal."""
    document = task.document
    value = document.source.names.values.get(node.value) if isinstance(node, cst.Name) else None
    if value and is_literal(value) and not references(task.work.files, document.path, leaf(node)):
        return ast.unparse(value)
    return document.code(node)


def _changes(task: Task, plan: Rebinding, entry: Callable[[Key], Entry], gated: bool) -> Iterator[Change]:
    for key, name in plan.keywords.items():
        yield task.replace(entry(key), partial(_renamed, name=name), gated)
    # libcst lets no positional argument follow a keyword, even one that is about to go.
    first = min((key for key in plan.keywords if isinstance(key, int)), default=None)
    for key in (key for key in plan.dropped if first is not None and isinstance(key, int) and key > first):
        yield task.replace(entry(key), partial(_renamed, name="dropped"), gated)
    # Keywords first, and then from the last position down, so that each drop leaves the others where they are.
    for key in sorted(plan.dropped, key=lambda key: (0, -key) if isinstance(key, int) else (-1, 0)):
        yield task.replace(task.document.parent(entry(key)), partial(_dropped, key=key), gated)


def _renamed(entry: Entry, name: str) -> Entry:
    if isinstance(entry, cst.DictElement) and isinstance(entry.key, cst.SimpleString):
        return entry.with_changes(key=with_text(entry.key, name))
    if isinstance(entry, cst.Arg) and not entry.keyword:
        value = entry.value
        if isinstance(value, cst.GeneratorExp | cst.NamedExpr) and not value.lpar:
            value = value.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
        return entry.with_changes(keyword=cst.Name(name), equal=TIGHT, value=value)
    return entry.with_changes(keyword=cst.Name(name))


def _dropped(holder: cst.Call | cst.Dict, key: Key) -> cst.Call | cst.Dict:
    if isinstance(holder, cst.Call):
        entry = holder.args[key] if isinstance(key, int) else _entries(holder)[key]
        return without_arguments(holder, lambda arg: arg is entry)
    unwanted = _entries(holder)[str(key)]
    elements, closing = without(holder.elements, lambda each: each is unwanted, holder.rbrace.whitespace_before)
    return holder.with_changes(elements=elements, rbrace=cst.RightCurlyBrace(closing)) if elements else cst.Dict([])


def _entries(node: cst.CSTNode) -> dict[str, Entry]:
    if isinstance(node, cst.Call):
        return {arg.keyword.value: arg for arg in node.args if arg.keyword}
    elements = (each for each in node.elements if isinstance(each, cst.DictElement)) if type(node) is cst.Dict else ()
    return {key: each for each in elements if isinstance(each.key, cst.SimpleString) and (key := text_of(each.key))}


def _entry(task: Task, call: cst.Call, key: Key) -> Entry:
    """Where an argument is written: in the call, or in a dict that is built for this call alone."""
    document, function = task.document, task.document.nearest(call, cst.FunctionDef)
    if isinstance(key, int):
        if any(arg.star == "*" for arg in call.args):
            raise UnsafeEdit("the positions of its arguments are known only at run time")
        return call.args[key]
    holders: list[cst.CSTNode] = [call]
    for spread in (arg.value for arg in call.args if arg.star == "**"):
        mentions = document.variables(leaf(spread), function)
        is_private = len(mentions) == 2 and (function or not references(task.work.files, document.path, leaf(spread)))
        assignment = document.nearest(mentions[0], cst.Assign) if is_private else None
        holders.append(assignment.value if assignment and len(assignment.targets) == 1 else spread)
    holders[1:] = (each for each in holders[1:] if isinstance(each, cst.Dict) or leaf(each) == "dict")
    if found := [_entries(holder)[key] for holder in holders if key in _entries(holder)]:
        return found[0]
    raise UnsafeEdit(f"`{key}` is set elsewhere, and may serve other calls")
