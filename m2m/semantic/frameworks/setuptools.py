"""setuptools: an import hook, which lies outside the package, serves its own copy of `distutils`."""

from m2m.semantic.frameworks.base import Framework


class Setuptools(Framework):
    module_aliases = (("distutils", "setuptools._distutils"),)
