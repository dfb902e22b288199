"""Two versions of the upstream beside one downstream, set up for the rules."""

import hashlib
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import cast

from m2m.analysis.changes.delta import Delta
from m2m.analysis.changes.successors import Successors
from m2m.analysis.changes.timeline import Timeline
from m2m.analysis.changes.watched import WatchedDelta
from m2m.model.lane import Lane
from m2m.semantic.frameworks import MODULE_ALIASES
from m2m.semantic.gates.lane_version import ProjectMetadata
from m2m.semantic.inference.context import AnalysisContext
from m2m.semantic.inference.memo import Reads
from m2m.semantic.inference.module_aliases import aliases_in
from m2m.semantic.inference.values import ANYTHING, Member, ModuleValue, Values
from m2m.semantic.inference.view import View
from m2m.semantic.layout import DownstreamLayout, UpstreamLayout, is_packaging_file, package_roots, without_side_stubs
from m2m.semantic.modules import Library
from m2m.semantic.trees import Tree
from m2m.semantic.workspace import Workspace
from m2m.util.errors import InputError

_VIEWS_KEPT = 256
# In each kind of packaging file, a comment starts with `#`.
_BUILDS_EXTENSIONS = re.compile(
    rb"^[^#\n]*?(ext_modules|ext-modules|cython|maturin|meson|scikit.build|setuptools.rust)", re.I | re.M
)


@dataclass(frozen=True)
class AnalysisOptions:
    """Everything besides the source that decides the findings."""

    packages: tuple[str, ...]
    gates: tuple[str, ...] = ()
    lane: Lane = Lane.MAIN
    version: str | None = None
    """The lane's version, which decides the gates. None for the main lane."""
    between_lanes: bool = False
    """Whether the old end is another lane, and not a state in which the downstream is known to work."""


