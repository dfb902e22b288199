"""The classes of which the source shows a value being built, whatever its annotations say."""

from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Class, Func, Member, Value
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ReturnSite

_MAX_STEPS = 4

Built = frozenset[Class | None]
"""None stands for each source of the value that is no call of a class."""
_OTHER: Built = frozenset({None})


def built_classes(view: View, scope: Scope, term: t.Term) -> Built:
    """The exact classes of a value, followed back through results, attributes and names."""
    return _built(view, scope, term, _MAX_STEPS)


@remembered(_OTHER)
def _built(view: View, scope: Scope, term: t.Term, steps: int) -> Built:
    return _joined([_of_one(view, scope, option, steps) for option in t.alternatives(term)]) if steps else _OTHER


def _of_one(view: View, scope: Scope, term: t.Term, steps: int) -> Built:
    match term:
        case t.Awaited(inner):
            return _built(view, scope, inner, steps)
        case t.Call(callee):
            return _joined([_of_result(view, value, callee, steps) for value in view.types.of(scope, callee)])
        case t.Attribute(base, name):
            found = [view.types.lookup(owner, name) for owner in view.types.of(scope, base)]
            return _joined([_of_member(view, member, steps) for member in found])
    return _of_member(view, view.types.binding(scope, term), steps)


def _of_member(view: View, member: object, steps: int) -> Built:
    if not isinstance(member, Member):
        return _OTHER
    getter = view.classes.function_of(member) if member.owner else None
    if getter and getter.function.is_property:
        return _returned(view, getter, steps)
    return _built(view, member.scope, member.term, steps - 1)


def _of_result(view: View, called: Value, callee: t.Term, steps: int) -> Built:
    if isinstance(called, Class):
        # Under another name, such as `cls`, it may stand for a subclass.
        return frozenset({called}) if called.name == t.leaf(callee) else _OTHER
    return _returned(view, called, steps) if isinstance(called, Func) else _OTHER


def _returned(view: View, func: Func, steps: int) -> Built:
    results = (site.term for site in func.sites if isinstance(site, ReturnSite) and not site.yields)
    return _joined([_built(view, func.inner, result, steps - 1) for result in results])


def _joined(parts: list[Built]) -> Built:
    return frozenset().union(*parts) or _OTHER
