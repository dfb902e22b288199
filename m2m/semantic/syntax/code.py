"""The summary of a piece of source: its definitions, and the sites where it uses something."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto

import msgspec

from m2m.semantic.syntax import hints
from m2m.semantic.syntax.blanking import bare_code_of, code_of
from m2m.semantic.syntax.terms import (
    OPAQUE,
    Argument,
    Attribute,
    Call,
    Imported,
    Index,
    Narrowed,
    Term,
    leaf,
    parts,
    text_of,
)
from m2m.util.lazy import lazy


class Guard(msgspec.Struct, eq=False):
    """A condition or a `try` block around a site. `outer` links to the one around that."""

    outer: Guard | None
    condition: Term | None = None
    catches: tuple[str, ...] = ()
    handles: tuple[str, ...] = ()
    """The exceptions after which the site runs, where it is in an `except` block."""

    def chain(self) -> Iterator[Guard]:
        guard: Guard | None = self
        while guard is not None:
            yield guard
            guard = guard.outer


class _Columns(msgspec.Struct, eq=False, kw_only=True):
    """Where a site starts and ends on its lines, in bytes as `ast` counts them. Both are 0 where that is not kept."""

    column: int = 0
    end_column: int | None = 0


class Site(_Columns, eq=False):
    """A place in a body. Lines count from the start of the outermost function, or else of the file."""

    line: int
    end_line: int
    guard: Guard | None


class ImportSite(Site):
    term: Imported


class NameSite(Site):
    """A mention of a name that is global, imported or defined. Repeats under the same guard are left out."""

    term: Term


class ReadSite(Site):
    term: Attribute
    called: bool = False


class CallSite(Site):
    term: Call
    discarded: bool = False
    awaited: bool = False


class IndexSite(Site):
    term: Index


class StoreSite(Site):
    """`base.name = value`, or `setattr` with a literal name."""

    base: Term
    name: str
    value: Term


class ItemStoreSite(Site):
    """`target = value`, where the target is a subscript of a global or an attribute, such as a registry."""

    target: Index
    value: Term


class OperatorSite(Site):
    """An operator, a `with`, a loop or a builtin such as `len`, which calls the special `method` of `term`."""

    term: Term
    method: str
    other: Term | None = None
    """The right operand of a binary operator."""
    builtin: str = ""
    """The name by which a builtin is called, which the module may have bound to something else."""


class DottedTextSite(Site):
    """A string that has the form of a path to an object, such as `lib.jobs.Job` or `name = lib.jobs:run`."""

    term: Term
    path: str


class UnpackSite(Site):
    """`a, b = term`, with `count` targets, of which one may be starred."""

    term: Term
    count: int
    starred: bool

    def accepts(self, length: int) -> bool:
        return length >= self.count - 1 if self.starred else length == self.count


class ReturnSite(Site):
    term: Term
    yields: bool = False


class FunctionSite(Site):
    function: Function


class ClassSite(Site):
    definition: ClassDef


class Passing(IntEnum):
    """How a parameter takes its argument."""

    POSITION = auto()
    EITHER = auto()
    KEYWORD = auto()
    REST = auto()
    REST_KEYWORDS = auto()


_RESTS = (Passing.REST, Passing.REST_KEYWORDS)


class Parameter(msgspec.Struct):
    name: str
    passing: Passing
    annotation: Term | None = None
    default: Term | None = None
    is_rest: bool = False
    required: bool = False
    aliases: tuple[str, ...] = ()
    """Other keywords that set it, which only a generated constructor can have."""

    def __post_init__(self) -> None:
        self.is_rest = self.passing in _RESTS
        self.required = self.default is None and not self.is_rest


class Header(msgspec.Struct):
    """A function's parameters and return annotation."""

    parameters: tuple[Parameter, ...]
    returns: Term | None = None


class SelfStore(msgspec.Struct):
    """A place where a method sets an attribute of `self`, or may do so through a call."""

    site: Site
    value: Term
    through: str = ""
    """The method that is given the attribute's name, as in `self.register("name", value)`. Empty for an assignment."""


