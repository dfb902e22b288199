"""JAX: how it says that a device is full."""

from m2m.semantic.frameworks.base import Framework


class Jax(Framework):
    memory_errors = (r"[\w.]*(?:RuntimeError|ValueError): (?:.*: )?RESOURCE_EXHAUSTED: .*(?:memory|allocat)",)
