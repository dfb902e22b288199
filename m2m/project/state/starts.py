"""The first value of an anchor that was never committed, kept so that a range can still start there."""

from contextlib import suppress
from pathlib import Path

import msgspec

from m2m.project.state import store
from m2m.util.errors import InputError

_FILE = "anchor-starts.json"


class _Starts(store.Stored, frozen=True):
    starts: dict[str, str] = msgspec.field(default_factory=dict)
    """By the value that m2m wrote. One that a person wrote is a start of its own."""


def start_of(folder: Path, value: str) -> str:
    return _load(folder).get(value, value)


def remember_move(folder: Path, old: str, new: str) -> None:
    store.save(folder / _FILE, _Starts(starts=_load(folder) | {new: start_of(folder, old)}))


def _load(folder: Path) -> dict[str, str]:
    with suppress(InputError):
        return store.load(folder / _FILE, _Starts).starts
    return {}
