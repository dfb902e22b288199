"""Finding Python's tracebacks in the mixed output of several processes.

No list of prefixes is kept. Whatever stands before `  File "...", line N` is the prefix of that traceback, and the
later lines that have the same prefix, apart from its clock, belong to it.
"""

import re
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import TypeVar

from m2m.testrun.results import Frame, Raised
from m2m.util.ansi import strip_ansi

MAX_LINE = 10_000
MAX_ERROR = 300
MAX_PREFIX = 300
MAX_OPEN = 256
"""How many tracebacks may be interleaved."""
MAX_FOUND = 20
MAX_DEPTH = 40
_MAX_STRAYS = 200

HEADER = "Traceback (most recent call last):"
CONTEXT = "During handling of the above exception, another exception occurred:"
CAUSE = "The above exception was the direct cause of the following exception:"
_MARKER = re.compile("|".join(map(re.escape, (CONTEXT, CAUSE, "Exception ignored ", "--- Logging error ---"))))
_FRAME = re.compile(r'File "([^"]++)", line (\d{1,9})(?:, in \S++(?: \[.*)?)?$')
_CLOCK = re.compile(r"(?<!\d)(?:(?:[\d/-]{4,10}[T ])?\d\d:\d\d:\d\d(?:[.,]\d++)?|\d++\.\d{3,}+(?!\.))")
_ZEROS = str.maketrans("123456789", "0" * 9)
_HANDLED_LEVEL = re.compile(r"\b(?:WARN|WARNING|DEBUG)\b")
_EXCEPTION = re.compile(r"([A-Za-z_][\w.<>]*+)(?:\([\w.]++\))?(?::(?: |$)|$)")
_USUAL_ENDINGS = ("Error", "Exception", "Exit", "Interrupt", "Group")
_LOOKUP = re.compile(r"(?:KeyError|IndexError|StopIteration)\b")

_Value = TypeVar("_Value")


@dataclass
class _Traceback:
    start: int
    handled: bool
    """Whether the program is known to have gone on after it."""
    frames: deque[Frame] = field(default_factory=lambda: deque(maxlen=MAX_DEPTH))
    strays: int = 0
    """How many lines of other output came since its last frame."""
    error: str = ""

    @property
    def raised(self) -> Raised:
        return Raised(self.error, tuple(self.frames))


class TracebackReader:
    """Takes output line by line. Its memory is bounded, and so is its work for one line."""

    def __init__(self) -> None:
        self.lines = 0
        self._open: dict[str, _Traceback] = {}
        self._lengths: Counter[int] = Counter()
        self._last: dict[str, _Traceback] = {}
        self._excused: dict[str, bool] = {}
        """The prefixes whose next traceback is one that the interpreter only reports."""
        self._found: dict[tuple[str, Frame], _Traceback] = {}

    @property
    def raised(self) -> list[Raised]:
        """The distinct exceptions that may have stopped a process, in the order in which their tracebacks began."""
        return [each.raised for each in sorted(self._found.values(), key=lambda each: each.start) if not each.handled]

    def read(self, line: str) -> None:
        """Take a line that has no escape codes and no trailing space."""
        self.lines += 1
        start = line.find('File "', 0, MAX_PREFIX)
        if start >= 0 and (frame := _FRAME.match(line, start)):
            self._add_frame(_head(line)[:start].removesuffix("  "), Frame(frame[1], int(frame[2])))
        elif ("xception" in line or "---" in line) and (marker := _MARKER.search(line, 0, MAX_PREFIX)):
            self._mark(_head(line)[: marker.start()], marker[0])
        elif self._open:
            head = _head(line)
            length = max((each for each in self._lengths if each < len(head) and head[:each] in self._open), default=-1)
            if length >= 0:
                self._go_on(head[:length], line[length:])

    def _add_frame(self, prefix: str, frame: Frame) -> None:
        if prefix not in self._open:
            if len(self._open) == MAX_OPEN:
                self._close(next(iter(self._open)))
            handled = self._excused.pop(prefix, False) or _HANDLED_LEVEL.search(prefix) is not None
            self._open[prefix] = _Traceback(self.lines, handled)
            self._lengths[len(prefix)] += 1
        self._open[prefix].frames.append(frame)
        self._open[prefix].strays = 0

    def _mark(self, prefix: str, marker: str) -> None:
        last = self._last.get(prefix)
        if marker not in (CONTEXT, CAUSE) or (last and last.handled):
            _remember(self._excused, prefix, True)
        elif last and marker == CONTEXT and is_probe(last.raised):
            last.handled = True

    def _go_on(self, prefix: str, text: str) -> None:
        traceback = self._open[prefix]
        if text[0].isspace():
            return
        if _is_exception(text, at_once=not traceback.strays):
            traceback.error = text[:MAX_ERROR]
            self._close(prefix)
            _remember(self._last, prefix, traceback)
            if not traceback.handled and len(self._found) < MAX_FOUND:
                self._found.setdefault((without_numbers(traceback.error), traceback.frames[-1]), traceback)
        elif text == HEADER or traceback.strays == _MAX_STRAYS:
            self._close(prefix)  # it was a dump of the stack, or its process was killed
        else:
            traceback.strays += 1

    def _close(self, prefix: str) -> None:
        del self._open[prefix]
        self._lengths[len(prefix)] -= 1
        if not self._lengths[len(prefix)]:
            del self._lengths[len(prefix)]


def read_tracebacks(text: str) -> list[Raised]:
    """The exceptions whose tracebacks a text holds."""
    reader = TracebackReader()
    for line in text.split("\n") if 'File "' in text else ():
        reader.read(strip_ansi(line[:MAX_LINE]).rstrip())
    return reader.raised


def is_probe(raised: Raised) -> bool:
    """Whether it is a failed lookup that was caught in the function that made it, as code does to try a key."""
    return len(raised.frames) <= 1 and _LOOKUP.match(raised.error) is not None


def without_numbers(error: str) -> str:
    """An error without its ranks, process ids, sizes and addresses."""
    return re.sub(r"0x[0-9a-fA-F]++|\d++", "#", error)


def _head(line: str) -> str:
    """The part of a line that may be a prefix, with every digit of a clock as 0."""
    return _CLOCK.sub(lambda clock: clock[0].translate(_ZEROS), line[: MAX_PREFIX + 1])


def _is_exception(text: str, at_once: bool) -> bool:
    """Any name of a class may end a traceback. After other output, it must also sound like an exception."""
    named = _EXCEPTION.match(text)
    if named is None or named[1].isupper():
        return False
    name = named[1]
    return name.endswith(_USUAL_ENDINGS) or (at_once and (name[0].isupper() or "." in name.strip(".")))


def _remember(table: dict[str, _Value], prefix: str, value: _Value) -> None:
    table[prefix] = value
    if len(table) > MAX_OPEN:
        del table[next(iter(table))]
