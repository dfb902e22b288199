"""How long each test file took, by which shards are balanced."""

from pathlib import Path

import msgspec

from m2m.state.store import Stored, load, save

FILE = "durations.json"


class Durations(Stored, frozen=True):
    seconds: dict[str, float] = msgspec.field(default_factory=dict)


def load_durations(folder: Path) -> dict[str, float]:
    return load(folder / FILE, Durations).seconds


def save_durations(folder: Path, measured: dict[str, float], files: set[str]) -> None:
    """Add new measurements, and forget what is no longer among `files`."""
    merged = load_durations(folder) | {file: round(seconds, 2) for file, seconds in measured.items()}
    save(folder / FILE, Durations(seconds={file: seconds for file, seconds in merged.items() if file in files}))
