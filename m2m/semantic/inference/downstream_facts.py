"""Questions about the downstream as a whole, such as which files patch a name.

Each is noted as a read, so a cached result holds for as long as its own questions get the same answers.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from m2m.semantic.layout import is_test, module_name

if TYPE_CHECKING:
    from m2m.semantic.inference.context import AnalysisContext

_COMMENT_IN_BRACKETS = re.compile(rb"\((?>[^#\n]++|\n(?![ \t]*+(?:from|import)\b))*+#")
_IMPORT = re.compile(rb"\n[ \t]*+(?:from|import|(?:\w++ = )?(?:importlib\.)?import_module)\b[^\n(]*+(?:\([^)]*+)?")
_STORE = re.compile(rb"\n[ \t]*+(?:(?!self\.)(?>\w++\.)++(\w++) *+=[^=]|setattr\(\s*[\w.]+,\s*[\"'](\w+))")


class DownstreamFacts:
    """A question is noted as `/kind/subject`, which no file's path can be."""

    def __init__(self, context: AnalysisContext) -> None:
        self._context, self._layout, self._note = context, context.downstream, context.reads.note_downstream
        self._stamps = dict(self._layout.blobs)

    def has_file(self, path: str) -> bool:
        self._note(f"/file/{path}")
        return path in self._layout.blobs

    def path_of(self, module: str) -> str | None:
        self._note(f"/module/{module}")
        return self._layout.path_of(module)

    def has_folder(self, module: str) -> bool:
        self._note(f"/folder/{module}")
        return module in self._layout.folders

    def patchers(self, name: str) -> list[str]:
        """The files that may patch an attribute of this name."""
        self._note(f"/patchers/{name}")
        return self._patchers.get(name, [])

    def importers(self, last_name: str) -> list[str]:
        """The files outside the tests that seem to import a downstream module with this last name."""
        self._note(f"/importers/{last_name}")
        return self._importers.get(last_name, [])

    def importing(self, path: str) -> list[str]:
        """The other files outside the tests that seem to import a module, directly or from its package."""
        package = f"{path.rpartition('/')[0]}/__init__.py"
        direct = self.importers(_last_name(path))
        through = self.importers(_last_name(package)) if package in direct else []
        return [other for other in dict.fromkeys(direct + through) if other != path]

    def has_match(self, literal: str, pattern: str) -> bool:
        """Whether code outside the tests matches `pattern`. Every match must contain `literal`."""
        self._note(f"/match/{literal}\0{pattern}")
        return bool(self._context.matching(self._layout.outside_tests, literal, pattern))

    def stamp(self, read: str) -> str:
        """What must stay the same for a cached result to hold: a file's blob id, or the answer to a question."""
        if read not in self._stamps:
            kind, _, subject = read.removeprefix("/").partition("/")
            ask = _QUESTIONS.get(kind) if read.startswith("/") else None
            with self._context.reads.track_reads(keep=False):
                self._stamps[read] = ascii(answer) if ask and (answer := ask(self, subject)) else ""
        return self._stamps[read]

    @cached_property
    def _patchers(self) -> dict[str, list[str]]:
        contents = self._context.modules.contents
        return index_patches({path: contents[blob] for path, blob in self._layout.blobs.items()})

    @cached_property
    def _importers(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {_last_name(path): [] for path in self._layout.blobs}
        for path, blob in sorted(self._layout.outside_tests.items()):
            for word in index.keys() & re.findall(r"\w+", self._import_lines(blob)):
                index[word].append(path)
        return index

    def _import_lines(self, blob: str) -> str:
        """A file's import statements, and perhaps text that looks like one, which its sites then rule out."""
        found = b" ".join(_IMPORT.findall(b"\n" + self._context.modules.contents[blob]))
        # A bracket in a comment can cut a statement short. Only such files pay for their bare code.
        if _COMMENT_IN_BRACKETS.search(found):
            found = b" ".join(_IMPORT.findall(f"\n{self._context.bare_code(blob)}".encode()))
        return found.decode(errors="replace")


_QUESTIONS: dict[str, Callable[[DownstreamFacts, str], object]] = {
    "file": DownstreamFacts.has_file,
    "module": DownstreamFacts.path_of,
    "folder": DownstreamFacts.has_folder,
    "patchers": DownstreamFacts.patchers,
    "importers": DownstreamFacts.importers,
    "match": lambda facts, query: facts.has_match(*query.split("\0", 1)),
}


def _last_name(path: str) -> str:
    return module_name(path).rpartition(".")[2]


def index_patches(files: Mapping[str, bytes]) -> dict[str, list[str]]:
    """For each attribute name, the files outside the tests that may assign it on something other than `self`."""
    index: dict[str, list[str]] = {}
    for path in sorted(path for path in files if not is_test(path)):
        for name in {b"".join(groups).decode() for groups in _STORE.findall(b"\n" + files[path])}:
            index.setdefault(name, []).append(path)
    return index
