"""One file's libcst tree, with the line and the parent of each node."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from m2m.codemod.editing.source_file import SourceFile
from m2m.semantic.syntax.file_names import binds

Node = TypeVar("Node", bound=cst.CSTNode)
Item = TypeVar("Item")
Key = TypeVar("Key")

_ASSERTS = re.compile(r"assert(_\w+|[A-Z]\w*)|raises|warns")


class Document:
    def __init__(self, source: SourceFile) -> None:
        self.source, self.path = source, source.path
        self._only_assigned: dict[str, bool] = {}
        self._kinds: dict[type, list[Any]] = {}
        self._by_last_line: dict[type, dict[int, list[Any]]] = {}

    @cached_property
    def _places(self) -> dict[cst.CSTNode, CodeRange]:
        return dict(MetadataWrapper(self.source.module, unsafe_skip_copy=True).resolve(PositionProvider))

    @cached_property
    def _tree(self) -> "_Outline":
        outline = _Outline()
        self.source.module.visit(outline)
        return outline

    @cached_property
    def _parents(self) -> dict[cst.CSTNode, cst.CSTNode]:
        return self._tree.parents

    @cached_property
    def _names(self) -> dict[str, list[cst.Name]]:
        return grouped(self.nodes(cst.Name), lambda node: node.value)

    @cached_property
    def module_names(self) -> set[str]:
        """The names that the file binds outside its functions and classes."""
        return {name for scope, _, node in self.source.names.places if not scope for name in binds(node)}

    @cached_property
    def quoted_words(self) -> set[str]:
        """The words in strings that may be code: all but docstrings, unless those hold examples to run."""
        strings = (each for each in self.nodes(cst.SimpleString) if ">>>" in each.value or not self._is_prose(each))
        texts = (*(each.value for each in strings), *(each.value for each in self.nodes(cst.FormattedStringText)))
        return {word for text in texts for word in re.findall(r"\w+", text)}

    @cached_property
    def key_readers(self) -> dict[str, int]:
        """A line for each string that may look up a key, as in `d["a"]`, `d.get("a")` and `"a" in d`."""
        found = {}
        for node in self.nodes(cst.SimpleString):
            parent = self.parent(node)
            looks_up = isinstance(parent, cst.Arg) and leaf(self.parent(parent)) in ("get", "pop", "setdefault")
            if (looks_up or isinstance(parent, cst.Index | cst.Comparison)) and (text := text_of(node)):
                found[text] = self.lines(node)[0]
        return found

    def shows_its_name(self, node: cst.CSTNode) -> bool:
        """Whether its spelling becomes text, as in `f"{name=}"`."""
        return any(isinstance(outer, cst.FormattedStringExpression) and outer.equal for outer in self.around(node))

    def lines(self, node: cst.CSTNode) -> tuple[int, int]:
        """Its first and last line. A definition starts below its decorators."""
        place = self._places[node]
        return place.start.line, place.end.line

    def end_column(self, node: cst.CSTNode) -> int:
        """The column after its last character, counted from 1."""
        return self._places[node].end.column + 1

    def nodes(self, kind: type[Node], within: cst.CSTNode | None = None) -> list[Node]:
        """The nodes of a kind, in source order."""
        if kind not in self._kinds:
            self._kinds[kind] = [node for node in self._parents if isinstance(node, kind)]
        return self._inside(self._kinds[kind], within)

    def ending_on(self, kind: type[Node], line: int) -> list[Node]:
        """The nodes of a kind whose last line is this one."""
        if kind not in self._by_last_line:
            self._by_last_line[kind] = grouped(self.nodes(kind), lambda node: self.lines(node)[1])
        return self._by_last_line[kind].get(line, [])

    def spelled(self, name: str, within: cst.CSTNode | None = None) -> list[cst.Name]:
        """Every identifier that is this word, be it a variable, an attribute or a keyword."""
        return self._inside(self._names.get(name, []), within)

    def _inside(self, nodes: list[Node], outer: cst.CSTNode | None) -> list[Node]:
        if outer is None:
            return nodes
        first, end = self._tree.extents[outer]
        start, stop = (bisect_left(nodes, n, key=lambda node: self._tree.extents[node][0]) for n in (first, end))
        return nodes[start:stop]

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
        return [node for node in self.spelled(name, within) if not self._is_label(node)]

    def is_free(self, name: str) -> bool:
        """Whether binding this name anywhere in the file can hide nothing."""
        return name not in self.source.names.imports and not self.variables(name)

    def is_only_assigned(self, name: str) -> bool:
        """Whether the file neither reads nor imports a name, so that it can take a value that is thrown away."""
        if name not in self._only_assigned:
            stores = (self.is_assigned(n) and type(self.parent(n)) is not cst.AugAssign for n in self.variables(name))
            self._only_assigned[name] = name not in self.source.names.imports and all(stores)
        return self._only_assigned[name]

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

    def _is_prose(self, node: cst.SimpleString) -> bool:
        return isinstance(self.parent(node), cst.Expr)

    def _is_label(self, node: cst.Name) -> bool:
        parent = self.parent(node)
        return (
            (isinstance(parent, cst.Attribute) and parent.attr is node)
            or (isinstance(parent, cst.Arg) and parent.keyword is node)
            or (isinstance(parent, cst.MatchKeywordElement) and parent.key is node)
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


def has_attribute(node: cst.Attribute) -> str:
    """The code of a `hasattr` for this attribute. Empty unless its owner is a dotted name, which can be read twice."""
    return f'hasattr({owner}, "{node.attr.value}")' if (owner := dotted(node.value)) else ""


def text_of(node: cst.CSTNode) -> str | None:
    """The value of a plain string."""
    value = node.evaluated_value if isinstance(node, cst.SimpleString | cst.ConcatenatedString) else None
    return value if isinstance(value, str) else None


def with_text(node: cst.SimpleString | cst.ConcatenatedString, text: str) -> cst.SimpleString:
    """A string with other content, which needs no escapes, in the same quotes."""
    first = node if isinstance(node, cst.SimpleString) else node.left
    quote = first.quote if isinstance(first, cst.SimpleString) else '"'
    return cst.SimpleString(f"{quote}{text}{quote}")


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


class _Outline(cst.CSTVisitor):
    def __init__(self) -> None:
        self.parents: dict[cst.CSTNode, cst.CSTNode] = {}
        self.extents: dict[cst.CSTNode, tuple[int, int]] = {}
        """A node's number in source order, and that of the first node after it."""
        self._path: list[tuple[cst.CSTNode, int]] = []
        self._count = 0

    def on_visit(self, node: cst.CSTNode) -> bool:
        if self._path:
            self.parents[node] = self._path[-1][0]
        self._path.append((node, self._count))
        self._count += 1
        return True

    def on_leave(self, original_node: cst.CSTNode) -> None:
        self.extents[original_node] = self._path.pop()[1], self._count
