"""Test marks whose condition is settled: `skipif`, `xfail`, `skipIf` and `skipUnless`.

A mark that never applies is called idle.
"""

from collections.abc import Sequence

import libcst as cst
from libcst.helpers import get_full_name_for_node

from m2m.codemod.editing.layout import without, without_arguments
from m2m.codemod.gates.conditions import as_test, settled

# For each mark: the value of its condition that makes it apply, and its form without a condition.
MARKS = {"skipif": (True, "skip"), "xfail": (True, "xfail"), "skipIf": (True, "skip"), "skipUnless": (False, "skip")}


def simplify_call(call: cst.Call) -> cst.Call:
    """Make a mark that always applies unconditional, and drop an idle one from `marks=`."""
    call = _without_args(call, [arg for arg in call.args if _keyword(arg) == "marks" and is_idle(arg.value)])
    args = [arg.with_changes(value=simplify_list(arg.value)) if _keyword(arg) == "marks" else arg for arg in call.args]
    call = call.with_changes(args=args)
    condition = _condition(call)
    if condition is None:
        return call
    test = as_test(condition.value, strict=False)
    applies, plain = MARKS[_mark(call)]
    if settled(test) is applies and isinstance(call.func, cst.Attribute):
        return _without_args(call, [condition]).with_changes(func=call.func.with_changes(attr=cst.Name(plain)))
    return call.with_changes(args=[arg.with_changes(value=test) if arg is condition else arg for arg in call.args])


def simplify_list(node: cst.BaseExpression) -> cst.BaseExpression:
    """A list of marks without its idle ones. If all are idle, it is left for its owner to remove."""
    if not isinstance(node, cst.List) or is_idle(node) or not any(is_idle(element.value) for element in node.elements):
        return node
    elements, closing = without(node.elements, lambda element: is_idle(element.value), node.rbracket.whitespace_before)
    return node.with_changes(elements=elements, rbracket=cst.RightSquareBracket(closing))


def is_idle(node: cst.CSTNode) -> bool:
    """Whether a node is a mark that never applies, or a list of only those."""
    if isinstance(node, cst.List | cst.Tuple):
        return bool(node.elements) and all(is_idle(element.value) for element in node.elements)
    if not isinstance(node, cst.Call) or (condition := _condition(node)) is None:
        return False
    return settled(condition.value) is (not MARKS[_mark(node)][0])


def without_idle_decorators(node: cst.FunctionDef | cst.ClassDef) -> cst.FunctionDef | cst.ClassDef:
    kept: list[cst.Decorator] = []
    loose: list[cst.EmptyLine] = []
    for decorator in node.decorators:
        loose += decorator.leading_lines
        if not is_idle(decorator.decorator):
            kept.append(decorator.with_changes(leading_lines=loose))
            loose = []
    return node.with_changes(decorators=kept, lines_after_decorators=[*loose, *node.lines_after_decorators])


def _mark(call: cst.Call) -> str:
    """The name of the mark that a call makes. Empty for any other call, such as `pytest.xfail(...)`."""
    owner, _, name = (get_full_name_for_node(call.func) or "").rpartition(".")
    return name if owner.rpartition(".")[2] in (("mark",) if name.islower() else ("", "unittest")) else ""


def _keyword(arg: cst.Arg) -> str | None:
    return arg.keyword.value if arg.keyword else None


def _condition(call: cst.Call) -> cst.Arg | None:
    """A mark's only condition. A second argument is unittest's reason, but another condition for pytest."""
    if _mark(call) not in MARKS or any(arg.star for arg in call.args):
        return None
    conditions = [arg for arg in call.args if _keyword(arg) in (None, "condition")]
    return conditions[0] if conditions and (len(conditions) == 1 or not _mark(call).islower()) else None


def _without_args(call: cst.Call, unwanted: Sequence[cst.Arg]) -> cst.Call:
    return without_arguments(call, lambda arg: arg in unwanted) if unwanted else call
