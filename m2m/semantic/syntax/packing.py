"""Summaries as bytes, and back.

A summary is a graph whose nodes compare by identity, so it is stored as a table with a row for each object. A row has a
kind, and the numbers of the earlier rows that are its fields. Lists and dicts are made empty and filled by rows at the
end, which is how cycles are closed. A kind is a position in a fixed list of classes: the bytes name no code.
"""

import dataclasses
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any

import msgspec

from m2m.semantic.syntax import code, summarize, terms
from m2m.semantic.syntax.expressions import NONE, global_named

_SHARED = (
    *(None, True, False, ..., (), "", *range(257), *code.Passing),
    *(terms.OPAQUE, terms.UNBOUND, terms.EVALUATES_ANNOTATIONS, NONE),
)
"""The first rows of every table."""
_CLASSES: list[type[Any]] = [
    each
    for module in (terms, code, summarize)
    for each in vars(module).values()
    if isinstance(each, type) and each.__module__ == module.__name__
    if issubclass(each, msgspec.Struct) or dataclasses.is_dataclass(each)
]
# The kinds after those of the classes. A negative kind is a tuple of that length.
_NAME, _CONSTANT, _LIST, _DICT, _ITEMS, _ENTRIES = range(len(_CLASSES), len(_CLASSES) + 6)
_LONGEST_NAME = 64


class _Table(msgspec.Struct, array_like=True):
    root: int
    kinds: list[int]
    fields: list[int]
    """The fields of all the rows, one after another."""
    names: list[str]
    constants: list[Any]


def _field_names(cls: type[Any]) -> Sequence[str]:
    return cls.__struct_fields__ if issubclass(cls, msgspec.Struct) else [each.name for each in dataclasses.fields(cls)]


def _maker(cls: type[Any]) -> Callable[..., object]:
    """What builds an object from all its fields, given by position."""
    if issubclass(cls, code.Site):
        return lambda *fields: cls(*fields[:-2], column=fields[-2], end_column=fields[-1])
    return global_named if cls is terms.Global else cls


def _fill(entries: dict[object, object], keys: tuple[object, ...], values: tuple[object, ...]) -> None:
    dict.update(entries, zip(keys, values, strict=True))


_READERS: dict[type, tuple[int, Callable[[Any], tuple[object, ...]]]] = {
    cls: (kind, msgspec.structs.astuple if issubclass(cls, msgspec.Struct) else attrgetter(*_field_names(cls)))
    for kind, cls in enumerate(_CLASSES)
}
_MAKERS: dict[int, tuple[Callable[..., object], int]] = {
    **{kind: (_maker(cls), len(_field_names(cls))) for kind, cls in enumerate(_CLASSES)},
    _ITEMS: (list.extend, 2),
    _ENTRIES: (_fill, 3),
}
_SHARED_ROWS = {id(each): row for row, each in enumerate(_SHARED, 1)}
_DECODER = msgspec.msgpack.Decoder(_Table)


def pack(outline: code.Outline) -> bytes | None:
    """The bytes for a summary that nothing has used yet.

    None for one that nests too deeply, or has a literal that MessagePack lacks, such as a complex number.
    """
    try:
        return msgspec.msgpack.encode(_Packer().table(outline))
    except (RecursionError, OverflowError, TypeError, UnicodeError):
        return None


def unpack(data: bytes) -> code.Outline | None:
    """What `pack` was given. None for bytes that it cannot have made."""
    rows: list[object] = [None, *_SHARED]
    try:
        table = _DECODER.decode(data)
        expected = len(rows) + len(table.kinds)
        # Every kind draws its fields from the one iterator, so that the whole loop runs inside `extend`.
        fields = map(rows.__getitem__, table.fields)
        makers = {kind: _objects(kind, table, fields) for kind in set(table.kinds)}
        rows.extend(map(next, map(makers.__getitem__, table.kinds)))
        root = rows[table.root]
        return root if len(rows) == expected and isinstance(root, code.Outline) else None
    except (msgspec.DecodeError, LookupError, TypeError, ValueError, RecursionError):
        return None


def _objects(kind: int, table: _Table, fields: Iterator[object]) -> Iterator[object]:
    """The objects of one kind, each made when it is asked for."""
    if -len(table.fields) <= kind < 0:
        return zip(*[fields] * -kind, strict=False)
    if kind == _NAME:
        return map(sys.intern, table.names)
    if kind == _CONSTANT:
        return iter(table.constants)
    if kind in (_LIST, _DICT):
        return map(list if kind == _LIST else dict, repeat(()))
    make, count = _MAKERS[kind]
    return map(make, *[fields] * count)


class _Packer:
    def __init__(self) -> None:
        self._rows = dict(_SHARED_ROWS)
        """The number of each object's row, from 1."""
        self._table = _Table(0, [], [], [], [])
        self._containers: list[list[object] | dict[object, object]] = []

    def table(self, root: object) -> _Table:
        table, rows = self._table, self._rows
        table.root = self._add(root)
        # These are kept until the end, since another object could otherwise get the id of one.
        contents: list[tuple[object, ...]] = []
        fillings = []
        for container in self._containers:
            if container:
                parts = (
                    (tuple(container), tuple(container.values())) if type(container) is dict else (tuple(container),)
                )
                contents += parts
                fillings.append([rows[id(container)], *map(self._add, parts)])
        for fields in fillings:
            table.kinds.append(_ITEMS if len(fields) == 2 else _ENTRIES)
            table.fields += fields
        return table

    def _add(self, value: Any) -> int:
        """Give rows to a new object and to what it holds. Returns the number of its own."""
        table, cls = self._table, type(value)
        if reader := _READERS.get(cls):
            kind, fields = reader[0], reader[1](value)
        elif cls is tuple:
            kind, fields = -len(value), value
        else:
            kind, fields = self._add_plain(value), ()
        rows = self._rows
        if fields:
            numbers = [rows.get(id(field)) or self._add(field) for field in fields]
            table.fields += numbers
        table.kinds.append(kind)
        row = rows[id(value)] = len(rows) + 1
        return row

    def _add_plain(self, value: object) -> int:
        """Note an object that has no fields of its own, and return its kind."""
        if type(value) is str and len(value) <= _LONGEST_NAME:
            self._table.names.append(value)
            return _NAME
        if type(value) is list or type(value) is dict:
            self._containers.append(value)
            return _LIST if type(value) is list else _DICT
        if type(value) not in (str, bytes, int, float):
            raise TypeError(f"A summary cannot hold a {type(value).__name__}.")
        self._table.constants.append(value)
        return _CONSTANT
