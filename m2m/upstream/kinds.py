"""The kinds of `UpstreamSource`, and the choice among them. A new kind is added here."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from m2m.config.images import ImageSettings
from m2m.config.upstream import UpstreamSettings
from m2m.git.history import Range
from m2m.model.images import ImageChange, ImageRange
from m2m.semantic.trees import Tree
from m2m.upstream.git_source import GitSource
from m2m.upstream.images.reference import ImageReference, is_reference
from m2m.upstream.images.source import ImageSource
from m2m.upstream.index_source import IndexSource
from m2m.upstream.protocol import UpstreamSource
from m2m.upstream.release import ReleaseStore
from m2m.upstream.tag_source import TagSource, is_version
from m2m.upstream.upstream import Upstream
from m2m.util.errors import InputError
from m2m.util.progress import Progress
from m2m.util.urls import web_address

if TYPE_CHECKING:
    from m2m.upstream.images.ranges import Ranges


@dataclass(frozen=True)
class AnchorReader:
    """Reads the anchor on demand, since some commands need none. Each function may raise `InputError`."""

    file: str
    now: Callable[[], str]
    on_base: Callable[[], str]
    needs_version: Callable[[], bool]
    """Says whether it stands where only a version can."""


@dataclass(frozen=True)
class UpstreamSources:
    """The sources of one upstream. The spelling of a ref says which kind it belongs to."""

    repository: Callable[[], Upstream]
    """Returns the upstream's git repository, which holds its history."""
    settings: UpstreamSettings
    releases: ReleaseStore
    anchor: AnchorReader
    image_settings: ImageSettings
    published: Callable[[str], Tree] | None
    """Returns a release's files from the package index. None where releases are read from git."""
    cache: Path
    progress: Progress

    @cached_property
    def index(self) -> IndexSource | None:
        """The upstream's releases, if the settings name it as a package on the index."""
        name = self.settings.index_name
        return IndexSource(name, self.releases, self.settings.prereleases) if name else None

    @property
    def web(self) -> str:
        """The base of links to the upstream's commits and pull requests, or empty if there is none."""
        return web_address(self.settings.web or self.settings.git) if self.index else self.repository().web

    @property
    def packages(self) -> tuple[str, ...]:
        """The upstream's import names. Without a setting, a package from the index has those of its releases."""
        named = tuple(package.strip() for package in self.settings.packages)
        if named or not self.index:
            return named
        if not self.index.import_names():
            self.index.range(self.anchor.now(), self.anchor.now())
        return self.index.import_names()

    @property
    def pinned(self) -> UpstreamSource:
        """The source that the working tree's anchor belongs to. With no anchor, that is git."""
        return self._source_of(self._anchor_or_empty())

    def resolve_anchor(self, value: str) -> str:
        """The revision that a value of the anchor names."""
        # An upstream that is not set, or not found, is no fault of the anchor's.
        if self.index:
            self.index.steps()
        else:
            self.repository()
        try:
            return self._source_of(value).resolve(value)
        except InputError as error:
            raise InputError(f"{error.cause} That is the anchor, in {self.anchor.file}.", error.remedy) from error

    def range(self, old: str | None, new: str) -> Range:
        """The range between two refs. `old` defaults to the anchor on the base branch."""
        if self.index:
            if old is None and not self.anchor.file:
                raise InputError(
                    f"No lock or exact requirement here pins {self.index.name}.",
                    "Give the version that the project works with as --from, or set `anchor.file`.",
                )
            return self.index.range(self.resolve_anchor(self.anchor.on_base()) if old is None else old, new)
        if is_reference(anchor := self._anchor_or_empty()):
            base = self.anchor.on_base()
            return self._source_of(anchor, base).range(base if old is None else old, new)
        if old and is_reference(old) and is_reference(new):
            return self._source_of(old).range(old, new)
        return self.pinned.range(self._base_revision() if old is None else old, new)

    def history_of(self, span: Range) -> Range | None:
        """The commits of a range: for releases, those between their tags. None without a git repository."""
        if not span.package:
            return span
        if not self.settings.git:
            return None
        repository = self.repository()
        return repository.walk(*(repository.release_commit(Version(end)) for end in (span.old, span.new)))

    def files_at(self, span: Range, revision: str) -> Tree:
        """The upstream's source files at a step of a range."""
        return (self.index if self.index and span.package else GitSource(self.repository)).files(revision)

    def release_files(self, tag: str) -> Tree:
        """The upstream's source files at a release."""
        if self.published:
            return self.published(tag)
        source = self.index or GitSource(self.repository)
        return source.files(source.resolve(tag))

    def image_change(self, span: Range) -> ImageChange | None:
        """How the installed packages differ between the ends of a range. None unless those are images."""
        return self._images.change(span) if isinstance(span, ImageRange) else None

    def image_recipe(self) -> str | None:
        """The path of the file that builds on the pinned image, and so may install more. None if no image is pinned."""
        return self.anchor.file if is_reference(self._anchor_or_empty()) else None

    def _source_of(self, ref: str, previous: str = "") -> UpstreamSource:
        if self.index:
            return self.index
        if is_reference(ref):
            return ImageSource(lambda: self._images, ImageReference.parse(ref), previous or ref)
        if is_version(ref):
            return TagSource(self.repository, ref, self._only_releases)
        return GitSource(self.repository)

    @cached_property
    def _only_releases(self) -> bool:
        with suppress(InputError):
            return self.anchor.needs_version()
        return False

    def _anchor_or_empty(self) -> str:
        with suppress(InputError):
            return self.anchor.now()
        return ""

    def _base_revision(self) -> str:
        repository, anchor = self.repository(), self.anchor.on_base()
        if repository.is_followed(anchor):
            raise InputError(
                f"The anchor in {self.anchor.file} is {anchor!r}, which moves with the upstream and pins nothing.",
                "Commit the SHA or tag that the project is known to work with, or give it as --from.",
            )
        return self.resolve_anchor(anchor)

    @cached_property
    def _images(self) -> "Ranges":
        # The registry client is slow to import, and most anchors are commits.
        from m2m.upstream.images.catalog import Catalog
        from m2m.upstream.images.ranges import Ranges

        return Ranges(Catalog(self.image_settings, self.cache / "images", self.progress), self.repository())
