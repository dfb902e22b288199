"""The text that differs between the two ends. Rules look here first, to spare a search of the whole upstream."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count
from operator import ne

from m2m.util.run_cache import run_cache

_WORD = re.compile(r"\w+")
_DEFINED = re.compile(
    r"^[ \t]*(?:(?:async )?def |class )(\w+)|^(?:[ \t]*self\.| {0,4})(\w+) *(?::|=[^=])(?!.*,$)", re.MULTILINE
)
_BOUND = re.compile(r"^[ \t]*(?:(?:async )?def |class )(\w+)|^(\w+)\s*[:=]", re.MULTILINE)


def _telling_lines(text: str) -> frozenset[str]:
    """The lines that are long enough to show where code came from. Parameters and keywords are too common."""
    lines = set(map(str.strip, text.split("\n")))
    return frozenset([line for line in lines if len(line) > 14 and line[0] != "#" and line[-1] != ","])


telling_lines = run_cache(512)(_telling_lines)


@dataclass(frozen=True, eq=False)
class Delta:
    old: Mapping[str, str]
    new: Mapping[str, str]
    contents: Mapping[str, bytes]

    @cached_property
    def paths(self) -> list[str]:
        return sorted({path for path, _ in self.old.items() ^ self.new.items()})

    @property
    def edited(self) -> list[str]:
        """The paths that the old end has, and that changed or went."""
        return [path for path in self.paths if path in self.old]

    def keeps(self, path: str, text: str) -> bool:
        """Whether a file has this piece of text at both ends."""
        piece = text.encode(errors="replace")
        return all(piece in self.contents.get(side.get(path, ""), b"") for side in (self.old, self.new))

    @cached_property
    def words(self) -> frozenset[str]:
        """The words on lines that were removed or added."""
        return frozenset(_WORD.findall("\n".join(self._texts)))

    @cached_property
    def lost_words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(self._texts[0]))

    @cached_property
    def lost_attributes(self) -> frozenset[str]:
        """The names that removed lines read as `.name`, and that added lines do not."""
        removed, added = (frozenset(re.findall(r"\.(\w+)", text)) for text in self._texts)
        return removed - added

    @cached_property
    def lost_definitions(self) -> dict[str, list[str]]:
        """The names that removed lines define, each with the files that had those lines."""
        return self._homes(0, _DEFINED)

    @cached_property
    def gained_definitions(self) -> dict[str, list[str]]:
        """The names that added lines may bind in a module, each with the files that have those lines."""
        return self._homes(1, _BOUND)

    def _homes(self, side: int, pattern: re.Pattern[str]) -> dict[str, list[str]]:
        homes: dict[str, list[str]] = {}
        for path, lines in self._lines.items():
            for name in {"".join(groups) for groups in pattern.findall(lines[side])}:
                homes.setdefault(name, []).append(path)
        return homes

    @cached_property
    def old_lines(self) -> dict[str, list[str]]:
        """For each telling line, the changed files that had it."""
        homes: dict[str, list[str]] = {}
        for path in self.edited:
            for line in _telling_lines(self.contents[self.old[path]].decode(errors="replace")):
                homes.setdefault(line, []).append(path)
        return homes

    @cached_property
    def _texts(self) -> tuple[str, str]:
        return "\n".join(lines[0] for lines in self._lines.values()), "\n".join(
            lines[1] for lines in self._lines.values()
        )

    @cached_property
    def _lines(self) -> dict[str, tuple[str, str]]:
        """For each file, the lines that it has fewer of, and those that it has more of."""
        lines = {}
        for path in self.paths:
            old, new = (self.contents.get(side.get(path, ""), b"").split(b"\n") for side in (self.old, self.new))
            before, after = map(Counter, _without_common_ends(old, new))
            fewer = b"\n".join(line for line, n in before.items() - after.items() if n > after[line])
            more = b"\n".join(line for line, n in after.items() - before.items() if n > before[line])
            lines[path] = fewer.decode(errors="replace"), more.decode(errors="replace")
        return lines


def _without_common_ends(old: list[bytes], new: list[bytes]) -> tuple[list[bytes], list[bytes]]:
    for _ in ("start", "end"):
        shared = next(compress(count(), map(ne, old, new)), min(len(old), len(new)))
        old, new = old[shared:][::-1], new[shared:][::-1]
    return old, new
