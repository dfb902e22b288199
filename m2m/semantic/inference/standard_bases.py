"""What a class inherits from its bases in the standard library, as the interpreter itself tells."""

import builtins
import dis
from functools import cache
from importlib import import_module
from inspect import isfunction

from m2m.semantic.inference.values import Mro

# The modules whose classes are often derived from. Importing one of them has no effect.
_MODULES = frozenset(
    {"argparse", "ast", "cmd", "collections", "collections.abc", "configparser", "contextlib", "datetime", "decimal"}
    | {"html.parser", "http.client", "http.cookiejar", "http.server", "io", "json", "logging", "logging.handlers"}
    | {"optparse", "pathlib", "queue", "socketserver", "string", "threading", "typing", "unittest", "weakref"}
    | {"asyncio", "concurrent.futures", "email.message", "textwrap", "urllib.request"}
)


def inherits(mro: Mro, name: str) -> bool:
    """Whether a builtin base, or a well-known one of the standard library, has an attribute."""
    if any(hasattr(getattr(builtins, base, object), name) for base in ("object", *mro.externals)):
        return True
    return any(name in _names_of(base) for base in mro.external_names)


@cache
def _names_of(dotted: str) -> frozenset[str]:
    module, _, name = dotted.rpartition(".")
    cls = getattr(import_module(module), name, None) if module in _MODULES else None
    # An alias such as `typing.Mapping` stands for a class.
    cls = getattr(cls, "__origin__", cls)
    if not isinstance(cls, type):
        return frozenset()
    inits = filter(isfunction, (vars(base).get("__init__") for base in cls.__mro__))
    fields = (step.argval for init in inits for step in dis.get_instructions(init) if step.opname == "STORE_ATTR")
    return frozenset((*dir(cls), *fields))
