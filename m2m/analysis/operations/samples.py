"""The standard library's classes, by which the interpreter itself tells what their instances allow."""

import collections
import collections.abc
import datetime
import operator
import pathlib
import re
from collections.abc import Callable
from functools import cache


@cache
def _makers() -> dict[str, Callable[[], object]]:
    # These two are slow to import, and most runs never get here.
    import decimal
    import uuid

    return {
        "builtins.str": lambda: "%s",
        "builtins.bytes": lambda: b"%a",
        "builtins.bytearray": lambda: bytearray(b"%a"),
        "builtins.int": lambda: 1,
        "builtins.float": lambda: 1.0,
        "builtins.bool": lambda: True,
        "builtins.list": lambda: [1],
        "builtins.tuple": lambda: (1,),
        "builtins.set": set,
        "builtins.frozenset": frozenset,
        "builtins.dict": dict,
        "builtins.dict_keys": {1: 1}.keys,
        "builtins.dict_values": {1: 1}.values,
        "builtins.dict_items": {1: 1}.items,
        "collections.deque": collections.deque,
        "collections.defaultdict": collections.defaultdict,
        "collections.OrderedDict": collections.OrderedDict,
        "collections.UserDict": collections.UserDict,
        "collections.UserList": collections.UserList,
        "collections.abc.Iterator": lambda: iter(range(0)),
        "collections.abc.Generator": lambda: (n for n in range(0)),
        "pathlib.Path": pathlib.Path,
        "pathlib.PurePath": pathlib.PurePath,
        "datetime.datetime": lambda: datetime.datetime(2000, 1, 1),
        "datetime.date": lambda: datetime.date(2000, 1, 1),
        "datetime.timedelta": lambda: datetime.timedelta(1),
        "decimal.Decimal": lambda: decimal.Decimal(1),
        "uuid.UUID": lambda: uuid.UUID(int=1),
        "re.Pattern": lambda: re.compile(""),
    }


def sample(class_name: str) -> object | None:
    """A new instance of a standard class. None for one that is abstract or not listed."""
    return maker() if (maker := _makers().get(class_name)) else None


def runtime_class(class_name: str) -> type | None:
    """The standard class of this dotted name, which may be abstract."""
    module, _, name = class_name.rpartition(".")
    if module in ("collections.abc", "typing") and name in collections.abc.__all__:
        found: type = getattr(collections.abc, name)
        return found
    return None if (made := sample(class_name)) is None else type(made)


def has_attribute(class_name: str, name: str) -> bool | None:
    """Whether each instance of a standard class has an attribute. None if that depends on the subclass."""
    if (made := sample(class_name)) is not None:
        # An iterator may be of any class, and m2m trusts only that it is no container.
        is_open = class_name == "collections.abc.Iterator" and not (hasattr(list, name) or hasattr(dict, name))
        return hasattr(made, name) or (None if is_open else False)
    if class_name == "collections.abc.AsyncGenerator":
        return hasattr(collections.abc.AsyncGenerator, name)
    cls = runtime_class(class_name)
    return True if cls and hasattr(cls, name) else None


def combines(method: str, left: object, right: object) -> bool:
    """Whether a binary operator, given by its method, takes these two samples."""
    try:
        getattr(operator, method)(left, right)
    except TypeError:
        return False
    except (ValueError, ArithmeticError):
        pass
    return True
