"""What all the views of one analysis share, with the searches that choose which files to read."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, filterfalse

from m2m.semantic.inference.memo import Reads
from m2m.semantic.layout import DownstreamLayout, UpstreamLayout, is_test, module_name, nearest_first
from m2m.semantic.modules import Library, Module
from m2m.semantic.syntax.blanking import bare_code_of
from m2m.semantic.syntax.parse import UnreadableSource, decode_source

_IMPORTERS_OF = "/importers/"
"""Before a path, it stands for the list of that module's importers, as if that were a file."""
_COMMENT_IN_BRACKETS = re.compile(rb"\((?>[^#\n]++|\n(?![ \t]*+(?:from|import)\b))*+#")
_IMPORT = re.compile(rb"\n[ \t]*+(?:from|import|(?:\w++ = )?(?:importlib\.)?import_module)\b[^\n(]*+(?:\([^)]*+)?")
_STORE = re.compile(rb"\n[ \t]*+(?:(?!self\.)(?>\w++\.)++(\w++) *+=[^=]|setattr\(\s*[\w.]+,\s*[\"'](\w+))")


@dataclass(eq=False)
class AnalysisContext:
    """What all the views of one analysis share."""

    modules: Library
    upstream: UpstreamLayout
    downstream: DownstreamLayout
    gates: frozenset[str]
    version: str | None
    """The lane's version. None for the main lane."""
    reads: Reads
    _mentions: dict[str, dict[str, bool]] = field(default_factory=dict)
    """For each literal, whether each blob has it."""
    _matches: dict[tuple[str, str], bool] = field(default_factory=dict)
    _importer_stamps: dict[str, str] = field(default_factory=dict)
    _bare_code: dict[str, str] = field(default_factory=dict)

    @cached_property
    def patchers(self) -> dict[str, list[str]]:
        """For each attribute name, the downstream files that may patch it."""
        return index_patches({path: self.modules.contents[blob] for path, blob in self.downstream.blobs.items()})

    @cached_property
    def importers(self) -> dict[str, list[str]]:
        """For the last name of each downstream module, the files outside the tests that seem to import it."""
        index: dict[str, list[str]] = {module_name(path).rpartition(".")[2]: [] for path in self.downstream.blobs}
        for path, blob in sorted(self.downstream.blobs.items()):
            for word in () if is_test(path) else index.keys() & re.findall(r"\w+", self._import_lines(blob)):
                index[word].append(path)
        return index

    @cached_property
    def import_digest(self) -> str:
        """A hash of `importers`, by which a cached result can tell that they changed."""
        return hashlib.sha256(ascii(sorted(self.importers.items())).encode()).hexdigest()[:16]

    @cached_property
    def layout_digest(self) -> str:
        """A hash of the downstream's paths and of `patchers`, on which any result may depend."""
        layout = sorted(self.downstream.blobs), sorted(self.patchers.items())
        return hashlib.sha256(ascii(layout).encode()).hexdigest()[:16]

    def importing(self, path: str) -> list[str]:
        """The other files outside the tests that seem to import a module, directly or from its package."""
        self.reads.note_downstream(_IMPORTERS_OF + path)
        return self._importing(path)

    def _importing(self, path: str) -> list[str]:
        direct = self.importers[module_name(path).rpartition(".")[2]]
        package = f"{path.rpartition('/')[0]}/__init__.py"
        through = self.importers[module_name(package).rpartition(".")[2]] if package in direct else []
        return [other for other in dict.fromkeys(direct + through) if other != path]

    def stamp(self, read: str) -> str | None:
        """What must stay the same for a cached result to hold, for one of `Reads.downstream_paths`."""
        path = read.removeprefix(_IMPORTERS_OF)
        if path == read or path not in self.downstream.blobs:
            return self.downstream.blobs.get(path)
        if path not in self._importer_stamps:
            self._importer_stamps[path] = hashlib.sha256(ascii(self._importing(path)).encode()).hexdigest()[:16]
        return self._importer_stamps[path]

    def _import_lines(self, blob: str) -> str:
        """A file's import statements, and perhaps text that looks like one, which its sites then rule out."""
        found = b" ".join(_IMPORT.findall(b"\n" + self.modules.contents[blob]))
        # A bracket in a comment can cut a statement short. Only such files pay for their bare code.
        if _COMMENT_IN_BRACKETS.search(found):
            found = b" ".join(_IMPORT.findall(f"\n{self.bare_code(blob)}".encode()))
        return found.decode(errors="replace")

    def downstream_module(self, path: str) -> Module:
        return self.modules.module(module_name(path), path, self.downstream.blobs[path], upstream=False)

    def bare_code(self, blob: str) -> str:
        """A file's code without comments, docstrings and free text. Empty if the file cannot be decoded."""
        if blob not in self._bare_code:
            self._bare_code[blob] = ""
            with suppress(UnreadableSource):
                self._bare_code[blob] = bare_code_of(decode_source(self.modules.contents[blob]))
        return self._bare_code[blob]

    def matching(self, blobs: Mapping[str, str], literal: str, pattern: str) -> list[str]:
        """The paths whose bare code matches `pattern`. Every match must contain `literal`, which is quick to find."""
        return [path for path in self._mentioning(blobs, literal) if self._has_match(blobs[path], pattern)]

    def nearest_matching(self, blobs: Mapping[str, str], literal: str, pattern: str, home: str) -> Iterator[str]:
        """`matching`, with the paths nearest to `home` first. A file is searched only once its turn comes."""
        paths = nearest_first(self._mentioning(blobs, literal), home)
        return (path for path in paths if self._has_match(blobs[path], pattern))

    def _mentioning(self, blobs: Mapping[str, str], literal: str) -> list[str]:
        self.reads.note_range()
        known, needle, contents = self._mentions.setdefault(literal, {}), literal.encode(), self.modules.contents
        known.update({blob: needle in contents[blob] for blob in filterfalse(known.__contains__, blobs.values())})
        return sorted(compress(blobs, map(known.__getitem__, blobs.values())))

    def _has_match(self, blob: str, pattern: str) -> bool:
        if (blob, pattern) not in self._matches:
            self._matches[blob, pattern] = re.search(pattern, self.bare_code(blob), re.M) is not None
        return self._matches[blob, pattern]


def whole_word(name: str) -> str:
    """A pattern for a name as a whole word. It starts with a literal, which `re` finds many times faster."""
    return rf"{re.escape(name)}(?<!\w{re.escape(name)})\b"


def index_patches(files: Mapping[str, bytes]) -> dict[str, list[str]]:
    """For each attribute name, the files outside the tests that may assign it on something other than `self`."""
    index: dict[str, list[str]] = {}
    for path in sorted(path for path in files if not is_test(path)):
        for name in {b"".join(groups).decode() for groups in _STORE.findall(b"\n" + files[path])}:
            index.setdefault(name, []).append(path)
    return index
