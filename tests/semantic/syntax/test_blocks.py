"""Cutting functions out by text must agree with Python's parser."""

import argparse
import ast
import asyncio.base_events
import dataclasses
import inspect
import textwrap
import typing

import pytest

from m2m.semantic.syntax.summarize import outline_of, parse_function

AWKWARD = '''
TEXT = """
def not_a_function():
"""
def first(a=")", b='def '):  # it's: a comment
    doc = """
at the margin
def nor_this(): ...
"""
# a comment at the margin
    return a + \\
b

@decorated(
    "def "
)
async def second(
    a,
) -> dict[
    str, int
]:
    pass
class Outer:
\tdef tabbed(self):
\t\treturn 1
\tclass Inner:
\t\tdef deep(self): return "#"
if TEXT:
    def conditional(): ...
else:
    x = 1
'''
DEDENTED = "def f():\n    return [\n1,\n2]\ndef g(): ...\n"


def outermost(node):
    for child in ast.iter_child_nodes(node):
        yield from [child] if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef) else outermost(child)


@pytest.mark.parametrize(
    "text",
    [AWKWARD, DEDENTED, *map(inspect.getsource, (argparse, asyncio.base_events, dataclasses, textwrap, typing))],
    ids=lambda text: str(len(text)),
)
def test_the_functions_are_those_that_python_finds(text):
    functions = [function for function in outline_of(text).functions if function.text]
    nodes = list(outermost(ast.parse(text)))
    assert [(f.name, f.line) for f in functions] == [(node.name, node.lineno) for node in nodes]
    for function, node in zip(functions, nodes, strict=True):
        assert list(map(ast.dump, parse_function(function.text).body)) == list(map(ast.dump, node.body))
        assert len(function.header.parameters) == sum(isinstance(n, ast.arg) for n in ast.iter_child_nodes(node.args))
