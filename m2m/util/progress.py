"""How a long step tells its user what is going on, without knowing about terminals."""

from collections.abc import Iterator
from contextlib import contextmanager


class Step:
    def update(self, done: int, total: int) -> None:
        """Say how far the step has come."""


class Progress:
    """Shows nothing. The command line passes a subclass that draws. Safe to call from any thread."""

    @contextmanager
    def step(self, title: str) -> Iterator[Step]:
        yield Step()

    def notice(self, text: str) -> None:
        """Say something that the user should see now. The same words are said once in a run."""
