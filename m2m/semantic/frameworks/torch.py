"""PyTorch: a module hands its calls to `forward`, and registers attributes and operators by name."""

from m2m.semantic.frameworks.base import Framework
from m2m.semantic.inference.constants import texts_of
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Class, Func
from m2m.semantic.modules import Module, Scope, sites_mentioning
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, FunctionSite

_DEFINERS = frozenset({"custom_op", "triton_op", "impl", "define"})


class Torch(Framework):
    attribute_setters = frozenset({"register_buffer", "register_parameter", "register_module", "add_module"})
    devices = frozenset({"cuda", "rocm", "hip", "xpu", "mps", "xla", "tpu", "hpu", "mtia", "npu"})
    registries = frozenset({"torch.ops."})
    registering_words = ("custom_op", "triton_op", ".impl(", ".define(", "register")
    compilers = frozenset({"torch.jit.script", "torch.jit.script_method"})
    closed_classes = frozenset({"torch.Tensor"})
    memory_errors = (r"(?:RuntimeError|torch\.[\w.]+): .*(?:out of memory|_STATUS_ALLOC_FAILED)",)
    secondary_errors = (
        r"torch\.[\w.]+\.(?:ChildFailedError|ProcessRaisedException|ProcessExitedException|SignalException)\b",
        r"torch\.distributed\.Dist(?:Backend|Network|Store)Error\b",
        r"RuntimeError: .*Connection (?:closed|reset) by peer",
        r"[\w.]+: Caught \w+ in (?:DataLoader worker process|replica) \d",
    )

    def gives_own_object(self, function: str) -> bool:
        module, _, name = function.rpartition(".")
        is_operator = module in ("torch", "torch.nn.functional") or module.startswith("torch.ops.")
        return is_operator and name.islower() and function not in ("torch.load", "torch.compile")

    def registered(self, view: ViewProtocol, module: Module, namespace: str, name: str) -> list[Func | None]:
        found: list[Func | None] = []
        for scope, site in sites_mentioning(module, name):
            if isinstance(site, FunctionSite):
                calls = (each for each in site.function.decorators if isinstance(each, t.Call))
                if any(_registers(view, scope, call, namespace, name) for call in calls):
                    found.append(Func(scope, site.function))
            elif isinstance(site, CallSite) and _registers(view, scope, site.term, namespace, name):
                values = (value for term in _arguments(site.term) for value in view.types.of(scope, term))
                found.append(next((value for value in values if isinstance(value, Func)), None))
        return found

    def called_method(self, view: ViewProtocol, cls: Class) -> Func | None:
        is_module = any(base.startswith("torch.nn.") for base in view.classes.mro(cls).external_names)
        return view.classes.method(cls, "forward") if is_module else None


def _arguments(call: t.Call) -> list[t.Term]:
    return [*call.args, *(value for _, value in call.keywords)]


def _registers(view: ViewProtocol, scope: Scope, call: t.Call, namespace: str, name: str) -> bool:
    """Whether a call defines or implements an operator: by its full name, on a `Library`, or through a helper."""
    strings = (term for term in _arguments(call) if isinstance(term, t.Literal | t.Operation | t.Global))
    names = {text.partition("(")[0] for term in strings for text in texts_of(view, scope, term) or ()}
    if f"{namespace}::{name}" in names:
        return t.leaf(call) in _DEFINERS
    if name not in names:
        return False
    if t.leaf(call) in _DEFINERS:
        return _has_library(view, scope.module, namespace)
    helpers = (value for value in view.types.of(scope, call.callee) if isinstance(value, Func))
    return any(".define(" in each.function.bare_code and _has_library(view, each.module, namespace) for each in helpers)


def _has_library(view: ViewProtocol, module: Module, namespace: str) -> bool:
    """Whether a module makes a `Library` of this namespace."""
    calls = ((scope, site.term) for scope, site in sites_mentioning(module, "Library") if isinstance(site, CallSite))
    made = ((scope, call.args[0]) for scope, call in calls if t.leaf(call) == "Library" and call.args)
    return any(namespace in (texts_of(view, scope, term) or ()) for scope, term in made)
