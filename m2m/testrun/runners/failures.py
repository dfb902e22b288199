"""Reducing the text of a failure to its error and its frames, and telling whether two errors are alike."""

import re

from m2m.model.testing import Outcome
from m2m.testrun.results import Frame, RawResult
from m2m.util.ansi import strip_ansi

MAX_ERROR = 300
MAX_DETAIL = 2000
MAX_FRAMES = 12

BROKEN_CONFTEST = re.compile(r"while loading conftest '(?:([^'\n]*)/)?conftest\.py'")
SUBTESTS_FAILED = re.compile(r"contains \d+ failed subtest")
"""What pytest says of a test that itself passed."""
_FRAME = re.compile(
    r'^(?:E?[ \t]*+File "([^"\n]++)", line (\d{1,9})|([^\s:][^:\n]*+)(?<=\.py):(\d{1,9}):)', re.MULTILINE
)
_MARKED = re.compile(r"^E(?: {1,8}+(.*))?$", re.MULTILINE)
_RAISED = re.compile(
    r"^(?:INTERNALERROR> )?((?:[\w.]++(?:(?<=Error)|(?<=Exception)|(?<=Exit))|Fatal Python error)(?:: .*)?)$",
    re.MULTILINE,
)
_NOISE = (
    (re.compile(r"\b0x[0-9a-fA-F]+\b|\b(?=[a-f-]{0,35}\d)[0-9a-f][0-9a-f-]{11,}+\b"), "#"),
    (re.compile(r"\d++\.\d[\w.+]*+|\d{4,}"), "#"),
    (re.compile(r"(?<![\w.])(?>/[\w.@+#-]++){2,}+"), "/"),
)


def failure(
    test: str, outcome: Outcome, text: str, message: str = "", stderr: str = "", seconds: float = 0
) -> RawResult:
    """The result for a traceback in any of pytest's styles. `message` is the exception, where that is known."""
    text, message = strip_ansi(text), strip_ansi(message).strip()
    said = message or _exception(text)
    error = said.partition("\n")[0].strip()
    detail = "\n".join([said[len(error) :].strip(), *_RAISED.findall(strip_ansi(stderr))[-3:]]).strip()
    frames = [Frame(quoted or bare, int(one or other)) for quoted, one, bare, other in _FRAME.findall(text)]
    if len(detail) > MAX_DETAIL:
        detail = f"{detail[: MAX_DETAIL // 2]}\n{detail[-MAX_DETAIL // 2 :]}"
    return RawResult(test, outcome, seconds, error[:MAX_ERROR], detail, tuple(frames[-MAX_FRAMES:]))


def last_error(output: str) -> str:
    """The line of a command's output that best says why it failed."""
    return failure("", Outcome.ERROR, output).error


def _exception(text: str) -> str:
    """The last exception: the last block of lines that pytest marked with `E`, or else Python's own line."""
    block: list[str] = []
    end = -1
    for marked in _MARKED.finditer(text):
        if marked.start() != end + 1:
            block = []
        block.append(marked[1] or "")
        end = marked.end()
    if block and not block[0].startswith("File "):
        return "\n".join(block).strip()
    raised = _RAISED.findall("\n".join(block) or text)
    if raised:
        return str(raised[-1])
    lines = text.strip().splitlines()
    return next((line for line in reversed(lines) if "error" in line.lower()), lines[-1] if lines else "").strip()


def signature(result: RawResult) -> str:
    """An error without what changes from run to run, such as addresses, times and temporary paths."""
    text = result.error.removeprefix("AssertionError: ")
    for noise, replacement in _NOISE:
        text = noise.sub(replacement, text)
    return text
