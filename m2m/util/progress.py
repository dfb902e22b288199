"""The interface through which long steps report progress, without knowing about terminals."""

from collections.abc import Iterator
from contextlib import contextmanager


class Step:
    """One running step, which may report how much of it is done."""

    def update(self, done: int, total: int) -> None:
        """Say how far the step has come."""


class Progress:
    """Shows nothing. The command line passes a subclass that draws. Safe to call from any thread."""

    @contextmanager
    def step(self, title: str) -> Iterator[Step]:
        """Show `title` while the block runs."""
        yield Step()

    def notice(self, text: str) -> None:
        """Say something that the user should see now. The same words are said once in a run."""
