"""Adding and removing statements and list items in a libcst tree, while the comments and spacing around them stay."""

from collections.abc import Callable, Sequence
from itertools import dropwhile, pairwise
from typing import TypeVar, cast

import libcst as cst

Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement
Piece = Statement | cst.EmptyLine
Listed = cst.ImportAlias | cst.BaseElement | cst.BaseDictElement | cst.Arg | cst.Param
Item = TypeVar("Item", bound=Listed)

_PURE_BUILTINS = ("bool", "callable", "getattr", "hasattr", "isinstance", "issubclass", "len", "type")
_EFFECTS = (cst.Await, cst.Yield, cst.NamedExpr, cst.CompFor)


class BlockEditor(cst.CSTTransformer):
    """Replaces statements by none or several. A subclass overrides `rewrite`.

    A block that is left empty gets `pass`; an `else`, or an `if` with a harmless test, goes with its last statement.
    """

    def __init__(self) -> None:
        super().__init__()
        self._emptied: set[cst.BaseSuite] = set()

    def rewrite(self, body: Sequence[Statement], top: bool) -> Sequence[Piece]:
        """The new content of a block. Loose lines, such as those above a removed statement, join what follows."""
        raise NotImplementedError

    def leave_Module(self, original_node: cst.Module, updated_node: cst.Module) -> cst.Module:
        body, footer = self._edit(updated_node.body, top=True)
        return updated_node.with_changes(body=body, footer=[*footer, *updated_node.footer])

    def leave_IndentedBlock(self, original_node: cst.IndentedBlock, updated_node: cst.IndentedBlock) -> cst.BaseSuite:
        body, footer = self._edit(statements(updated_node), top=False)
        if body:
            return updated_node.with_changes(body=body, footer=[*footer, *updated_node.footer])
        block = updated_node.with_changes(body=[cst.SimpleStatementLine([cst.Pass()], leading_lines=footer)])
        self._emptied.add(block)
        return block

    def _edit(self, body: Sequence[Statement], top: bool) -> tuple[list[Statement], list[cst.EmptyLine]]:
        pieces = [part for piece in self.rewrite(body, top) for part in self._without_empty_branch(piece)]
        if pieces == list(body):
            return list(body), []
        return _assemble(pieces, body, top)

    def _without_empty_branch(self, piece: Piece) -> Sequence[Piece]:
        orelse = getattr(piece, "orelse", None)
        if isinstance(orelse, cst.Else) and orelse.body in self._emptied and not comments(orelse):
            piece = piece.with_changes(orelse=None)
        if isinstance(piece, cst.If) and piece.body in self._emptied and not piece.orelse and is_pure(piece.test):
            return [*piece.leading_lines, *comments(piece.body)]
        return [piece]


def statements(suite: cst.BaseSuite) -> list[Statement]:
    """The statements of a block, or of the one line after a colon."""
    if isinstance(suite, cst.SimpleStatementSuite):
        return [cst.SimpleStatementLine(suite.body, trailing_whitespace=suite.trailing_whitespace)]
    return [line for line in suite.body if isinstance(line, Statement)]


def descendants(node: cst.CSTNode, skip: tuple[type[cst.CSTNode], ...] = ()) -> list[cst.CSTNode]:
    """A node and all that is in it, except the nodes of the kinds in `skip`."""
    found, pending = [], [node]
    while pending:
        found.append(pending.pop())
        pending += [child for child in reversed(found[-1].children) if not isinstance(child, skip)]
    return found


def comments(*nodes: cst.CSTNode) -> list[cst.EmptyLine]:
    """The comments in some nodes, each on a line of its own."""
    found = (part for node in nodes for part in descendants(node))
    return [cst.EmptyLine(comment=part) for part in found if isinstance(part, cst.Comment)]


def is_pure(node: cst.BaseExpression) -> bool:
    """Whether an expression only reads, so that nothing is lost if it is not evaluated."""
    return not any(
        isinstance(part, _EFFECTS) or (isinstance(part, cst.Call) and not _is_pure_call(part))
        for part in descendants(node)
    )


