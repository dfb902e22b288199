"""The three-way merge of statements, in memory."""

import ast
import random

import pytest

from m2m.codemod.porting.merge import Clash, merge
from m2m.codemod.porting.steps import every, steps_of
from m2m.codemod.porting.variables import merged


def steps(code):
    return steps_of(ast.parse(code.replace("|", "\n")).body, 'on("1")')


def result(old, new, own):
    """The heads of the merged statements, or None for a conflict."""
    mine = steps(own)
    outcomes = list(merge(steps(old), steps(new), mine))
    return None if any(isinstance(each, Clash) for each in outcomes) else [s.head for s in merged(mine, outcomes)]


@pytest.mark.parametrize(
    ("old", "new", "own", "expected"),
    [
        ("a|b|c", "a|B|c", "a|b|c|mine", "a|B|c|mine"),
        ("a|b|c", "a|B|c", "mine|b|too", "mine|B|too"),
        ("a|b|c", "a|c", "mine|a|b|c", "mine|a|c"),
        ("x: int = f(1,\n 2)|b", "x = g()|b", "'Doc.'|x = f(1, 2)  # mine|b", "x = g()|b"),
        ("if a:| b| c", "if A:| b| c", "if a:| b| c| mine", "if A:| b| c| mine"),
        ("if a:| b", "if a:| b|elif c:| d", "if a:| b|mine", "if a:| b|elif c:| d|mine"),
        ("a|b", "a|B", "a|if on('1'):| b|else:| B", "a|B"),
        ("a|b|c", "a|B|c", "a|mine|c", None),
        ("a|b|c", "a|B|c", "a|c", None),
        ("a|c", "a|b|c", "a|mine|c", None),
        ("a", "b|a", "mine", None),
        ("if a:| b", "if a:| b|else:| c", "if a:| b| mine", None),
        ("for x in a:| b| c", "for x in A:| b| c", "for x in a:| b| c| mine", None),
        ("try:| a|except E:| b", "try:| a|except E:| b|except F:| c", "try:| a| mine|except E:| b", None),
    ],
)
def test_merge(old, new, own, expected):
    assert result(old, new, own) == (expected and [step.head for step in every(steps(expected))])


def test_edits_that_are_apart_are_all_kept():
    rng = random.Random(0)
    for _ in range(200):
        old, new, own, both = [], [], [], []
        for n in range(6):
            edited = rng.choice([[], [f"x{n}"], [f"a{n}", f"x{n}"], [f"x{n}", f"y{n}"]])
            editor = rng.choice([new, own, None])
            for side in (old, new, own, both):
                side += [*(edited if editor is not None and (side is editor or side is both) else [f"a{n}"]), f"k{n}"]
        assert result(*map("|".join, (old, new, own))) == [step.head for step in steps("|".join(both))]
