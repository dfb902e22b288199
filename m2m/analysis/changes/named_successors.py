"""The successor that a definition's old source names: what it re-exports, aliases, wraps or tells callers to use."""

import ast
from collections.abc import Iterator

import msgspec

from m2m.analysis.changes.bodies import tree_of
from m2m.analysis.changes.notices import announces, is_notice, names_in, working_body
from m2m.analysis.changes.proofs import Proof
from m2m.semantic.inference.values import Class, External, Func, Member
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassDef, Function, ReturnSite, is_receiver
from m2m.semantic.syntax.file_names import last_name
from m2m.semantic.syntax.summarize import FunctionNode

Target = Member | str
"""An upstream definition at the old end, or a dotted name outside the upstream."""


class NamedSuccessor(msgspec.Struct, frozen=True):
    symbol: str
    proof: Proof


def named_successor(old: View, new: View, gone: Member) -> NamedSuccessor | None:
    """None unless the source names exactly one, and the new end has it."""
    definition = gone.definition
    if len(t.alternatives(gone.term)) > 1 or gone.on_instance:
        return None
    target, proof = None, Proof.WRAPPER
    if definition is None or definition.name != gone.name:
        target, proof = _aliased(old, gone), Proof.ALIAS
    elif isinstance(definition, ClassDef):
        target = _only_base(old, Class(gone.scope, definition))
    elif tree := tree_of(definition.text):
        target = _wrapped(old, gone, definition, tree)
        if target is None:
            target, proof = _recommended(old, gone, definition, tree), Proof.MESSAGE
    if isinstance(target, Member):
        target = target.symbol if target != gone and _is_kept(new, target) else None
    return NamedSuccessor(target, proof) if target else None


def _aliased(view: View, gone: Member) -> Target | None:
    """For `from other import name`, `old = new` and `old = deprecated(new)`."""
    term = gone.term
    if isinstance(term, t.Call) and term.args and "deprecat" in t.leaf(term).lower():
        term = term.args[0]
    return _target(view, gone, gone.scope, term)


def _target(view: View, gone: Member, scope: Scope, term: t.Term) -> Target | None:
    """What a name means, if it could stand for `gone`: a member of its class for a member, and else a module's name."""
    if isinstance(term, t.Imported) and not view.context.upstream.owns(scope.module.absolute(term.module)):
        return None if gone.owner else ".".join(filter(None, (term.module, term.name)))
    if gone.owner:
        own = isinstance(term, t.Defined) or (isinstance(term, t.Attribute) and is_receiver(term.base))
        found = view.classes.lookup(gone.owner, t.leaf(term), None) if own else None
        return found if isinstance(found, Member) else None
    if not isinstance(term, t.Global | t.Imported | t.Attribute | t.Defined):
        return None
    match view.types.of(scope, term):
        case (External(name),):
            return name if not isinstance(term, t.Attribute) or _is_module(view, scope, term.base) else None
        case (Func(receiver=None, owner=None) | Class() as value,):
            found = view.names.own(value.module, value.name)
            return found if isinstance(found, Member) and found.symbol == value.symbol else None
    bound = view.types.binding(scope, term)
    return view.names.origin(bound) if isinstance(bound, Member) and bound.name else None


def _is_module(view: View, scope: Scope, term: t.Term) -> bool:
    """Whether a name was bound by `import module`. What `from other import name` gives may be a class."""
    bound = view.types.binding(scope, term) if isinstance(term, t.Global) else None
    term = bound.term if isinstance(bound, Member) else term
    return isinstance(term, t.Imported) and term.name is None


def _wrapped(view: View, gone: Member, function: Function, tree: FunctionNode) -> Target | None:
    """What a function calls, if it only warns and hands its arguments on unchanged."""
    match working_body(tree.body):
        case [ast.Return(ast.Await(value) | value)]:
            pass
        case _:
            return None
    if function.is_property:
        fits = isinstance(value, ast.Attribute)
    else:
        fits = isinstance(value, ast.Call) and _hands_on(tree, value, bound=_is_bound(function))
    exits = [site.term for site in gone.scope.sites(function) if isinstance(site, ReturnSite)] if fits else []
    if len(exits) != 1:
        return None
    inner = gone.scope.enter(function)
    if not isinstance(value, ast.Call):
        return _target(view, gone, inner, exits[0])
    call = next((part for part in t.parts(exits[0]) if isinstance(part, t.Call)), None)
    target = _target(view, gone, inner, call.callee) if call else None
    if isinstance(target, str):
        # The other library's defaults cannot be seen.
        plain = not _defaults(tree) and not value.keywords[: -1 if tree.args.kwarg else None]
        return target if plain and not function.is_async and not _decorators(function) else None
    return target if target and _takes_the_calls(view, target, function, tree) else None


def _only_base(view: View, cls: Class) -> Target | None:
    """The base of a deprecated class that adds nothing to it but the warning."""
    definition = cls.definition
    trees = [tree_of(method.text) for method in definition.methods]
    if len(definition.bases) != 1 or definition.owner or not definition.members.keys() <= {"__init__", "__new__"}:
        return None
    marks = ["deprecat" in t.leaf(decorator).lower() for decorator in definition.decorators]
    if not all(marks) or not all(tree and _only_calls_super(tree) for tree in trees):
        return None
    warns = any(tree and _notices(tree) for tree in trees)
    member = view.names.own(cls.module, cls.name)
    return (
        _target(view, member, cls.scope, definition.bases[0])
        if isinstance(member, Member) and (marks or warns)
        else None
    )


