"""The special method that each operator, and each builtin that stands for one, calls."""

import ast

BINARY: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.MatMult: "matmul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.BitAnd: "and",
}
"""Without the underscores, since each has a plain and an in-place method."""
UNARY: dict[type, str] = {ast.USub: "__neg__", ast.UAdd: "__pos__", ast.Invert: "__invert__"}
ORDERINGS: dict[type, str] = {ast.Lt: "__lt__", ast.LtE: "__le__", ast.Gt: "__gt__", ast.GtE: "__ge__"}
BUILTINS = {
    **{name: f"__{name}__" for name in ("len", "next", "reversed", "abs", "int", "float")},
    **dict.fromkeys(
        ("iter", "list", "tuple", "set", "frozenset", "sorted", "enumerate", "sum", "any", "all"), "__iter__"
    ),
}
"""What each calls on its only positional argument."""
