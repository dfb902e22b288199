"""How long each test file took. The times are used to split the tests evenly among machines."""

import msgspec

from m2m.project.state.store import Stored

FILE = "durations.json"


class Durations(Stored, frozen=True):
    seconds: dict[str, float] = msgspec.field(default_factory=dict)
