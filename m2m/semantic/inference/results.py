"""What a call returns."""

from __future__ import annotations

import builtins

from m2m.semantic import frameworks
from m2m.semantic.inference import assigned, containers, records, standard
from m2m.semantic.inference import values as v
from m2m.semantic.inference.annotations import unquoted
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import ANYTHING, Func, Ref, Values, union
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ReturnSite, is_receiver
from m2m.util.run_cache import run_cache

_MODULE_LOADERS = frameworks.MODULE_LOADERS | {"importlib.import_module", "sys.modules.get"}
_SAME_AS_FIRST = frozenset(
    {"copy.copy", "copy.deepcopy", "dataclasses.replace", "weakref.proxy"}
    | {"builtins.staticmethod", "builtins.classmethod", "types.MethodType"}
)
_AWAITABLE_BASES = frozenset({"Awaitable", "Coroutine", "Future", "Task", "Deferred"})
_SAME_ITEMS = frozenset(f"builtins.{name}" for name in ("list", "tuple", "set", "sorted", "reversed", "iter"))


def of_call(view: ViewProtocol, scope: Scope, call: t.Call) -> Values:
    """The values of a call expression."""
    callees = view.types.of(scope, call.callee)
    if isinstance(call.callee, t.Attribute) and (call.callee.name == "__new__" or callees == ANYTHING):
        return _of_external_method(view, scope, call, call.callee)
    if callees is ANYTHING:
        return ANYTHING
    return union([_result(view, scope, call, callee) for callee in callees if callee != v.NOTHING]) or ANYTHING


def _of_external_method(view: ViewProtocol, scope: Scope, call: t.Call, method: t.Attribute) -> Values:
    """What a method gives that neither project defines."""
    if method.name == "__new__" and call.args:
        return union([view.annotations.instance(cls) for cls in _classes(view, scope, call.args[0])]) or ANYTHING
    owners = [owner for owner in view.types.of(scope, method.base) if owner != v.NOTHING]
    results = [(v.OUTSIDE,) if view.types.is_closed(x) else standard.of_method(x, method.name) for x in owners]
    return union(results) or ANYTHING


def _classes(view: ViewProtocol, scope: Scope, term: t.Term) -> list[v.Value]:
    return [value for value in view.types.of(scope, term) if not isinstance(value, v.Subclasses)]


@remembered(ANYTHING)
def returned(view: ViewProtocol, func: Func) -> Values:
    """What calling a function gives: by its annotation, or else by its body."""
    result = declared(view, func)
    result = from_body(view, func) if result == ANYTHING else result
    if any(name.endswith("contextmanager") for name in func.function.decorator_names):
        return (v.Manager(containers.items_of(view, result)),)
    return (v.Awaitable(result),) if func.function.is_async and not func.is_generator else result


def declared(view: ViewProtocol, func: Func) -> Values:
    """The values that a function's return annotation describes."""
    annotation = func.header.returns
    if annotation is None:
        return ANYTHING
    if t.leaf(unquoted(annotation)) == "Self" and func.receiver:
        return (v.Instance(func.receiver),)
    return view.annotations.of(func.scope, annotation)


def from_body(view: ViewProtocol, func: Func) -> Values:
    """The values of a function's `return` and `yield` statements."""
    scope = func.inner
    exits = [s for s in func.sites if isinstance(s, ReturnSite) and view.conditions.allow(scope, s.guard)]
    if yields := [site for site in exits if site.yields]:
        class_name = "collections.abc.AsyncGenerator" if func.function.is_async else "collections.abc.Generator"
        return (v.Many(union(view.types.of(scope, site.term) for site in yields), class_name),)
    receiver = func.receiver and (v.Instance(func.receiver),)
    found = (
        receiver if receiver and _is_own_instance(site.term) else view.types.of(scope, site.term) for site in exits
    )
    return union(found) or ANYTHING


def gives_awaitable(view: ViewProtocol, func: Func) -> bool | None:
    """Whether what a plain function returns can be awaited. None if that cannot be told."""
    if func.header.returns is None and not any(isinstance(site, ReturnSite) for site in func.sites):
        return False
    answers = {_is_awaitable(view, value) for value in returned(view, func)}
    return True if True in answers else None if None in answers and _returns_a_call(func) else False


def _is_awaitable(view: ViewProtocol, value: v.Value) -> bool | None:
    if isinstance(value, v.Instance):
        externals = view.classes.mro(value.cls).externals
        if externals & _AWAITABLE_BASES or view.classes.method(value.cls, "__await__"):
            return True
        return None if "?" in externals else False
    if isinstance(value, v.Foreign):
        return any(base.lower() in value.name for base in _AWAITABLE_BASES)
    return None if value is v.UNKNOWN else isinstance(value, v.Awaitable)


def _returns_a_call(func: Func) -> bool:
    exits = (term for site in func.sites if isinstance(site, ReturnSite) for term in t.alternatives(site.term))
    return any(isinstance(term, t.Call) and not _is_builtin(term) for term in exits)


def _is_builtin(call: t.Call) -> bool:
    return isinstance(call.callee, t.Global) and hasattr(builtins, call.callee.name)


