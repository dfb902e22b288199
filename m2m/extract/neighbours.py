"""Resolves conflicts in which a commit only adds lines, and the lines next to them are different on the base.

git refuses to merge these. Making the neighbouring lines' commit a prerequisite would pull in every commit that ever
added a line to a changelog, or a test at the end of the same file.
"""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import PurePosixPath

from m2m.semantic.syntax.parse import UnreadableSource, decode_source, parse

_PROSE = re.compile(r".*\.(md|rst|adoc)|(CHANGE|HISTORY|NEWS|AUTHORS|CONTRIBUTORS)\w*(\.txt)?", re.IGNORECASE)
# The sides of a scratch merge are labelled with commit ids, which tells its markers from a file's own text.
_OPENING = rb"^<{7} [0-9a-f]{40,64}[^\n]*\n"
_MIDDLE = rb"^\|{7} (?:[0-9a-f]{7}|constructed merge base)[^\n]*\n"  # The words are those of git before 2.38.
_REGION = re.compile(
    _OPENING + rb"(.*?)" + _MIDDLE + rb"(.*?)^={7}\r?\n(.*?)^>{7} [0-9a-f]{40,64}[^\n]*\n",
    re.DOTALL | re.MULTILINE,
)
_MARKER = re.compile(rb"^(<{7}|\|{7}|>{7}) (ours|base|theirs)\b", re.MULTILINE)

Lines = Sequence[bytes]


@dataclass(frozen=True)
class ConflictRegion:
    ours: Lines
    before: Lines
    theirs: Lines


def regions(marked: bytes) -> list[ConflictRegion]:
    return [_region(match) for match in _REGION.finditer(marked)]


def has_markers(text: bytes) -> bool:
    return _MARKER.search(text) is not None


def resolve(marked: bytes, choose: Callable[[ConflictRegion], Lines]) -> bytes:
    return _REGION.sub(lambda match: b"".join(choose(_region(match))), marked)


def relabel(marked: bytes, commit: str) -> bytes:
    """Return the same conflicts, with markers that tell the user which side is which."""
    opening, closing = b"<<<<<<< ours (the new branch)\n", f">>>>>>> theirs ({commit})\n".encode()
    middle = f"||||||| base (the source before {commit})\n".encode()
    return resolve(
        marked, lambda each: [opening, *each.ours, middle, *each.before, b"=======\n", *each.theirs, closing]
    )


def settle(path: str, marked: bytes) -> bytes | None:
    """Return a conflicted file with only the commit's additions applied, or None if that is not safe."""
    merged = {region: _with_additions(region) for region in regions(marked)}
    if not merged or None in merged.values():
        return None
    settled = resolve(marked, lambda region: merged[region] or ())
    if _PROSE.fullmatch(PurePosixPath(path).name):
        return settled
    if not path.endswith((".py", ".pyi")):
        return None
    intended = _added(resolve(marked, lambda each: each.before), resolve(marked, lambda each: each.theirs))
    achieved = _added(resolve(marked, lambda each: each.ours), settled)
    return settled if intended is not None and intended == achieved else None


def _region(match: re.Match[bytes]) -> ConflictRegion:
    return ConflictRegion(*(tuple(side.splitlines(keepends=True)) for side in match.groups()))


def _within(fewer: Lines, more: Lines) -> bool:
    rest = iter(more)
    return all(line in rest for line in fewer)


def _with_additions(region: ConflictRegion) -> Lines | None:
    """Return our lines plus those that the commit adds. None if it does more, or their place is unclear."""
    if not _within(region.before, region.theirs):
        return None
    carried = {theirs for _, theirs in _aligned(region.before, region.theirs)}
    shared = [(before, ours) for ours, before in _aligned(region.ours, region.before)]
    shared = [(-1, -1), *shared, (len(region.before), len(region.ours))]
    lines, passed = list(region.ours), 0
    for position, line in enumerate(region.theirs):
        if position in carried:
            passed += 1
        elif (place := _place(passed, shared)) is None:
            return None
        else:
            lines.insert(place + position - passed, line)
    return lines


def _place(gap: int, shared: list[tuple[int, int]]) -> int | None:
    """Return the index in our lines at which to insert what the source adds before its line `gap`.

    `shared` pairs the positions of the lines that both sides have. Returns None if more than one place would fit.
    """
    (source_above, ours_above), (source_below, ours_below) = next(
        (above, below) for above, below in pairwise(shared) if above[0] < gap <= below[0]
    )
    at_top, at_bottom = gap == source_above + 1, gap == source_below
    if ours_below == ours_above + 1:
        return ours_below
    if at_top == at_bottom:
        return None  # We added lines in the same gap, or rewrote those on both sides of it.
    return ours_above + 1 if at_top else ours_below


def _aligned(one: Lines, other: Lines) -> list[tuple[int, int]]:
    """Pair the positions of the lines that both have. If `other` has all of `one`, each line gets a pair."""
    blocks = SequenceMatcher(None, one, other, autojunk=False).get_matching_blocks()
    pairs = [(block.a + step, block.b + step) for block in blocks for step in range(block.size)]
    if len(pairs) == len(one) or not _within(one, other):
        return pairs
    rest = iter(enumerate(other))
    return [(own, next(position for position, each in rest if each == line)) for own, line in enumerate(one)]


def _added(old: bytes, new: bytes) -> Counter[str] | None:
    """Return the declarations that `new` adds, or None if it changes one, as a new line in a function does."""
    try:
        before, after = (Counter(_declarations(parse(decode_source(data)).body, "")) for data in (old, new))
    except (SyntaxError, UnreadableSource, RecursionError):
        return None
    return None if before - after else after - before


def _declarations(body: list[ast.stmt], owner: str) -> Iterator[str]:
    """Yield a key for each independent part of a module: statement, import, class member or table entry."""
    for node in body:
        match node:
            case ast.ClassDef(name=name):
                yield f"{owner} class {name} {[ast.dump(part) for part in node.decorator_list + node.bases]}"
                yield from _declarations(node.body, f"{owner}.{name}")
            case ast.If(test=test, orelse=[]):
                yield from _declarations(node.body, f"{owner} if {ast.dump(test)}")
            case ast.ImportFrom(module=module, level=level, names=names):
                yield from (f"{owner} from {level} {module} {ast.dump(name)}" for name in names)
            case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=value) if value:
                yield from (f"{owner} {ast.dump(target)} {entry}" for entry in _entries(value))
            case _:
                yield f"{owner} {ast.dump(node)}"


def _entries(value: ast.expr) -> list[str]:
    match value:
        case ast.Dict(keys=keys, values=values):
            return [f"{key and ast.dump(key)}: {ast.dump(item)}" for key, item in zip(keys, values, strict=True)]
        case ast.List(elts=items) | ast.Set(elts=items):
            return [ast.dump(item) for item in items]
    return [ast.dump(value)]
