"""Simplifying the expressions around a gate whose value is settled.

A settled gate is first replaced by a placeholder name. Only those are folded, never a `True` that a person wrote.
"""

import libcst as cst

from m2m.codemod.editing.layout import is_pure
from m2m.codemod.editing.source_file import UnsafeEdit

PLACEHOLDERS = {True: "__m2m_true__", False: "__m2m_false__"}

_ATOMS = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.SimpleString, cst.List, cst.Dict, cst.Set)


def settled(node: cst.CSTNode) -> bool | None:
    """The value of a placeholder."""
    if isinstance(node, cst.Name) and node.value in PLACEHOLDERS.values():
        return node.value == PLACEHOLDERS[True]
    return None


def fold(node: cst.BaseExpression) -> cst.BaseExpression:
    """One step that keeps the expression's value. Its operands have been folded already."""
    match node:
        case cst.UnaryOperation(operator=cst.Not()) if (value := settled(node.expression)) is not None:
            return _constant(not value)
        case cst.UnaryOperation(operator=cst.Not()):
            return node.with_changes(expression=as_test(node.expression, strict=False))
        case cst.BooleanOperation():
            return _fold_boolean(node)
        case cst.Comparison(comparisons=[target]):
            return _fold_comparison(node, target)
        case cst.IfExp():
            test = as_test(node.test)
            if (value := settled(test)) is None:
                return node.with_changes(test=test)
            return _in_place_of(node, node.body if value else node.orelse)
    return node


def as_test(node: cst.BaseExpression, strict: bool = True) -> cst.BaseExpression:
    """Simplify further where only truth matters. If `strict`, refuse to leave a test that cannot vary."""
    if not isinstance(node, cst.BooleanOperation):
        return node
    left, right = as_test(node.left, strict), as_test(node.right, strict)
    if left is node.left and right is node.right and settled(right) is None:
        return node
    node = node.with_changes(left=left, right=right)
    if settled(left) is None and settled(right) is not None:
        if settled(right) is isinstance(node.operator, cst.And):
            return _in_place_of(node, left)
        if is_pure(left):
            return right
        if strict:
            raise UnsafeEdit("a call before it in the same condition may have effects")
    return _fold_boolean(node)


def bare(node: cst.BaseExpression) -> cst.BaseExpression:
    """Without the parentheses that it no longer needs as the whole value or test of a statement."""
    if isinstance(node, cst.Tuple | cst.GeneratorExp | cst.NamedExpr | cst.Yield):
        return node
    stripped = node.with_changes(lpar=(), rpar=())
    return node if _spans_lines(stripped) and not isinstance(node, _ATOMS) else stripped


def _constant(value: bool) -> cst.Name:
    return cst.Name(PLACEHOLDERS[value])


def _fold_boolean(node: cst.BooleanOperation) -> cst.BaseExpression:
    neutral = isinstance(node.operator, cst.And)
    if (value := settled(node.left)) is not None:
        return _in_place_of(node, node.right) if value is neutral else _constant(value)
    if (value := settled(node.right)) is not None and _is_bool(node.left):
        if value is neutral:
            return _in_place_of(node, node.left)
        if is_pure(node.left):
            return _constant(value)
    # In `a and True and b` the constant stands between two operands, and is never the result.
    left = node.left
    if isinstance(left, cst.BooleanOperation) and type(left.operator) is type(node.operator):
        if settled(left.right) is neutral:
            return node.with_changes(left=_in_place_of(left, left.left))
        if settled(left.right) is not None:
            return _in_place_of(node, left)
    return node


def _fold_comparison(node: cst.Comparison, target: cst.ComparisonTarget) -> cst.BaseExpression:
    value, other = settled(node.left), target.comparator
    if value is None or not isinstance(other, cst.Name) or other.value not in ("True", "False"):
        return node
    if not isinstance(target.operator, cst.Is | cst.Equal | cst.IsNot | cst.NotEqual):
        return node
    return _constant((other.value == str(value)) is isinstance(target.operator, cst.Is | cst.Equal))


def _is_bool(node: cst.BaseExpression) -> bool:
    """Not `a < b`, which gives an array for arrays."""
    match node:
        case cst.UnaryOperation(operator=cst.Not()) | cst.Call(func=cst.Name(value="isinstance" | "hasattr" | "bool")):
            return True
        case cst.Comparison():
            return all(isinstance(part.operator, cst.Is | cst.IsNot | cst.In | cst.NotIn) for part in node.comparisons)
    return False


def _in_place_of(whole: cst.BaseExpression, part: cst.BaseExpression) -> cst.BaseExpression:
    """A part binds at least as tightly as its whole, but may need the whole's parentheses."""
    if part.lpar or not whole.lpar or isinstance(part, _ATOMS):
        return part
    return part.with_changes(lpar=whole.lpar, rpar=whole.rpar)


def _spans_lines(node: cst.CSTNode) -> bool:
    return "\n" in cst.Module([]).code_for_node(node)