def _is_pure_call(call: cst.Call) -> bool:
    name = call.func.value if isinstance(call.func, cst.Name) else ""
    return name in _PURE_BUILTINS or (not call.args and name in ("object", "dict", "list", "set", "tuple"))


def without(
    items: Sequence[Item], unwanted: Callable[[Item], bool], closing: cst.BaseParenthesizableWhitespace
) -> tuple[list[Item], cst.BaseParenthesizableWhitespace]:
    """A list with commas, less some items, and the new whitespace before its closing bracket."""
    kept: list[Item] = []
    for item in items:
        if not unwanted(item):
            kept.append(item)
        elif kept and item is not items[-1]:
            kept[-1] = _with_break_of(kept[-1], item)
    if not kept or not unwanted(items[-1]):
        return kept, closing
    own, last = _after_comma(kept[-1]), _after_comma(items[-1])
    closing = last if isinstance(last, cst.ParenthesizedWhitespace) else closing
    if isinstance(own, cst.ParenthesizedWhitespace) and isinstance(closing, cst.ParenthesizedWhitespace):
        closing = closing.with_changes(first_line=own.first_line)
    elif own and comments(own):
        closing = own
    kept[-1] = _with_comma(kept[-1], cst.Comma() if last else cst.MaybeSentinel.DEFAULT)
    return kept, closing


def without_arguments(call: cst.Call, unwanted: Callable[[cst.Arg], bool]) -> cst.Call:
    args, closing = without(call.args, unwanted, call.args[-1].whitespace_after_arg)
    if not args:
        return call.with_changes(args=[], whitespace_before_args=cst.SimpleWhitespace(""))
    return call.with_changes(args=[*args[:-1], args[-1].with_changes(whitespace_after_arg=closing)])


def inserted(items: Sequence[Item], index: int, new: Item, opening: cst.BaseParenthesizableWhitespace) -> list[Item]:
    """A list with commas, with one more item in its own layout. `opening` is the whitespace after its bracket."""
    gap = _after_comma(items[0]) if len(items) > 1 else opening if items and _after_comma(items[0]) else None
    if isinstance(gap, cst.ParenthesizedWhitespace):
        gap = gap.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
    else:
        gap = cst.SimpleWhitespace(" ")
    if index < len(items):
        return [*items[:index], _with_comma(new, cst.Comma(whitespace_after=gap)), *items[index:]]
    if not items:
        return [new]
    last, end = items[-1], _after_comma(items[-1])
    # The comment after the last item stays with it, and the space before the bracket goes to the new one.
    if isinstance(end, cst.ParenthesizedWhitespace):
        gap = gap.with_changes(first_line=end.first_line) if isinstance(gap, cst.ParenthesizedWhitespace) else gap
        end = end.with_changes(first_line=cst.TrailingWhitespace())
    new = _with_comma(new, cst.Comma(whitespace_after=end) if end else cst.MaybeSentinel.DEFAULT)
    for field in ("whitespace_after_arg", "whitespace_after_param"):
        if hasattr(last, field):
            new = cast(Item, new.with_changes(**{field: getattr(last, field)}))
            last = cast(Item, last.with_changes(**{field: cst.SimpleWhitespace("")}))
    return [*items[:-1], _with_comma(last, cst.Comma(whitespace_after=gap)), new]


def gate_statement(condition: str, then: Sequence[Statement], otherwise: Sequence[Statement]) -> cst.If:
    """`if` and `else`, or the one of them that has a body."""
    if not then:
        test = cst.parse_expression(condition)
        negated = (
            f"not ({condition})" if isinstance(test, cst.Comparison | cst.BooleanOperation) else f"not {condition}"
        )
        return cst.If(cst.parse_expression(negated), cst.IndentedBlock(otherwise))
    gap = [cst.EmptyLine(indent=False)] * isinstance(then[-1], cst.FunctionDef)
    orelse = cst.Else(cst.IndentedBlock(otherwise), leading_lines=gap) if otherwise else None
    return cst.If(cst.parse_expression(condition), cst.IndentedBlock(then), orelse)


