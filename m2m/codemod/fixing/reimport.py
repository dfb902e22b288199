"""Where the new imports of a file go.

Those of the block that opens the file stay in it, in their sorted place. Those that need a gate follow the block in
one `if`, which is where linters accept them. Any other import is changed where it stands. So is one that gets a `try`,
where the project has no gate function, and one that would have to move past an import with effects.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any

import libcst as cst

from m2m.codemod.editing.imports import (
    ImportSpec,
    after_opening,
    has_neighbour,
    imports_length,
    opening_length,
    origin_of,
    with_aliases,
    with_import,
)
from m2m.codemod.editing.layout import Statement, comments, gate_statement, spaced, statements, take_out
from m2m.codemod.fixing.document import Document, grouped
from m2m.codemod.fixing.model import AddImport, Change, Define, Reimport

_ORDER_MATTERS = re.compile(r"noqa(?!:)|F401|isort:")


class ImportPlan:
    def __init__(
        self, document: Document, condition: str, changes: Sequence[Change], acts: Callable[[int], bool]
    ) -> None:
        """With an empty `condition`, imports that differ get a `try`. `acts` tells the lines that have effects."""
        self._document, self._condition = document, condition
        self._moves = {change.node: change for change in changes if isinstance(change, Reimport)}
        self._defined = {change.node: change.definition for change in changes if isinstance(change, Define)}
        added = list(dict.fromkeys(change for change in changes if isinstance(change, AddImport)))
        self._added = [change.new for change in added if not change.gated]
        self._for_main: list[Statement] = [change.new.line for change in added if change.gated and not change.old]
        self._tried = [change for change in added if change.gated and change.old]
        self._loose: dict[Statement, ImportSpec] = {}
        self._blocks: list[cst.If] = []
        self._emptied: list[Statement] = []
        self._in_place: set[Statement] = set()
        body = document.source.module.body
        self._opening = body[: opening_length(body)]
        # An import that is there for its effects may patch what an earlier one takes, so nothing moves past it.
        edited = {document.nearest(alias, cst.SimpleStatementLine) for alias in self._moves}

        def can_be_passed(line: Statement) -> bool:
            marked = _ORDER_MATTERS.search(document.code(line))
            return not marked and (line in edited or not acts(document.lines(line)[0]))

        self._movable = set(takewhile(can_be_passed, self._opening[::-1])) if edited else set(self._opening)
        self._fixed = set(self._opening) - self._movable

    def gate_line(self, change: Change) -> int:
        """The line before which a change needs the gate function."""
        if (
            isinstance(change, AddImport)
            or self._document.nearest(change.node, cst.SimpleStatementLine) in self._movable
        ):
            return self._document.lines(self._opening[-1])[1] + 1 if self._opening else 1
        return self._document.lines(change.node)[0]

    def rewritten(self, original: cst.CSTNode, updated: Any) -> Any:
        """What stands in the place of a node. Any but an import with a moved name stays as it is."""
        match original:
            case cst.SimpleStatementLine(body=[cst.Import(names=[*names]) | cst.ImportFrom(names=[*names])]):
                if moves := [self._moves[alias] for alias in names if alias in self._moves]:
                    return cst.FlattenSentinel(self._lines(original, moves))
                if not self._defined.keys().isdisjoint(names):
                    rest = with_aliases(original, lambda alias: alias not in self._defined)
                    self._emptied += [] if rest else [original]
                    return rest or original
        return updated

    def finished(self, module: cst.Module, gate: ImportSpec | None) -> cst.Module:
        """The module with its new imports. `gate` imports the gate function, if the file needs that."""
        body = take_out(module.body, {*self._blocks, *self._emptied}.__contains__)
        for line, new in self._loose.items():
            if has_neighbour(others := take_out(body, {line}.__contains__), new):
                body = with_import(others, new)
        for new in self._added:
            body = with_import(body, new)
        if self._tried:
            body = after_opening(body, [_tried([each.new.line], [each.old.line]) for each in self._tried if each.old])
        if self._for_main and not self._condition:
            body = after_opening(body, [_tried([line], [cst.parse_statement("pass")]) for line in self._for_main])
        elif self._blocks or self._for_main:
            body = self._with_block(body)
        if self._defined:
            end = imports_length(body)
            gap = 1 if all(isinstance(each, cst.If) for each in self._defined.values()) else 2
            rest = [*self._defined.values(), *body[end : end + 1]]
            body = [
                *body[:end],
                *(spaced(line, gap if end + n else 0) for n, line in enumerate(rest)),
                *body[end + 1 :],
            ]
        return module.with_changes(body=self._with_gate_function(body, gate) if gate else body)

    def _with_gate_function(self, body: list[Statement], gate: ImportSpec) -> list[Statement]:
        """The body with the gate function's import, after any code that must run before imports."""
        first_use = next(n for n, line in enumerate(body) if self._condition in self._document.code(line))
        late = [n for n in range(opening_length(body), first_use) if origin_of(body[n])]
        if has_neighbour(body, gate):
            return with_import(body, gate)
        if late:
            return [*body[: late[-1] + 1], gate.line, *body[late[-1] + 1 :]]
        if first_use > opening_length(body) and body[first_use] in self._in_place:
            return [*body[:first_use], spaced(gate.line, 1), spaced(body[first_use], 1), *body[first_use + 1 :]]
        return with_import(body, gate)

    def _lines(self, line: cst.SimpleStatementLine, moves: list[Reimport]) -> list[Statement]:
        plain, gated = [move for move in moves if not move.gated], [move for move in moves if move.gated]
        rest = with_aliases(line, lambda alias: alias not in self._moves and alias not in self._defined)
        loose = line in self._movable and not comments(line) and self._sorts_safely(plain)
        new = [move.new.line for move in plain] if loose else _new_lines(line, plain)
        lines: list[Statement] = [*filter(None, [rest]), *new]
        if gated and not self._condition:
            lines += _fallbacks(line, gated)
        elif gated:
            lines.append(gate_statement(self._condition, _old_lines(line, gated), _new_lines(line, gated)))
        lines = [each.with_changes(leading_lines=[] if n else line.leading_lines) for n, each in enumerate(lines)]
        if loose:
            self._loose.update(zip(lines[bool(rest) :], (move.new for move in plain), strict=False))
        if line in self._movable and isinstance(lines[-1], cst.If):
            self._blocks.append(lines[-1])
        elif gated:
            self._in_place.add(lines[-1])
        return lines

    def _sorts_safely(self, moves: Sequence[Reimport]) -> bool:
        """Whether sorting these among their package's imports keeps them after every import with effects."""
        packages = {move.new.module.partition(".")[0] for move in moves}
        return not any(origin_of(line).partition(".")[0] in packages for line in self._fixed)

    def _with_block(self, body: list[Statement]) -> list[Statement]:
        end = opening_length(body)
        blocks = list(self._blocks)
        if end < len(body) and self._is_block(following := body[end]):
            assert isinstance(following, cst.If)
            blocks.insert(0, following)
            del body[end]
        release = [line for block in blocks for line in statements(block.body)]
        main = [line for block in blocks if block.orelse for line in statements(block.orelse.body)]
        merged = gate_statement(self._condition, _in_order(release), _in_order([*main, *self._for_main]))
        notes = [line for block in blocks for line in block.leading_lines if line.comment]
        gate = spaced(merged.with_changes(leading_lines=notes), 1 if end else 0)
        return [*body[:end], gate, *(spaced(line, 1) for line in body[end : end + 1]), *body[end + 1 :]]

    def _is_block(self, line: Statement) -> bool:
        """Whether it is this gate around nothing but imports."""
        if not isinstance(line, cst.If) or not isinstance(line.orelse, cst.Else):
            return False
        inside = [*statements(line.body), *statements(line.orelse.body)]
        plain = len(comments(line.with_changes(leading_lines=[]))) == len(comments(*inside))
        return self._document.code(line.test) == self._condition and plain and all(map(origin_of, inside))


