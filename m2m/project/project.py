"""The downstream repository with its settings: what every command starts from."""

from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from m2m.config import Overrides, Settings, load_settings
from m2m.git import Repo
from m2m.git.branches import Branches
from m2m.git.history import Range, Relation
from m2m.model.images import ImageRange
from m2m.project.pins import Pin
from m2m.project.state.starts import remember_move, start_of
from m2m.semantic.trees import Tree
from m2m.upstream import LATEST, Upstream
from m2m.upstream.images.reference import ImageReference, is_reference
from m2m.upstream.release import published_tree
from m2m.util.cache import cache_folder
from m2m.util.errors import InputError
from m2m.util.files import inside
from m2m.util.locks import locked
from m2m.util.progress import Progress

if TYPE_CHECKING:
    from m2m.upstream.images.ranges import Ranges

LOCK_WAIT = 5


@dataclass(frozen=True)
class Project:
    repo: Repo
    settings: Settings
    cache: Path
    progress: Progress

    @classmethod
    def open(cls, folder: Path, overrides: Overrides | None = None, progress: Progress | None = None) -> "Project":
        repo = Repo.containing(folder)
        return cls(repo, load_settings(repo.path, overrides), cache_folder(), progress or Progress())

    @property
    def root(self) -> Path:
        return self.repo.path

    @property
    def state_dir(self) -> Path:
        return inside(self.root, self.settings.state.dir, "state.dir")

    @cached_property
    def private_dir(self) -> Path:
        """m2m's folder inside this working tree's git folder: never tracked, and never published."""
        return Path(self.repo.run("rev-parse", "--absolute-git-dir")) / "m2m"

    @cached_property
    def upstream(self) -> Upstream:
        return Upstream.open(self.settings.upstream, self.root, self.cache, self.progress)

    @cached_property
    def images(self) -> "Ranges":
        # The registry client is slow to import, and most anchors are commits.
        from m2m.upstream.images.catalog import Catalog
        from m2m.upstream.images.ranges import Ranges

        return Ranges(Catalog(self.settings.images, self.cache / "images", self.progress), self.upstream)

    @property
    def anchor_pin(self) -> Pin:
        return Pin("anchor", self.settings.anchor, self.settings.images.name)

    @property
    def release_pin(self) -> Pin | None:
        return None if self.settings.release is None else Pin("release", self.settings.release)

    @cached_property
    def base_branch(self) -> str:
        """The downstream branch that pull requests go to."""
        return self.settings.github.base or Branches.of(self.repo).main_line() or "main"

    def exclusive(self) -> AbstractContextManager[None]:
        """The lock of a run that edits this working tree."""
        return locked(self.private_dir / "run.lock", "this working tree", self.progress, LOCK_WAIT)

    def base_commit(self) -> str:
        """The downstream commit that the work in hand started from: where HEAD left the base branch."""
        head = self.repo.find_commit("HEAD")
        if head is None:
            raise InputError(f"{self.root} has no commit yet.", "Commit the project with its anchor first.")
        tips = Branches.of(self.repo).tips(self.base_branch)
        if not tips or head in tips:
            return head
        # A shallow checkout may not reach the fork, and then the base branch's tip is the best there is.
        return self.repo.merge_base(head, *tips) or tips[0]

    def fork_point(self, base: str | None) -> str:
        """Where HEAD left the ref given as `--base`, which is what a pull request's diff starts from."""
        if base is None:
            return self.base_commit()
        commit = self.repo.find_commit(base) or self.repo.find_commit(f"origin/{base}")
        if commit is None:
            raise InputError(f"--base {base!r} is no commit, branch or tag here.", "Check its spelling, or fetch it.")
        return self.repo.merge_base(commit, "HEAD") or commit

    def anchor(self, commit: str | None = None) -> str:
        """The upstream ref that the anchor holds in a downstream commit, or else in the working tree."""
        return self._read(self.anchor_pin, commit)

    def anchor_commit(self, commit: str | None = None) -> str:
        """The upstream commit that `anchor` names."""
        return self.resolve_anchor(self.anchor(commit))

    def resolve_anchor(self, value: str) -> str:
        """The upstream commit for a value of the anchor, which is a ref or an image."""
        upstream = self.upstream
        try:
            return self.images.commit(ImageReference.parse(value)) if is_reference(value) else upstream.resolve(value)
        except InputError as error:
            raise InputError(f"{error.cause} That is the anchor, in {self.anchor_pin.file}.", error.remedy) from error

    def anchor_image(self) -> ImageReference | None:
        """The working tree's anchor, where that is an image. Some commands need no anchor at all."""
        value = ""
        with suppress(InputError):
            value = self.anchor()
        return ImageReference.parse(value) if is_reference(value) else None

    def release_tag(self, commit: str | None = None) -> str | None:
        """The tag of the release lane, read like the anchor. None where there is only one lane."""
        return self._read(self.release_pin, commit) if self.release_pin else None

    def release_tree(self, tag: str) -> Tree:
        """The upstream's source at a release. With `release.package` it comes from the index, and git is not asked."""
        if self.settings.release and self.settings.release.package:
            package, python = self.settings.release.package, self.settings.tests.python_version
            return published_tree(package, tag, self.cache, self.progress, self.root, python)
        return Tree.of_commit(self.upstream.repo, self.upstream.resolve(tag))

    def range(self, old: str | None, new: str | None, allow_backward: bool = False) -> Range:
        """The upstream range for `--from` and `--to`, either of which may be left to its default."""
        new = LATEST if new is None else new
        if image := self.anchor_image():
            span = self.images.between(image, self.anchor(self.base_commit()), old, new)
        elif old and is_reference(old) and is_reference(new):
            span = self.images.between(ImageReference.parse(old), old, None, new)
        else:
            span = self.upstream.walk(self._start() if old is None else old, new)
        if span.relation is Relation.BEHIND and not allow_backward:
            raise InputError(" ".join(span.notices), "Choose a later target, or pass --allow-backward to go back.")
        return span

    def new_anchor(self, span: Range) -> str:
        """The value that pins the new end of a range."""
        image = self.anchor_image()
        if image is None:
            return span.new
        if isinstance(span, ImageRange):
            return span.new_image
        raise InputError(
            f"The anchor is an image, and {image.floating} was not built from {span.new[:12]}.",
            "Give --to a tag or digest of the image.",
        )

    def move_anchor(self, span: Range) -> tuple[str, ...]:
        """Pin the new end of a range in the working tree. Returns the paths that changed."""
        value = self.new_anchor(span)
        if not span.moves and not is_reference(value) and self.anchor_commit() == value:
            return ()  # It may be spelled as a tag or a short SHA, and nothing calls for another spelling.
        shown = ImageReference.parse(value).short if is_reference(value) else value[:12]
        if not self.anchor_pin.read_at(self.repo, "HEAD"):
            remember_move(self.private_dir, self.anchor(), value)
        with self.progress.step(f"Moving the anchor in {self.anchor_pin.file} to {shown}"):
            return self.anchor_pin.move(self.root, value)

    def _start(self) -> str:
        """The old end of a range, by default."""
        upstream, base = self.upstream, self.settings.github.base
        anchor = self.anchor(self.base_commit())
        if upstream.is_followed(anchor):
            raise InputError(
                f"The anchor in {self.anchor_pin.file} is {anchor!r}, which moves with the upstream and pins nothing.",
                "Commit the SHA or tag that the project is known to work with, or give it as --from.",
            )
        if base and not Branches.of(self.repo).tips(base):
            self.progress.notice(f"There is no branch {base} (`github.base`) here, so the anchor is read from HEAD.")
        return self.resolve_anchor(anchor)

    def _read(self, pin: Pin, commit: str | None) -> str:
        """A commit from before the project took up m2m has no such file, and then the earliest value known counts."""
        committed = commit and (pin.read_at(self.repo, commit) or pin.read_at(self.repo, "HEAD"))
        if commit and not committed:
            return start_of(self.private_dir, pin.read(self.root))
        return committed or pin.read(self.root)
