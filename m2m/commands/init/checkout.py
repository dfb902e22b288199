"""The downstream's text files, read once for every detector."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from m2m.git import Repo
from m2m.semantic.syntax.imports import scan
from m2m.util.files import decode_text
from m2m.util.toml import lookup, read_toml

MAX_FILE_BYTES = 1_000_000

# Prose cites old versions on purpose, and the rest is written by tools, so no pin in these is m2m's to move.
_IGNORED_SUFFIXES = {".md", ".rst", ".adoc", ".po", ".html", ".ipynb", ".lock", ".patch", ".diff", ".log", ".svg"}
_SOURCE_ROOTS = ("", "src/", "python/", "lib/")


@dataclass(frozen=True)
class ProjectTexts:
    texts: Mapping[str, str]
    """The text of each file, by its path from the root."""

    @classmethod
    def read(cls, repo: Repo) -> "ProjectTexts":
        texts = {}
        for name in repo.working_files():
            path = repo.path / name
            if path.suffix in _IGNORED_SUFFIXES or path.is_symlink() or not path.is_file():
                continue
            if path.stat().st_size <= MAX_FILE_BYTES and os.access(path, os.R_OK):
                texts[name] = decode_text(path.read_bytes())
        return cls({name: text for name, text in texts.items() if "\0" not in text})

    def python_files(self) -> Iterator[tuple[str, str]]:
        return ((name, text) for name, text in self.texts.items() if name.endswith(".py"))

    @cached_property
    def imports(self) -> Counter[str]:
        """How many files import each top-level name that the downstream does not define itself."""
        own = top_level_names(list(self.texts))
        files = (scan(text.encode(errors="replace"), path).imports for path, text in self.python_files())
        return Counter(
            name for imports in files for name in {one.module.partition(".")[0] for one in imports} - own - {""}
        )

    def table(self, file: str, *keys: str) -> dict[str, Any]:
        """A table of a TOML file, or an empty one. Detection is a guess, so a broken file only means no clue."""
        value = lookup(read_toml(self.texts.get(file, "")), *keys)
        return value if isinstance(value, dict) else {}


def top_level_names(paths: list[str]) -> set[str]:
    """The names under which the Python files of a repository can be imported."""
    modules = (path.removesuffix(".py") for path in paths if path.endswith(".py"))
    inner = (module.removeprefix(root) for module in modules for root in _SOURCE_ROOTS if module.startswith(root))
    return {module.partition("/")[0] for module in inner}


def code_lines(text: str) -> list[str]:
    """Each line without its comment."""
    return re.sub(r"(?<!\S)(?:#|//).*", "", text).split("\n")


def normalize(name: str) -> str:
    """One spelling for a distribution, a repository and an import name."""
    return re.sub(r"[-_.]+", "_", name).lower()
