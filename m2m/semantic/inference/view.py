"""A view: the downstream together with the upstream at one commit, as one lane sees them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from m2m.semantic.frameworks import MODULE_ALIASES
from m2m.semantic.gates.conditions import Conditions
from m2m.semantic.gates.lane_version import LaneVersion, ProjectMetadata
from m2m.semantic.inference.annotations import Annotations
from m2m.semantic.inference.classes import Classes
from m2m.semantic.inference.context import AnalysisContext
from m2m.semantic.inference.infer import Types
from m2m.semantic.inference.memo import FOLDERS, Memo
from m2m.semantic.inference.module_aliases import aliases_in, real_name
from m2m.semantic.inference.names import ModuleNames
from m2m.semantic.inference.patches import Patches
from m2m.semantic.inference.values import ANYTHING, Values
from m2m.semantic.layout import is_test, without_side_stubs
from m2m.semantic.modules import Module
from m2m.semantic.trees import Tree


class View:
    """The downstream with one upstream commit. Its parts resolve names, classes, types and conditions."""

    def __init__(
        self,
        context: AnalysisContext,
        files: Mapping[str, str],
        baseline: View | None = None,
        substitute: Callable[[View, str, str], Values] | None = None,
        metadata: ProjectMetadata | None = None,
        version: LaneVersion | None = None,
    ) -> None:
        self.context = context
        self.files = without_side_stubs(files)
        """The blob id of each Python file in the upstream's packages, and of each stub that has no source."""
        self._with_stubs = files
        self.baseline = baseline
        """The view that this one is compared with."""
        self.substitute = substitute
        """What to take for a module's name that is gone, so that one break does not hide the next."""
        self.metadata = metadata or ProjectMetadata(Tree({}), ())
        self.version = version or LaneVersion(context.version, lambda: self)
        """A view without the upstream's files is given the version of one that has them."""
        reads = context.reads
        differing = (
            bit
            for path, bit in reads.upstream.items()
            if baseline and files.get(path) != baseline._with_stubs.get(path)
        )
        self.memo: Memo = Memo(reads, baseline.memo if baseline else None, sum(differing) | reads.upstream[FOLDERS])
        self.names = ModuleNames(self)
        self.classes = Classes(self)
        self.annotations = Annotations(self)
        self.types = Types(self)
        self.conditions = Conditions(self)
        self.patches = Patches(self)

    def module(self, name: str) -> Module | None:
        """The module of either project that has this dotted name."""
        if not self.context.upstream.owns(name):
            path = self.context.facts.path_of(name)
            return self.downstream_module(path) if path else None
        return self._file_of(name) or self._aliased(name)

    def _aliased(self, name: str) -> Module | None:
        """The module that a package above it, or one of the upstream's top packages, offers under this name."""
        parents = [name.rsplit(".", up)[0] for up in range(1, name.count(".") + 1)]
        for holder in filter(None, map(self._file_of, (*parents, *self.context.upstream.packages))):
            if real := real_name(aliases_in(holder), name):
                return self._file_of(real)
        return self._file_of(real) if (real := real_name(MODULE_ALIASES, name)) else None

    def _file_of(self, name: str) -> Module | None:
        paths = self.context.upstream.paths_of(name)
        present = next((path for path in paths if path in self.files), None)
        for path in paths:
            self.context.reads.note_upstream(path)
        return self.upstream_module(present) if present else None

    def upstream_module(self, path: str) -> Module:
        self.context.reads.note_upstream(path)
        name = self.context.upstream.name_of(path) or ""
        return self.context.modules.module(name, path, self._with_stubs[path], upstream=True)

    def stub_beside(self, name: str) -> Module | None:
        """The stub of an upstream module that also has source."""
        module = self.module(name)
        path = f"{module.path}i" if module and module.upstream else ""
        return self.upstream_module(path) if path in self._with_stubs else None

    def downstream_module(self, path: str) -> Module:
        self.context.reads.note_downstream(path)
        return self.context.downstream_module(path)

    def users_of(self, module: Module, word: str) -> Iterator[Module]:
        """A downstream module, and then those outside the tests that seem to import it and have the word."""
        yield module
        context, needle = self.context, word.encode()
        for path in () if is_test(module.path) else context.facts.importing(module.path):
            # One that lacks the word counts as read too, since an edit may add it.
            context.reads.note_downstream(path)
            if needle in context.modules.contents[context.downstream.blobs[path]]:
                yield context.downstream_module(path)

    def has_module(self, name: str) -> bool:
        """Whether a module can be imported. A folder without `__init__.py` counts."""
        if self.module(name):
            return True
        if not self.context.upstream.owns(name):
            return self.context.facts.has_folder(name)
        self.context.reads.note_upstream(FOLDERS)
        folders = (path.removesuffix(".py") for path in self.context.upstream.paths_of(name))
        return any(folder in self._folders for folder in folders)

    def is_current(self, module: Module) -> bool:
        """Whether a module belongs to this view. One that `substitute` found at the old end does not."""
        return not module.upstream or (module.path in self._with_stubs and self.upstream_module(module.path) is module)

    def substitute_for(self, module: str, name: str) -> Values:
        """What to take for a name that a module no longer has."""
        return self.substitute(self, module, name) if self.substitute else ANYTHING

    def search_upstream(self, literal: str, pattern: str) -> list[Module]:
        """The upstream modules whose bare code matches `pattern`. Every match must contain `literal`."""
        self.context.reads.mask |= self.context.reads.search
        return [self.upstream_module(path) for path in self.context.matching(self.files, literal, pattern)]

    @cached_property
    def _folders(self) -> set[str]:
        parents = {path.rpartition("/")[0] for path in self.files}
        return {folder.rsplit("/", up)[0] for folder in parents for up in range(folder.count("/") + 1)}
