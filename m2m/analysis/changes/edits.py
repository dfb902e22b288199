"""Which statements of a change to an upstream body concern a downstream's version of that body."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from keyword import iskeyword

from m2m.analysis.changes.bodies import statements
from m2m.semantic.frameworks import DEVICES
from m2m.util.run_cache import run_cache

_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_STRING}|\w+")
_TEXT = re.compile(rf"(?:\b[rf]+)?({_STRING})")
_DIAGNOSTIC = re.compile(r"(\w+\.)*_?(log|logger|logging|LOG|LOGGER)\.\w+\(|assert |(from|import) ")
_BRANCH = re.compile(r"(if|elif|case) ")
_CASE = re.compile(r"(?:el)?if .*?(?:(?:==| in) [(\[]?('[^']+')|isinstance\([\w.]+, \(?([A-Z]\w+))|case ('[^']+')")
_NEGATION = re.compile(r" (not|or|!=) ")
_LOCAL = re.compile(r"(\w+) = ")
_STATE = re.compile(r"\w+(\.\w+)+ [-+|]?= ")
_ALIKE = 0.5
_NEIGHBOURS = 1
_SHORT_BODY = 4


@dataclass(frozen=True)
class StatementEdits:
    """Statements that went and came, in the normal form of `statements`."""

    removed: tuple[str, ...]
    added: tuple[str, ...]


@dataclass(frozen=True)
class Version:
    """The downstream's version of a body."""

    lines: frozenset[str]
    """Its statements, without their indentation."""
    project_names: Callable[[str], bool]
    """Whether any of the downstream's code has a name or a string."""

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset().union(*map(_words, self.lines))

    def counterpart(self, line: str) -> str | None:
        """Its statement that has most words in common with this one, if that is most of them."""
        best = max(sorted(self.lines), key=lambda own: _likeness(own, line), default="")
        return line if line in self.lines else best if _likeness(best, line) >= _ALIKE else None

    def has_branch(self, header: str) -> bool:
        words = _words(header)
        return any(len(words & _words(own)) >= _ALIKE * len(words) for own in self.lines)

    def is_foreign(self, header: str) -> bool:
        """Whether a condition holds only for a device or a case that the downstream does not name."""
        case = _CASE.match(header)
        for_a_case = case is not None and not self.project_names(case[case.lastindex or 0].strip("'"))
        return not _NEGATION.search(header) and (for_a_case or not _devices(_words(header)) <= _devices(self.words))


def edits_for(old: str, new: str, version: Version, helpers: Mapping[str, str]) -> StatementEdits:
    """The edits between two texts of a function that a downstream's version may need too.

    `helpers` has the text of each new function that the new body calls. The rule reference, under Drift, lists
    what is left out.
    """
    before, after = statements(old), statements(new)
    was, now = Counter(map(_plain, before)), Counter(map(_plain, after))
    removed: list[str] = []
    added: list[int] = []
    for tag, start, end, first, last in SequenceMatcher(None, before, after, False).get_opcodes():
        if tag == "equal":
            continue
        gone = [line.strip() for line in before[start:end] if _acts(line) and was[_plain(line)] > now[_plain(line)]]
        come = [n for n in range(first, last) if _acts(after[n]) and now[_plain(after[n])] > was[_plain(after[n])]]
        fresh = [after[n].strip() for n in come]
        shared = [line for line in gone if _still_has(version, line, fresh)]
        if gone and (not shared or _names_a_value(gone, fresh) or _extracts(before, fresh, helpers)):
            continue
        around = before[max(start - _NEIGHBOURS, 0) : end + _NEIGHBOURS]
        if not gone and len(before) > _SHORT_BODY and not any(version.counterpart(line.strip()) for line in around):
            # The version has other code here, but what the upstream stores on an object is read elsewhere.
            come = [n for n in come if _STATE.match(after[n].strip())]
        removed += shared
        added += (n for n in come if after[n].strip() not in version.lines and _may_run(version, was, after, n))
    return StatementEdits(
        tuple(removed), tuple(after[n].strip() for n in _with_an_effect(after, added, version, bool(removed)))
    )


