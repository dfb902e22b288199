"""How long each test file took, by which shards are balanced."""

import msgspec

from m2m.project.state.store import Stored

FILE = "durations.json"


class Durations(Stored, frozen=True):
    seconds: dict[str, float] = msgspec.field(default_factory=dict)
