"""Whether the variables of ported statements mean in the copy what they mean in the upstream."""

import ast
from collections.abc import Iterable, Iterator, Sequence

from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.porting.merge import Hunk, Insert, Retest, Swap
from m2m.codemod.porting.steps import MergeStep, every
from m2m.semantic.syntax.file_names import Function, bound_name


def arriving(hunks: Iterable[Hunk]) -> list[MergeStep]:
    """The upstream's steps that the hunks bring. Of a new test, that is only the head."""
    return [step for hunk in hunks for step in ([hunk.new] if isinstance(hunk, Retest) else every(hunk.new))]


def merged(own: Sequence[MergeStep], hunks: Sequence[Hunk]) -> Iterator[MergeStep]:
    """Each step of the copy as main will run it, in source order."""
    swaps = {step: hunk for hunk in hunks if isinstance(hunk, Swap) for step in hunk.own}
    tests = {hunk.own: hunk.new for hunk in hunks if isinstance(hunk, Retest)}
    inserts = {(hunk.beside, hunk.after): hunk.new for hunk in hunks if isinstance(hunk, Insert)}

    def walk(block: Sequence[MergeStep]) -> Iterator[MergeStep]:
        for step in block:
            yield from every(inserts.get((step, False), ()))
            if step not in swaps:
                yield tests.get(step, step)
                yield from (inner for each in step.blocks for inner in walk(each))
            elif step is swaps[step].own[0]:
                yield from every(swaps[step].new)
            yield from every(inserts.get((step, True), ()))

    return walk(own)


def reads(steps: Iterable[MergeStep]) -> set[str]:
    """The names that the steps read, but for those of a comprehension or a lambda."""
    found: set[str] = set()
    for step in steps:
        names = [node for node in step.parts if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store)]
        if isinstance(step.node, ast.AugAssign) and isinstance(step.node.target, ast.Name):
            names.append(step.node.target)
        found |= {node.id for node in names if node not in step.inner_names}
    return found


def binds(steps: Iterable[MergeStep]) -> set[str]:
    return {name for step in steps for node in step.parts if node not in step.inner_names for name in _bound(node)}


def parameters(function: Function) -> set[str]:
    return {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}


class Variables:
    """The parameters and other variables of one function."""

    def __init__(self, function: Function, body: Iterable[MergeStep]) -> None:
        self.steps = list(body)
        self.parameters = parameters(function)
        self.all = self.parameters | binds(self.steps)

    def read_too_early(self, names: set[str]) -> set[str]:
        """Those of the names that are read before any statement binds them."""
        bound, early = set(self.parameters), set[str]()
        for step in self.steps:
            named = {node.target.id for node in step.parts if isinstance(node, ast.NamedExpr)}
            early |= (reads([step]) & names) - bound - named
            bound |= binds([step])
        return early


def check_variables(
    old: Variables, new: Variables, own: Variables, result: Variables, ported: Sequence[MergeStep]
) -> None:
    """Raise `UnsafeEdit` if the merged function would read a variable that it lacks, or use one name for two things."""
    if any(isinstance(step.node, ast.Global | ast.Nonlocal) for step in (*new.steps, *own.steps)):
        raise UnsafeEdit("the function assigns variables outside itself")
    needed = (reads(ported) & new.all) | (own.all - own.read_too_early(own.all))
    if lacking := sorted(result.read_too_early(needed) - new.read_too_early(new.all)):
        raise UnsafeEdit(f"the merged code would read `{lacking[0]}`, which nothing here sets before")
    fresh = binds(ported) - old.all
    used = own.all | reads(own.steps)
    if taken := sorted(((fresh - {"_"}) & used) | ((reads(ported) - new.all) & own.all)):
        raise UnsafeEdit(f"the upstream's new code uses `{taken[0]}`, and this has another `{taken[0]}` already")


def _bound(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
            yield name
        case ast.alias():
            yield bound_name(node)
        case ast.MatchMapping(rest=str(name)):
            yield name
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler() if node.name:
            yield node.name
        case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
            yield name
