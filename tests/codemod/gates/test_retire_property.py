"""Retiring keeps the main lane's behaviour: the same values, and the same effects in the same order."""

import builtins
import inspect
import subprocess
import textwrap
from types import ModuleType

from hypothesis import given, settings
from hypothesis import strategies as st
from ruff.__main__ import find_ruff_bin

from tests.support.gates import retire_files

GATE = 'on("1.0")'
LEAVES = [GATE, GATE, f"(not {GATE})", 'on("2.0")', "OLD", "IMPORTED", "new", "a", "b", "(a is None)", "see(a)"]
LEAVES += ["see(b)", "f'{new=}'", "late", "shadowed", "plain.VALUE", "loud.VALUE", "('new' in locals())"]
SHAPES = ["({} and {})", "({} or {})", "({} and {} and {})", "({} or {} and {})", "(not {})", "({} if {} else {})"]
SIMPLE = ["see({})", "see({})  # comment", "return {}", "assert {}", "yield {}", "see([1 for _ in 'x' if {}])"]
SIMPLE += ["late = {}", "shadowed = {}", "see((lambda: {})())"]
COMPOUND = [
    "if {}:\n{}",
    "if {}:\n{}\nelse:\n{}",
    "if {}:\n{}\nelif {}:\n{}",
    "if {}:\n{}\nelif {}:\n{}\nelse:\n{}",
    "while {}:\n{}\n    break\nelse:\n{}",
    "try:\n{}\nfinally:\n    see({})",
]
HEAD = f"""\
import loud
import plain
from compat import IMPORTED

OLD = {GATE}
shadowed = "global"


def run(a, b):
    new = not OLD
"""
MODULES = {"loud.py": "see('loaded')\nVALUE = 1\n", "plain.py": "VALUE = 0\n", "compat.py": f"IMPORTED = {GATE}\n"}


@st.composite
def expressions(draw, depth=2):
    if depth == 0 or draw(st.booleans()):
        return draw(st.sampled_from(LEAVES))
    shape = draw(st.sampled_from(SHAPES))
    return shape.format(*(draw(expressions(depth - 1)) for _ in range(shape.count("{}"))))


@st.composite
def blocks(draw, depth=2):
    lines = []
    for _ in range(draw(st.integers(1, 2))):
        shape = draw(st.sampled_from(SIMPLE + COMPOUND * 2 if depth else SIMPLE))
        holes = shape.split("{}")[:-1]
        lines.append(shape.format(*(draw(blocks(depth - 1) if h.endswith("\n") else expressions()) for h in holes)))
    return textwrap.indent("\n".join(lines), "    ")


def behaviour(files):
    """What the program does on main, from its imports to the results of `run`."""
    events = []

    def see(value):
        events.append(repr(value))
        return value

    def load(name, *_):
        module = ModuleType(name)
        module.__builtins__ = vars(builtins) | {"on": lambda version: False, "see": see, "__import__": load}
        exec(files[f"{name}.py"], vars(module))
        return module

    run = load("a").run
    for a, b in [(0, ""), (0, "b"), (1, None), (None, "b"), (1, "b")]:
        try:
            result = run(a, b)
            events.append(repr(["yields", *result] if inspect.isgenerator(result) else result))
        except (AssertionError, NameError) as error:
            events.append(type(error).__name__)
    return events


def undefined(source):
    command = [find_ruff_bin(), "check", "--isolated", "--select=F821", "--output-format=concise", "--quiet", "-"]
    return set(subprocess.run(command, input=source, capture_output=True, text=True).stdout.split("`")[1::2])


@settings(max_examples=40)
@given(blocks())
def test_retiring_keeps_the_main_lanes_behaviour(body):
    before = {"a.py": f"{HEAD}{body}\n", **MODULES}
    result, files = retire_files(before)
    after = files["a.py"].decode()
    assert behaviour(files) == behaviour(before), after
    assert undefined(after) <= undefined(before["a.py"]), after
    assert after.count(GATE) == len(result.left), after
    assert result.retired


def test_an_alias_stays_where_a_nested_scope_reads_its_locals():
    before = {"a.py": f"{HEAD}    see([1 for _ in 'x' if new and 'new' in locals()])\n", **MODULES}
    assert behaviour(retire_files(before)[1]) == behaviour(before)
