"""Reducing the text of a failure to its error and its frames, and telling whether two errors are alike."""

import re
from collections.abc import Iterator, Sequence

from m2m.model.testing import Outcome
from m2m.testrun.results import Frame, Raised, RawResult
from m2m.testrun.runners.roots import choose_roots
from m2m.testrun.runners.tracebacks import (
    CAUSE,
    CONTEXT,
    MAX_DEPTH,
    MAX_ERROR,
    is_probe,
    read_tracebacks,
    without_numbers,
)
from m2m.util.ansi import strip_ansi

MAX_DETAIL = 2000

BROKEN_CONFTEST = re.compile(r"while loading conftest '(?:([^'\n]*)/)?conftest\.py'")
CAPTURED = re.compile(r"^-++ Captured .*", re.MULTILINE)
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
_GROUP = re.compile(r"^  \| ([\w.]++: .* sub-exceptions?\))$", re.MULTILINE)
_LINK = re.compile(f"^({re.escape(CAUSE)}|{re.escape(CONTEXT)})$", re.MULTILINE)
_NOISE = (
    (re.compile(r"\b0x[0-9a-fA-F]+\b|\b(?=[a-f-]{0,35}\d)[0-9a-f][0-9a-f-]{11,}+\b"), "#"),
    (re.compile(r"\d++\.\d[\w.+]*+|\d{4,}"), "#"),
    (re.compile(r"(?<![\w.])(?>/[\w.@+#-]++){2,}+"), "/"),
)


def failure(
    test: str,
    outcome: Outcome,
    text: str,
    message: str = "",
    stderr: str = "",
    seconds: float = 0,
    printed: Sequence[Raised] | None = None,
) -> RawResult:
    """The result for a traceback in any of pytest's styles. `message` is the exception, where that is known.

    `printed` has the exceptions in the test's output, and is None if it had no output.
    """
    text, message = strip_ansi(text), strip_ansi(message).strip()
    said = message or _exception(text)
    error = said.partition("\n")[0].strip()
    detail = "\n".join([said[len(error) :].strip(), *_RAISED.findall(strip_ansi(stderr))[-3:]]).strip()
    if len(detail) > MAX_DETAIL:
        detail = f"{detail[: MAX_DETAIL // 2]}\n{detail[-MAX_DETAIL // 2 :]}"
    own = Raised(error[:MAX_ERROR], _frames(text))
    chained = [each for each in _chain(text) if (each.error, each.frames[-1:]) != (own.error, own.frames[-1:])]
    roots = choose_roots(own, chained, printed or ())
    had_output = printed is not None and outcome is Outcome.ERROR
    return RawResult(test, outcome, seconds, own.error, detail, own.frames, roots=roots, printed=had_output)


def printed_in(output: str) -> list[Raised] | None:
    """The exceptions in a test's output, as `failure` takes them."""
    # pytest heads each kind of output in JUnit, even where there was none.
    return read_tracebacks(output) if CAPTURED.sub("", output).strip() else None


def _frames(text: str) -> tuple[Frame, ...]:
    found = _FRAME.findall(text)[-MAX_DEPTH:]
    return tuple(Frame(quoted or bare, int(one or other)) for quoted, one, bare, other in found)


def _chain(text: str) -> Iterator[Raised]:
    """The exceptions that led to the last one, and those that a message or a group holds. The earliest is first."""
    parts = _LINK.split(text)
    for part, link in zip(parts[::2], [*parts[1::2], ""], strict=True):
        found = read_tracebacks(part)
        if link and _MARKED.search(part):
            found.append(Raised(_exception(part).partition("\n")[0][:MAX_ERROR], _frames(part)))
        yield from found[:-1] if link == CONTEXT and found and is_probe(found[-1]) else found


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
    raised = _GROUP.findall(_LINK.split(text)[-1]) or _RAISED.findall("\n".join(block) or text)
    if raised:
        return str(raised[-1])
    lines = text.strip().splitlines()
    return next((line for line in reversed(lines) if "error" in line.lower()), lines[-1] if lines else "").strip()


def signature(result: RawResult) -> str:
    """An error without what changes from run to run, such as addresses, times and temporary paths."""
    return _without_noise(result.error)


def root_signature(root: Raised) -> str:
    """The same for a root. Its small numbers go too, since any rank may be the first to fail."""
    return without_numbers(_without_noise(root.error))


def has_other_root(one: RawResult, other: RawResult) -> bool:
    """Whether both show what lies behind their errors, and `other` lacks the root of `one`."""
    return bool(one.roots and other.roots) and root_signature(one.root) not in map(root_signature, other.roots)


def fail_alike(one: RawResult, other: RawResult) -> bool:
    return signature(one) == signature(other) and not has_other_root(one, other)


def _without_noise(error: str) -> str:
    text = error.removeprefix("AssertionError: ")
    for noise, replacement in _NOISE:
        text = noise.sub(replacement, text)
    return text
