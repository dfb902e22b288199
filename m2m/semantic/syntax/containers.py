"""The terms for dicts and lists that are built by a call or a comprehension, or changed in place."""

from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.terms import OPAQUE, Term

MUTATORS = frozenset({"pop", "update", "setdefault", "append"})


def picked_keys(key: Term, tests: list[Term]) -> Term:
    """The keys of a dict comprehension. They are opaque under a test that may depend on what the callee takes."""
    for test in tests:
        match test:
            case t.Operation("In", (_, t.Argument())) | t.Operation("IsNot", (_, t.Literal())):
                continue
            case t.Operation("In", (item, allowed)) if item is key and isinstance(key, t.Index) and len(tests) == 1:
                return t.Item(allowed)
        return OPAQUE
    return key


def entries_of(call: t.Call) -> tuple[tuple[Term | None, Term], ...]:
    """The entries that `dict(...)` or `update(...)` is given."""
    named = ((None if name is None else t.Literal(name), value) for name, value in call.keywords)
    return (*((None, arg) for arg in call.args), *named)


def after_mutation(method: t.Attribute, call: t.Call) -> Term:
    """What a dict or a list holds after a call of one of `MUTATORS`."""
    if method.name == "update":
        return t.DictOf(((None, method.base), *entries_of(call)))
    if not call.args:
        return method.base
    if method.name == "append":
        return t.When(OPAQUE, method.base, t.ListOf(call.args))
    if method.name == "pop":
        return t.Without(method.base, call.args[0])
    return t.DictOf(((None, method.base), (call.args[0], call.args[-1])))
