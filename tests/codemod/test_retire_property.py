"""Retiring keeps the main lane's behaviour: the same values, and the same effects in the same order."""

import inspect
import textwrap

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.gates import retire_files

GATE = 'on("1.0")'
LEAVES = [GATE, GATE, f"(not {GATE})", 'on("2.0")', "OLD", "new", "a", "b", "(a is None)", "see(a)", "see(b)"]
SHAPES = ["({} and {})", "({} or {})", "({} and {} and {})", "({} or {} and {})", "(not {})", "({} if {} else {})"]
SIMPLE = ["see({})", "see({})  # comment", "return {}", "assert {}", "yield {}", "see([1 for _ in 'x' if {}])"]
COMPOUND = [
    "if {}:\n{}",
    "if {}:\n{}\nelse:\n{}",
    "if {}:\n{}\nelif {}:\n{}",
    "if {}:\n{}\nelif {}:\n{}\nelse:\n{}",
    "while {}:\n{}\n    break\nelse:\n{}",
]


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


def behaviour(source):
    events = []

    def see(value):
        events.append(repr(value))
        return value

    namespace = {"on": lambda version: False, "see": see}
    exec(source, namespace)
    for a, b in [(0, ""), (0, "b"), (1, None), (None, "b"), (1, "b")]:
        try:
            result = namespace["run"](a, b)
            events.append(repr(["yields", *result] if inspect.isgenerator(result) else result))
        except AssertionError:
            events.append("assertion")
    return events


@settings(max_examples=40)
@given(blocks())
def test_retiring_keeps_the_main_lanes_behaviour(body):
    before = f"OLD = {GATE}\n\n\ndef run(a, b):\n    new = not OLD\n{body}\n"
    result, files = retire_files({"a.py": before})
    after = files["a.py"].decode()
    assert behaviour(after) == behaviour(before), after
    assert after.count(GATE) == len(result.left), after
    assert result.retired
