import dataclasses
import random
from pathlib import Path

import msgspec
import pytest

from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.expressions import NONE
from m2m.semantic.syntax.packing import pack, unpack
from m2m.semantic.syntax.summarize import outline_of

ODD = """\
from typing import overload
try:
    import lib
except ImportError:
    lib = None
VALUES = 1, 1.0, True, -300, b"x", ..., "", "é" * 2, 1e999, lambda x, *y: lambda: x.z
class A(lib.Base, metaclass=lib.Meta):
    size: int
    class B:
        again = [A for _ in lib.items if _]
    @overload
    def get(self, a): ...
    @overload
    def get(self, a, b): ...
"""
SOURCES = [ODD, *(path.read_text() for path in sorted(Path(t.__file__).parent.glob("*.py")))]


def assert_same_graph(one, other):
    """The objects that compare by identity must pair up one to one."""
    pairs, stack = {}, [(one, other)]
    while stack:
        a, b = stack.pop()
        assert type(a) is type(b)
        if isinstance(a, msgspec.Struct) or dataclasses.is_dataclass(a):
            if id(a) in pairs:
                assert pairs[id(a)] == id(b)
                continue
            pairs[id(a)] = id(b)
            if isinstance(a, t.Global) or any(a is each for each in (t.OPAQUE, t.UNBOUND, NONE)):
                assert a is b
            names = getattr(a, "__struct_fields__", None) or getattr(a, "__dataclass_fields__", ())
            stack += ((getattr(a, name), getattr(b, name)) for name in names)
        elif isinstance(a, dict):
            stack += zip(a.items(), b.items(), strict=True)
        elif isinstance(a, list | tuple):
            stack += zip(a, b, strict=True)
        else:
            assert a == b
    assert len(set(pairs.values())) == len(pairs)


def test_a_summary_comes_back_as_the_same_graph():
    for text in SOURCES:
        outline = outline_of(text)
        assert_same_graph(outline, unpack(pack(outline)))


def test_functions_are_still_read_on_demand():
    outline = unpack(pack(outline_of(ODD + "def f(x):\n    return x.y\n")))
    assert [parameter.name for parameter in outline.functions[-2].header.parameters] == ["self", "a", "b"]
    assert outline.functions[-1].sites[0].term.name == "y"


@pytest.mark.parametrize("literal", ["1j", str(2**70), "'\\udc80'"])
def test_a_literal_that_cannot_be_stored_is_not_changed(literal):
    assert pack(outline_of(f"x = {literal}")) is None


def test_damaged_bytes_raise_nothing():
    rng, data = random.Random(0), pack(outline_of(ODD))
    for _ in range(500):
        at = rng.randrange(len(data))
        assert unpack(data[:at]) is None
        unpack(data[:at] + rng.randbytes(1) + data[at + 1 :])
