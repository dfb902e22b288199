"""The attributes that a class or its instances get at run time: by `__getattr__`, or by a computed name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from m2m.semantic.inference import getattr_hooks
from m2m.semantic.inference.computed_stores import ComputedStore, computed_stores
from m2m.semantic.inference.getattr_hooks import Answer, strongest
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Absent, Class, Func
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import is_receiver

# These only take what other code has set by name, on this object or on the one that is copied.
_RELAYS = frozenset({"__setattr__", "__setstate__", "__copy__", "__deepcopy__"})


def on_instance(view: ViewProtocol, cls: Class, name: str) -> Absent:
    """Whether an instance may have a name that neither its class nor a base spells out."""
    return _settled(view, cls, name, strongest([*_of_instances(view, cls, name), *_of_class(view, cls, name)]))


def on_class(view: ViewProtocol, cls: Class, name: str) -> Absent:
    """Whether a class may itself have such a name."""
    answers = list(_of_class(view, cls, name))
    for metaclass in _metaclasses(view, cls):
        answers += _hook_answers(view, metaclass, name)
    return _settled(view, cls, name, strongest(answers))


def serves_any(view: ViewProtocol, cls: Class) -> bool:
    """Whether the instances of a class may have names that no source lists."""
    return strongest(_of_instances(view, cls, "\0")) is not Absent.MISSING


def _settled(view: ViewProtocol, cls: Class, name: str, found: Answer) -> Absent:
    if found is Absent.MISSING or (found is Absent.UNLISTED and _is_lost_method(view, cls, name)):
        return Absent.MISSING
    return Absent.UNKNOWN


def _of_instances(view: ViewProtocol, cls: Class, name: str) -> Iterator[Answer]:
    yield from _hook_answers(view, cls, name)
    for base in view.classes.mro(cls).classes:
        yield from (store.sets(view, name) for store in _own_stores(view, base) if is_receiver(store.owner))


def _hook_answers(view: ViewProtocol, cls: Class, name: str) -> Iterator[Answer]:
    if any("__getattr__" in base.definition.members for base in view.classes.mro(cls).classes):
        hook = view.classes.method(cls, "__getattr__")
        yield getattr_hooks.ask(view, hook, name) if hook else Absent.UNKNOWN


def _of_class(view: ViewProtocol, cls: Class, name: str) -> Iterator[Answer]:
    for base in view.classes.mro(cls).classes:
        yield from (store.sets(view, name) for store in _stores_on_class(view, base))


@remembered(())
def _own_stores(view: ViewProtocol, cls: Class) -> tuple[ComputedStore, ...]:
    """The computed stores in a class's methods."""
    methods = (Func(cls.scope, method) for method in cls.definition.dynamic_setters if method.name not in _RELAYS)
    return tuple(store for method in methods for store in computed_stores(method.inner, method.sites))


@remembered(())
def _stores_on_class(view: ViewProtocol, cls: Class) -> tuple[ComputedStore, ...]:
    """The computed stores on the class itself: in its class methods, in its decorators, and at the top of its file."""
    stores = [store for store in _own_stores(view, cls) if Class in map(type, view.types.of(store.scope, store.owner))]
    if b"setattr" in cls.module.data:
        at_top = computed_stores(cls.module.scope, cls.module.outline.sites)
        stores += (store for store in at_top if cls in view.types.of(store.scope, store.owner))
    for decorator in cls.definition.decorators:
        for func in view.types.of(cls.scope, decorator.callee if isinstance(decorator, t.Call) else decorator):
            if isinstance(func, Func) and "setattr" in func.function.text:
                inside = computed_stores(func.inner, func.sites)
                stores += (store for store in inside if isinstance(store.owner, t.Argument) and store.owner.is_first)
    return tuple(stores)


def _metaclasses(view: ViewProtocol, cls: Class) -> Iterator[Class]:
    for base in view.classes.mro(cls).classes:
        values = view.types.of(base.scope, base.definition.keywords.get("metaclass", t.OPAQUE))
        yield from (value for value in values if isinstance(value, Class))


def _is_lost_method(view: ViewProtocol, cls: Class, name: str) -> bool:
    """Whether the old end had a `def` of the name, which data is not going to replace, and no string has it now."""
    old, bases = view.baseline, view.classes.mro(cls).classes
    quoted = re.compile(rf"""["']{re.escape(name)}["']""")
    if old is None or any(name.encode() in b.module.data and quoted.search(b.module.bare_code) for b in bases):
        return False
    for base in bases:
        found = old.names.lookup(base.module.name, base.definition.qualname)
        for before in () if isinstance(found, Absent) else old.types.of(found.scope, found.term):
            if isinstance(before, Class) and (method := old.classes.method(before, name)):
                # Where the way to serve names is new, it may be there to serve this one.
                was_open = strongest([*_of_instances(old, before, "\0"), *_of_class(old, before, "\0")])
                return not method.function.is_property and was_open is not Absent.MISSING
    return False
