"""The lines of code that differ between the two ends. Rules look here before they search the whole upstream."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count
from operator import ne

from m2m.analysis.changes.bodies import without_blanks
from m2m.semantic.syntax.blanking import bare_code_of, code_of
from m2m.semantic.syntax.parse import UnreadableSource, decode_source
from m2m.util.run_cache import run_cache

_WORD = re.compile(r"\w+")
_DEFINED = re.compile(
    r"^[ \t]*(?:(?:async )?def |class )(\w+)|^(?:[ \t]*self\.| {0,4})(\w+) *(?::|=[^=])(?!.*,$)", re.MULTILINE
)
_CALLED = re.compile(r"\b(\w++)\(")
_PATCHED = re.compile(r"""\n(?:(?>\w++\.)++(\w+) *=|setattr\([\w.]+, *["'](\w+))""")
_METHOD_HEADER = re.compile(r"[ \t]def (\w++)(\((?>[^()]++|\((?>[^()]++|\([^()]*+\))*+\))*+)")
_BOUND = re.compile(r"^[ \t]*(?:(?:async )?def |class )(\w+)|^(\w+)\s*[:=]", re.MULTILINE)


def _distinctive_lines(code: str) -> frozenset[str]:
    """The lines that are long enough to show where code was copied from. Those that end in a comma are too common."""
    lines = set(map(str.strip, code.split("\n")))
    return frozenset([line for line in lines if len(line) > 14 and line[-1] != ","])


distinctive_lines = run_cache(512)(_distinctive_lines)


# The comparisons of a bisection share their old end, and most files of their new ones.
@run_cache(2048)
def _code_in(source: bytes) -> str:
    try:
        return without_blanks(code_of(decode_source(source)))
    except UnreadableSource:
        return ""


@run_cache(2048)
def _bare(code: str) -> str:
    return without_blanks(bare_code_of(code))


@dataclass(frozen=True, eq=False)
class Delta:
    """The difference between two versions of the upstream, each given as blob ids by path."""

    old: Mapping[str, str]
    new: Mapping[str, str]
    contents: Mapping[str, bytes]

    @cached_property
    def paths(self) -> list[str]:
        """The files that were added, removed or changed in any way."""
        return sorted({path for path, _ in self.old.items() ^ self.new.items()})

    @property
    def edited(self) -> list[str]:
        """The paths that the old end has, and that changed or went."""
        return [path for path in self.paths if path in self.old]

    @cached_property
    def code(self) -> dict[str, tuple[str, str]]:
        """The old and the new code of each file in which more than comments and docstrings changed."""
        versions = {path: (self._code_of(self.old, path), self._code_of(self.new, path)) for path in self.paths}
        return {path: (old, new) for path, (old, new) in versions.items() if old != new}

    def _code_of(self, files: Mapping[str, str], path: str) -> str:
        return _code_in(self.contents.get(files.get(path, ""), b""))

    @cached_property
    def _bare_code(self) -> dict[str, tuple[str, ...]]:
        return {path: tuple(map(_bare, both)) for path, both in self.code.items()}

    def keeps(self, path: str, bare_code: str) -> bool:
        """Whether a changed file has this piece of bare code at both ends."""
        piece = without_blanks(bare_code)
        return all(piece in version for version in self._bare_code[path])

    @cached_property
    def words(self) -> frozenset[str]:
        """The words on lines that were removed or added."""
        return frozenset(_WORD.findall("\n".join(self._texts)))

    @cached_property
    def lost_words(self) -> frozenset[str]:
        """The words on lines that were removed."""
        return frozenset(_WORD.findall(self._texts[0]))

    @cached_property
    def called_names(self) -> frozenset[str]:
        """The names that the changed files call or define, on any of their lines at the new end."""
        # Reading the text backwards lets the search start at each bracket, and not at each word.
        backwards = "\n".join(new for _, new in self._bare_code.values())[::-1]
        return frozenset(name[::-1] for name in set(re.findall(r"\((\w+)", backwards)))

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
    def changed_headers(self) -> dict[str, list[str]]:
        """The names of the methods that went or have their parameters written anew, each with its files."""
        homes: dict[str, list[str]] = {}
        for path, versions in self._bare_code.items():
            old, new = (set(_METHOD_HEADER.findall(code)) for code in versions)
            for name in {name for name, _ in old - new}:
                homes.setdefault(name, []).append(path)
        return homes

    @cached_property
    def gained_definitions(self) -> dict[str, list[str]]:
        """The names that added lines may bind in a module, each with the files that have those lines."""
        return self._homes(1, _BOUND)

    @cached_property
    def gained_calls(self) -> dict[str, list[str]]:
        """The names that added lines call, each with the files that have those lines."""
        return self._homes(1, _CALLED)

    @cached_property
    def patched_names(self) -> dict[str, list[str]]:
        """The attributes that the changed files assign at their top level, each with the files that do."""
        homes: dict[str, list[str]] = {}
        for path, (old, _) in self.code.items():
            for name in {"".join(groups) for groups in _PATCHED.findall(old)}:
                homes.setdefault(name, []).append(path)
        return homes

    def _homes(self, side: int, pattern: re.Pattern[str]) -> dict[str, list[str]]:
        homes: dict[str, list[str]] = {}
        for path, lines in self._lines.items():
            for name in {"".join(groups) for groups in pattern.findall(lines[side])}:
                homes.setdefault(name, []).append(path)
        return homes

    @cached_property
    def old_lines(self) -> dict[str, list[str]]:
        """For each distinctive line, the changed files that had it."""
        homes: dict[str, list[str]] = {}
        for path, (old, _) in self.code.items():
            for line in _distinctive_lines(old):
                homes.setdefault(line, []).append(path)
        return homes

    @cached_property
    def _texts(self) -> tuple[str, str]:
        """All removed lines, and all added lines."""
        return "\n".join(lines[0] for lines in self._lines.values()), "\n".join(
            lines[1] for lines in self._lines.values()
        )

    @cached_property
    def _lines(self) -> dict[str, tuple[str, str]]:
        """For each file, the lines of bare code that it has fewer of, and those that it has more of."""
        lines = {}
        for path, versions in self._bare_code.items():
            old, new = (code.split("\n") for code in versions)
            before, after = map(Counter, _without_common_ends(old, new))
            fewer = "\n".join(line for line, n in before.items() - after.items() if n > after[line])
            more = "\n".join(line for line, n in after.items() - before.items() if n > before[line])
            lines[path] = fewer, more
        return lines


def _without_common_ends(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    for _ in ("start", "end"):
        shared = next(compress(count(), map(ne, old, new)), min(len(old), len(new)))
        old, new = old[shared:][::-1], new[shared:][::-1]
    return old, new
