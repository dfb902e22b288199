"""The types of the standard library: which one a value has, and which one a call gives."""

from __future__ import annotations

from m2m.semantic.inference import values as v
from m2m.semantic.inference.values import ANYTHING, Values, union

STR, BYTES, INT, FLOAT, BOOL = (f"builtins.{name}" for name in ("str", "bytes", "int", "float", "bool"))
LIST, TUPLE, SET, DICT = (f"builtins.{name}" for name in ("list", "tuple", "set", "dict"))
PATH, DATETIME, ITERATOR = "pathlib.Path", "datetime.datetime", "collections.abc.Iterator"


def _all_give(result: str, names: str, prefix: str = "") -> dict[str, str]:
    return {f"{prefix}{name}": result for name in names.split()}


_CLASSES = (
    *(STR, BYTES, INT, FLOAT, BOOL, PATH, DATETIME, "builtins.bytearray", "pathlib.PurePath"),
    *("datetime.date", "datetime.timedelta", "decimal.Decimal", "uuid.UUID"),
)
_FUNCTIONS = {
    **{name: name for name in _CLASSES},
    **_all_give(STR, "abspath basename dirname expanduser join normpath realpath relpath", "os.path."),
    **_all_give(STR, "builtins.repr json.dumps os.fspath os.getcwd tempfile.gettempdir tempfile.mkdtemp"),
    **_all_give(PATH, "pathlib.Path.cwd pathlib.Path.home pathlib.PosixPath"),
    **_all_give(DATETIME, "fromisoformat fromtimestamp now strptime utcnow", "datetime.datetime."),
    **_all_give(FLOAT, "time.monotonic time.perf_counter time.time"),
    "builtins.len": INT,
    "re.compile": "re.Pattern",
    "uuid.uuid4": "uuid.UUID",
}
_CONTAINERS = {
    **{name: name for name in (LIST, TUPLE, SET, "builtins.frozenset", "collections.deque")},
    **_all_give(ITERATOR, "builtins.filter builtins.iter builtins.map builtins.reversed itertools.chain"),
    "builtins.sorted": LIST,
}
_SAME_TEXT = "capitalize format join lower lstrip removeprefix removesuffix replace rstrip strip title upper"
_METHODS = {
    STR: _all_give(STR, _SAME_TEXT) | {"encode": BYTES},
    BYTES: _all_give(BYTES, _SAME_TEXT) | {"decode": STR, "hex": STR},
    PATH: _all_give(PATH, "absolute expanduser joinpath relative_to resolve with_name with_suffix")
    | {"as_posix": STR, "read_text": STR, "read_bytes": BYTES},
    DATETIME: {"isoformat": STR, "strftime": STR, "timestamp": FLOAT, "date": "datetime.date", "replace": DATETIME},
}
_ATTRIBUTES = {PATH: {"parent": PATH, "name": STR, "stem": STR, "suffix": STR}}


def instance(full_name: str) -> v.Foreign:
    """An instance of the external class with this dotted name."""
    return v.Foreign(full_name.rpartition(".")[2].lower(), full_name)


def type_name(value: v.Value) -> str:
    """The dotted name of a value's external class. Empty if it has none, or that is not known."""
    if isinstance(value, v.Constant):
        return "" if value.value is None or value.value is ... else f"builtins.{type(value.value).__name__}"
    if isinstance(value, v.Foreign | v.Many | v.Mapping):
        return value.class_name
    return TUPLE if isinstance(value, v.Tuple) else ""


def widened(values: Values) -> Values:
    """The values with each constant replaced by its type, for a place that may later hold another one."""
    kept = tuple(instance(name) if isinstance(x, v.Constant) and (name := type_name(x)) else x for x in values)
    known = any(not isinstance(value, v.Constant) for value in kept)
    return union([kept]) if known else ANYTHING


def container_made_by(function: str) -> str:
    """The class of the container that a builtin such as `sorted` gives. Empty for any other function."""
    return _CONTAINERS.get(function, "")


def of_function(name: str) -> Values:
    """What calling a function or class of the standard library gives, whatever its arguments."""
    if name in _CONTAINERS:
        return (v.Many(ANYTHING, _CONTAINERS[name]),)
    return (instance(_FUNCTIONS[name]),) if name in _FUNCTIONS else ANYTHING


def of_method(owner: v.Value, name: str) -> Values:
    """What calling a method of a string, a path or the like gives."""
    cls = type_name(owner)
    if cls in (STR, BYTES) and name in ("split", "rsplit", "splitlines"):
        return (v.Many((instance(cls),), LIST),)
    return (instance(result),) if (result := _METHODS.get(cls, {}).get(name)) else ANYTHING


def of_attribute(owner: v.Value, name: str) -> Values:
    return (instance(result),) if (result := _ATTRIBUTES.get(type_name(owner), {}).get(name)) else ANYTHING


def of_operator(operator: str, left: v.Value) -> Values:
    """What `+` or `/` gives, where the left operand settles that."""
    cls = type_name(left)
    if operator == "Add" and isinstance(left, v.Many):
        return (v.Many(left.item, cls),)
    keeps = (operator, cls) in (("Add", STR), ("Add", BYTES), ("Div", PATH))
    return (instance(cls),) if keeps else ()
