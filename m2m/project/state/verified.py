"""`verified.json`: which upstream commit was last checked, and with which result.

It holds no time, duration or downstream commit, so the same inputs give the same bytes and cause no push. Its git
history says when each result was reached.
"""

from enum import StrEnum

import msgspec

from m2m.project.state.store import Stored

FILE_NAME = "verified.json"


class VerificationResult(StrEnum):
    VERIFIED = "verified"
    """Tests ran to the end on every lane, with no break and no new failure."""
    BROKEN = "broken"
    UNFINISHED = "unfinished"
    UNTESTED = "untested"
    """The analysis found no break, and no test was run."""


class LaneResult(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    lane: str
    upstream: str
    finished: bool
    new_failures: int = 0


class Verification(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    old: str = msgspec.field(name="from")
    new: str = msgspec.field(name="to")
    release: str | None = None
    result: VerificationResult
    breaks: int = 0
    lanes: tuple[LaneResult, ...] = ()


class VerifiedFile(Stored, frozen=True):
    last: Verification | None = None
