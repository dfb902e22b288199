"""Caches for pure functions whose arguments come from the source that a run reads."""

from collections.abc import Callable
from functools import lru_cache
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")

_clearers: list[Callable[[], None]] = []


def run_cache(maxsize: int) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """`functools.lru_cache` for a module-level function, emptied when a run ends."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        cached = lru_cache(maxsize)(function)
        _clearers.append(cached.cache_clear)
        return cast("Callable[P, T]", cached)

    return decorate


def clear_run_caches() -> None:
    """Empty every `run_cache`. A run in another thread loses only time, since the functions are pure."""
    for clear in _clearers:
        clear()
