"""What a term can evaluate to. A result is a tuple of alternatives, and `UNKNOWN` is one of them."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto

import msgspec

from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax.code import ClassDef, Function, Header, ReturnSite, Site, StoreSite
from m2m.semantic.syntax.terms import Defined, Term, alternatives


class Value(msgspec.Struct, frozen=True):
    """Something that m2m knows nothing about. Its subclasses are what it does know."""


Values = tuple[Value, ...]
UNKNOWN = Value()
ANYTHING: Values = (UNKNOWN,)
_MAX_ALTERNATIVES = 12


class Ref(msgspec.Struct, frozen=True):
    """A term with its scope, so that it can be evaluated later."""

    scope: Scope
    term: Term
    is_annotation: bool = False


Later = Ref | Values
"""Values, or a reference that `Types.force` turns into values."""


class Constant(Value, frozen=True):
    value: object


NOTHING = Constant(None)


class External(Value, frozen=True):
    """A name from neither project, such as `builtins.len` or `typing.cast`."""

    name: str


UNNAMED = "?"
OUTSIDE = External(UNNAMED)
"""An object of unknown class that a third-party library made, and that is therefore none of the upstream's."""


class Mock(External, frozen=True):
    """A mock that the call `origin` made, or the one that is reached from it by the attributes in `path`."""

    origin: Ref
    path: tuple[str, ...]


class Foreign(Value, frozen=True):
    """An instance of an external class."""

    name: str
    """The last name of the class, in lower case."""
    class_name: str = ""
    """Its dotted name."""


class ModuleValue(Value, frozen=True):
    name: str


class Class(Value, frozen=True):
    """A class of either project."""

    scope: Scope
    definition: ClassDef

    @property
    def module(self) -> Module:
        return self.scope.module

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def symbol(self) -> str:
        return f"{self.module.name}.{self.definition.qualname}"


class Instance(Value, frozen=True):
    """An instance of a class, or of a subclass."""

    cls: Class


class Subclasses(Value, frozen=True):
    """Stands beside a class that comes from `type[Base]`, and says that any subclass may take its place."""

    cls: Class


class Super(Value, frozen=True):
    """What `super()` gives in the class `after`, for an object of `cls`."""

    cls: Class
    after: Class


class Func(Value, frozen=True):
    """A function or a method of either project."""

    scope: Scope
    """The scope that holds its `def`."""
    function: Function
    receiver: Class | None = None
    """Set if the first parameter is already bound."""
    launched: bool = False
    """Whether it is a kernel that was subscripted, as in `kernel[grid]`."""

    @property
    def module(self) -> Module:
        return self.scope.module

    @property
    def name(self) -> str:
        return self.function.name

    @property
    def symbol(self) -> str:
        return f"{self.module.name}.{self.function.qualname}"

    @property
    def inner(self) -> Scope:
        """The scope of its body."""
        return self.scope.enter(self.function)

    @property
    def header(self) -> Header:
        return self.scope.header(self.function)

    def is_same(self, other: Func) -> bool:
        """Whether both stand for one `def`. Files with equal content share a `Function`, so the module counts too."""
        return self.function is other.function and self.module is other.module

    @property
    def sites(self) -> list[Site]:
        return self.scope.sites(self.function)

    @property
    def is_generator(self) -> bool:
        if self.function.text and "yield" not in self.function.text:
            return False
        return any(isinstance(site, ReturnSite) and site.yields for site in self.sites)

    @property
    def owner(self) -> Class | None:
        return Class(self.scope, self.function.owner) if self.function.owner else None


class Tuple(Value, frozen=True):
    """A tuple of known length."""

    items: tuple[Later, ...]


class Many(Value, frozen=True):
    """A list, set, iterator or tuple of any length."""

    item: Later
    class_name: str = ""
    """The dotted name of its class, where that is known."""
    length: int = 0
    """For a list that is written out, the number of its items."""


class Mapping(Value, frozen=True):
    key: Later
    value: Later
    class_name: str = ""
    entries: tuple[tuple[object, Ref], ...] = ()
    """For a dict that is written out, its values by their literal keys."""


class Method(Value, frozen=True):
    """A method of a builtin container."""

    container: Mapping | Many
    name: str


class Awaitable(Value, frozen=True):
    result: Later


class Manager(Value, frozen=True):
    """What a function under `contextmanager` returns."""

    entered: Later


class Namespace(Value, frozen=True):
    """A `SimpleNamespace`."""

    fields: tuple[tuple[str, Ref], ...]


class Member(msgspec.Struct, frozen=True):
    """Where a name of a module or of a class is bound. One with an empty name stands for the module itself."""

    scope: Scope
    name: str
    term: Term
    line: int
    owner: Class | None = None
    on_instance: bool = False

    @property
    def module(self) -> Module:
        return self.scope.module

    @property
    def symbol(self) -> str:
        return f"{self.owner.symbol if self.owner else self.module.name}.{self.name}".rstrip(".")

    @property
    def definition(self) -> Function | ClassDef | None:
        return next((term.definition for term in alternatives(self.term) if isinstance(term, Defined)), None)


class Mro(msgspec.Struct, frozen=True):
    """The method resolution order: a class and its bases in both projects, and the names of its other bases."""

    classes: tuple[Class, ...]
    external_names: frozenset[str] = frozenset()
    """The full names of its bases outside both projects."""
    externals: frozenset[str] = frozenset()
    """Their last names, and `?` for a base that could not be resolved."""
    opaque: frozenset[str] = frozenset()
    """Those of `externals` that may have attributes which m2m cannot see."""

    def after(self, cls: Class | None) -> tuple[Class, ...]:
        """Where `super()` in that class looks. With None, all of them."""
        return self.classes[self.classes.index(cls) + 1 :] if cls in self.classes else self.classes

    @property
    def upstream(self) -> list[Class]:
        return [cls for cls in self.classes if cls.module.upstream]


class MonkeyPatch(msgspec.Struct, frozen=True):
    """A downstream assignment to an attribute of an upstream module or class."""

    scope: Scope
    site: StoreSite


class Absent(Enum):
    """Why a look-up found no definition."""

    MISSING = auto()
    """The name is certainly not there."""
    UNKNOWN = auto()
    """It may come from somewhere that m2m cannot read."""
    UNLISTED = auto()
    """Only data that exists at run time could supply it. A look-up settles this as one of the other two."""


Lookup = Member | Absent


def union(groups: Iterable[Values]) -> Values:
    """The distinct values of all groups. Past a limit, the rest become `UNKNOWN`."""
    merged = sum(groups, ())
    if len(merged) > 1:
        merged = tuple(dict.fromkeys(merged))
    return merged if len(merged) <= _MAX_ALTERNATIVES else (*merged[:_MAX_ALTERNATIVES], UNKNOWN)


def informative(values: Values) -> bool:
    """Whether any value is more than an unknown, a constant, a mock or an instance of an external class."""
    return any(x is not UNKNOWN and x is not OUTSIDE and not isinstance(x, Constant | Foreign | Mock) for x in values)