def _only_calls_super(tree: FunctionNode) -> bool:
    match working_body(tree.body):
        case [ast.Expr(ast.Call() as call) | ast.Return(ast.Call() as call)]:
            to_super = ast.unparse(call.func).startswith("super(") and last_name(call.func) == tree.name
            return to_super and not _defaults(tree) and _hands_on(tree, call, bound=tree.name == "__init__")
    return False


def _recommended(view: View, gone: Member, function: Function, tree: FunctionNode) -> Target | None:
    """The one function that a deprecation message names, if it takes the same calls and the body does not adapt it."""
    words = {word for notice in _notices(tree) for word in names_in(notice)}
    marks = (part for each in function.decorators if "deprecat" in t.leaf(each).lower() for part in t.parts(each))
    words.update(word for part in marks if (text := t.text_of(part)) for word in names_in(ast.Constant(text)))
    found = {member for word in words for member in _meanings(view, gone, word) if member.name != gone.name}
    if len(found) != 1:
        return None
    target = found.pop()
    used = {
        getattr(node, "id", getattr(node, "attr", "")) for line in working_body(tree.body) for node in ast.walk(line)
    }
    return target if target.name not in used and _takes_the_calls(view, target, function, tree, True) else None


def _meanings(view: View, gone: Member, word: str) -> Iterator[Member]:
    module, _, name = word.rpartition(".")
    if gone.owner:
        lookups = [view.classes.lookup(gone.owner, name, None)]
    else:
        homes = [module] if module else [gone.module.name, gone.module.name.partition(".")[0]]
        lookups = [view.names.lookup(home, name) for home in homes if view.context.upstream.owns(home)]
    yield from (view.names.origin(member) for member in lookups if isinstance(member, Member) and member.name)


def _notices(tree: FunctionNode) -> list[ast.AST]:
    """The warnings that every call gives."""
    return [line for line in tree.body if isinstance(line, ast.Expr) and is_notice(line)]


def _hands_on(tree: FunctionNode, call: ast.Call, bound: bool) -> bool:
    """Whether a call passes each parameter of a function once, in its own place or under its own name, and no more."""
    args = tree.args
    names = [arg.arg for arg in (*args.posonlyargs, *args.args)][bound:]
    count = sum(not isinstance(arg, ast.Starred) for arg in call.args)
    wanted = [*names[:count], *(f"{name}={name}" for name in (*names[count:], *(arg.arg for arg in args.kwonlyargs)))]
    wanted += [f"*{args.vararg.arg}"] if args.vararg else []
    wanted += [f"**{args.kwarg.arg}"] if args.kwarg else []
    if len(call.args) + len(call.keywords) != len(wanted):
        return False
    given = [ast.unparse(each) for each in (*call.args, *call.keywords)]
    return given[:count] == wanted[:count] and sorted(given) == sorted(wanted)


def _takes_the_calls(view: View, target: Member, function: Function, tree: FunctionNode, strict: bool = False) -> bool:
    """Whether a target has the function's parameters, in their order and with their defaults.

    With `strict` it must also promise the same result, and `*args` and `**kwargs` do not stand in for parameters.
    """
    other = target.definition
    theirs = tree_of(other.text) if isinstance(other, Function) else None
    if not isinstance(other, Function) or theirs is None:
        return False
    if other.is_async != function.is_async or not _decorators(function) <= _decorators(other):
        return False
    own, others = ([arg.arg for arg in (*each.args.posonlyargs, *each.args.args)] for each in (tree, theirs))
    if strict and (
        own != others[: len(own)] or tree.args.vararg or tree.args.kwarg or not _same(tree.returns, theirs.returns)
    ):
        return False
    # A parameter that has another name is passed by position, and must be one that has no default.
    same_places = all(name == others[n] or name not in others for n, name in enumerate(own[: len(others)]))
    forms = [_decorators(each) & {"property", "staticmethod", "classmethod"} for each in (function, other)]
    return same_places and forms[0] == forms[1] and _defaults(tree).items() <= _defaults(theirs).items()


def _same(one: ast.expr | None, other: ast.expr | None) -> bool:
    return one is None or other is None or ast.dump(one) == ast.dump(other)


def _defaults(tree: FunctionNode) -> dict[str, str]:
    args = tree.args
    pairs = [*zip([*args.posonlyargs, *args.args][::-1], args.defaults[::-1], strict=False)]
    return {
        arg.arg: ast.dump(value)
        for arg, value in (*pairs, *zip(args.kwonlyargs, args.kw_defaults, strict=True))
        if value
    }


def _decorators(function: Function) -> set[str]:
    return {name for name in function.decorator_names if not announces(ast.Name(name))}


def _is_bound(function: Function) -> bool:
    return function.owner is not None and "staticmethod" not in function.decorator_names


def _is_kept(new: View, target: Member) -> bool:
    if target.owner is None:
        return isinstance(new.names.lookup(target.module.name, target.name), Member)
    owners = new.types.attribute(new.types.module(target.module.name), target.owner.name, target.module)
    return any(isinstance(new.types.lookup(owner, target.name), Member) for owner in owners)
