"""Remembering answers together with the files that were read to reach them."""

import re
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Protocol, TypeVar, cast

_NO_CYCLE = 1 << 30
_MAX_REPEATS = 20_000


class FileBits:
    """A set of files as one integer, so that joining the reads of two answers is a single `|`."""

    def __init__(self) -> None:
        self._bits: dict[tuple[str, bool], int] = {}

    def bit(self, path: str, upstream: bool) -> int:
        key = (path, upstream)
        return self._bits.get(key) or self._bits.setdefault(key, 1 << len(self._bits))

    def paths(self, mask: int, upstream: bool) -> list[str]:
        files = list(self._bits)
        read = (files[one.start()] for one in re.finditer("1", f"{mask:b}"[::-1]))
        return [path for path, side in read if side == upstream]


class Memo:
    def __init__(self) -> None:
        self.read = 0
        """The files read since it was last cleared."""
        self._answers: dict[Hashable, tuple[Any, int]] = {}
        self._open: dict[Hashable, int] = {}
        self._cycle = _NO_CYCLE
        self._repeats = 0

    def answer(self, key: Hashable, compute: Callable[..., Any], arguments: tuple[Any, ...], in_cycle: Any) -> Any:
        if known := self._answers.get(key):
            self.read |= known[1]
            return known[0]
        if key in self._open:
            self._cycle = min(self._cycle, self._open[key])
            return in_cycle
        depth = self._open[key] = len(self._open)
        outer_read, outer_cycle = self.read, self._cycle
        self.read, self._cycle = 0, _NO_CYCLE
        try:
            value = compute(*arguments)
            # An answer from inside a cycle depends on where the cycle was entered. Keeping it would make the
            # findings depend on the order of the work, so it is computed again, up to a bound on the effort.
            self._repeats = self._repeats + 1 if self._cycle < depth else self._repeats * bool(depth)
            if self._cycle >= depth or self._repeats > _MAX_REPEATS:
                self._answers[key] = (value, self.read)
                self._cycle = _NO_CYCLE
            return value
        finally:
            del self._open[key]
            self.read |= outer_read
            self._cycle = min(self._cycle, outer_cycle)


class _HasMemo(Protocol):
    @property
    def memo(self) -> Memo: ...


F = TypeVar("F", bound=Callable[..., Any])


def remembered(in_cycle: object) -> Callable[[F], F]:
    """For a function whose first argument has a `memo`. `in_cycle` is its answer to a question that needs itself."""

    def decorate(compute: F) -> F:
        @wraps(compute)
        def answer(holder: _HasMemo, *arguments: Hashable) -> Any:
            return holder.memo.answer((compute, arguments), compute, (holder, *arguments), in_cycle)

        return cast(F, answer)

    return decorate
