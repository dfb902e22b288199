"""Notices what a test leaves behind in the modules and the shared fixtures of the two projects. Needs only Python 3.8.

It looks at objects only through `type` and `gc`, since any attribute of a proxy or a lazy object may run code.
"""

from __future__ import annotations

import sys
from functools import lru_cache
from gc import get_referents
from operator import is_
from types import BuiltinFunctionType, CodeType, FunctionType, GetSetDescriptorType, ModuleType
from typing import Any
from zlib import crc32

_BATCH = 100
_DEPTH = 4
_MOST_ITEMS = 200
_DATA = (str, bytes, int, float, bool, type(None), type(...))
_PLAIN = (str, bytes, int, float, type(None), ModuleType, BuiltinFunctionType, CodeType)
# What their objects keep is a cache, or belongs to the runner.
_UNWATCHED = ("logging", "typing", "_abc", "_pytest", "pluggy", "re", "pathlib", "__future__")


class _Watched:
    """One object that holds others, and the names by which code gets to it.

    A namespace has no such names if it is of the two projects, whose code names each attribute that it reads.
    """

    def __init__(self, holder: Any, names: frozenset[str], depth: int, has_names: bool) -> None:
        self.holder, self.names, self.depth, self.has_names = holder, names, depth, has_names
        self.held = self.now()
        self.has_fallback = False
        """Whether `__getattr__` serves a missing attribute. One that is added is then likely a cache, marked by `~`."""
        self.lazy: set[str] = set()
        """The attributes that another package's class computes on first use, and then keeps."""

    def now(self) -> Any:
        return dict.copy(self.holder) if self.has_names else get_referents(self.holder)

    def changes(self) -> set[str]:
        """What differs since the last call, as `name`, then `@module` for a variable, then `=digest` for plain data."""
        old, new = self.held, self.now()
        self.held = new
        if not self.has_names:
            return set() if _same(old, new) else set(self.names)
        if not new and "__module__" in old:  # a class that the garbage collector has taken, at a time of its own
            return set()
        if old.keys() == new.keys() and _same(list(old.values()), list(new.values())):
            return set()
        keys = (key for key in {*old, *new} if old.get(key, self) is not new.get(key, self) and _is_name(key))
        changed = {key for key in keys if not issubclass(type(new.get(key)), ModuleType)} - self.lazy
        module = "" if self.depth < _DEPTH else f"@{str(new.get('__name__')).rpartition('.')[2]}"
        changed = changed.intersection(new) if self.has_fallback else changed
        marks = {key: "=~" if self.has_fallback and key not in old else "=" for key in changed}
        found = {f"{key}{module}{_fingerprint(new.get(key, ...), mark)}" for key, mark in marks.items()}
        return found | (self.names if any(key.startswith("_") for key in changed) else set())


class _Batch:
    """Some watched objects, which one quick comparison shows to be all unchanged."""

    def __init__(self) -> None:
        self.members: list[_Watched] = []
        self.holders: list[Any] = []
        self.held: list[Any] = []

    def add(self, member: _Watched) -> None:
        self.members.append(member)
        self.holders.append(member.holder)
        self.held += get_referents(member.holder)


