"""Progress on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from m2m.progress import Progress, Step


class PlainProgress(Progress):
    @contextmanager
    def step(self, title: str) -> Iterator[Step]:
        print(title, file=sys.stderr)
        yield Step()

    def notice(self, text: str) -> None:
        print(f"note: {text}", file=sys.stderr)


def terminal_progress() -> Progress:
    return PlainProgress()
