"""Removing the branches that cannot run once some conditions in a file are settled, that is, given a fixed value."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast

import libcst as cst
import libcst.matchers as m

from m2m.codemod.editing.layout import BlockEditor, Piece, Statement, comments, descendants, statements
from m2m.codemod.editing.source_file import SourceFile, UnsafeEdit
from m2m.codemod.gates import skip_marks as marks
from m2m.codemod.gates.conditions import PLACEHOLDERS, as_test, bare, fold, settled
from m2m.semantic.syntax.file_names import Function, Span, extent

Tested = TypeVar("Tested", bound=cst.If | cst.While | cst.Assert)

_PRAGMA = re.compile(r"#\s*(noqa|type:|pragma|pylint:|pyright:|fmt:|ruff:)")
_EXIT = m.Return() | m.Raise() | m.Continue() | m.Break()
_MODULE_SKIP = m.Expr(m.Call(args=[m.ZeroOrMore(), m.Arg(keyword=m.Name("allow_module_level")), m.ZeroOrMore()]))
_PYTESTMARK = m.Assign(targets=[m.AssignTarget(m.Name("pytestmark"))])


def settle(source: SourceFile, values: Mapping[Span, bool]) -> tuple[SourceFile, dict[Span, str]]:
    """The file with each of these expressions taken as true or false, and the reason for each that had to stay."""
    with suppress(UnsafeEdit):
        return _settle_all(source, values), {}
    # Trying each function on its own keeps the time in line with the size of the file.
    refused: dict[Span, str] = {}
    for part, spans in _parts(source, values):
        found = _try_halves(part, {own: values[span] for own, span in spans.items()})[1]
        refused |= {spans[own]: reason for own, reason in found.items()}
    result, more = _try_halves(source, {span: value for span, value in values.items() if span not in refused})
    return result, refused | more


def _try_halves(source: SourceFile, values: Mapping[Span, bool]) -> tuple[SourceFile, dict[Span, str]]:
    """Settle as many expressions as can be, by halving each group that fails."""
    result, refused = source, {}
    accepted: dict[Span, bool] = {}
    pending = [sorted(values)]
    while pending:
        spans = pending.pop()
        trial = accepted | {span: values[span] for span in spans}
        try:
            result, accepted = _settle_all(source, trial), trial
        except UnsafeEdit as reason:
            if len(spans) == 1:
                refused[spans[0]] = str(reason)
            else:
                pending += spans[len(spans) // 2 :], spans[: len(spans) // 2]
    return result, refused


def _parts(source: SourceFile, spans: Iterable[Span]) -> Iterator[tuple[SourceFile, dict[Span, Span]]]:
    """Each outermost function or top-level statement with some of the spans, as a file of its own.

    With it comes the span in the whole file for each span in the part.
    """
    names = source.names
    functions = [node for nodes in names.functions.values() for node in nodes]
    owners: dict[int, ast.stmt] = {}
    for node in [*names.module.body, *sorted(functions, key=lambda node: -node.col_offset)]:
        owners |= dict.fromkeys(extent(node), node)
    groups: dict[ast.stmt, list[Span]] = {}
    for span in spans:
        groups.setdefault(owners[span.line], []).append(span)
    for node, group in groups.items():
        # An indented function needs a block around it.
        head, lines = ["if 1:\n"] * bool(node.col_offset and isinstance(node, Function)), extent(node)
        shift = len(head) + 1 - lines.start
        try:
            text = "".join([*head, *source.lines[lines.start - 1 : lines.stop - 1]])
        except UnsafeEdit:
            return
        moved = {span._replace(line=span.line + shift, end_line=span.end_line + shift): span for span in group}
        yield SourceFile(source.path, text.replace("\r\n", "\n").replace("\r", "\n").encode()), moved


def _settle_all(source: SourceFile, values: Mapping[Span, bool]) -> SourceFile:
    if not values:
        return source
    if any(placeholder in source.text for placeholder in PLACEHOLDERS.values()):
        raise UnsafeEdit("the file uses a name that m2m reserves")
    marked = source.with_spans({span: PLACEHOLDERS[value] for span, value in values.items()})
    # Where other code reads or extends `pytestmark`, it must keep its items.
    owns_marks = sum(isinstance(node, ast.Name) and node.id == "pytestmark" for node in source.names.nodes) == 1
    text = marked.transformed(_Pruner(owns_marks)).text
    for value, placeholder in PLACEHOLDERS.items():
        text = text.replace(placeholder, str(value))
    return source.with_text(text).checked_against(source)


class _Pruner(BlockEditor):
    """Simplifies the code around each placeholder."""

    def __init__(self, owns_marks: bool) -> None:
        super().__init__()
        self._owns_marks = owns_marks
        self._placeholders = 0
        self._entered: list[int] = []

    def on_visit(self, node: cst.CSTNode) -> bool:
        self._entered.append(self._placeholders)
        self._placeholders += settled(node) is not None
        return True

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        # What holds no placeholder stays exactly as it is.
        if self._entered.pop() == self._placeholders:
            return original_node
        node = super().on_leave(original_node, updated_node)
        return _simplify(original_node, node) if isinstance(node, cst.CSTNode) else node

    def rewrite(self, body: Sequence[Statement], top: bool) -> Sequence[Piece]:
        pieces: list[Piece] = []
        for statement in body:
            survivors = _without_idle_marks(statement) if self._owns_marks else None
            survivors = _survivors(statement) if survivors is None else survivors
            pieces += survivors
            last = next((piece for piece in reversed(survivors) if not isinstance(piece, cst.EmptyLine)), None)
            if last is statement or not isinstance(last, cst.SimpleStatementLine):
                continue
            if top and m.matches(last.body[-1], m.Raise() | _MODULE_SKIP):
                raise UnsafeEdit("the rest of the module runs only on that version, so delete the module")
            if m.matches(last.body[-1], _EXIT):
                break
        return pieces


def _simplify(original: Any, node: cst.CSTNode) -> cst.CSTNode:
    """Simplify one node that holds a placeholder."""
    match node:
        case cst.Call():
            return marks.simplify_call(node)
        case cst.FormattedStringExpression(equal=cst.AssignEqual()):
            raise UnsafeEdit("an f-string prints its source text")
        case cst.BaseExpression():
            return fold(node)
        case cst.If():
            return _with_comments_of(original.test, _with_settled_elif(_with_test(original, node)))
        case cst.While() | cst.Assert():
            return _with_test(original, node)
        case cst.CompFor():
            tests = [clause.with_changes(test=as_test(clause.test)) for clause in node.ifs]
            return node.with_changes(ifs=[clause for clause in tests if settled(clause.test) is not True])
        case cst.Assign() | cst.AnnAssign() | cst.Return() | cst.Arg() if node.value and _is_folded(
            original.value, node.value
        ):
            return node.with_changes(value=bare(node.value))
        case cst.SimpleStatementLine():
            return _with_comments_of(original, node)
        case cst.FunctionDef() | cst.ClassDef():
            _check_scope(original, node)
            return marks.without_idle_decorators(node)
    return node


def _is_folded(before: cst.BaseExpression, after: cst.BaseExpression) -> bool:
    return isinstance(before, cst.IfExp | cst.BooleanOperation | cst.UnaryOperation) and after is not before


def _with_test(original: Tested, node: Tested) -> Tested:
    test = as_test(node.test)
    if isinstance(node, cst.Assert) and settled(test) is False:
        raise UnsafeEdit("the assertion would always fail")
    return node if test is original.test else cast(Tested, node.with_changes(test=bare(test)))


def _with_comments_of(original: cst.CSTNode, node: cst.If | cst.SimpleStatementLine) -> Statement:
    """Comments between the operands of a simplified expression move above its statement."""
    kept = {line.comment for line in comments(node.test if isinstance(node, cst.If) else node)}
    lost = [line for line in comments(original) if line.comment not in kept]
    return node.with_changes(leading_lines=[*node.leading_lines, *lost])


def _with_settled_elif(node: cst.If) -> cst.If:
    branch = node.orelse
    if not isinstance(branch, cst.If) or (value := settled(branch.test)) is None:
        return node
    return node.with_changes(orelse=cst.Else(branch.body, branch.leading_lines) if value else branch.orelse)


def _survivors(statement: Statement) -> list[Piece]:
    """What stands in place of a statement."""
    above: list[Piece] = list(statement.leading_lines)
    match statement:
        case cst.If() if settled(statement.test):
            return above + _unwrapped(statement.body)
        case cst.If(orelse=cst.If() as branch) if settled(statement.test) is False:
            return [*above, branch]
        case cst.If() | cst.While() if settled(statement.test) is False:
            other = statement.orelse
            return above + ([*comments(*other.leading_lines), *_unwrapped(other.body)] if other else [])
        case cst.SimpleStatementLine(body=[cst.Assert() as check]) if settled(check.test):
            return above
    return [statement]


def _without_idle_marks(statement: Statement) -> list[Piece] | None:
    """What stands in place of `pytestmark = ...`. None for any other statement."""
    match statement:
        case cst.SimpleStatementLine(body=[cst.Assign() as mark]) if m.matches(mark, _PYTESTMARK):
            if marks.is_idle(mark.value):
                return list(statement.leading_lines)
            value = marks.simplify_list(mark.value)
            return [statement if value is mark.value else statement.with_changes(body=[mark.with_changes(value=value)])]
    return None


def _unwrapped(suite: cst.BaseSuite) -> list[Piece]:
    """A branch without its header. The header's comment stays, unless it spoke to a linter about that line."""
    lines = statements(suite)
    body = [line for line in lines if not m.matches(line, m.SimpleStatementLine([m.Pass()]))] or comments(*lines)
    if not isinstance(suite, cst.IndentedBlock):
        return list(body)
    header = [line for line in comments(suite.header) if line.comment and not _PRAGMA.match(line.comment.value)]
    return [*header, *body, *suite.footer]


def _check_scope(before: cst.FunctionDef | cst.ClassDef, after: cst.FunctionDef | cst.ClassDef) -> None:
    """Refuse to drop a `yield`, `global` or `nonlocal`: each acts on its whole function, even from a dead branch."""
    old, new = (descendants(node.body, skip=(cst.FunctionDef, cst.ClassDef, cst.Lambda)) for node in (before, after))
    if any(isinstance(node, cst.Yield) for node in old) and not any(isinstance(node, cst.Yield) for node in new):
        raise UnsafeEdit(f"`{before.name.value}` would lose its only `yield`, and stop being a generator")
    declared, still = ({node.name.value for node in nodes if isinstance(node, cst.NameItem)} for nodes in (old, new))
    if lost := (declared - still) & {node.value for node in new if isinstance(node, cst.Name)}:
        raise UnsafeEdit(f"`{min(lost)}` would lose its `global` or `nonlocal` declaration")
