"""The status of a project. Its JSON encoding is what `m2m status --format json` prints."""

from datetime import datetime
from enum import StrEnum

import msgspec

from m2m.model.images import PinStatus
from m2m.project.state.verified import Verification


class Point(msgspec.Struct, frozen=True):
    """An upstream commit."""

    commit: str
    time: datetime


class Latest(msgspec.Struct, frozen=True):
    """The upstream's newest commit or release. An index may give no time."""

    commit: str
    time: datetime | None


class Anchor(msgspec.Struct, frozen=True, kw_only=True):
    file: str
    value: str
    commit: str | None = None
    """None for an image that does not say what it was built from. Its lag is unknown too."""
    time: datetime | None = None
    committed: bool
    """Whether the working tree holds the same value as the last commit."""


class ReleaseStatus(msgspec.Struct, frozen=True, kw_only=True):
    file: str
    tag: str


class Lag(msgspec.Struct, frozen=True):
    commits: int
    days: float


class RecordOrigin(StrEnum):
    """Where the record of a run was found."""

    COMMITTED = "committed"
    BRANCH = "branch"
    LOCAL = "local"


class LastRun(msgspec.Struct, frozen=True):
    source: RecordOrigin
    run: Verification


class AnchorMove(msgspec.Struct, frozen=True, kw_only=True):
    """A downstream commit that changed the anchor, and the lag that it left."""

    time: datetime
    commit: str
    anchor: str
    lag: Lag


class Sample(msgspec.Struct, frozen=True):
    time: datetime
    commits: int


class Status(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    command: str = "status"
    upstream: str
    branch: str
    anchor: Anchor
    release: ReleaseStatus | None
    image: PinStatus | None
    package: str | None = None
    """For an upstream from the index, its name. Each `commit` is then a version, and `commits` counts releases."""
    latest: Latest | None = None
    lag: Lag | None = None
    verdicts: tuple[LastRun, ...] = ()
    history: tuple[AnchorMove, ...] = ()
    samples: tuple[Sample, ...] = ()
    notices: tuple[str, ...] = ()
