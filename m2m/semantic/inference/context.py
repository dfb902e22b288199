"""What all the views of one analysis share, with the searches that choose which files to read."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, filterfalse

from m2m.semantic.inference.downstream_facts import DownstreamFacts
from m2m.semantic.inference.memo import Reads
from m2m.semantic.layout import DownstreamLayout, UpstreamLayout, module_name, nearest_first
from m2m.semantic.modules import Library, Module
from m2m.semantic.syntax.blanking import bare_code_of
from m2m.semantic.syntax.parse import UnreadableSource, decode_source


@dataclass(eq=False)
class AnalysisContext:
    """What all the views of one analysis share."""

    modules: Library
    upstream: UpstreamLayout
    downstream: DownstreamLayout
    gates: frozenset[str]
    version: str | None
    """The lane's version. None for the main lane."""
    reads: Reads
    _mentions: dict[str, dict[str, bool]] = field(default_factory=dict)
    """For each literal, whether each blob has it."""
    _matches: dict[tuple[str, str], bool] = field(default_factory=dict)
    _bare_code: dict[str, str] = field(default_factory=dict)

    @cached_property
    def facts(self) -> DownstreamFacts:
        return DownstreamFacts(self)

    def downstream_module(self, path: str) -> Module:
        return self.modules.module(module_name(path), path, self.downstream.blobs[path], upstream=False)

    def bare_code(self, blob: str) -> str:
        """A file's code without comments, docstrings and free text. Empty if the file cannot be decoded."""
        if blob not in self._bare_code:
            self._bare_code[blob] = ""
            with suppress(UnreadableSource):
                self._bare_code[blob] = bare_code_of(decode_source(self.modules.contents[blob]))
        return self._bare_code[blob]

    def matching(self, blobs: Mapping[str, str], literal: str, pattern: str) -> list[str]:
        """The paths whose bare code matches `pattern`. Every match must contain `literal`, which is quick to find."""
        return [path for path in self._mentioning(blobs, literal) if self._has_match(blobs[path], pattern)]

    def nearest_matching(self, blobs: Mapping[str, str], literal: str, pattern: str, home: str) -> Iterator[str]:
        """`matching`, with the paths nearest to `home` first. A file is searched only once its turn comes."""
        paths = nearest_first(self._mentioning(blobs, literal), home)
        return (path for path in paths if self._has_match(blobs[path], pattern))

    def _mentioning(self, blobs: Mapping[str, str], literal: str) -> list[str]:
        self.reads.note_range()
        known, needle, contents = self._mentions.setdefault(literal, {}), literal.encode(), self.modules.contents
        known.update({blob: needle in contents[blob] for blob in filterfalse(known.__contains__, blobs.values())})
        return sorted(compress(blobs, map(known.__getitem__, blobs.values())))

    def _has_match(self, blob: str, pattern: str) -> bool:
        if (blob, pattern) not in self._matches:
            self._matches[blob, pattern] = re.search(pattern, self.bare_code(blob), re.M) is not None
        return self._matches[blob, pattern]


def whole_word(name: str) -> str:
    """A pattern for a name as a whole word. It starts with a literal, which `re` finds many times faster."""
    return rf"{re.escape(name)}(?<!\w{re.escape(name)})\b"