@dataclass(eq=False)
class Function:
    """A `def` or a lambda. An outermost one is kept as text, and parsed only if something asks for more."""

    name: str
    line: int
    end_line: int
    is_async: bool
    decorators: tuple[Term, ...]
    owner: ClassDef | None
    read_header: Callable[[], Header]
    read_sites: Callable[[], list[Site]]
    text: str = ""
    """Its source, for display. Empty for a nested function, whose lines count from the outermost one around it."""

    @lazy
    def code(self) -> str:
        """`text` without comments and docstrings, on the same lines. Compare this, and show `text`."""
        return code_of(self.text)

    @lazy
    def bare_code(self) -> str:
        """`code` without messages and other free text in strings. Search this."""
        return bare_code_of(self.text)

    @lazy
    def header(self) -> Header:
        return self.read_header()

    @lazy
    def sites(self) -> list[Site]:
        return self.read_sites()

    @lazy
    def decorator_names(self) -> frozenset[str]:
        """The last name of each decorator."""
        return frozenset(map(leaf, self.decorators))

    @lazy
    def decoration(self) -> tuple[str, ...]:
        """The names, keywords and strings in its decorators, by which a change to them shows."""
        inside = [part for decorator in self.decorators for part in parts(decorator)]
        keywords = [key or "" for part in inside if isinstance(part, Call) for key, _ in part.keywords]
        return (*(text_of(part) or leaf(part) for part in inside), *keywords)

    @lazy
    def may_forward(self) -> bool:
        """Whether it may have `*args` or `**kwargs`. This is quicker to tell than to parse its header."""
        return not self.text or hints.may_take_rest(self.text)

    @lazy
    def self_stores(self) -> dict[str, list[SelfStore]]:
        """By the name of the attribute. Nested functions count too."""
        stores: dict[str, list[SelfStore]] = {}
        for name, store in find_self_stores(self.sites):
            stores.setdefault(name, []).append(store)
        return stores

    @property
    def stored_names(self) -> frozenset[tuple[str, str]]:
        """The `through` and the name of each of `self_stores`, and a few more. It is found without parsing."""
        if self.text:
            return hints.stored_names(self.text)
        return frozenset((store.through, name) for name, stores in self.self_stores.items() for store in stores)

    @property
    def is_property(self) -> bool:
        return any(name.endswith("property") for name in self.decorator_names)

    @property
    def is_class_method(self) -> bool:
        return any(name.startswith("class") and name.endswith("method") for name in self.decorator_names)

    @property
    def qualname(self) -> str:
        return f"{self.owner.qualname}.{self.name}" if self.owner else self.name


@dataclass(eq=False)
class ClassDef:
    """A `class` statement, with what its body binds."""

    name: str
    line: int
    end_line: int
    bases: tuple[Term, ...]
    keywords: dict[str, Term]
    decorators: tuple[Term, ...]
    owner: ClassDef | None
    members: dict[str, Term] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    """Where each member is bound."""
    methods: list[Function] = field(default_factory=list)
    _setters: dict[str, list[Function]] | None = None

    def setters(self, through: frozenset[str]) -> dict[str, list[Function]]:
        """For each attribute, the methods that seem to set it on `self`, the constructor first.

        `through` names the methods that set an attribute by name. It must be the same on every call.
        """
        if self._setters is None:
            setters: dict[str, list[Function]] = {}
            for method in sorted(self.methods, key=lambda method: method.name != "__init__"):
                if "staticmethod" not in method.decorator_names:
                    for name in {name for call, name in method.stored_names if not call or call in through}:
                        setters.setdefault(name, []).append(method)
            self._setters = setters
        return self._setters

    @lazy
    def dynamic_setters(self) -> list[Function]:
        """The methods that may set attributes by a computed name. It is found without parsing."""
        return [method for method in self.methods if "setattr" in method.text or "__dict__" in method.text]

    @property
    def qualname(self) -> str:
        return f"{self.owner.qualname}.{self.name}" if self.owner else self.name


@dataclass(eq=False)
class Outline:
    """A module without the bodies of its functions. The sites of class bodies are among its own."""

    names: dict[str, Term] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    sites: list[Site] = field(default_factory=list)
    made_classes: dict[Call, ClassDef] = field(default_factory=dict)
    """The classes that calls such as `namedtuple(...)` make. Inference fills it in, as it recognizes them."""

    @lazy
    def functions(self) -> list[Function]:
        return [site.function for site in self.sites if isinstance(site, FunctionSite)]

    @lazy
    def classes(self) -> list[ClassDef]:
        return [site.definition for site in self.sites if isinstance(site, ClassSite)]

    @lazy
    def stars(self) -> list[Imported]:
        return [site.term for site in self.sites if isinstance(site, ImportSite) and site.term.name == "*"]

    @lazy
    def extends_all(self) -> bool:
        """Whether it calls `__all__.extend`, so that the literal `__all__` is not the whole of it."""
        lists = set(parts(self.names["__all__"])) if "__all__" in self.names else set()
        methods = (site.term for site in self.sites if isinstance(site, ReadSite) and site.called)
        return any(method.name == "extend" and method.base in lists for method in methods)

    @property
    def definitions(self) -> list[Function | ClassDef]:
        return [*self.functions, *self.classes]

    def line_of(self, qualname: str) -> int | None:
        owner, _, name = qualname.rpartition(".")
        tables = [cls.lines for cls in self.classes if cls.qualname == owner] if owner else [self.lines]
        return next((lines[name] for lines in tables if name in lines), None)


def is_receiver(term: Term) -> bool:
    """Whether a term is the first parameter of a method, such as `self` or `cls`."""
    term = term.base if isinstance(term, Narrowed) else term
    return isinstance(term, Argument) and term.is_first and (term.first_of is None or bool(term.first_of.owner))


def find_self_stores(sites: list[Site]) -> Iterator[tuple[str, SelfStore]]:
    """Each attribute that a method's body sets on `self`, or whose name it gives to a method."""
    for site in sites:
        if isinstance(site, StoreSite) and is_receiver(site.base):
            yield site.name, SelfStore(site, site.value)
        elif isinstance(site, CallSite) and isinstance(site.term.callee, Attribute):
            if name := next(filter(None, map(text_of, site.term.args[:2])), None):
                method = site.term.callee.name
                yield name, SelfStore(site, OPAQUE, "" if method == "__setattr__" else method)
        elif isinstance(site, FunctionSite) and not site.function.owner:
            yield from find_self_stores(site.function.sites)
