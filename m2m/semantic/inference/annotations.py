"""What an annotation says about a value."""

from __future__ import annotations

import ast

from m2m.semantic.inference import values as v
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import ANYTHING, Ref, Values, union
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.expressions import ExpressionReader
from m2m.semantic.syntax.parse import UnreadableSource, parse_native
from m2m.util.run_cache import run_cache

_WRAPPERS = frozenset({"Annotated", "ClassVar", "Final", "InitVar", "Required", "NotRequired", "SkipValidation"})
_MAPPINGS = frozenset({"dict", "mapping", "mutablemapping", "defaultdict", "ordereddict"})
_MANY = frozenset(
    {"list", "set", "frozenset", "deque", "sequence", "mutablesequence", "collection", "abstractset"}
    | {"iterable", "iterator", "generator", "asynciterable", "asynciterator", "asyncgenerator"}
)
_VAGUE = frozenset({"any", "object", "self", "noreturn", "never", "typealias", "type", "final", "classvar", "?"})
# By the last name in lower case, since `typing` has other spellings for them.
_CLASS_NAMES = {
    name.rpartition(".")[2].lower(): name
    for module, names in (
        ("builtins", "list tuple set frozenset dict"),
        ("collections", "deque defaultdict OrderedDict"),
        ("collections.abc", "Iterable Iterator Collection Sequence MutableSequence Mapping MutableMapping"),
        ("collections.abc", "Generator AsyncIterable AsyncIterator AsyncGenerator"),
        ("re", "Pattern"),
    )
    for name in (f"{module}.{each}" for each in names.split())
}


@run_cache(4096)
def _quoted(text: str) -> t.Term:
    try:
        statement = parse_native(f"({text})").body[0]
        return ExpressionReader().read(statement.value) if isinstance(statement, ast.Expr) else t.OPAQUE
    except (SyntaxError, UnreadableSource, RecursionError):
        return t.OPAQUE


def unquoted(term: t.Term) -> t.Term:
    """The term inside a quoted annotation. Any other term is returned as it is."""
    return term if (text := t.text_of(term)) is None else _quoted(text)


class Annotations:
    """Turns annotations into the values that they describe."""

    def __init__(self, view: ViewProtocol) -> None:
        self.view = view
        self.memo = view.memo

    @remembered(ANYTHING)
    def of(self, scope: Scope, term: t.Term) -> Values:
        term = unquoted(term)
        match term:
            case t.Literal(None):
                return (v.NOTHING,)
            case t.Operation("BitOr", operands):
                return union(self.of(scope, operand) for operand in operands)
            case t.Index(base, key):
                return self._generic(scope, base, key.items if isinstance(key, t.TupleOf) else (key,))
            case t.Typed(_, value):
                return self.of(scope, value)
            case t.When():
                return self._conditional(scope, term)
            case t.Call(_, args) if t.leaf(term) in ("TypeVar", "NewType"):
                bound = t.keyword_of(term, "bound") or (args[1] if len(args) == 2 else None)
                return self.of(scope, bound) if bound else ANYTHING
        if alias := self.alias(scope, term):
            return self.of(alias.scope, alias.term)
        if t.leaf(term) == "Self" and scope.function and scope.function.owner:
            return (v.Instance(v.Class(scope.module.scope, scope.function.owner)),)
        return union(self.instance(value) for value in self.view.types.of(scope, term)) or ANYTHING

    def alias(self, scope: Scope, term: t.Term) -> v.Member | None:
        """The assignment behind a name, where it is a type alias and no class."""
        found = self.view.types.binding(scope, term)
        if not isinstance(found, v.Member):
            return None
        origin = self.view.names.origin(found)
        return None if isinstance(origin.term, t.Defined | t.Imported) else origin

    def _conditional(self, scope: Scope, term: t.When) -> Values:
        # `X = Any` in the else-branch of TYPE_CHECKING only keeps the name alive at run time.
        if t.leaf(term.condition) == "TYPE_CHECKING":
            return self.of(scope, term.then)
        return union(self.of(scope, option) for option in self.view.conditions.choose(scope, term))

    def instance(self, value: v.Value) -> Values:
        """An instance of a class of either project, or of an external one."""
        if isinstance(value, v.Class):
            return (v.Instance(value),)
        if not isinstance(value, v.External):
            return ANYTHING
        name = value.name.rpartition(".")[2].lower()
        if name in _MANY or name == "tuple":
            return (v.Many(ANYTHING, _CLASS_NAMES.get(name, "")),)
        if name in _MAPPINGS:
            return (v.Mapping(ANYTHING, ANYTHING, _CLASS_NAMES.get(name, "")),)
        return ANYTHING if name in _VAGUE else (v.Foreign(name, _CLASS_NAMES.get(name, value.name)),)

    def _generic(self, scope: Scope, base: t.Term, arguments: tuple[t.Term, ...]) -> Values:
        written = t.leaf(base)
        origins = self.view.types.of(scope, base)
        external = next((value.name.rpartition(".")[2] for value in origins if isinstance(value, v.External)), None)
        if external is None and written not in _WRAPPERS:
            return self.of(scope, base)
        name, refs = external or written, tuple(Ref(scope, argument, True) for argument in arguments)
        if not arguments:
            return (v.Tuple(()),)
        if name in _WRAPPERS:
            return self.of(scope, arguments[0])
        if name in ("Optional", "Union"):
            return union([*(self.of(scope, term) for term in arguments), (v.NOTHING,) * (name == "Optional")])
        if name.lower() == "type":
            instances = self.of(scope, arguments[0])
            subclasses = (v.Subclasses(i.cls) for i in instances if isinstance(i, v.Instance))
            return (*(i.cls if isinstance(i, v.Instance) else v.UNKNOWN for i in instances), *subclasses)
        return (_container(name.lower(), refs),)


def _container(name: str, refs: tuple[Ref, ...]) -> v.Value:
    class_name = _CLASS_NAMES.get(name, "")
    if name == "tuple":
        if any(isinstance(ref.term, t.Starred) for ref in refs):
            return v.Many(ANYTHING, class_name)
        return v.Many(refs[0], class_name) if t.is_literal(refs[-1].term, ...) else v.Tuple(refs)
    if name in _MANY:
        return v.Many(refs[0], class_name)
    if name in _MAPPINGS:
        return v.Mapping(refs[0], refs[-1], class_name)
    if name in ("awaitable", "coroutine", "future", "task"):
        return v.Awaitable(refs[-1])
    return v.Manager(refs[0]) if name.endswith("contextmanager") else v.Foreign(name, class_name)