def _still_has(version: Version, line: str, replacements: Sequence[str]) -> bool:
    """Whether the version has the part of a statement that the upstream changed."""
    own = version.counterpart(line)
    new = max(replacements, key=lambda each: _likeness(each, line), default="")
    if own is None or _likeness(new, line) < _ALIKE:
        return own is not None
    lost, gained = _words(line) - _words(new), _words(new) - _words(line)
    if own == new or (own != line and (lost.isdisjoint(_words(own)) if lost else gained <= _words(own))):
        return False
    if not lost and gained and gained <= DEVICES - _devices(version.words):
        return False
    # A condition that only lists more cases matters where the downstream names one of them.
    cases = [word.strip("'") for word in gained if word[0] == "'" or (word[0].isupper() and not iskeyword(word))]
    return bool(lost) or not cases or not _BRANCH.match(line) or any(map(version.project_names, cases))


def _names_a_value(gone: Sequence[str], fresh: Sequence[str]) -> bool:
    """Whether one statement became two, of which the first only gives a name to a part of it."""
    if len(gone) != 1 or len(fresh) != 2 or not (local := _LOCAL.match(fresh[0])):
        return False
    return re.sub(rf"\b{local[1]}\b", lambda _: fresh[0][local.end() :], fresh[1]) == gone[0]


def _extracts(old: Sequence[str], fresh: Sequence[str], helpers: Mapping[str, str]) -> bool:
    """Whether statements gave way to a new function, and neither they nor it have a word that the old body lacks."""
    words = frozenset().union(*map(_words, fresh))
    bodies = [line for name in words & helpers.keys() for line in statements(helpers[name]) if _acts(line)]
    known = frozenset(helpers).union(*map(_words, old))
    return bool(bodies) and words.union(*map(_words, bodies)) <= known


def _may_run(version: Version, old: Collection[str], lines: Sequence[str], position: int) -> bool:
    """Whether the version has each old branch around a new statement, and may take each new one."""
    headers = (line for line in _blocks_around(lines, position) if _BRANCH.match(line))
    return all(version.has_branch(each) if _plain(each) in old else not version.is_foreign(each) for each in headers)


def _with_an_effect(lines: Sequence[str], added: list[int], version: Version, replaces: bool) -> list[int]:
    """The added statements without new blocks that are left empty, and new variables that nothing kept reads."""
    kept: list[int] = []
    for position in reversed(added):
        line, local = lines[position].strip(), _LOCAL.match(lines[position].strip())
        if line.endswith(":") and not replaces:
            # The version may have what the block holds, under another condition.
            held = [n for n in range(position + 1, len(lines))[:1] if lines[n].strip() in version.lines]
            has_effect = any(line in _blocks_around(lines, n) for n in (*kept, *held))
        elif local and local[1] not in version.words:
            has_effect = any(local[1] in _words(lines[n]) for n in kept)
        else:
            has_effect = True
        kept += [position] if has_effect else []
    return kept[::-1]


def _blocks_around(lines: Sequence[str], position: int) -> Iterator[str]:
    """A line, and the first line of each block that it stands in."""
    depth = len(lines[position]) + 1
    for line in reversed(lines[: position + 1]):
        if (indent := len(line) - len(line.lstrip())) < depth:
            depth = indent
            yield line.strip()


def _likeness(one: str, other: str) -> float:
    """The share of words that two statements have in common. Two of one keyword, such as `return`, share that too."""
    first, second = _words(one), _words(other)
    keyword = one.partition(" ")[0] == other.partition(" ")[0] == "return"
    return (len(first & second) + keyword) / max(len(first | second) + keyword, 1)


@run_cache(8192)
def _words(line: str) -> frozenset[str]:
    words = _TOKEN.findall(_plain(line))
    return frozenset(word for word in words if word != "self" and (not iskeyword(word) or word[0].isupper()))


@run_cache(8192)
def _plain(line: str) -> str:
    """A statement without its indentation, and with its messages emptied."""
    return _TEXT.sub(lambda text: "..." if " " in text[1][1:-1].strip() else text[1], line.strip())


def _devices(words: Collection[str]) -> set[str]:
    return {part for word in words for part in re.split(r"[\W_]+", word.lower()) if part in DEVICES}


def _acts(line: str) -> bool:
    """Whether a statement does more than log, assert or import."""
    return not _DIAGNOSTIC.match(line.strip()) and line.strip() not in ("else:", "try:")
