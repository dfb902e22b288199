"""Helpers for the English in reports and messages. Sentences mark code with backticks, and have no other markup."""

import re
import time
from collections.abc import Iterable, Iterator

from m2m.util.ansi import strip_ansi

# Control characters, the line and paragraph separators, the marks that reorder text, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CODE = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")


def one_line(text: str) -> str:
    """Return text on one line, without escape sequences or control characters that a terminal would act on."""
    return _UNPRINTABLE.sub("\ufffd", " ".join(strip_ansi(text).split()))


def printable(text: str) -> str:
    """Like `one_line`, but it keeps spaces, tabs and line ends."""
    lines = strip_ansi(text).replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda match: match[0] if match[0] in "\t\n" else "\ufffd", lines)


def clip(text: str, length: int = 200) -> str:
    text = one_line(text)
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def quote(code: str) -> str:
    """Put code in backticks, using more of them if the code itself has some."""
    fence = "`" * (max(map(len, re.findall("`+", code)), default=0) + 1)
    padding = " " if "`" in code else ""
    return f"{fence}{padding}{code}{padding}{fence}"


def spans(sentence: str) -> Iterator[tuple[str, bool]]:
    """Split a sentence at its backticks. Yields each piece, and whether it is code."""
    position = 0
    for match in _CODE.finditer(sentence):
        yield sentence[position : match.start()], False
        yield match[2].strip(), True
        position = match.end()
    yield sentence[position:], False


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def series(items: Iterable[str], limit: int = 0) -> str:
    """Join items as `a, b and c`, or as `a, b and 3 more` past `limit`."""
    parts = list(dict.fromkeys(items))
    if limit and len(parts) > limit + 1:
        parts[limit:] = [f"{len(parts) - limit} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def sentence(clause: str) -> str:
    """Give a clause a capital letter and a full stop."""
    clause = clause.strip()
    return clause[:1].upper() + clause[1:] + ("" if not clause or clause[-1] in ".?!…" else ".")


def short(ref: str) -> str:
    """Shorten a full SHA or an image's digest. Anything else, such as a version, stays as it is."""
    ref = re.sub(r"(@sha256:[0-9a-f]{12})[0-9a-f]+$", r"\1", ref)
    return ref[:8] if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", ref) else ref


def day(seconds: int) -> str:
    """Return a commit's date in UTC. The time is clamped, since git accepts values that are no valid date."""
    return time.strftime("%Y-%m-%d", time.gmtime(min(max(seconds, 0), 2**37)))


def cause_label(commit: str | None, pr: int | None, version: str | None = None) -> str:
    if version:
        return f"Release {version}{f', {cause_label(commit, pr)}' if commit else ''}"
    # Never "#12": in the downstream's pull request that would name one of its own issues.
    return f"PR {pr}" if pr else short(commit) if commit else "No single commit"
