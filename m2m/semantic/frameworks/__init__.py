"""What m2m knows about particular libraries, a file for each. `base.py` describes the hooks."""

from m2m.semantic.frameworks.attrs import Attrs
from m2m.semantic.frameworks.base import Framework
from m2m.semantic.frameworks.dataclasses import Dataclasses
from m2m.semantic.frameworks.jax import Jax
from m2m.semantic.frameworks.msgspec import Msgspec
from m2m.semantic.frameworks.named_tuples import NamedTuples
from m2m.semantic.frameworks.numba import Numba
from m2m.semantic.frameworks.pydantic import Pydantic
from m2m.semantic.frameworks.pytest import Pytest
from m2m.semantic.frameworks.ray import Ray
from m2m.semantic.frameworks.setuptools import Setuptools
from m2m.semantic.frameworks.torch import Torch
from m2m.semantic.frameworks.triton import Triton
from m2m.semantic.frameworks.typed_dicts import TypedDicts

FRAMEWORKS: tuple[Framework, ...] = (
    Attrs(),
    Dataclasses(),
    Jax(),
    Msgspec(),
    NamedTuples(),
    Numba(),
    Pydantic(),
    Pytest(),
    Ray(),
    Setuptools(),
    Torch(),
    Triton(),
    TypedDicts(),
)

CLASS_DECORATORS = {name: each for each in FRAMEWORKS for name in each.class_decorators}
CLASS_FACTORIES = {name: each for each in FRAMEWORKS for name in each.class_factories}
PLAIN_BASES = frozenset(name for each in FRAMEWORKS for name in each.plain_bases)
ABSTRACT_BASES = frozenset(name for each in FRAMEWORKS for name in each.abstract_bases)
ATTRIBUTE_SETTERS = frozenset(name for each in FRAMEWORKS for name in each.attribute_setters)
MODULE_LOADERS = frozenset(name for each in FRAMEWORKS for name in each.module_loaders)
SKIPPING_LOADERS = frozenset(name for each in FRAMEWORKS for name in each.skipping_loaders)
DEVICES = frozenset(name for each in FRAMEWORKS for name in each.devices)
MODULE_ALIASES = dict(pair for each in FRAMEWORKS for pair in each.module_aliases)
REGISTRIES = {prefix: each for each in FRAMEWORKS for prefix in each.registries}
COMPILERS = frozenset(name for each in FRAMEWORKS for name in each.compilers)
CLOSED_CLASSES = frozenset(name for each in FRAMEWORKS for name in each.closed_classes)
MEMORY_ERRORS = tuple(pattern for each in FRAMEWORKS for pattern in each.memory_errors)
SECONDARY_ERRORS = tuple(pattern for each in FRAMEWORKS for pattern in each.secondary_errors)
KERNELS = frozenset(name for each in FRAMEWORKS for name in each.kernels)
