"""Finding what the modules of a package declare, so that a new module needs no line in a list."""

import importlib
import pkgutil
from typing import TypeVar

T = TypeVar("T")


def declared_in(package: str, kind: type[T]) -> list[T]:
    """The top-level objects of a kind in a package's modules, each once, by module name and then in source order."""
    names = sorted(module.name for module in pkgutil.iter_modules(importlib.import_module(package).__path__))
    values = (value for name in names for value in vars(importlib.import_module(f"{package}.{name}")).values())
    return list(dict.fromkeys(value for value in values if isinstance(value, kind)))
