"""Container images as the ends of a range, and how their packages differ."""

from enum import StrEnum

import msgspec

from m2m.git.history import Range


class ImageRange(Range, frozen=True, kw_only=True):
    """A range whose ends were built into images. Two images of one commit may still differ."""

    old_image: str
    new_image: str

    @property
    def moves(self) -> bool:
        return self.old != self.new or self.old_image != self.new_image


class ImagePackage(msgspec.Struct, frozen=True):
    """A distribution that was dropped (no `after`), added (no `before`) or changed."""

    name: str
    before: str | None
    after: str | None
    modules: tuple[str, ...] = ()
    """For a dropped one, its import names that nothing in the new image provides."""


class ImageChange(msgspec.Struct, frozen=True, kw_only=True):
    old: str = msgspec.field(name="from")
    new: str = msgspec.field(name="to")
    platform: str
    packages: tuple[ImagePackage, ...] = ()
    not_compared: str = ""
    """Why the packages were not compared. Empty if they were."""

    @property
    def dropped(self) -> list[ImagePackage]:
        return [package for package in self.packages if package.after is None]

    @property
    def added(self) -> list[ImagePackage]:
        return [package for package in self.packages if package.before is None]

    @property
    def changed(self) -> list[ImagePackage]:
        return [package for package in self.packages if package.before and package.after]

    @property
    def tally(self) -> str:
        return f"{len(self.dropped):,} dropped, {len(self.added):,} added, {len(self.changed):,} changed"


class PinState(StrEnum):
    CURRENT = "current"
    MOVED = "moved"
    NO_DIGEST = "no-digest"
    NO_TAG = "no-tag"
    TAG_GONE = "tag-gone"


class PinStatus(msgspec.Struct, frozen=True):
    pin: str
    state: PinState
    tag_digest: str | None
    """What the tag points at now."""
    message: str