def blank_lines(statement: Statement) -> int:
    return _blanks(statement.leading_lines)


def spaced(statement: Statement, blanks: int) -> Statement:
    """The statement with at least so many blank lines above it. A definition gets two, unless `blanks` is 0."""
    blanks = 2 if blanks and isinstance(statement, cst.FunctionDef | cst.ClassDef) else blanks
    more = [cst.EmptyLine(indent=False)] * (blanks - blank_lines(statement))
    return statement.with_changes(leading_lines=[*more, *statement.leading_lines]) if more else statement


def take_out(body: Sequence[Statement], unwanted: Callable[[Statement], bool]) -> list[Statement]:
    """A block without some statements and their comments. The blank lines above each go to the next statement."""
    kept: list[Statement] = []
    gap = 0
    for statement in body:
        if unwanted(statement):
            gap = max(gap, blank_lines(statement))
        elif kept or statement is body[0]:
            kept.append(spaced(statement, gap))
            gap = 0
        else:
            kept.append(statement.with_changes(leading_lines=statement.leading_lines[blank_lines(statement) :]))
            gap = 0
    return kept


def _after_comma(item: Listed) -> cst.BaseParenthesizableWhitespace | None:
    comma = getattr(item, "comma", None)
    return comma.whitespace_after if isinstance(comma, cst.Comma) else None


def _with_break_of(item: Item, removed: Item) -> Item:
    """An item with the line break of the removed item after it. That break holds the comments above the next item."""
    own, gap = _after_comma(item), _after_comma(removed)
    if not isinstance(gap, cst.ParenthesizedWhitespace):
        return item
    if isinstance(own, cst.ParenthesizedWhitespace):
        gap = own.with_changes(empty_lines=[*own.empty_lines, *gap.empty_lines])
    return _with_comma(item, cst.Comma(whitespace_after=gap))


def _with_comma(item: Item, comma: cst.Comma | cst.MaybeSentinel) -> Item:
    return cast(Item, item.with_changes(comma=comma))


def _assemble(
    pieces: Sequence[Piece], before: Sequence[Statement], top: bool
) -> tuple[list[Statement], list[cst.EmptyLine]]:
    body: list[Statement] = []
    loose: list[cst.EmptyLine] = []
    neighbours = set(pairwise(before))
    for piece in pieces:
        if isinstance(piece, cst.EmptyLine):
            loose.append(piece)
            continue
        if body and (body[-1], piece) in neighbours and not loose:
            body.append(piece)
            continue
        lines = _joined(loose, piece.leading_lines)
        if not body:
            lines = [*before[0].leading_lines[: _blanks(before[0].leading_lines)], *lines[_blanks(lines) :]]
        elif any(isinstance(line, cst.FunctionDef | cst.ClassDef) for line in (body[-1], piece)):
            lines = [cst.EmptyLine(indent=False)] * ((2 if top else 1) - _blanks(lines)) + lines
        body.append(piece if lines == list(piece.leading_lines) else piece.with_changes(leading_lines=lines))
        loose = []
    return body, list(dropwhile(lambda line: not line.comment, reversed(loose)))[::-1]


def _joined(loose: list[cst.EmptyLine], own: Sequence[cst.EmptyLine]) -> list[cst.EmptyLine]:
    """Two runs of lines as one. Where blank lines meet, only the longer run of them stays."""
    shared = min(_blanks(loose[::-1]), _blanks(own))
    return [*loose, *own[shared:]]


def _blanks(lines: Sequence[cst.EmptyLine]) -> int:
    """How many blank lines come first."""
    return next((index for index, line in enumerate(lines) if line.comment), len(lines))
