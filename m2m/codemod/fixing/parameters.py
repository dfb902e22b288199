"""What became of an upstream parameter, as far as its source proves it."""

import ast
import re
from collections.abc import Iterator

from m2m.analysis.changes.bodies import is_placeholder, statements, tree_of
from m2m.analysis.changes.parameters import renamed_parameters
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.view import View
from m2m.semantic.syntax.code import Function


def declaration(signature: Signature, name: str) -> tuple[ast.expr | None, ast.expr | None]:
    """The annotation and the default of a parameter, or of the field behind one."""
    if tree := tree_of(signature.func.function.text) if signature.func else None:
        args = tree.args
        positional = [*args.posonlyargs, *args.args]
        defaults = [*[None] * (len(positional) - len(args.defaults)), *args.defaults, *args.kw_defaults]
        pairs = zip([*positional, *args.kwonlyargs], defaults, strict=True)
        return next(((arg.annotation, default) for arg, default in pairs if arg.arg == name), (None, None))
    written = next((p.default for p in signature.parameters if p.name == name), None)
    value = getattr(written, "value", signature)
    return None, ast.Constant(value) if isinstance(value, str | int | float | None) else None


def is_literal(node: ast.expr | None) -> bool:
    """Whether it means the same in any file."""
    parts = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.unaryop, ast.expr_context)
    return node is not None and all(isinstance(part, parts) for part in ast.walk(node))


def same_slots(old: Signature, new: Signature) -> dict[str, str]:
    """The parameters with a new name whose place, type and default stayed."""
    pairs = renamed_parameters(old, new).items()
    return {was: now for was, now in pairs if _slot(old, was) == _slot(new, now)}


def renamed(old: Signature, new: Signature) -> dict[str, str]:
    """The parameters of `same_slots` that the body uses as before, which shows that they were only renamed."""
    return {was: now for was, now in same_slots(old, new).items() if _is_used_alike(old, new, was, now)}


def is_ignored(view: View, signature: Signature, name: str) -> bool:
    """Whether the upstream takes a keyword and does nothing with its value. Warning about it counts as nothing."""
    func = signature.func
    tree = tree_of(func.function.text) if func else None
    if func is None or tree is None or "locals()" in func.function.text:
        return False
    if name not in signature.names:
        return _is_popped_unread(tree, name)
    if is_placeholder(func.function.text) or not _is_unread(tree, name):
        return False
    # A subclass may read what its base ignores.
    modules = view.search_upstream(name, rf"def {re.escape(func.name)}\(") if func.owner else []
    kin = (f for m in modules for f in m.outline.functions if f.name == func.name != "__init__" and name in f.text)
    return all(other is None or _is_unread(other, name) for other in (tree_of(f.text) for f in kin))


def _slot(signature: Signature, name: str) -> list[object]:
    passing = next(p.passing for p in signature.parameters if p.name == name)
    return [passing, *(ast.dump(node) if node else "" for node in declaration(signature, name))]


def _is_used_alike(old: Signature, new: Signature, was: str, now: str) -> bool:
    if not old.func or not new.func:
        return _words(was) & _words(now) != set()
    before, after = _uses([old.func.function], was, now), _uses([new.func.function], now, was)
    if not before and not after:
        # An abstract method says nothing, so its implementations in the same module speak for it.
        before, after = _uses(list(_namesakes(old)), was, now), _uses(list(_namesakes(new)), now, was)
    return before == after or 2 * len(before & after) > max(len(before), len(after))


def _words(name: str) -> set[str]:
    return {word[:4] for word in name.lower().split("_") if word}


def _namesakes(signature: Signature) -> Iterator[Function]:
    return (each for each in signature.module.outline.functions if signature.func and each.name == signature.func.name)


def _uses(functions: list[Function], name: str, other: str) -> set[str]:
    """The statements that mention a name, with both names left out: an attribute or a key may keep the old one."""
    word, either = (re.compile(rf"\b({names})\b") for names in (re.escape(name), f"{name}|{other}"))
    lines = (line.strip() for function in functions for line in statements(function.text))
    return {either.sub("?", line) for line in lines if word.search(line)}


def _is_unread(tree: ast.AST, name: str) -> bool:
    return not any(isinstance(n, ast.Name) and n.id == name and isinstance(n.ctx, ast.Load) for n in _working(tree))


def _is_popped_unread(tree: ast.AST, name: str) -> bool:
    """`kwargs.pop("name")` as a statement, with no other mention than a test for the key."""
    mentions = sum(isinstance(node, ast.Constant) and node.value == name for node in _working(tree))
    pops = tests = 0
    for node in _working(tree):
        match node:
            case ast.Expr(ast.Call(ast.Attribute(_, "pop"), [ast.Constant(key), *_])) if key == name:
                pops += 1
            case ast.If(ast.Compare(ast.Constant(key), [ast.In()]), body, []) if key == name:
                tests += all(_only_warns(each) or ".pop(" in ast.unparse(each) for each in body)
    return pops > 0 and mentions == pops + tests


def _working(node: ast.AST) -> Iterator[ast.AST]:
    """Every node of a tree, except those that only give a warning."""
    if not _only_warns(node):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _working(child)


def _only_warns(node: ast.AST) -> bool:
    match node:
        case ast.If(test, body, []) if not any(isinstance(part, ast.Call) for part in ast.walk(test)):
            return all(map(_only_warns, body))
        case ast.Expr(ast.Call(ast.Attribute(attr=callee) | ast.Name(id=callee))):
            return callee.startswith("warn")
    return isinstance(node, ast.Import)
