"""The hooks through which a framework says what its classes and decorators do at run time."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Literal

import msgspec

from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Class, Func, Ref, Values
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassDef, Parameter

Options = Mapping[str, Ref]
"""The keywords of a call, or the entries of a dict."""
Excuse = Literal["validator", "environment", "alias", "decorator"]
"""What may make a call work although it does not fit: a validator, the environment, a computed alias or a decorator."""


class ClassDecorator(msgspec.Struct, frozen=True):
    """A use of one of a framework's `class_decorators`, directly or through a function that wraps it."""

    name: str
    options: Options
    overridden: Options = {}
    """The options that a wrapper sets, and that the class's own decorator gives too. A wrapper may merge the two."""


class RecordField(msgspec.Struct, frozen=True):
    name: str
    """The name of the attribute, which may differ from that of the parameter."""
    parameter: Parameter | None
    """None if the constructor does not take it."""
    owner: Class


class Constructor(Enum):
    """Where a record's generated constructor is, which decides whether a written one takes its place."""

    NONE = auto()
    """It generates none, and so inherits one."""
    UNLESS_WRITTEN = auto()
    """It is the class's `__init__`, unless the class has its own."""
    ALWAYS = auto()
    """It replaces the class's own `__init__`."""
    NEW = auto()
    """It is the class's `__new__`."""
    LIBRARY = auto()
    """It is in the library's base class, and takes the fields of whichever subclass is called."""


class Extra(Enum):
    """What a constructor does with a keyword that is no field."""

    FORBID = "forbid"
    IGNORE = "ignore"
    ALLOW = "allow"


class CallRules(msgspec.Struct, frozen=True, kw_only=True):
    """How a callee treats arguments that do not fit its parameters. The defaults are those of any Python function."""

    error: str = "TypeError"
    extra: Extra = Extra.FORBID
    option_prefix: str = ""
    """Keywords that start with this, if it is not empty, are options of the framework's own."""
    any_case: bool = False
    """Whether a keyword matches its parameter in any letter case."""
    supplied: frozenset[str] = frozenset()
    """Parameters that the framework fills in."""
    unless: Excuse | None = None
    """What may make any call work."""
    unless_missing: Excuse | None = None
    """What may supply a required argument that is left out."""


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """A class whose constructor is generated from its fields."""

    family: str
    """A record inherits fields only from bases of the same family."""
    fields: tuple[RecordField, ...]
    """In order, with the inherited ones."""
    constructor: Constructor = Constructor.UNLESS_WRITTEN
    rules: CallRules = CallRules()
    frozen: bool = False
    by_position: bool = False
    """Whether its instances are stored or sent without the names of their fields."""
    is_tuple: bool = False
    is_dict: bool = False
    """Whether its instances are plain dicts, with the fields as keys."""


class Framework:
    """What one library does. A subclass overrides only the hooks that apply, and lists names in full."""

    class_decorators: frozenset[str] = frozenset()
    """The decorators that `decorated_record` understands."""
    base_classes: frozenset[str] = frozenset()
    """The base classes that `derived_record` understands."""
    class_factories: frozenset[str] = frozenset()
    """The functions that `made_class` understands."""
    plain_bases: frozenset[str] = frozenset()
    """Base classes that add no attribute which a subclass is likely to define or lose."""
    abstract_bases: frozenset[str] = frozenset()
    """Base classes whose subclasses cannot be instantiated while they have abstract methods."""
    attribute_setters: frozenset[str] = frozenset()
    """The names of methods that set the attribute which their first argument names."""
    module_loaders: frozenset[str] = frozenset()
    """Functions that import and return the module which their first argument names."""
    skipping_loaders: frozenset[str] = frozenset()
    """Those of `module_loaders` that skip the code after them if the module is missing."""
    devices: frozenset[str] = frozenset()
    """The kinds of hardware that code on this library branches on, in lower case."""
    module_aliases: tuple[tuple[str, str], ...] = ()
    """A top-level name, and the module of the library that an import hook serves under it."""
    registries: frozenset[str] = frozenset()
    """The prefixes, with their last dot, under which a registered function is called as `NAMESPACE.NAME`."""
    registering_words: tuple[str, ...] = ()
    """A file that `registered` can find something in has one of these."""
    compilers: frozenset[str] = frozenset()
    """Decorators that compile a function's source, so that its body cannot hold arbitrary Python."""
    kernels: frozenset[str] = frozenset()
    """Decorators whose function is called as `function[options](...)`."""
    closed_classes: frozenset[str] = frozenset()
    """Classes whose methods and items give only the library's own objects or plain data."""
    memory_errors: tuple[str, ...] = ()
    """Regular expressions for the start of an exception's line that says that a device is out of memory."""
    secondary_errors: tuple[str, ...] = ()
    """The same for an exception that only wraps another, or follows from the failure of another process."""

    def decorated_record(
        self, view: ViewProtocol, cls: Class, decorator: ClassDecorator, bases: Mapping[Class, Record]
    ) -> Record | None:
        """The record that a decorator makes of a class. `bases` has the records among its bases, in MRO order."""
        return None

    def derived_record(self, view: ViewProtocol, cls: Class, bases: Mapping[Class, Record]) -> Record | None:
        """The record that a class is by deriving from one of `base_classes`, directly or not."""
        return None

    def made_class(self, view: ViewProtocol, scope: Scope, factory: str, call: t.Call) -> ClassDef | None:
        """The class that a call makes, as if it had a `class` statement."""
        return None

    def gives_own_object(self, function: str) -> bool:
        """Whether a function of the library returns only its own objects or plain data, and never its caller's."""
        return False

    def called_method(self, view: ViewProtocol, cls: Class) -> Func | None:
        """The method that runs when an instance is called, for a class whose `__call__` is the library's."""
        return None

    def registered(self, view: ViewProtocol, module: Module, namespace: str, name: str) -> list[Func | None]:
        """What a module registers under a name in one of `registries`. None stands for one that has no function."""
        return []

    def supplied_arguments(self, view: ViewProtocol, kernel: Func) -> set[str]:
        """The parameters of a kernel that its decorators fill in."""
        return set()

    def injected_argument(self, view: ViewProtocol, func: Func, name: str) -> Values:
        """What the library passes for a parameter, where it is the one that calls a downstream function."""
        return ()

    def skips(self, view: ViewProtocol, func: Func) -> bool:
        """Whether the library is told not to run a function on this lane, or to expect its failure."""
        return False
