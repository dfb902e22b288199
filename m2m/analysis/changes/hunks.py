"""The part of a commit's diff that made a change."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from m2m.analysis.changes.bodies import without_blanks
from m2m.model.changes import DiffLine
from m2m.semantic.modules import Module
from m2m.util.run_cache import run_cache

_CONTEXT = 2
_MAX_HUNK_LINES = 60

Opcode = tuple[str, int, int, int, int]


@dataclass(frozen=True)
class FileDiff:
    """One file before and after a commit. None where it does not exist."""

    path: str
    before: Module | None
    after: Module | None


def locate(symbol: str, words: Iterable[str], diffs: Iterable[FileDiff]) -> tuple[DiffLine | None, str]:
    """The line and the hunk where the first of these files changes the symbol, or else code with one of the words."""
    for diff in diffs:
        old, new = (_lines(module.text if module else "") for module in (diff.before, diff.after))
        old_code, new_code = (_lines(module.code if module else "") for module in (diff.before, diff.after))
        spans = _span(diff.before, symbol), _span(diff.after, symbol)
        edits = [edit for edit in _edits(old, new) if _changes_code(edit, old_code, new_code)]
        clipped = filter(None, (_clip(edit, *spans) for edit in edits))
        inside = [edit for edit in clipped if _changes_code(edit, old_code, new_code)]
        named = [
            found
            for word in filter(None, words)
            for found in _naming(word, inside or edits, old_code, new_code, bool(inside))
        ]
        if chosen := inside or [edit for edit, _ in named[:3]]:
            _, start, _, first, last = chosen[0]
            line, removed = named[0][1] if named else (first, False) if last > first else (start, True)
            return DiffLine(diff.path, line + 1, removed), _render(chosen, old, new)
    return None, ""


@run_cache(32)
def _lines(text: str) -> tuple[str, ...]:
    return tuple(text.split("\n")) if text else ()


@run_cache(32)
def _edits(old: tuple[str, ...], new: tuple[str, ...]) -> list[Opcode]:
    # Trimming the equal ends first keeps difflib quick on a long file.
    head = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    pairs = zip(reversed(old[head:]), reversed(new[head:]), strict=False)
    tail = next((n for n, (a, b) in enumerate(pairs) if a != b), min(len(old), len(new)) - head)
    matcher = difflib.SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    return [
        (tag, a + head, b + head, c + head, d + head) for tag, a, b, c, d in matcher.get_opcodes() if tag != "equal"
    ]


def _changes_code(edit: Opcode, old_code: tuple[str, ...], new_code: tuple[str, ...]) -> bool:
    """False for an edit to comments, docstrings and empty lines alone."""
    _, start, end, first, last = edit
    return without_blanks("\n".join(old_code[start:end])) != without_blanks("\n".join(new_code[first:last]))


def _span(module: Module | None, symbol: str) -> range:
    """The lines of a definition, from 0."""
    if module is None or not symbol.startswith(f"{module.name}."):
        return range(0)
    name, outline = symbol.removeprefix(f"{module.name}."), module.outline
    found = [definition for definition in outline.definitions if definition.qualname == name]
    return range(found[-1].line - 1, found[-1].end_line) if found else range(0)


def _clip(edit: Opcode, old: range, new: range) -> Opcode | None:
    """The part of an edit that lies inside a definition."""
    tag, start, end, first, last = edit
    removed = range(max(start, old.start), min(end, old.stop)) or range(start, start)
    added = range(max(first, new.start), min(last, new.stop)) or range(first, first)
    return (tag, removed.start, removed.stop, added.start, added.stop) if removed or added else None


def _naming(
    word: str, edits: list[Opcode], old: tuple[str, ...], new: tuple[str, ...], whole: bool
) -> list[tuple[Opcode, tuple[int, bool]]]:
    """The edits with a line that has the word, cut down to that line unless `whole`."""
    search, found = re.compile(rf"\b{re.escape(word)}\b").search, []
    for edit in edits:
        tag, start, end, first, last = edit
        places = [(n, True) for n in range(start, end) if search(old[n])]
        for line, removed in (places or [(n, False) for n in range(first, last) if search(new[n])])[:1]:
            long = end - start + last - first > 12 and not whole
            cut = (tag, line, line + 1, first, first) if removed else (tag, start, start, line, line + 1)
            found.append((cut if long else edit, (line, removed)))
    return found


def _render(edits: list[Opcode], old: tuple[str, ...], new: tuple[str, ...]) -> str:
    lines: list[str] = []
    for _, start, end, first, last in sorted(set(edits), key=lambda edit: edit[1:]):
        lead = 0
        while lead < min(_CONTEXT, start, first) and old[start - lead - 1] == new[first - lead - 1]:
            lead += 1
        lines.append(f"@@ -{start - lead + 1},{end - start + lead} +{first - lead + 1},{last - first + lead} @@")
        lines += [f" {line}" for line in old[start - lead : start]]
        lines += [f"-{line}" for line in old[start:end]] + [f"+{line}" for line in new[first:last]]
    more = len(lines) - _MAX_HUNK_LINES
    return "\n".join([line[:300] for line in lines[:_MAX_HUNK_LINES]] + [f"@@ {more} more lines @@"] * (more > 0))
