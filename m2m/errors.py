"""The errors that m2m reports to its user, and the exit codes that go with them."""

from enum import IntEnum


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
