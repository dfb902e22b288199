"""Modules, read once for each content and shared by every view that has them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from m2m.semantic.syntax.blanking import bare_code_of, code_of
from m2m.semantic.syntax.code import Function, Header, Outline, Parameter, Passing, Site
from m2m.semantic.syntax.parse import UnreadableSource, decode_source
from m2m.semantic.syntax.summarize import outline_of
from m2m.util.lazy import lazy
from m2m.util.run_cache import run_cache

_ANY_ARGUMENTS = Header((Parameter("args", Passing.REST), Parameter("kwargs", Passing.REST_KEYWORDS)))
# Few modules are read again once they are outlined, and keeping every text would take as much memory as the source.
_decoded = run_cache(32)(decode_source)


@run_cache(8)
def _lines(text: str) -> list[str]:
    return text.split("\n")


@dataclass(eq=False)
class Module:
    """One Python file of either project, which is decoded and summarized on first use."""

    name: str
    path: str
    upstream: bool
    data: bytes
    unparsed_modules: list[Module] = field(default_factory=list)
    """The analysis's list of modules with a `problem`, to which this one adds itself."""
    summarize: Callable[[str], Outline] = outline_of
    """Turns its text into a summary, which modules with the same content may share."""
    problem: str = ""
    """Why all or part of it could not be read."""
    _scopes: dict[Function, Scope] = field(default_factory=dict)

    @property
    def is_stub(self) -> bool:
        """Whether it only declares a module, so that its functions' bodies say nothing."""
        return self.path.endswith(".pyi")

    @property
    def text(self) -> str:
        try:
            return _decoded(self.data)
        except UnreadableSource as error:
            self.record_parse_error(str(error))
            return ""

    @lazy
    def code(self) -> str:
        """`text` without comments and docstrings, on the same lines. Compare this, and show `text`."""
        return code_of(self.text)

    @lazy
    def bare_code(self) -> str:
        """`code` without messages and other free text in strings. Search this."""
        return bare_code_of(self.text)

    @property
    def lines(self) -> list[str]:
        return _lines(self.text)

    @lazy
    def outline(self) -> Outline:
        try:
            return self.summarize(self.text)
        except UnreadableSource as error:
            self.record_parse_error(str(error))
            return Outline()

    @lazy
    def scope(self) -> Scope:
        return Scope(self, None)

    def record_parse_error(self, problem: str) -> None:
        """Note why all or part of the module cannot be read. Only the first reason is kept."""
        if not self.problem:
            self.problem = problem
            self.unparsed_modules.append(self)

    def absolute(self, module: str) -> str:
        """The full name of a module that this one imports."""
        rest = module.lstrip(".")
        level = len(module) - len(rest)
        if not level:
            return module
        is_package = self.path.endswith(("__init__.py", "__init__.pyi"))
        package = self.name.split(".") if is_package else self.name.split(".")[:-1]
        return ".".join([*package[: max(len(package) - level + 1, 0)], *filter(None, [rest])])


@dataclass(eq=False)
class Scope:
    """Where a term stands: at the top of a module, or anywhere inside one outermost function."""

    module: Module
    function: Function | None

    def enter(self, function: Function) -> Scope:
        """The scope of a function's body. A nested function shares the scope around it."""
        if not function.text:
            return self
        scopes = self.module._scopes
        return scopes.get(function) or scopes.setdefault(function, Scope(self.module, function))

    def line(self, relative: int) -> int:
        """The line in the file of a site in this scope."""
        return relative + self.function.line - 1 if self.function else relative

    def sites(self, function: Function) -> list[Site]:
        """A function's sites. If it cannot be parsed, that is recorded and it has none."""
        try:
            return function.sites
        except UnreadableSource as error:
            self.module.record_parse_error(str(error))
            return []

    def header(self, function: Function) -> Header:
        """A function's header. If it cannot be parsed, that is recorded and it takes any arguments."""
        try:
            return function.header
        except UnreadableSource as error:
            self.module.record_parse_error(str(error))
            return _ANY_ARGUMENTS


def sites_mentioning(module: Module, word: str) -> Iterator[tuple[Scope, Site]]:
    """The sites at the top of a module, and those of each function whose text has the word."""
    for site in module.outline.sites:
        yield module.scope, site
    for function in module.outline.functions:
        if word in function.text:
            scope = module.scope.enter(function)
            for site in scope.sites(function):
                yield scope, site


class Library:
    """The modules of one analysis, and the contents of every file that it may read. `Workspace.library` makes one."""

    def __init__(self, contents: Mapping[str, bytes], outline: Callable[[str, str], Outline]) -> None:
        self._outline = outline
        self.contents = contents
        self.unparsed_modules: list[Module] = []
        self._modules: dict[tuple[str, str, bool], Module] = {}

    def module(self, name: str, path: str, blob: str, upstream: bool) -> Module:
        key = (path, blob, upstream)
        return self._modules.get(key) or self._modules.setdefault(
            key, Module(name, path, upstream, self.contents[blob], self.unparsed_modules, partial(self._outline, blob))
        )
