"""What a record must not take for a change, and the changes that only an import shows."""

import pytest

from m2m.commands.record import record
from m2m.testrun.record.parts import Parts
from tests.testrun.test_record import SETTINGS, chosen, planned

CORE = """
import functools, typing
T = typing.TypeVar("T")
def size(): return 1
def typed(x: int): return x
@functools.lru_cache
def double(x): return x * 2
def other(): return double(2)
class Kind: pass
class Scope:
    def __enter__(self): pass
    def __exit__(self, kind, error, trace): pass
class Holder:
    scope = Scope
    def get(self): return 1
"""
TESTS = """
import typing
from lib import core
T = typing.TypeVar("T")
def test_a(): assert core.Kind
def test_typed(): core.typed(1)
def test_fills(): core.double(1)
def test_other(): core.other()
def test_scope():
    with core.Scope(): pass
def test_holder(): core.Holder().get()
def test_computed(): import lib.computed
def test_annotated(): import lib.annotated
"""
LIB = {
    "lib/__init__.py": "",
    "lib/core.py": CORE,
    "lib/lazy.py": "def __getattr__(name): raise AttributeError(name)",
    "lib/computed.py": "from lib import core\nSHARE = 1 / core.size()",
    "lib/annotated.py": "from lib import core\ndef use(kind: core.Kind): pass",
}


def edited(old, new):
    assert old in CORE
    return {"lib/core.py": CORE.replace(old, new)}


def test_a_record_selects_whoever_imports_code_that_may_fail_and_nobody_for_types(pair):
    probed = "from lib import lazy\ndef test_probed(): pass"
    pair.start(LIB, {"tests/test_a.py": TESTS, "tests/test_b.py": probed}, SETTINGS)
    record(pair.project, (), None)
    pair.downstream.commit("Record", {})
    for change, expected in [
        (edited("size(): return 1", "size(): return 0"), {"computed"}),
        (edited("class Kind: pass", ""), {"a", "annotated"}),
        (edited("x: int", "x: float"), {"a"}),
        (edited('"T")', '"T", bound=int)'), {"a"}),
        (edited("double(2)", "double(3)"), {"other"}),
        (edited("kind, error, trace", "*_"), {"scope"}),
        ({"lib/lazy.py": "def __getattr__(name): raise AttributeError"}, {"probed"}),
    ]:
        assert chosen(planned(pair, change)) == expected, change

    pair.downstream.write({"tests/test_a.py": TESTS.replace("core.Kind", "typing.get_type_hints(core.typed)")})
    record(pair.project, (), None)
    pair.downstream.commit("Read annotations", {})
    assert chosen(planned(pair, edited("x: int", "x: float"))) == {"a", "typed"}


LATER = "from __future__ import annotations\n"
INNER = "def f():\n def g(x: {}): pass"


@pytest.mark.parametrize(
    ("old", "new", "unread", "read"),
    [
        ("def f(x: A) -> B: pass", "def f(x: C): pass", True, False),
        ("def f(x: A): pass", LATER + "def f(x: A): pass", True, False),
        ("def f(s):\n s.x: A = 1", "def f(s):\n s.x = typing.cast('B', 1)", True, True),
        ("def f(x): pass", "@overload\ndef f(x: A): ...\ndef f(x):\n if TYPE_CHECKING: assert x\n pass", True, True),
        (LATER + INNER.format("A"), LATER + INNER.format("B"), True, False),
        (INNER.format("A"), INNER.format("B"), False, False),
        ("def f(): return 1", "def f(): return typing.cast(B, 1)", False, False),
        ("def f(): return x", "def f():\n x: A\n return x", False, False),
        ("def f(): return x", "def f():\n if TYPE_CHECKING: import x\n return x", False, False),
        ("def f():\n class C: x: A = 1", "def f():\n class C: x: B = 1", False, False),
        ("@check\ndef f(x: A): pass", "@check\ndef f(x: B): pass", False, False),
        ("def f(x: A = 1): pass", "def f(x: A = 2): pass", False, False),
    ],
)
def test_only_types_that_nothing_evaluates_or_reads_are_no_change(old, new, unread, read):
    before, after = (Parts(source.encode()).by_key["f"] for source in (old, new))
    assert before.text != after.text
    assert [before.differs_in_types(after, with_signatures) for with_signatures in (False, True)] == [unread, read]
