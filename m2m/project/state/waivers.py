"""`waivers.toml`: findings that a person has looked at and accepted."""

import datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from m2m.project.state import store

FILE = "waivers.toml"


class Waiver(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One accepted finding. It names no line, so that it still applies after its file is edited."""

    symbol: str
    reason: Annotated[str, msgspec.Meta(pattern=r"\S")]
    file: str = "*"
    kind: str | None = None
    pr: int | None = None
    expires: datetime.date | None = None


class Waivers(store.Stored, frozen=True):
    waiver: tuple[Waiver, ...] = ()


def load_waivers(state_dir: Path) -> tuple[Waiver, ...]:
    waivers = store.load(state_dir / FILE, Waivers).waiver
    return tuple(replace(waiver, kind=waiver.kind.strip().lower()) if waiver.kind else waiver for waiver in waivers)
