"""Triton: kernels that are launched as `kernel[grid](...)`, with some arguments filled in by their decorators."""

from m2m.semantic.frameworks.base import Framework
from m2m.semantic.frameworks.reading import is_named
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Func, Ref
from m2m.semantic.syntax import terms as t

_TUNERS = frozenset({"triton.heuristics", "triton.autotune"})


class Triton(Framework):
    kernels = compilers = frozenset({"triton.jit", "triton.runtime.jit.jit", "triton.experimental.gluon.jit"})

    def supplied_arguments(self, view: ViewProtocol, kernel: Func) -> set[str]:
        """The keys of `heuristics({...})`, and of each `Config({...})` in `autotune`."""
        calls = (each for each in kernel.function.decorators if isinstance(each, t.Call))
        tuners = (call for call in calls if is_named(view, Ref(kernel.scope, call.callee), _TUNERS))
        tables = (part for tuner in tuners for part in t.parts(tuner) if isinstance(part, t.DictOf))
        return {name for table in tables for key, _ in table.entries if (name := t.text_of(key))}
