"""The downstream repository with its settings: what every command starts from."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from m2m.config import Overrides, Settings, load_settings
from m2m.git import Repo
from m2m.git.history import Range, Relation
from m2m.project.checkout import Checkout
from m2m.project.pins import Pin
from m2m.project.pins.find import anchor_pin, find_anchor
from m2m.project.state.starts import remember_move
from m2m.semantic.workspace import Workspace
from m2m.upstream import LATEST, Upstream
from m2m.upstream.images.reference import is_reference
from m2m.upstream.kinds import AnchorReader, UpstreamSources
from m2m.upstream.release import ReleaseStore
from m2m.upstream.tag_source import TagSource
from m2m.util.cache import cache_folder
from m2m.util.errors import InputError
from m2m.util.progress import Progress


@dataclass(frozen=True)
class Project:
    """All that one command works with. The command hands each step only the parts that the step uses."""

    repo: Repo
    settings: Settings
    cache: Path
    progress: Progress
    workspace: Workspace = field(default_factory=Workspace)
    original: "Project | None" = None
    """The user's own project, if this one is a temporary copy with other files."""
    parent: "Project | None" = None
    """The project that this one was made from, if it differs only in its upstream."""
    store: ReleaseStore | None = None
    """What `releases` gives, if not the store with the root's index settings."""

    @classmethod
    def open(cls, folder: Path, overrides: Overrides | None = None, progress: Progress | None = None) -> "Project":
        repo = Repo.containing(folder)
        settings, cache = load_settings(repo.path, overrides), cache_folder()
        return cls(repo, settings, cache, progress or Progress(), Workspace(cache))

    @cached_property
    def checkout(self) -> Checkout:
        settings = self.settings
        original = self.original.checkout if self.original else None
        root, names = self.repo.path, settings.upstream.names
        place = original.anchor_pin.settings if original else settings.anchor
        if settings.upstream.index_name and not place.file:
            place = replace(find_anchor(root, self.repo.working_files(), names), command=place.command)
        table = f"upstreams.{settings.upstream.name}." if settings.upstream.name else ""
        anchor = anchor_pin(root, place, names, settings.images.name, f"{table}anchor")
        release = None if settings.release is None else Pin(f"{table}release", settings.release, names=names)
        return Checkout(
            self.repo,
            anchor,
            release,
            settings.state.dir,
            settings.github.base,
            self.progress,
            original,
            settings.upstream.name,
        )

    @cached_property
    def upstream(self) -> Upstream:
        """The upstream's git repository. It is cloned on first use."""
        if self.original:
            return self.original.upstream
        self._require_choice()
        return Upstream.open(self.settings.upstream, self.root, self.cache, self.progress)

    @cached_property
    def sources(self) -> UpstreamSources:
        self._require_choice()
        settings, checkout = self.settings, self.checkout
        file = checkout.anchor_pin.settings.file and checkout.anchor_pin.file
        needs_version = partial(checkout.anchor_pin.needs_version, self.root)
        anchor = AnchorReader(file, checkout.anchor, checkout.base_anchor, needs_version)
        package = settings.release and settings.release.package
        return UpstreamSources(
            lambda: self.upstream,
            settings.upstream,
            self.releases,
            anchor,
            settings.images,
            partial(self.releases.published_tree, package) if package else None,
            self.cache,
            self.progress,
        )

    @cached_property
    def releases(self) -> ReleaseStore:
        """The releases of any package, under this project's index settings."""
        if self.store:
            return self.store
        if shared := self.original or self.parent:
            return shared.releases
        return ReleaseStore(self.root, self.cache, self.progress, self.settings.tests.python_version)

    def for_many_releases(self, folder: Path) -> "Project":
        """This project with the index settings of one of its folders. Single downloads show no progress."""
        store = ReleaseStore(folder, self.cache, Progress(), self.settings.tests.python_version)
        return Project(self.repo, self.settings, self.cache, self.progress, self.workspace, store=store)

    def anchor_commit(self, commit: str | None = None) -> str:
        """The upstream revision that the anchor names in a downstream commit, or else in the working tree."""
        return self.sources.resolve_anchor(self.anchor(commit))

    def range(self, old: str | None, new: str | None, allow_backward: bool = False) -> Range:
        """The upstream range for `--from` and `--to`, either of which may be left to its default."""
        span = self.sources.range(old, LATEST if new is None else new)
        if span.relation is Relation.BEHIND and not allow_backward:
            raise InputError(" ".join(span.notices), "Choose a later target, or pass --allow-backward to go back.")
        return span

    @property
    def is_unpinned(self) -> bool:
        """Whether the upstream is a package from the index that the project allows in more than one version."""
        return bool(self.sources.index) and not self.anchor_pin.settings.file

    def anchor_for(self, span: Range) -> str:
        """The value that pins the new end of a range. A tag gives way to its commit where a place takes no tag."""
        source = self.sources.pinned
        value = source.anchor_for(span)
        if isinstance(source, TagSource) and not source.only_releases and not self.anchor_pin.takes(self.root, value):
            return span.new
        return value

    def move_anchor(self, span: Range) -> tuple[str, ...]:
        """Pin the new end of a range in the working tree. Returns the paths that changed."""
        source, value = self.sources.pinned, self.anchor_for(span)
        if self.is_unpinned:
            self.progress.notice(f"No lock or exact requirement here pins {span.package}, so no pin is moved.")
            return ()
        if not span.moves and not is_reference(value) and self.anchor_commit() == span.new:
            return ()  # It may be spelled as a tag or a short SHA, and nothing calls for another spelling.
        if not self.anchor_pin.read_at(self.repo, "HEAD"):
            remember_move(self.private_dir, self.anchor(), value)
        with self.progress.step(f"Moving the anchor in {self.anchor_pin.file} to {source.shorten(value)}"):
            return self.anchor_pin.move(self.root, value)

    def _require_choice(self) -> None:
        if (names := self.settings.upstreams) and not self.settings.upstream.repo and not self.settings.upstream.name:
            raise InputError(f"The settings have several upstreams: {', '.join(names)}.", "Choose one with --name.")

    # Shorthands for the parts above, which document them.

    @property
    def root(self) -> Path:
        return self.checkout.root

    @property
    def state_dir(self) -> Path:
        return self.checkout.state_dir

    @property
    def private_dir(self) -> Path:
        return self.checkout.private_dir

    @property
    def anchor_pin(self) -> Pin:
        self._require_choice()
        return self.checkout.anchor_pin

    @property
    def release_pin(self) -> Pin | None:
        return self.checkout.release_pin

    @property
    def base_branch(self) -> str:
        return self.checkout.base_branch

    def exclusive(self) -> AbstractContextManager[None]:
        return self.checkout.exclusive()

    def base_commit(self) -> str:
        return self.checkout.base_commit()

    def fork_point(self, base: str | None) -> str:
        return self.checkout.fork_point(base)

    def anchor(self, commit: str | None = None) -> str:
        self._require_choice()
        return self.checkout.anchor(commit)

    def release_tag(self, commit: str | None = None) -> str | None:
        return self.checkout.release_tag(commit)
