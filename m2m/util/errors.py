"""The errors that m2m reports to its user, and the exit codes that go with them."""

from enum import IntEnum

FREE_SPACE = "Free some space and run m2m again. If it is the cache's disk that is full, set M2M_CACHE_DIR to another."
_DISK_FULL = ("No space left on device", "Disk quota exceeded", "Out of diskspace", "File too large")


class Exit(IntEnum):
    OK = 0
    BROKEN = 1
    BAD_INPUT = 2
    UNFINISHED = 3
    INTERRUPTED = 130


class M2MError(Exception):
    """An expected failure. It names its cause and its remedy, and is shown without a traceback."""

    exit_code = Exit.UNFINISHED

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}\n{self.remedy}".strip()


class InputError(M2MError):
    """Bad usage, settings or input. Nothing was changed."""

    exit_code = Exit.BAD_INPUT


class RunError(M2MError):
    """The work could not be finished."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        # Any program that m2m runs can meet a full disk, and then no other advice applies.
        super().__init__(cause, FREE_SPACE if any(words in cause for words in _DISK_FULL) else remedy)
