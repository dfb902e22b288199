"""A view: the downstream together with the upstream at one commit, as one lane sees them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from m2m.semantic.gates.conditions import Conditions
from m2m.semantic.inference.annotations import Annotations
from m2m.semantic.inference.classes import Classes
from m2m.semantic.inference.infer import Types
from m2m.semantic.inference.memo import FOLDERS, Memo, Reads
from m2m.semantic.inference.names import ModuleNames
from m2m.semantic.inference.patches import Patches, index_patches
from m2m.semantic.inference.values import Values
from m2m.semantic.layout import DownstreamLayout, UpstreamLayout, is_test, module_name
from m2m.semantic.modules import Library, Module
from m2m.semantic.syntax.blanking import bare_code_of
from m2m.semantic.syntax.parse import UnreadableSource, decode_source

_IMPORT = re.compile(r"\n[ \t]*+(?:from|import|(?:\w++ = )?(?:importlib\.)?import_module)\b[^\n(]*+(?:\([^)]*+)?")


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
    _bare_code: dict[str, str] = field(default_factory=dict)

    @cached_property
    def patchers(self) -> dict[str, list[str]]:
        return index_patches({path: self.modules.contents[blob] for path, blob in self.downstream.blobs.items()})

    @cached_property
    def importers(self) -> dict[str, list[str]]:
        """For the last name of each downstream module, the files outside the tests that seem to import it."""
        index: dict[str, list[str]] = {module_name(path).rpartition(".")[2]: [] for path in self.downstream.blobs}
        for path, blob in sorted(self.downstream.blobs.items()):
            found = () if is_test(path) else _IMPORT.findall("\n" + self.bare_code(blob))
            for word in index.keys() & re.findall(r"\w+", " ".join(found)):
                index[word].append(path)
        return index

    @cached_property
    def import_digest(self) -> str:
        return hashlib.sha256(ascii(sorted(self.importers.items())).encode()).hexdigest()[:16]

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
        known, needle, search = (
            self._mentions.setdefault(pattern, {}),
            literal.encode(),
            re.compile(pattern, re.M).search,
        )
        for blob in set(blobs.values()) - known.keys():
            known[blob] = needle in self.modules.contents[blob] and search(self.bare_code(blob)) is not None
        return sorted(path for path, blob in blobs.items() if known[blob])


class View:
    """Its parts answer questions about names, classes, types and conditions."""

    def __init__(
        self,
        world: AnalysisContext,
        files: Mapping[str, str],
        baseline: View | None = None,
        substitute: Callable[[View, str, str], Values] | None = None,
    ) -> None:
        self.world = world
        self.files = files
        """The blob id of each Python file in the upstream's packages."""
        self.baseline = baseline
        """The view that this one is compared with."""
        self.substitute = substitute
        """What to take for a module's name that is gone, so that one break does not hide the next."""
        reads = world.reads
        differing = (
            bit for path, bit in reads.upstream.items() if baseline and files.get(path) != baseline.files.get(path)
        )
        self.memo: Memo = Memo(reads, baseline.memo if baseline else None, sum(differing) | reads.upstream[FOLDERS])
        self.names = ModuleNames(self)
        self.classes = Classes(self)
        self.annotations = Annotations(self)
        self.types = Types(self)
        self.conditions = Conditions(self)
        self.patches = Patches(self)

    def module(self, name: str) -> Module | None:
        if not self.world.upstream.owns(name):
            path = self.world.downstream.path_of(name)
            return self.downstream_module(path) if path else None
        paths = self.world.upstream.paths_of(name)
        present = next((path for path in paths if path in self.files), None)
        for path in paths:
            self.world.reads.note_upstream(path)
        return self.upstream_module(present) if present else None

    def upstream_module(self, path: str) -> Module:
        self.world.reads.note_upstream(path)
        name = self.world.upstream.name_of(path) or ""
        return self.world.modules.module(name, path, self.files[path], upstream=True)

    def downstream_module(self, path: str) -> Module:
        self.world.reads.note_downstream(path)
        return self.world.downstream_module(path)

    def has_module(self, name: str) -> bool:
        """A folder without `__init__.py` counts."""
        if self.module(name):
            return True
        if not self.world.upstream.owns(name):
            return name in self.world.downstream.folders
        self.world.reads.note_upstream(FOLDERS)
        folders = (path.removesuffix(".py") for path in self.world.upstream.paths_of(name))
        return any(folder in self._folders for folder in folders)

    def is_current(self, module: Module) -> bool:
        """False for an upstream module from another view, which a substitute brings along."""
        return not module.upstream or (module.path in self.files and self.upstream_module(module.path) is module)

    def search_upstream(self, literal: str, pattern: str) -> list[Module]:
        return [self.upstream_module(path) for path in self.world.matching(self.files, literal, pattern)]

    @cached_property
    def _folders(self) -> set[str]:
        parents = {path.rpartition("/")[0] for path in self.files}
        return {folder.rsplit("/", up)[0] for folder in parents for up in range(folder.count("/") + 1)}
