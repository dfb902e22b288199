"""PyTorch: a module hands its calls to `forward`, and registers attributes by name."""

from m2m.semantic.frameworks.base import Framework
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Class, Func


class Torch(Framework):
    attribute_setters = frozenset({"register_buffer", "register_parameter", "register_module", "add_module"})
    devices = frozenset({"cuda", "rocm", "hip", "xpu", "mps", "xla", "tpu", "hpu", "mtia", "npu"})
    compilers = frozenset({"torch.jit.script", "torch.jit.script_method"})
    closed_classes = frozenset({"torch.Tensor"})

    def gives_own_object(self, function: str) -> bool:
        module, _, name = function.rpartition(".")
        is_operator = module in ("torch", "torch.nn.functional") or module.startswith("torch.ops.")
        return is_operator and name.islower() and function not in ("torch.load", "torch.compile")

    def called_method(self, view: ViewProtocol, cls: Class) -> Func | None:
        is_module = any(base.startswith("torch.nn.") for base in view.classes.mro(cls).external_names)
        return view.classes.method(cls, "forward") if is_module else None
