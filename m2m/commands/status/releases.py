"""How far the anchor lags, for an upstream from the package index."""

from datetime import UTC, datetime

from msgspec.structs import replace

from m2m.commands.status.model import Lag, Latest, Status
from m2m.upstream import LATEST
from m2m.upstream.index_source import IndexSource

_DAY = 24 * 60 * 60


def with_release_lag(status: Status, index: IndexSource, anchor: str) -> Status:
    """The status with the latest release, and the number of releases since the version `anchor`."""
    pinned, latest = index.listed(anchor), index.listed(LATEST)
    behind = sum(each.version > pinned.version for each in index.steps())
    days = max(0, latest.time - pinned.time) / _DAY if behind and pinned.time else 0
    return replace(
        status,
        package=index.name,
        anchor=replace(status.anchor, commit=anchor, time=_time(pinned.time)),
        latest=Latest(str(latest.version), _time(latest.time)),
        lag=Lag(behind, round(days, 1)),
        notices=(f"{index.name} {anchor} was yanked by its authors.",) if pinned.yanked else (),
    )


def _time(seconds: int) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None
