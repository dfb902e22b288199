"""The ways in which a module may reach code, or affect another test, that its imports do not show.

Each search errs on the side of yes, since a wrong yes only runs more tests.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from m2m.semantic.syntax.imports import Scan, scan

# Modules that run code which is named by data, or that start other programs.
_LOADERS = frozenset(
    [
        "code",
        "concurrent",
        "ctypes",
        "doctest",
        "imp",
        "marshal",
        "multiprocessing",
        "pdb",
        "pickle",
        "pkgutil",
        "pty",
        "pydoc",
        "runpy",
        "shelve",
        "site",
        "subprocess",
        "timeit",
        "zipimport",
    ]
)
_LOADS = re.compile(
    rb"(?<![\w.])(?:eval|compile)\(|sys\.modules|logging\.config|\b(?:dictConfig|fileConfig|loadTestsFrom\w+|discover)\("
    rb"|\b(?:find_spec|reload)\(|\b(?:pytester|testdir)\b"
)
_FINDS_FILES = re.compile(rb"__file__|__path__|\bresources\b|\bmetadata\b|\binspect\b")
_OUTSIDE = re.compile(
    rb"\b(?:open|environ|[gp]e?u?tenv|pathlib|shutil|glob|tempfile|sqlite3|socket|builtins|tmp_path_factory|cache)\b"
    rb"|\b(?:os|sys|random|warnings|logging|locale|signal|decimal)\.\w|\bfrom (?:os|sys|random|warnings|logging) import"
)
# A name outside any function whose value can change, a default value that can, a cache, or a fixture that is kept.
_HOLDS = re.compile(
    rb"^(?: {4}|\t)?\w++ *+(?::[^=\n]++)?= *+(?:[\[{]|[\w.]++\()"
    rb"|\w *= *(?:\[\]|\{\})[,)]|cache\b|\bscope *=",
    re.MULTILINE,
)
_WRITES = re.compile(
    rb"\b(?:global|nonlocal|setattr|delattr|globals)\b"
    rb"|(?<![\w.])(?!self\.)\w++(?>\.\w++)++ *+[-+*/|&]?=(?!=)|\bdel \w++\."
)
_PLUGIN_MARK = re.compile(rb"\bmark\.(?!(?:skip|skipif|xfail|parametrize|filterwarnings)\b)\w+|getfixturevalue")
_BUILT_IN_FIXTURES = frozenset(
    [
        "self",
        "cls",
        "cache",
        "capfd",
        "capfdbinary",
        "caplog",
        "capsys",
        "capsysbinary",
        "capteesys",
        "doctest_namespace",
        "monkeypatch",
        "pytestconfig",
        "record_property",
        "record_testsuite_property",
        "recwarn",
        "request",
        "subtests",
        "tmp_path",
        "tmp_path_factory",
        "tmpdir",
        "tmpdir_factory",
    ]
)


@dataclass(frozen=True)
class Traits:
    """What the text of one module shows."""

    path: str
    source: bytes

    @cached_property
    def scan(self) -> Scan:
        return scan(self.source, self.path)

    @cached_property
    def top_imports(self) -> list[str]:
        return sorted({each.module.partition(".")[0] for each in self.scan.imports})

    @property
    def loads_code(self) -> bool:
        """Whether it may run code that it does not import by name."""
        return self.scan.computed or not _LOADERS.isdisjoint(self.top_imports) or bool(_LOADS.search(self.source))

    @property
    def finds_files(self) -> bool:
        """Whether it may look for files beside a module."""
        return bool(_FINDS_FILES.search(self.source))

    @property
    def uses_outside(self) -> bool:
        """Whether it may use files, variables or other state of the whole process."""
        return bool(_OUTSIDE.search(self.source))

    @property
    def holds_state(self) -> bool:
        return bool(_HOLDS.search(self.source))

    @property
    def writes_state(self) -> bool:
        """Whether it may assign to a name of its own module, or of one that it imports."""
        return bool(_WRITES.search(self.source))

    @cached_property
    def fixtures(self) -> set[str]:
        """The fixtures that it defines."""
        return {function.name for function in self._functions if _is_fixture(function)}

    @property
    def requests(self) -> set[str]:
        """The fixtures and marks that its tests and fixtures ask for, other than pytest's own."""
        asking = (each for each in self._functions if each.name.startswith(("test", "check")) or _is_fixture(each))
        names = {name for function in asking for name in _requested(function)} - _BUILT_IN_FIXTURES
        return names | {mark.decode() for mark in _PLUGIN_MARK.findall(self.source)}

    @cached_property
    def _functions(self) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
        return [node for node in ast.walk(self._tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]

    @cached_property
    def _tree(self) -> ast.Module:
        return ast.parse(self.source)


def _is_fixture(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """One that `name=` gives another name does not count."""
    return any("fixture" in text and "name=" not in text for text in map(ast.unparse, function.decorator_list))


def _requested(function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[str]:
    """The parameters that no `parametrize` of the function fills."""
    calls = (each for each in function.decorator_list if isinstance(each, ast.Call) and each.args)
    marks = [each for each in calls if "parametrize" in ast.unparse(each.func) and not each.keywords]
    filled = {name for mark in marks for name in re.findall(r"\w+", ast.unparse(mark.args[0]))}
    return (each.arg for each in (*function.args.args, *function.args.kwonlyargs) if each.arg not in filled)