class Comparison:
    """The old and the new view of one downstream, with the upstream's changes between them."""

    def __init__(
        self,
        options: AnalysisOptions,
        downstream: Tree,
        old: Tree,
        new: Tree,
        timeline: Timeline | None,
        workspace: Workspace | None = None,
    ) -> None:
        self.options, self.timeline = options, timeline
        self.workspace = workspace or Workspace()
        self.trees = old, new
        self.own = downstream
        self._layout = _layout(options.packages, old, new)
        self.contents = self._read(downstream, old, new)
        own = DownstreamLayout({path: blob for path, blob in downstream.blobs.items() if blob in self.contents})
        before, self._latest = self._modules(old.blobs), self._modules(new.blobs)
        delta = Delta(without_side_stubs(before), without_side_stubs(self._latest), self.contents)
        differing = (path for path, _ in before.items() ^ self._latest.items())
        touched = (path for edits in timeline.edits.values() for path in edits) if timeline else ()
        reads = Reads(sorted({*differing, *filter(self._layout.name_of, touched)}), self._layout.name_of)
        self.watched = WatchedDelta(delta, reads)
        self.delta = cast(Delta, self.watched)
        gates = frozenset(options.gates)
        library = self.workspace.library(self.contents)
        self._layout = _with_aliases(self._layout, library, own, before, self._latest)
        self.context = AnalysisContext(library, self._layout, own, gates, options.version, reads)
        self.old = View(self.context, before, None, self._resolve_old_name, ProjectMetadata(old, options.packages))
        self.new = View(
            self.context, self._latest, self.old, self._resolve_lost_name, ProjectMetadata(new, options.packages)
        )
        self.successors = Successors(self.old, self.new, self.delta, timeline)
        self.view_at = lru_cache(_VIEWS_KEPT)(self._view_at)

    @cached_property
    def digest(self) -> str:
        """A name for the two ends and the options, which is the same in every run."""
        span = self.timeline.span if self.timeline else None
        ends: list[object] = [span.old, span.new] if span else []
        if span is None or span.package:  # Only a commit's id stands for its content.
            ends += [(sorted(tree.blobs.items()), sorted(tree.compiled)) for tree in self.trees]
        tags = [view.metadata.last_tag for view in (self.old, self.new)]
        return hashlib.sha256(ascii((self.options, self._layout.aliases, ends, tags)).encode()).hexdigest()[:32]

    @cached_property
    def compiled(self) -> bool:
        """Whether the upstream has modules that are compiled, and so are not among its Python files."""
        files = (item for tree in self.trees for item in self.packaging(tree.blobs).items())
        return any(_BUILDS_EXTENSIONS.search(data) for path, data in files if not path.startswith("requirements"))

    @cached_property
    def has_stubs(self) -> bool:
        return any(path.endswith(".pyi") for path in self._latest)

    def may_be_built(self, module: str) -> bool:
        """Whether the new end's build may make a module that has no Python source."""
        paths = self._layout.paths_of(module)
        had_stub = (before := self.old.module(module)) is not None and before.is_stub
        return module.endswith("._version") or had_stub or not self.trees[1].compiled.isdisjoint(paths)

    def packaging(self, files: Mapping[str, str]) -> dict[str, bytes]:
        return {path: self.contents[blob] for path, blob in files.items() if is_packaging_file(path)}

    def _view_at(self, commit: str) -> View:
        assert self.timeline is not None
        if commit in (self.timeline.span.new, self.timeline.span.old):
            return self.new if commit == self.timeline.span.new else self.old
        return View(self.context, self._modules_at(commit), self.old, self._resolve_lost_name, self.new.metadata)

    def _modules_at(self, commit: str) -> dict[str, str]:
        assert self.timeline is not None
        files = dict(self._latest)
        for path, blob in self.timeline.undone(commit).items():
            if blob is None:
                files.pop(path, None)
            elif self._layout.name_of(path):
                files[path] = blob
        return files

    def _modules(self, files: Mapping[str, str]) -> dict[str, str]:
        return {path: blob for path, blob in files.items() if self._layout.name_of(path)}

    def _read(self, downstream: Tree, old: Tree, new: Tree) -> dict[str, bytes]:
        """The content of every file that may be needed, by blob id. A few parallel requests read it."""
        read = self.workspace.read
        wanted = {blob for path, blob in new.blobs.items() if self._is_wanted(path)}
        with ThreadPoolExecutor(1) as pool:
            latest = pool.submit(read, wanted, new.read_blobs)
            contents = read(downstream.blobs.values(), downstream.read_blobs)
            earlier = {blob for path, blob in old.blobs.items() if blob not in wanted and self._is_wanted(path)}
            contents |= read(earlier, old.read_blobs)
            if self.timeline:
                edits = (item for edits in self.timeline.edits.values() for item in edits.items())
                blobs = {blob for path, pair in edits if self._is_wanted(path) for blob in pair if blob}
                contents |= read(blobs - earlier - wanted, self.timeline.store.read_blobs)
            return contents | latest.result()

    def _is_wanted(self, path: str) -> bool:
        return self._layout.name_of(path) is not None or is_packaging_file(path)

    def _resolve_old_name(self, old: View, module: str, name: str) -> Values:
        """Resolve a moved or renamed symbol to its old definition, so that fixing an import hides nothing."""
        now = self.new.names.lookup(module, name)
        if not isinstance(now, Member):
            return ANYTHING
        if not now.name:
            return (ModuleValue(f"{module}.{name}"),)
        before = self.successors.predecessor(self.new.names.origin(now))
        if before is None:
            return ANYTHING
        self.context.reads.note_upstream(before.module.path)
        return old.types.of(before.scope, before.term) or ANYTHING

    def _resolve_lost_name(self, view: View, module: str, name: str) -> Values:
        """Resolve a lost name to its successor, or else to its old definition, so that its uses are checked."""
        before = self.old.names.lookup(module, name)
        if not isinstance(before, Member):
            return ANYTHING
        if not before.name:
            return (ModuleValue(f"{module}.{name}"),)
        origin = self.old.names.origin(before)
        successor = self.successors.fate(origin).successor
        for member in filter(None, (origin, successor)):
            if isinstance(found := view.names.lookup(member.module.name, member.name), Member):
                return view.types.of(found.scope, found.term) or ANYTHING
        return view.types.of(origin.scope, origin.term) or ANYTHING


def _with_aliases(
    layout: UpstreamLayout, library: Library, own: DownstreamLayout, *ends: Mapping[str, str]
) -> UpstreamLayout:
    """The layout with the top-level names under which either end offers one of its own modules."""
    found = dict(MODULE_ALIASES)
    for package, files in product(layout.packages, ends):
        for path in files.keys() & layout.paths_of(package):
            found |= aliases_in(library.module(package, path, files[path], upstream=True))
    outside = (alias for alias, real in found.items() if layout.owns(real) and not layout.owns(alias))
    return replace(layout, aliases=tuple(sorted(alias for alias in outside if not own.path_of(alias))))


def _layout(packages: tuple[str, ...], old: Tree, new: Tree) -> UpstreamLayout:
    if not packages:
        raise InputError("No upstream package is named.", "Set `upstream.packages`, or pass --package NAME.")
    for package in packages:
        if not package_roots(old.blobs, package) and not package_roots(new.blobs, package):
            inits = (path.rpartition("/")[0] for path in new.blobs if path.endswith("/__init__.py"))
            tops = sorted(
                {top.rpartition("/")[2] for top in inits if f"{top.rpartition('/')[0]}/__init__.py" not in new.blobs}
            )
            remedy = f"Name it as it is imported. The upstream has: {', '.join(tops[:12]) or 'no package'}."
            raise InputError(f"The upstream has no package `{package}`.", remedy)
    return UpstreamLayout.of(packages, old.blobs, new.blobs)
