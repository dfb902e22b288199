"""Noting what the rules ask of a range's `Delta`, so that a result can be held against another range."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from m2m.analysis.changes.delta import Delta
from m2m.semantic.inference.memo import Reads


class WatchedDelta:
    """Takes the place of a `Delta`.

    That one of its sets or tables lacks a word is a fact which another range may share. Any other use of it ties the
    current computation to this range.
    """

    def __init__(self, delta: Delta, reads: Reads) -> None:
        self._delta, self._reads = delta, reads
        self.lacked: set[tuple[str, str]] = set()
        """The name of the set or table, and the word, for each one that was asked for in vain."""

    def lacks_all(self, lacked: Iterable[tuple[str, str]]) -> bool:
        """Whether this range lacks the words that another one lacked."""
        return not any(word in getattr(self._delta, name) for name, word in lacked)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._delta, name)
        if not isinstance(value, frozenset | dict):
            self._reads.note_range()
            return value
        setattr(self, name, words := _WatchedWords(name, value, self.lacked, self._reads))
        return words

    def __hash__(self) -> int:
        # A cached function that takes the delta answers without reading it again.
        self._reads.note_range()
        return id(self)


class _WatchedWords:
    """A set of words, or a table of files by word.

    A set only lets a rule skip work. So a rule that got past it and found nothing would find nothing without the word.
    A table also says which files to read, and those are others in another range.
    """

    def __init__(self, name: str, words: Any, lacked: set[tuple[str, str]], reads: Reads) -> None:
        self._name, self._words, self._lacked, self._reads = name, words, lacked, reads
        self._is_table = isinstance(words, dict)

    def __contains__(self, word: str) -> bool:
        found = word in self._words
        # A remembered answer is used again without its questions being asked again.
        if self._reads.depth or (found and self._is_table):
            self._reads.note_range()
        elif not found:
            self._lacked.add((self._name, word))
        return found

    def __getattr__(self, name: str) -> Any:
        self._reads.note_range()
        return getattr(self._words, name)

    def __getitem__(self, word: str) -> Any:
        self._reads.note_range()
        return self._words[word]

    def __iter__(self) -> Iterator[str]:
        self._reads.note_range()
        yield from self._words

    def __len__(self) -> int:
        self._reads.note_range()
        return len(self._words)

    def __rand__(self, words: Collection[str]) -> set[str]:
        return set(filter(self.__contains__, words))

    def get(self, word: str, default: object = None) -> Any:
        return self._words[word] if word in self else default

    def keys(self) -> "_WatchedWords":
        return self

    def isdisjoint(self, words: Iterable[str]) -> bool:
        return not any(map(self.__contains__, words))
