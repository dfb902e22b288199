"""Which lines of an edited file stand for which lines of its original."""

import difflib
import re
from bisect import bisect_left
from itertools import chain

from m2m.codemod.editing.source_file import SourceFile
from m2m.util.files import decode_text


class LineMap:
    """The difference between two versions of a file, apart from indentation. Lines count from 1."""

    def __init__(self, before: SourceFile, after: SourceFile) -> None:
        old, self._new = ([line.strip() for line in decode_text(each.data).split("\n")] for each in (before, after))
        self._runs = difflib.SequenceMatcher(None, old, self._new).get_opcodes()
        self._ends = [end for _, _, end, _, _ in self._runs]
        self._known = set(old)

    def moved(self, line: int, marker: str = "") -> int:
        """Where a line is after the edit. With a marker, the next line that has it, or else the last before."""
        _, first, end, new_first, new_end = self._runs[self._run_at(line)]
        start = min(new_first + (line - 1 - first if end - first == new_end - new_first else 0), len(self._new) - 1)
        has_marker = re.compile(rf"(?<!\w){re.escape(marker)}(?!\w)" if marker else "").search
        numbers = chain(range(start, len(self._new)), reversed(range(start)))
        return 1 + next((number for number in numbers if has_marker(self._new[number])), start)

    def written_near(self, line: int, most: int) -> list[str]:
        """Up to `most` of the lines that the edit wrote: the first from a line on, or else the first in the file."""
        for start in (max(self.moved(line) - 2, 0), 0):
            found: list[str] = []
            for number in range(start, len(self._new)):
                if self._new[number] not in self._known and len(found := [*found, self._new[number]]) == most:
                    break
            if found:
                return found
        return []

    def _run_at(self, line: int) -> int:
        return min(bisect_left(self._ends, line), len(self._runs) - 1)
