"""Choosing, among the exceptions around a failure, those that may be its root."""

import re
from collections.abc import Sequence

from m2m.semantic.frameworks import MEMORY_ERRORS, SECONDARY_ERRORS
from m2m.testrun.results import Raised
from m2m.testrun.runners.tracebacks import HEADER

MAX_ROOTS = 5

# What a process raises because another one failed or told it to stop, and what only wraps other exceptions.
_SECONDARY = (
    r"(?:[\w.]*\.)?(?:BrokenPipeError|ConnectionResetError|EOFError|KeyboardInterrupt|SystemExit|CancelledError)\b",
    r"(?:[\w.]*\.)?(?:BrokenProcessPool|BrokenBarrierError|CalledProcessError|Empty)\b",
    r"ImportError: Failed to import test module",
    rf".*(?:\(\d+ sub-exceptions?\)|{re.escape(HEADER)})$",
)
_IS_SECONDARY = re.compile("|".join((*_SECONDARY, *SECONDARY_ERRORS)))
_IS_MEMORY = re.compile("|".join((r"[\w.]*MemoryError\b", *MEMORY_ERRORS)))
_IS_DIRECT = re.compile(r"(?:Type|Attribute|Import|ModuleNotFound|Name|Syntax|Key|Index)Error\b")


def choose_roots(own: Raised, chained: Sequence[Raised], printed: Sequence[Raised]) -> tuple[Raised, ...]:
    """The likeliest first. Empty if there is only the test's `own` exception.

    `chained` are those in the test's traceback, and `printed` those in its output, each in their order.
    """
    chained, printed = ([each for each in some if not _IS_SECONDARY.match(each.error)] for some in (chained, printed))
    first = next(iter(chained), own)
    if printed and (_IS_DIRECT.match(first.error) or is_out_of_memory(first.error)):
        # No parent reports a dead worker with such an error, unless it raises the worker's own again.
        ordered = [*(each for each in printed if each.error == first.error), first, *chained, *printed]
    else:
        ordered = [*printed, *chained]
    return tuple(dict.fromkeys(ordered))[:MAX_ROOTS]


def is_out_of_memory(error: str) -> bool:
    """Whether an error says that a device or the host has no memory left."""
    return _IS_MEMORY.match(error) is not None
