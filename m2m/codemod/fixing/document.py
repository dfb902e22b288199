"""One file's libcst tree, with the line and the parent of each node."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TypeVar

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from m2m.codemod.editing.source_file import SourceFile

Node = TypeVar("Node", bound=cst.CSTNode)

_ASSERTS = re.compile(r"assert(_\w+|[A-Z]\w*)|raises|warns")


class Document:
    def __init__(self, source: SourceFile) -> None:
        self.source, self.path = source, source.path

    @cached_property
    def _places(self) -> dict[cst.CSTNode, CodeRange]:
        return dict(MetadataWrapper(self.source.module, unsafe_skip_copy=True).resolve(PositionProvider))

    @cached_property
    def _parents(self) -> dict[cst.CSTNode, cst.CSTNode]:
        finder = _Parents()
        self.source.module.visit(finder)
        return finder.parents

    def lines(self, node: cst.CSTNode) -> tuple[int, int]:
        """Its first and last line. A definition starts below its decorators."""
        place = self._places[node]
        return place.start.line, place.end.line

    def end_column(self, node: cst.CSTNode) -> int:
        """The column after its last character, counted from 1."""
        return self._places[node].end.column + 1

    def nodes(self, kind: type[Node], within: cst.CSTNode | None = None) -> list[Node]:
        """The nodes of a kind, in source order."""
        found = (node for node in self._parents if isinstance(node, kind))
        return [node for node in found if within is None or within in self.around(node)]

    def parent(self, node: cst.CSTNode) -> cst.CSTNode:
        return self._parents[node]

    def around(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        """The node itself, then those that hold it, from the inside out."""
        yield node
        while node in self._parents:
            yield (node := self._parents[node])

    def nearest(self, node: cst.CSTNode, kind: type[Node]) -> Node | None:
        return next((each for each in self.around(node) if isinstance(each, kind)), None)

    def code(self, node: cst.CSTNode) -> str:
        return self.source.module.code_for_node(node)

    def variables(self, name: str, within: cst.CSTNode | None = None) -> list[cst.Name]:
        """The mentions of a variable, as opposed to an attribute or a keyword that is spelled alike."""
        named = (node for node in self.nodes(cst.Name) if node.value == name)
        found = (node for node in named if within is None or within in self.around(node))
        return [node for node in found if not self._is_label(node)]

    def is_assigned(self, node: cst.CSTNode) -> bool:
        """Whether it is the target of an assignment, a loop, a `with` or a `del`, alone or in a tuple."""
        parent = self.parent(node)
        if isinstance(parent, cst.BaseElement | cst.Tuple | cst.List):
            return self.is_assigned(parent)
        return getattr(parent, "target", None) is node or isinstance(parent, cst.AsName)

    def in_assertion(self, node: cst.CSTNode) -> bool:
        """Whether it is in an `assert`, in a call such as `assertEqual`, or under `with raises(...)`."""
        for outer in self.around(node):
            calls = [item.item for item in outer.items] if isinstance(outer, cst.With) else [outer]
            if isinstance(outer, cst.Assert) or any(is_assertion(leaf(c.func)) for c in calls if type(c) is cst.Call):
                return True
        return False

    def _is_label(self, node: cst.Name) -> bool:
        parent = self.parent(node)
        return (
            (isinstance(parent, cst.Attribute) and parent.attr is node)
            or (isinstance(parent, cst.Arg) and parent.keyword is node)
            or self.nearest(node, cst.ImportFrom) is not None
            or self.nearest(node, cst.Import) is not None
        )


def is_assertion(callee: str) -> bool:
    return _ASSERTS.fullmatch(callee) is not None


def leaf(node: cst.CSTNode) -> str:
    """The last name of `a`, `a.b` or `a.b(...)`."""
    if isinstance(node, cst.Call):
        return leaf(node.func)
    return node.attr.value if isinstance(node, cst.Attribute) else node.value if isinstance(node, cst.Name) else ""


def dotted(node: cst.CSTNode) -> str:
    """`a.b.c` as text. Any other expression gives an empty string."""
    if isinstance(node, cst.Attribute):
        return f"{base}.{node.attr.value}" if (base := dotted(node.value)) else ""
    return node.value if isinstance(node, cst.Name) else ""


def text_of(node: cst.CSTNode) -> str | None:
    """The value of a plain string."""
    value = node.evaluated_value if isinstance(node, cst.SimpleString | cst.ConcatenatedString) else None
    return value if isinstance(value, str) else None


def with_text(node: cst.SimpleString | cst.ConcatenatedString, text: str) -> cst.SimpleString:
    """A string with other content, which needs no escapes, in the same quotes."""
    first = node if isinstance(node, cst.SimpleString) else node.left
    quote = first.quote if isinstance(first, cst.SimpleString) else '"'
    return cst.SimpleString(f"{quote}{text}{quote}")


class _Parents(cst.CSTVisitor):
    def __init__(self) -> None:
        self.parents: dict[cst.CSTNode, cst.CSTNode] = {}
        self._path: list[cst.CSTNode] = []

    def on_visit(self, node: cst.CSTNode) -> bool:
        if self._path:
            self.parents[node] = self._path[-1]
        self._path.append(node)
        return True

    def on_leave(self, original_node: cst.CSTNode) -> None:
        self._path.pop()
