"""The list of targets, and what they share."""

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

Target = Callable[[bytes], None]
TARGETS: dict[str, tuple[Target, list[bytes]]] = {}
"""Each target and its seed inputs, by name."""

SHA, OTHER_SHA, DIGEST = "1a" * 20, "2b" * 20, "sha256:" + "3c" * 32


def target(*seeds: str | bytes) -> Callable[[Target], Target]:
    def register(function: Target) -> Target:
        TARGETS[function.__name__] = function, [seed.encode() if isinstance(seed, str) else seed for seed in seeds]
        return function

    return register


def examples(pages: str) -> list[str]:
    """The Python in the analysis's own test cases."""
    texts = (page.read_text() for page in sorted(Path(__file__).parents[2].glob(f"tests/cases/{pages}.md")))
    return [code for text in texts for code in re.findall(r"(?ms)^```python[^\n]*\n(.*?)^```$", text)]


@contextmanager
def folder_with(files: Mapping[str, bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        for path, data in files.items():
            Path(name, path).parent.mkdir(parents=True, exist_ok=True)
            Path(name, path).write_bytes(data)
        yield Path(name)
