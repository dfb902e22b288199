"""Values of unknown type that came out of an upstream function, and the classes that they are likely to have."""

import re
from posixpath import commonpath, dirname

from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import UNKNOWN, Class, Func, Member
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t

_MAX_MODULES = 12
"""More modules than this with a method of one name say that the name tells nothing of the class."""


def maker_of(view: View, scope: Scope, read: t.Attribute) -> Func | None:
    """The upstream function that gave the owner of an attribute, directly or through further method calls.

    None unless the owner's type may be an unknown one, and none of its known types has the attribute.
    """
    owners = view.types.of(scope, read.base)
    if UNKNOWN not in owners or any(isinstance(view.types.lookup(each, read.name), Member) for each in owners):
        return None
    return _maker(view, scope, read.base)


@remembered(None)
def _maker(view: View, scope: Scope, term: t.Term) -> Func | None:
    match term:
        case t.Call(callee):
            funcs = (each for each in view.types.of(scope, callee) if isinstance(each, Func) and each.module.upstream)
            return next(funcs, None) or (maker_of(view, scope, callee) if type(callee) is t.Attribute else None)
        case t.Awaited(inner) | t.Entered(inner) | t.Typed(_, inner):
            return _maker(view, scope, inner)
        case t.When():
            return next(filter(None, (_maker(view, scope, option) for option in t.alternatives(term))), None)
        case t.Attribute(base, name):
            members = (view.types.lookup(owner, name) for owner in view.types.of(scope, base))
        case _:
            members = (view.types.binding(scope, each) for each in (term,))
    own = next((each for each in members if isinstance(each, Member) and not each.module.upstream), None)
    return _maker(view, own.scope, own.term) if own else None


@remembered(())
def likely_classes(view: View, home: str, name: str) -> tuple[Class, ...]:
    """The upstream classes that define a method of this name, in the folders nearest to the file `home`."""
    modules = view.search_upstream(f"def {name}(", rf"[ \t]def {re.escape(name)}\(")
    shared = {module: len(commonpath([module.path, dirname(home)])) for module in modules}
    for level in sorted(set(shared.values()), reverse=True):
        near = [module for module in modules if shared[module] == level]
        if len(near) > _MAX_MODULES:
            break
        classes = (Class(module.scope, each) for module in near for each in module.outline.classes)
        if found := tuple(cls for cls in classes if name in cls.definition.members):
            return found
    return ()
