"""Where an attribute comes from that an upstream class or module does not declare."""

import dataclasses
import enum
from types import ModuleType

from m2m.semantic.inference import records, standard
from m2m.semantic.inference import values as v
from m2m.semantic.inference.assigned import assigned_owners
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Module

_OF_EVERY_INSTANCE = frozenset({*dir(object), "__dict__", "__module__"})
_OF_EVERY_CLASS = frozenset(dir(type))
_OF_EVERY_MODULE = frozenset({*dir(ModuleType("")), "__file__", "__dict__", "__class__"})
_OF_RECORDS = frozenset(dir(dataclasses.make_dataclass("Record", ())))
_OF_ENUMS = frozenset({"name", "value", *dir(enum.EnumType)})


def is_supplied_elsewhere(view: View, owners: v.Values, name: str, reader: Module) -> bool:
    """Whether Python itself, another type that the value may have, or the downstream's own code gives the attribute."""
    if any(_is_built_in(view, owner, name) for owner in owners):
        return True
    homes = {_home(owner) for owner in owners}
    homes |= {base for home in homes if isinstance(home, v.Class) for base in view.classes.mro(home).classes}
    modules = [reader, *map(view.downstream_module, view.context.facts.patchers(name))]
    return any(_home(owner) in homes for module in modules for owner in _known_owners(view, name, module))


def _known_owners(view: View, name: str, module: Module) -> list[v.Value]:
    return [each for each in assigned_owners(view, name, module) if class_of(each) or isinstance(each, v.ModuleValue)]


def _home(owner: v.Value) -> v.Value:
    return class_of(owner) or owner


def _is_built_in(view: View, owner: v.Value, name: str) -> bool:
    if isinstance(owner, v.ModuleValue):
        return name in _OF_EVERY_MODULE
    if (cls := class_of(owner)) is None:
        return view.types.is_closed(owner) or (standard.type_name(owner) == standard.DICT and hasattr(dict, name))
    if name in (_OF_EVERY_CLASS if isinstance(owner, v.Class) else _OF_EVERY_INSTANCE):
        return True
    if name in _OF_RECORDS:
        return records.nearest_record(view, cls) is not None
    return name in _OF_ENUMS and any(base.startswith("enum.") for base in view.classes.mro(cls).external_names)
