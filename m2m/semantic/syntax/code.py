"""The summary of a piece of source: its definitions, and the sites where it uses something."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto

import msgspec

from m2m.semantic.syntax.blanking import bare_code_of, code_of
from m2m.semantic.syntax.blocks import header_of
from m2m.semantic.syntax.terms import Attribute, Call, Imported, Index, Term, leaf
from m2m.util.lazy import lazy

_REST = re.compile(r"\*\s*\w")


class Guard(msgspec.Struct, eq=False):
    """One of the things that must hold for a site to run, linked to those further out."""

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


class Site(msgspec.Struct, eq=False):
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


class UnpackSite(Site):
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

    def __post_init__(self) -> None:
        self.is_rest = self.passing in _RESTS
        self.required = self.default is None and not self.is_rest


class Header(msgspec.Struct):
    parameters: tuple[Parameter, ...]
    returns: Term | None = None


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
    """Empty for a nested function, which shares the text and the line numbering of the one around it."""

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
    def marks(self) -> frozenset[str]:
        """The last name of each decorator."""
        return frozenset(map(leaf, self.decorators))

    @lazy
    def may_forward(self) -> bool:
        """False if it certainly has no `*args` or `**kwargs`, which is quicker to tell than to parse its header."""
        return not self.text or _REST.search(header_of(self.text)) is not None

    @property
    def is_property(self) -> bool:
        return any(mark.endswith("property") for mark in self.marks)

    @property
    def is_class_method(self) -> bool:
        return any(mark.startswith("class") and mark.endswith("method") for mark in self.marks)

    @property
    def qualname(self) -> str:
        return f"{self.owner.qualname}.{self.name}" if self.owner else self.name


@dataclass(eq=False)
class ClassDef:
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

    @property
    def qualname(self) -> str:
        return f"{self.owner.qualname}.{self.name}" if self.owner else self.name


@dataclass(eq=False)
class Outline:
    """A module without the bodies of its functions. The sites of class bodies are among its own."""

    names: dict[str, Term] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    sites: list[Site] = field(default_factory=list)

    @lazy
    def functions(self) -> list[Function]:
        return [site.function for site in self.sites if isinstance(site, FunctionSite)]

    @lazy
    def classes(self) -> list[ClassDef]:
        return [site.definition for site in self.sites if isinstance(site, ClassSite)]

    @lazy
    def stars(self) -> list[Imported]:
        return [site.term for site in self.sites if isinstance(site, ImportSite) and site.term.name == "*"]

    @property
    def definitions(self) -> list[Function | ClassDef]:
        return [*self.functions, *self.classes]

    def line_of(self, qualname: str) -> int | None:
        owner, _, name = qualname.rpartition(".")
        tables = [cls.lines for cls in self.classes if cls.qualname == owner] if owner else [self.lines]
        return next((lines[name] for lines in tables if name in lines), None)
