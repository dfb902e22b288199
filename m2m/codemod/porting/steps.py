"""A function's statements as the merge compares them: without comments, docstrings, annotations or layout."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_INERT = ("returns", "type_comment")


@dataclass(frozen=True, eq=False)
class MergeStep:
    """One statement, or one `except` or `case` clause."""

    node: ast.AST
    head: str
    """Its own code in a normal form, without the blocks that it holds."""
    blocks: tuple[tuple["MergeStep", ...], ...]
    main_only: bool
    """Whether a gate keeps the release from running it."""

    @cached_property
    def whole(self) -> str:
        return repr((self.head, [[step.whole for step in block] for block in self.blocks]))

    @cached_property
    def heads(self) -> frozenset[str]:
        """The heads of all the steps inside it."""
        return frozenset(head for block in self.blocks for step in block for head in (step.head, *step.heads))

    @property
    def lines(self) -> tuple[int, int]:
        first = self.node.pattern if isinstance(self.node, ast.match_case) else self.node
        last = self.node.body[-1] if isinstance(self.node, ast.match_case) else self.node
        return getattr(first, "lineno", 0), getattr(last, "end_lineno", 0)

    @cached_property
    def parts(self) -> list[ast.AST]:
        """The nodes of its head."""
        own = (value for name, value in ast.iter_fields(self.node) if not (self.blocks and name in _BLOCKS))
        tops = (item for value in own for item in (value if isinstance(value, list) else [value]))
        return [self.node, *(node for top in tops if isinstance(top, ast.AST) for node in ast.walk(top))]

    @cached_property
    def inner_names(self) -> set[ast.AST]:
        """The mentions of the names that a comprehension or a lambda in its head binds for itself."""
        found: set[ast.AST] = set()
        for node in self.parts:
            loops = [loop.target for loop in getattr(node, "generators", ())]
            binders = (
                each for top in ([node.args] if isinstance(node, ast.Lambda) else loops) for each in ast.walk(top)
            )
            if names := set(map(_name, binders)) - {""}:
                found.update(each for each in ast.walk(node) if _name(each) in names)
        return found


def steps_of(body: Sequence[ast.AST], gate: str = "", main_only: bool = False) -> tuple[MergeStep, ...]:
    """A block as the main lane runs it. `gate` is the code of a test that is true only on the release."""
    return tuple(_steps(body, _Gate(gate), main_only))


def every(steps: Iterable[MergeStep]) -> Iterator[MergeStep]:
    """The steps and those inside them, in source order."""
    for step in steps:
        yield step
        for block in step.blocks:
            yield from every(block)


def same(one: Sequence[MergeStep], other: Sequence[MergeStep]) -> bool:
    return [step.whole for step in one] == [step.whole for step in other]


class _Gate:
    def __init__(self, code: str) -> None:
        tests = {code: False, f"not ({code})": True} if code else {}
        self._values = {ast.dump(ast.parse(test, mode="eval").body): value for test, value in tests.items()}

    def on_main(self, test: ast.expr) -> bool | None:
        """The value of a test that is the gate or its negation."""
        return self._values.get(ast.dump(test)) if self._values else None


def _steps(body: Sequence[ast.AST], gate: _Gate, main_only: bool) -> Iterator[MergeStep]:
    for node in body:
        if isinstance(node, ast.If) and (taken := gate.on_main(node.test)) is not None:
            yield from _steps(node.body if taken else node.orelse, gate, True)
        elif not _does_nothing(node):
            names = [name for name in _BLOCKS if name in node._fields]
            blocks = tuple(tuple(_steps(getattr(node, name), gate, main_only)) for name in names)
            yield MergeStep(node, _normal(node, gate, names), blocks, main_only)


def _name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.arg if isinstance(node, ast.arg) else ""


def _does_nothing(node: ast.AST) -> bool:
    is_prose = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_prose or isinstance(node, ast.Pass) or (isinstance(node, ast.AnnAssign) and node.value is None)


def _normal(value: object, gate: _Gate, skipped: Sequence[str] = ()) -> str:
    match value:
        case list():
            return f"[{','.join(_normal(item, gate) for item in value)}]"
        case ast.AnnAssign(target=target, value=assigned):
            return _normal(ast.Assign([target], assigned or target), gate)
        case ast.arg(arg=name):
            return name
        case ast.Constant(value=constant):
            return repr(constant)
        case ast.IfExp() if (taken := gate.on_main(value.test)) is not None:
            return _normal(value.body if taken else value.orelse, gate)
        case ast.AST():
            fields = (field for name, field in ast.iter_fields(value) if name not in (*skipped, *_INERT))
            return f"{type(value).__name__}({','.join(_normal(field, gate) for field in fields)})"
    return repr(value)
