"""The files in which a project declares what it needs."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from m2m.project.lockfiles import MAX_LOCK_BYTES, find_locks
from m2m.project.lockfiles.formats import FORMATS
from m2m.project.lockfiles.requirements_file import expand_includes
from m2m.semantic.layout import BUILD_FILES
from m2m.semantic.requirements import is_buildable
from m2m.util.files import MAX_SETTINGS_BYTES, decode_text, read_limited
from m2m.util.toml import lookup, read_toml

_SETTINGS = ("tox.ini", "tox.toml", "hatch.toml", "noxfile.py", "Pipfile", "uv.toml")
_LISTS = ("*requirements*", "*constraints*", "requirements/*", "test*/*requirements*", "pylock*.toml", "*.lock")


@dataclass(frozen=True)
class ProjectFiles:
    folder: Path

    def read(self, path: str, limit: int = MAX_LOCK_BYTES) -> bytes | None:
        try:
            return read_limited(self.folder / path, limit)
        except (OSError, ValueError):
            return None

    def text(self, path: str) -> str:
        return decode_text(self.read(path, MAX_SETTINGS_BYTES) or b"")

    def toml(self, path: str) -> dict[str, Any]:
        return read_toml(self.folder / path)

    def matching(self, *globs: str) -> list[str]:
        found: set[Path] = set()
        for glob in globs:
            # The project may have written the glob. One that is malformed, absolute or too long matches nothing.
            with suppress(ValueError, NotImplementedError, OSError):
                found.update(filter(Path.is_file, self.folder.glob(glob)))
        return sorted(file.relative_to(self.folder).as_posix() for file in found)

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        return self.toml("pyproject.toml")

    @cached_property
    def packaging(self) -> dict[str, bytes]:
        return {name: data for name in BUILD_FILES if (data := self.read(name)) is not None}

    @cached_property
    def lists(self) -> list[str]:
        """Its requirements, constraints and lock files."""
        return self.matching(*_LISTS)

    @cached_property
    def tool_lock(self) -> str:
        """The lock file of uv, Poetry or their like, if it has one."""
        return next((path for path in find_locks(self.lists) if path in FORMATS or path.endswith(".toml")), "")

    @property
    def names_its_backend(self) -> bool:
        return "setup.py" in self.packaging or "build-system" in self.pyproject

    @property
    def is_package(self) -> bool:
        """Whether the project itself is to be installed, and not only what it needs."""
        switches = (("uv", "package"), ("poetry", "package-mode"), ("pdm", "distribution"))
        stated = [lookup(self.pyproject, "tool", *keys) for keys in switches]
        if False in stated or (self.tool_lock == "uv.lock" and not self.names_its_backend and True not in stated):
            return False
        return is_buildable(self.packaging)

    def declarations(self, words: Iterable[str]) -> dict[bytes, bytes | None]:
        """The content of every file that decides what is installed. `words` of the settings may name more."""
        contents: dict[bytes, bytes | None] = {}

        def record(path: str) -> bytes | None:
            return contents.setdefault(os.fsencode(path), self.read(path))

        words = list(words)
        paths = [*BUILD_FILES, *_SETTINGS, *self.lists, *self.matching(".github/workflows/*")]
        # A word of a command may be a whole line for a shell.
        for path in (part for word in words for part in word.split() if not part.startswith("/")):
            if digest := self._digest_if_large(path):
                contents[os.fsencode(path)] = digest
            else:
                paths.append(path)
        lists = [f"-r {path}" for path in paths if record(path) and path.endswith((".txt", ".in"))]
        expand_includes([*lists, *words], record)
        return contents

    def _digest_if_large(self, path: str) -> bytes | None:
        """A word may name any file, such as a wheel, and no limit holds for that."""
        with suppress(OSError, ValueError):
            if (self.folder / path).stat().st_size > MAX_LOCK_BYTES:
                with (self.folder / path).open("rb") as file:
                    return hashlib.file_digest(file, "sha256").digest()
        return None