class StateWatch:
    def __init__(self) -> None:
        self._watched: dict[int, _Watched] = {}
        self._batches = [_Batch()]
        self._modules: set[object] = set()

    def add_module(self, namespace: dict[str, Any]) -> None:
        self._modules.add(namespace.get("__name__"))
        self._hold(namespace, frozenset(), _DEPTH, has_names=True)

    def add(self, value: Any, names: frozenset[str], depth: int = _DEPTH - 1) -> None:
        kind = type(value)
        if not depth or issubclass(kind, _PLAIN) or str(kind.__module__).partition(".")[0] in _UNWATCHED:
            return
        if issubclass(kind, type):
            [namespace] = get_referents(type.__dict__["__dict__"].__get__(value))
            if namespace.get("__module__") in self._modules:
                self._hold(namespace, frozenset(), depth, has_names=True)
        elif kind is FunctionType:
            if value.__module__ not in self._modules:
                return
            # A cache may live in a closure, in a default value or in an attribute.
            for inner in (*(value.__closure__ or ()), *(value.__defaults__ or ()), *vars(value).values()):
                self.add(inner, names, depth - 1)
        elif kind in (tuple, frozenset, staticmethod, classmethod, property):
            for inner in get_referents(value)[:_MOST_ITEMS]:
                self.add(inner, names, depth - 1)
        else:
            self._add_object(value, names, depth)

    def _add_object(self, value: Any, names: frozenset[str], depth: int) -> None:
        kind = type(value)
        if _has_plain_dict(kind):
            namespace = object.__getattribute__(value, "__dict__")
            if "__wrapped__" in namespace and namespace.get("__module__") not in self._modules:
                return  # the cache of another package's function
            self._hold(namespace, frozenset() if kind.__module__ in self._modules else names, depth, has_names=True)
            self._watched[id(namespace)].has_fallback = any("__getattr__" in vars(base) for base in kind.__mro__)
            foreign = (base for base in kind.__mro__ if base.__module__ not in self._modules)
            self._watched[id(namespace)].lazy = {name for base in foreign for name in _cached_properties(base)}
        self._hold(value, names, depth, has_names=False)

    def changes(self) -> set[str]:
        """The names that lead to whatever has changed since the last call."""
        names: set[str] = set()
        for batch in list(self._batches):
            if not _same(batch.held, get_referents(*batch.holders)):
                batch.held = get_referents(*batch.holders)
                for each in list(batch.members):
                    if changed := each.changes():
                        names |= changed
                        self._add_inner(each)
        return names

    def _hold(self, holder: Any, names: frozenset[str], depth: int, has_names: bool) -> None:
        if known := self._watched.get(id(holder)):
            # An object holds its own namespace, whose attributes go by their own names.
            known.names |= names if known.has_names == has_names else frozenset()
            return
        self._watched[id(holder)] = each = _Watched(holder, names, depth, has_names)
        if len(self._batches[-1].members) == _BATCH:
            self._batches.append(_Batch())
        self._batches[-1].add(each)
        self._add_inner(each)

    def _add_inner(self, each: _Watched) -> None:
        if each.has_names:
            for name, value in each.held.items():
                if _is_name(name):
                    self.add(value, each.names | {name}, each.depth - 1)
        else:
            for value in each.held[:_MOST_ITEMS]:
                if value is not sys.modules and not issubclass(type(value), type):
                    self.add(value, each.names, each.depth - 1)


def _same(old: list[Any], new: list[Any]) -> bool:
    return len(old) == len(new) and all(map(is_, old, new))


def _fingerprint(value: Any, mark: str) -> str:
    """Empty unless the value is data that shows all of itself, or a function that holds none."""
    if type(value) is FunctionType and not (value.__closure__ or value.__defaults__ or value.__kwdefaults__):
        value = (value.__module__, value.__qualname__)
    return f"{mark}{crc32(ascii(value).encode()):x}" if _is_data(value) else ""


def _is_data(value: Any) -> bool:
    if type(value).__module__ in ("datetime", "decimal", "fractions"):
        return type(value).__name__ in ("timedelta", "Decimal", "Fraction")
    return type(value) in _DATA or (type(value) is tuple and all(map(_is_data, value)))


def _is_name(key: object) -> bool:
    return type(key) is str and key.isidentifier() and not key.startswith("__")


@lru_cache(maxsize=None)  # noqa: UP033 (Python 3.8)
def _cached_properties(kind: type) -> list[str]:
    return [name for name, value in vars(kind).items() if type(value).__name__ == "cached_property"]


def _has_plain_dict(kind: type) -> bool:
    found = next((vars(base)["__dict__"] for base in kind.__mro__ if "__dict__" in vars(base)), None)
    return type(found) is GetSetDescriptorType
