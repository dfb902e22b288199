"""Caching answers together with the files that were read to reach them."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Protocol, TypeVar, cast

FOLDERS = "/"
"""Stands for the list of the upstream's folders, as if it were a file."""
_NO_CYCLE = 1 << 29
_MAX_REPEATS = 20_000


class Reads:
    """The files that the current computation has read, as the bits of `mask`, so joining two sets is a single `|`.

    The upstream files that the range changes have their bits in `upstream`. Any other file gets one when it is first
    read, which for the upstream's is the bit of its module: `module_of` gives that name.
    """

    def __init__(self, changing: Iterable[str], module_of: Callable[[str], str | None] = lambda _: None) -> None:
        self.mask = 0
        self.upstream = {path: 1 << position for position, path in enumerate((FOLDERS, *changing))}
        self._module_of = module_of
        self._range = 1 << len(self.upstream)
        self.search = self._range << 1
        """Stands for the files that a search passed over. In another view, one of them may match."""
        self._by_path = dict(self.upstream)
        self._modules: dict[str, int] = {}
        self._downstream: dict[str, int] = {}
        self._all_downstream = 0
        self._meanings: list[tuple[str | None, str | None]] = [(module_of(path), None) for path in self.upstream]
        """For each bit, the name of its upstream module or else its downstream path."""
        self._meanings += [(None, None), (None, None)]
        self.shared: dict[int, int] = {}
        """One copy of each mask that an answer has. A mask may take a kilobyte, and ten answers have the same."""
        # Shared by all views: how many computations are nested, the depth of the outermost one that was reached
        # again through a cycle, and how many answers were thrown away because of that.
        self.depth = 0
        self.cycle = _NO_CYCLE
        self.repeats = 0

    def note_upstream(self, path: str) -> None:
        if path not in self._by_path:
            name = self._module_of(path)
            if name and name not in self._modules:
                self._modules[name] = self._new_bit(name, None)
            self._by_path[path] = self._modules[name] if name else 0
        self.mask |= self._by_path[path]

    def note_downstream(self, path: str) -> None:
        bits = self._downstream
        self.mask |= bits.get(path) or bits.setdefault(path, self._new_bit(None, path))

    def note_range(self) -> None:
        """Note a use of more than the bits show, such as a search of all files. No other range can reuse that."""
        self.mask |= self._range

    @property
    def is_tied_to_range(self) -> bool:
        return bool(self.mask & self._range)

    def upstream_paths(self) -> list[str]:
        return [path for path, bit in self.upstream.items() if self.mask & bit]

    def downstream_paths(self) -> list[str]:
        return self.modules_and_paths()[1]

    def modules_and_paths(self) -> tuple[list[str], list[str]]:
        """The names of the upstream's modules that were read or looked for, and the downstream's paths and facts."""
        read = [self._meanings[one.start()] for one in re.finditer("1", f"{self.mask:b}"[::-1])]
        return [name for name, _ in read if name], [path for _, path in read if path]

    def _new_bit(self, module: str | None, path: str | None) -> int:
        bit = 1 << len(self._meanings)
        self._meanings.append((module, path))
        self._all_downstream |= bit if path else 0
        return bit

    @contextmanager
    def track_reads(self, keep: bool) -> Iterator[None]:
        """Record the files read inside this block. With `keep`, they also count for the block around it."""
        outer, self.mask = self.mask, 0
        try:
            yield
        finally:
            self.mask = outer | self.mask if keep else outer

    @contextmanager
    def downstream_only(self) -> Iterator[None]:
        """Of what this block reads, only the downstream's files and facts count for the block around it."""
        with self.track_reads(keep=True):
            try:
                yield
            finally:
                self.mask &= self._all_downstream


class Memo:
    """The cached answers of one view.

    It reuses an answer of the view `baseline` that read no file in which the two views differ.
    """

    def __init__(self, reads: Reads, baseline: "Memo | None" = None, differing: int = 0) -> None:
        self.reads = reads
        self.answers: dict[Hashable, tuple[Any, int]] = {}
        self._reusable = baseline.answers if baseline else {}
        self.differing = differing
        """The bits of the files in which the two views differ."""
        self._open: dict[Hashable, int] = {}

    def answer(self, key: Hashable, compute: Callable[..., Any], arguments: tuple[Any, ...], in_cycle: Any) -> Any:
        """Compute and keep the answer for a key that is not among `answers`. In a cycle, return `in_cycle`."""
        reads = self.reads
        if self.differing and (known := self._reusable.get(key)) and not known[1] & (self.differing | reads.search):
            self.answers[key] = known
            reads.mask |= known[1]
            return known[0]
        if key in self._open:
            reads.cycle = min(reads.cycle, self._open[key])
            return in_cycle
        depth = self._open[key] = reads.depth
        outer_mask, outer_cycle = reads.mask, reads.cycle
        reads.mask, reads.cycle, reads.depth = 0, _NO_CYCLE, depth + 1
        try:
            value = compute(*arguments)
            if reads.cycle >= depth or self._recompute_limit_reached():
                self.answers[key] = (value, reads.shared.setdefault(reads.mask, reads.mask))
                reads.cycle = _NO_CYCLE
            return value
        finally:
            del self._open[key]
            reads.mask |= outer_mask
            reads.depth = depth
            if outer_cycle < reads.cycle:
                reads.cycle = outer_cycle
            if not depth:
                reads.repeats = 0

    def _recompute_limit_reached(self) -> bool:
        """Count one more answer from inside a cycle, and return whether there were too many to go on recomputing them.

        Such an answer depends on where the cycle was entered. Keeping it would make the findings depend on the order
        of the work, so it is kept only past the limit.
        """
        self.reads.repeats += 1
        return self.reads.repeats > _MAX_REPEATS


class _HasMemo(Protocol):
    @property
    def memo(self) -> Memo: ...


F = TypeVar("F", bound=Callable[..., Any])


def remembered(in_cycle: object) -> Callable[[F], F]:
    """Cache a function in the `memo` of its first argument. A call that recurses into itself gets `in_cycle`."""

    def decorate(compute: F) -> F:
        @wraps(compute)
        def answer(holder: _HasMemo, *arguments: Hashable) -> Any:
            memo, key = holder.memo, (compute, *arguments)
            if known := memo.answers.get(key):
                memo.reads.mask |= known[1]
                return known[0]
            return memo.answer(key, compute, (holder, *arguments), in_cycle)

        return cast(F, answer)

    return decorate
