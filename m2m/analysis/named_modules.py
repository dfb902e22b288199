"""Which modules a project imports or names, found from its text alone. It tells a used package from an unused one."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from m2m.semantic.layout import is_packaging_file
from m2m.semantic.syntax.imports import scan
from m2m.semantic.syntax.parse import MAX_FILE_BYTES

MAX_UNANALYZED_BYTES = 50_000_000
"""Of a notebook, a script or a Cython file. Its code alone has the limit of a Python file."""
_NOT_ANALYZED = (".ipynb", ".pyx", ".pxd", ".pyw")
"""The endings of the files that may import a package, and that the analysis does not read."""
_SHEBANG = re.compile(rb"#!.*\b(python|uv run)")
_OTHER_IMPORT = re.compile(rb"\bcimport |%(?:re)?load_ext ")
_QUOTED_IMPORT = re.compile(rb'(?:"|\\n) *+((?:from|import|%load_ext) [\w., ]++)')
_DRIVER = re.compile(rb"""["']\w++\+(\w++)(?:://|["'])""")
"""The module in a URL's scheme, as in `postgresql+psycopg://`."""


class ImportLine(NamedTuple):
    file: str
    line: int


@dataclass(frozen=True)
class PackageUsage:
    """Where a project refers to one package."""

    imports: tuple[ImportLine, ...] = ()
    others: tuple[str, ...] = ()
    """The files that have its name only in a string, and the notebooks, scripts and Cython files that import it."""
    has_paths: bool = False
    """Whether a string names something inside it, which the analysis can check."""
    too_large: tuple[str, ...] = ()
    """The notebooks, scripts and Cython files that were not read, any of which may import it."""

    def __bool__(self) -> bool:
        return bool(self.imports or self.others)

    @property
    def files(self) -> set[str]:
        return {place.file for place in self.imports} | set(self.others)


class NamedModules:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._imports: dict[str, set[ImportLine]] = defaultdict(set)
        self._others: dict[str, set[str]] = defaultdict(set)
        self._parents: set[str] = set()
        self._too_large: list[str] = []
        for path, data in sorted(files.items()):
            if path.endswith(".py"):
                self._add(path, data)
            elif path.endswith(_NOT_ANALYZED) or _SHEBANG.match(data):
                self._add_unanalyzed(path, data)

    def usage(self, import_names: Iterable[str]) -> PackageUsage:
        names = list(import_names)
        imports = {place for name in names for place in self._imports.get(name, ())}
        others = {path for name in names for path in self._others.get(name, ())}
        others -= {place.file for place in imports}
        has_paths = not self._parents.isdisjoint(names)
        return PackageUsage(tuple(sorted(imports)), tuple(sorted(others)), has_paths, tuple(self._too_large))

    def _add_unanalyzed(self, path: str, data: bytes) -> None:
        if len(data) > MAX_UNANALYZED_BYTES or len(code := _as_python(path, data)) > MAX_FILE_BYTES:
            self._too_large.append(path)
        else:
            self._add(path, code)

    def _add(self, path: str, source: bytes) -> None:
        found = scan(source, path)
        for each in found.imports:
            for name in {*_with_parents(each.module), *(f"{each.module}.{member}" for member in each.names)}:
                if path.endswith(".py"):
                    self._imports[name].add(ImportLine(path, each.line))
                else:
                    self._others[name].add(path)
        # The strings of a setup.py are its requirements.
        mentions = [*found.mentions, *map(bytes.decode, _DRIVER.findall(source))]
        for mention in () if is_packaging_file(path.rpartition("/")[2]) else mentions:
            self._parents.update(_with_parents(mention.rpartition(".")[0]))
            for name in _with_parents(mention):
                self._others[name].add(path)


def _is_unanalyzed_python(file: Path) -> bool:
    """Whether a file is a notebook, a Cython file, or a Python script without the ending `.py`."""
    if file.suffix not in ("", *_NOT_ANALYZED) or not (file.is_file() and os.access(file, os.R_OK)):
        return False
    with file.open("rb") as stream:
        return bool(file.suffix or _SHEBANG.match(stream.readline(200)))


def read_unanalyzed(root: Path, paths: Iterable[str]) -> dict[str, bytes]:
    """The notebooks, scripts and Cython files among `paths`, each cut off just past the limit."""
    files = {}
    for path in (path for path in paths if _is_unanalyzed_python(root / path)):
        with (root / path).open("rb") as stream:
            files[path] = stream.read(MAX_UNANALYZED_BYTES + 1)
    return files


def _with_parents(module: str) -> Iterator[str]:
    return accumulate(module.split("."), "{}.{}".format)


def _as_python(path: str, data: bytes) -> bytes:
    """The code of a notebook, a script or a Cython file, with its other ways to import spelled as Python's."""
    code = _cells(data) if path.endswith(".ipynb") else data
    return _OTHER_IMPORT.sub(b"import ", code)


def _cells(notebook: bytes) -> bytes:
    """The code of a notebook. For one that cannot be read, as with a merge conflict, every line that imports."""
    try:
        cells = (cell for cell in json.loads(notebook)["cells"] if cell["cell_type"] == "code")
        return "\n".join("".join(cell["source"]) for cell in cells).encode()
    except (ValueError, KeyError, TypeError, RecursionError):
        return b"\n".join(_QUOTED_IMPORT.findall(notebook))