def _fallbacks(line: cst.SimpleStatementLine, moves: Sequence[Reimport]) -> Iterator[Statement]:
    """A `try` for the names that moved to one module, and one for each renamed name: they may differ in version."""
    for group in grouped(moves, lambda move: (move.new.module, move.new.alias or move.old, move.old_first)).values():
        new, old = _new_lines(line, group), _old_lines(line, group)
        yield _tried(old, new) if group[0].old_first else _tried(new, old)


def _tried(first: Sequence[Statement], second: Sequence[Statement]) -> cst.Try:
    return cst.Try(cst.IndentedBlock(first), [cst.ExceptHandler(cst.IndentedBlock(second), cst.Name("ImportError"))])


def _in_order(lines: Sequence[Statement]) -> list[Statement]:
    return sorted(lines, key=origin_of)


def _old_lines(line: cst.SimpleStatementLine, moves: Sequence[Reimport]) -> list[Statement]:
    kept = {move.node for move in moves if move.old is None}
    lines = [*filter(None, [with_aliases(line, kept.__contains__)]), *(move.old.line for move in moves if move.old)]
    return [each.with_changes(leading_lines=[]) for each in lines]


def _new_lines(line: cst.SimpleStatementLine, moves: Sequence[Reimport]) -> list[Statement]:
    """A statement for each module, and as isort has it, for each name with `as`. Each keeps the line's layout."""
    groups: dict[tuple[str, str], dict[cst.ImportAlias, ImportSpec]] = {}
    for move in moves:
        groups.setdefault((move.new.module, move.new.alias), {})[move.node] = move.new
    return [_new_line(line, group).with_changes(leading_lines=[]) for group in groups.values()]


def _new_line(line: cst.SimpleStatementLine, group: dict[cst.ImportAlias, ImportSpec]) -> cst.SimpleStatementLine:
    first, part = next(iter(group.values())), with_aliases(line, group.__contains__)
    old = part.body[0] if part else None
    if not part or not isinstance(old, cst.ImportFrom) or isinstance(old.names, cst.ImportStar) or not first.name:
        return first.line.with_changes(trailing_whitespace=line.trailing_whitespace)
    names = [
        alias.with_changes(name=cst.Name(new.name), asname=cst.AsName(cst.Name(new.alias)) if new.alias else None)
        for alias, new in zip(old.names, group.values(), strict=True)
    ]
    return part.with_changes(body=[old.with_changes(module=cst.parse_expression(first.module), names=names)])
