"""What became of an upstream parameter, as far as its source proves it."""

import ast
import difflib
import re
from collections.abc import Iterator

from m2m.analysis.changes.bodies import is_placeholder, tree_of
from m2m.analysis.changes.notices import is_notice
from m2m.analysis.changes.parameters import renamed_parameters
from m2m.codemod.fixing.parameter_uses import are_alike, uses
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.values import Member, Ref
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t

_MAPS_KEYWORDS = re.compile(r"(?i)renam|alias|deprecat\w*_(kw|arg|param)")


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
    pairs = same_slots(old, new).items()
    return {was: now for was, now in pairs if _is_renamed_in_place(old, new, was, now)}


def successor(old: Signature, new: Signature, name: str) -> str | None:
    """The parameter that does the job of one that is gone: the old code hands the value to it, or it is used alike."""
    if named := {other for other in _handed_to(old, name) if other in new.names}:
        return named.pop() if len(named) == 1 else None
    if name not in old.names:
        return None
    fresh = (now for now in new.names if now not in old.names and _slot(old, name)[1:] == _slot(new, now)[1:])
    alike = [now for now in fresh if _is_used_alike(old, new, name, now)]
    return renamed(old, new).get(name) or (alike[0] if len(alike) == 1 else None)


def is_default(view: View, signature: Signature, name: str, value: Ref, code: str) -> bool:
    """Whether an argument is the parameter's default: the same literal, or a name for the same definition.

    One false value is as good as another for a parameter that is only tested.
    """
    default = declaration(signature, name)[1]
    if default is not None and (is_literal(default) or ast.unparse(default) in ("[]", "{}")):
        texts = {ast.unparse(default), _normal(code)}
        return len(texts) == 1 or (texts <= {"None", "False", "0"} and _is_only_tested(signature, name))
    written = next((p.default for p in signature.parameters if p.name == name), None)
    if written is None:
        return False
    found = [view.types.binding(signature.scope, written), view.types.binding(value.scope, value.term)]
    origins = [view.names.origin(member) for member in found if isinstance(member, Member)]
    return len(origins) == 2 and origins[0] == origins[1]


def is_ignored(view: View, signature: Signature, name: str) -> bool:
    """Whether the upstream takes a keyword and does nothing with its value. Warning about it counts as nothing."""
    func = signature.func
    tree = tree_of(func.function.text) if func else None
    if func is None or tree is None or "locals()" in func.function.bare_code:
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


def _is_renamed_in_place(old: Signature, new: Signature, was: str, now: str) -> bool:
    """Where the module shows no use, the same place, type and default count only with a name that is much the same."""
    alike = _is_used_alike(old, new, was, now)
    return difflib.SequenceMatcher(None, was, now).ratio() > 0.7 if alike is None else alike


def _is_used_alike(old: Signature, new: Signature, was: str, now: str) -> bool | None:
    """None if nothing shows it. A value that is only stored or handed on is followed through its module."""
    if old.func and new.func:
        alike = are_alike(uses([old.func.function], was), uses([new.func.function], now))
        if alike is not None:
            return alike
    before, after = (side.module.outline.functions for side in (old, new))
    return are_alike(uses(before, was, attributes=True), uses(after, now, attributes=True))


def _handed_to(signature: Signature, name: str) -> Iterator[str]:
    """The parameters to which the code gives the value of a deprecated one, if it does nothing else with that."""
    func = signature.func
    if func is None or (tree := tree_of(func.function.text)) is None:
        return
    for mark in func.function.decorators:
        if isinstance(mark, t.Call) and _MAPS_KEYWORDS.search(t.leaf(mark)) and not t.keyword_of(mark, "mapping"):
            words = {t.text_of(part) for part in t.parts(mark)} | {key for key, _ in mark.keywords}
            yield from (other for other in signature.names if name in words and other in words and other != name)
    targets, others = set(), 0
    pending: list[ast.AST] = list(tree.body)
    while pending:
        match node := pending.pop():
            case ast.Assign([ast.Name(target)], value) if _is_value_of(value, name) and target in signature.names:
                targets.add(target)
            case ast.If(test, body, orelse) if _asks_if_given(test):
                pending += [*body, *orelse]
            case ast.stmt() if not is_notice(node) and not isinstance(node, ast.Raise | ast.Delete):
                others += any(_is_value_of(part, name) for part in ast.walk(node))
    yield from () if others else targets


def _asks_if_given(test: ast.expr) -> bool:
    """Whether a test is one such as `size is not None` or `"size" in kwargs`, and so weighs no values."""
    match test:
        case ast.Name() | ast.Compare(ast.Constant(), [ast.In() | ast.NotIn()], [ast.Name()]):
            return True
        case ast.Compare(ast.Name(), [ast.Is() | ast.IsNot()]) | ast.Compare(
            ast.Name(), [ast.Eq() | ast.NotEq()], [ast.Constant()]
        ):
            return True
        case ast.BoolOp(_, values):
            return all(map(_asks_if_given, values))
    return False


def _is_value_of(node: ast.AST, name: str) -> bool:
    """`name`, `kwargs["name"]` or `kwargs.pop("name")`."""
    match node:
        case ast.Name(word) | ast.Subscript(ast.Name(), ast.Constant(word)):
            return word == name
        case ast.Call(ast.Attribute(ast.Name(), "pop" | "get"), [ast.Constant(word), *_]):
            return word == name
    return False


def _normal(code: str) -> str:
    try:
        return ast.unparse(ast.parse(f"({code})", mode="eval"))
    except SyntaxError:
        return code


def _is_only_tested(signature: Signature, name: str) -> bool:
    """Whether nothing but a parameter's truth is read."""
    func = signature.func
    if func is None or func.owner or "locals()" in func.function.bare_code or not (tree := tree_of(func.function.text)):
        return False
    tests = {node.test for node in ast.walk(tree) if isinstance(node, ast.If | ast.IfExp | ast.While)}
    tests |= {node.operand for node in ast.walk(tree) if isinstance(node, ast.UnaryOp) and type(node.op) is ast.Not}
    reads = (node for node in _working(tree) if isinstance(node, ast.Name) and type(node.ctx) is ast.Load)
    return all(node in tests for node in reads if node.id == name)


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
                tests += all(is_notice(each) or ".pop(" in ast.unparse(each) for each in body)
    return pops > 0 and mentions == pops + tests


def _working(node: ast.AST) -> Iterator[ast.AST]:
    """Every node of a tree, except those that only give a warning."""
    if not is_notice(node):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _working(child)