def _is_own_instance(term: t.Term) -> bool:
    """Whether a term is `self` or `cls(...)`."""
    callee = term.callee if isinstance(term, t.Call) else None
    return is_receiver(callee or term) and t.leaf(term) == ("cls" if callee else "self")


def _result(view: ViewProtocol, scope: Scope, call: t.Call, callee: v.Value) -> Values:
    match callee:
        case Func():
            return returned(view, callee)
        case v.Class():
            return (v.Instance(callee),)
        case v.Method():
            return containers.call_method(view, callee, scope, call.args)
        case v.Subclasses():
            return ()
        case v.Mock():
            return assigned.called_mock(view, callee, scope.module)
        case v.External(name) if name in assigned.MOCK_CLASSES:
            return assigned.made_mock(scope, call)
        case v.Instance(cls) if method := view.classes.call_of(cls):
            return returned(view, method)
        case v.External("types.SimpleNamespace" | "argparse.Namespace") if all(name for name, _ in call.keywords):
            return (v.Namespace(tuple((name or "", Ref(scope, value)) for name, value in call.keywords)),)
        case v.External("importlib.import_module") if (t.text_of(next(iter(call.args), None)) or "")[:1] == ".":
            package = t.text_of(t.keyword_of(call, "package") or call.args[-1]) or "."
            return ANYTHING if package[0] == "." else (view.types.module(f"{package}{t.text_of(call.args[0])}"),)
        case v.External(name) if call.args and name in frameworks.CLASS_FACTORIES:
            return (records.made_class(view, scope, name, call) or v.UNKNOWN,)
        case v.External(name) if _gives_own_object(name):
            return (v.OUTSIDE,)
        case v.External(name):
            return _standard(view, scope, name, call.args) if call.args else standard.of_function(name)
    return ANYTHING


@run_cache(4096)
def _gives_own_object(function: str) -> bool:
    return any(each.gives_own_object(function) for each in frameworks.FRAMEWORKS)


def _standard(view: ViewProtocol, scope: Scope, name: str, args: tuple[t.Term, ...]) -> Values:
    """The result of a function of the standard library that returns its argument, or a part of it."""
    of = view.types.of
    if name in _MODULE_LOADERS:
        return view.types.module_named(scope, args[0])
    if name in _SAME_AS_FIRST:
        return of(scope, args[0])
    if name in _SAME_ITEMS:
        return (v.Many(containers.items_of(view, of(scope, args[0])), standard.container_made_by(name)),)
    match name.rpartition("."), args:
        case ("builtins", _, "super"), _:
            return _super(view, scope, args)
        case ("builtins", _, "next"), _:
            return containers.items_of(view, of(scope, args[0]))
        case ("builtins", _, "enumerate"), _:
            return (v.Many((v.Tuple((ANYTHING, containers.items_of(view, of(scope, args[0])))),), standard.ITERATOR),)
        case ("builtins", _, "zip"), _ if not any(isinstance(arg, t.Starred) for arg in args):
            return (
                v.Many((v.Tuple(tuple(containers.items_of(view, of(scope, arg)) for arg in args)),), standard.ITERATOR),
            )
        case ("builtins", _, "type"), (subject,):
            return tuple(value.cls if isinstance(value, v.Instance) else v.UNKNOWN for value in of(scope, subject))
        case ("builtins", _, "getattr"), (subject, t.Literal(str(attribute)), _):
            return union(view.types.attribute(owner, attribute, scope.module) for owner in of(scope, subject))
        case (_, _, "cast"), (annotation, value) if name.startswith("typing"):
            return _cast(view, scope, annotation, value)
    return standard.of_function(name)


def _cast(view: ViewProtocol, scope: Scope, annotation: t.Term, value: t.Term) -> Values:
    """The values of `cast(...)`. It does not change the object, so an instance of a downstream class stays one."""
    actual = view.types.of(scope, value)
    own = tuple(i for i in actual if isinstance(i, v.Instance) and not i.cls.module.upstream)
    return own or view.annotations.of(scope, annotation)


def _super(view: ViewProtocol, scope: Scope, args: tuple[t.Term, ...]) -> Values:
    receivers = [value.cls if isinstance(value, v.Instance) else value for value in view.types.of(scope, args[-1])]
    starts = view.types.of(scope, args[0]) if len(args) == 2 else _class_around(scope, args[0]) or receivers
    if not starts or not isinstance(start := starts[0], v.Class):
        return ANYTHING
    subclasses = (cls for cls in receivers if isinstance(cls, v.Class) and start in view.classes.mro(cls).classes)
    return tuple(v.Super(cls, start) for cls in subclasses) or ANYTHING


def _class_around(scope: Scope, receiver: t.Term) -> Values:
    """The class whose body holds a bare `super()`. For a mixin, that is not the class of `self`."""
    nested = receiver.first_of if isinstance(receiver, t.Argument) else None
    method, home = (nested, scope) if nested else (scope.function, scope.module.scope)
    return (v.Class(home, method.owner),) if method and method.owner else ()
