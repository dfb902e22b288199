"""Writes down where each module of the upstream is imported from, in every Python process that the tests start.

Python imports this file at start-up because m2m puts it first on the path. Each line of the file that `M2M_IMPORTS`
names has a process id, a module's name and its file. The file is `-` where the import of a package failed.
"""

from __future__ import annotations

import atexit
import contextlib
import importlib.machinery
import os
import sys
from os import getpid, write  # bound now, since a test may replace them in `os`

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ImportWatcher:
    """A finder that asks the other finders, and notes their answer."""

    def __init__(self, packages: list[str], file: str) -> None:
        self.packages = packages
        self.prefixes = tuple(f"{package}." for package in packages)
        self.file, self.open, self.close = file, os.open, os.close
        self.noted: set[str] = set()
        self.asking: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name in self.asking or not f"{name}.".startswith(self.prefixes):
            return None
        self.asking.add(name)  # another finder may also pass the question on to all the others
        try:
            answers = (each.find_spec(name, path, target) for each in sys.meta_path if hasattr(each, "find_spec"))
            spec = next(filter(None, answers), None)
        finally:
            self.asking.discard(name)
        if spec and spec.has_location and spec.origin:
            self.note(name, spec.origin)
        return spec

    def finish(self) -> None:
        """A finder that was put in front of this one, such as pytest's, answers unseen."""
        for name, module in list(sys.modules.items()):
            if name not in self.noted and f"{name}.".startswith(self.prefixes):
                file = getattr(module, "__dict__", {}).get("__file__")
                if isinstance(file, str):
                    self.note(name, file)
        for package in self.noted.intersection(self.packages).difference(sys.modules):
            self.note(package, "-")

    def note(self, name: str, file: str) -> None:
        self.noted.add(name)
        with contextlib.suppress(OSError):
            # Opened each time, since a daemon closes the descriptors that it does not know.
            descriptor = self.open(self.file, os.O_WRONLY | os.O_APPEND)
            write(descriptor, f"{getpid()}\t{name}\t{file}\n".encode(errors="surrogateescape"))
            self.close(descriptor)


def _run_hidden_sitecustomize() -> None:
    """Run the `sitecustomize` that Python would have found without this one."""
    folder = __file__.rpartition(os.sep)[0]
    later = sys.path[sys.path.index(folder) + 1 :] if folder in sys.path else []
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if os.environ.get("M2M_IMPORTS"):
    _watcher = ImportWatcher(os.environ.get("M2M_PACKAGES", "").split(), os.environ["M2M_IMPORTS"])
    sys.meta_path.insert(0, _watcher)
    atexit.register(_watcher.finish)
if os.environ.get("M2M_TRACE"):
    import m2m_trace

    m2m_trace.start()
_run_hidden_sitecustomize()
