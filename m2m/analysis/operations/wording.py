"""How a message names the operation that a special method stands for."""

_NAMES = {
    "enter": "`with`",
    "aenter": "`async with`",
    "iter": "iteration",
    "aiter": "`async for`",
    "await": "`await`",
    "call": "a call",
    "getitem": "indexing",
    "setitem": "item assignment",
    "delitem": "`del` of an item",
    "contains": "`in`",
    "neg": "unary `-`",
    "pos": "unary `+`",
    "invert": "`~`",
    **{name: f"`{name}()`" for name in ("len", "next", "reversed", "abs", "int", "float")},
    **{name: f"`{sign}`" for name, sign in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="))},
}
_SIGNS = {
    **{"add": "+", "sub": "-", "mul": "*", "matmul": "@", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"},
    **{"lshift": "<<", "rshift": ">>", "or": "|", "xor": "^", "and": "&"},
}
_NAMES |= {
    f"{prefix}{name}": f"`{sign}{end}`" for name, sign in _SIGNS.items() for prefix, end in (("", ""), ("i", "="))
}


def operation_name(needed: str) -> str:
    """`with` for `__enter__`, and so on. Any other name is an attribute that is read."""
    special = _NAMES.get(needed[2:-2]) if needed.startswith("__") else None
    return special or f"reading `{needed}`"
