"""Numba: compiled functions, and CUDA kernels that are launched as `kernel[blocks, threads](...)`."""

from m2m.semantic.frameworks.base import Framework


class Numba(Framework):
    kernels = frozenset({"numba.cuda.jit"})
    compilers = kernels | {"numba.jit", "numba.njit"}
