"""The names that a piece of code may read."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from m2m.testrun.record.effects import last_name, root_of

_WORDS = re.compile(r"[\w.:]{1,200}")
_ANNOTATIONS = ("annotation", "returns")
_NAME_THEMSELVES = ("TypeVar", "TypeVarTuple", "ParamSpec", "NewType")
"""Their first argument is the name of what they make, and looks nothing up."""


class AttributeRead(NamedTuple):
    """Such as `a.b.c`."""

    root: str
    """Its first name. Empty if it starts with another kind of expression."""
    name: str
    called: bool


@dataclass(frozen=True)
class Mentions:
    variables: set[str] = field(default_factory=set)
    """The names that are looked up in its own module."""
    words: set[str] = field(default_factory=set)
    """The names that may be anyone's: those in strings, those that it imports, and their attributes."""
    reads: set[AttributeRead] = field(default_factory=set)
    stored: set[str] = field(default_factory=set)
    """The attributes that it sets."""
    modules: set[str] = field(default_factory=set)
    """The words in the names of the modules from which it imports."""

    @cached_property
    def attributes(self) -> set[str]:
        return self.words | {read.name for read in self.reads}

    @cached_property
    def every(self) -> set[str]:
        return self.variables | self.attributes


def mentions_in(nodes: Iterable[ast.AST], annotations: bool = False) -> Mentions:
    found, stack = Mentions(), list(nodes)
    callees, imported = set[ast.AST](), set[str]()
    while stack:
        match node := stack.pop():
            case ast.Name(id=name) | ast.arg(arg=name):
                found.variables.add(name)
            case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq()], comparators=[ast.Constant()]):
                stack.append(left)  # a string that is only compared looks nothing up
                continue
            case ast.AugAssign(target=ast.Attribute(attr=name)):
                found.words.add(name)
            case ast.Attribute(attr=name, ctx=ast.Store()):
                found.stored.add(name)
            case ast.Attribute(attr=name):
                found.reads.add(AttributeRead(root_of(node), name, node in callees))
            case ast.alias(name=name, asname=alias):
                found.words.update(name.split("."))
                imported.add(alias or name.partition(".")[0])
            case ast.ImportFrom(module=str(name)):
                found.modules.update(name.split("."))
            case ast.Constant(value=str(text)) if _WORDS.fullmatch(text):
                found.words.update(re.split(r"[.:]", text))
            case ast.Call(func=ast.Name(id="getattr" | "hasattr"), args=[_, wanted, *_]):
                found.variables.update([] if isinstance(wanted, ast.Constant) else ["vars"])
            case ast.Call(func=callee, args=[ast.Constant(), *rest]) if last_name(callee) in _NAME_THEMSELVES:
                stack += [callee, *rest, *node.keywords]
                callees.add(callee)
                continue
            case ast.Call(func=callee):
                callees.add(callee)
        for label, value in ast.iter_fields(node):
            if annotations or label not in _ANNOTATIONS:
                stack += [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, ast.AST)]
    found.words.update(read.name for read in found.reads if read.root in imported)
    return found
