"""Keeps an editable install of the upstream from supplying modules that the lane's upstream does not have.

m2m copies this file to a lane's import path as `sitecustomize.py`, beside a list of those modules.
It runs on the project's Python, and so imports nothing of m2m's.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))  # noqa: PTH100, PTH120 (pathlib would slow every start)


class _Hiding:
    """Stands in for a finder that an installer added. Python's own finders look only where the lane says."""

    def __init__(self, finder: Any, hidden: frozenset[str]) -> None:
        self._finder, self._hidden = finder, hidden

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return None if name in self._hidden else self._finder.find_spec(name, path, target)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)


def _hide() -> None:
    with open(os.path.join(_FOLDER, "m2m-hidden.txt"), encoding="utf-8") as file:  # noqa: PTH118, PTH123
        hidden = frozenset(file.read().split())
    for place, finder in enumerate(sys.meta_path):
        if hasattr(finder, "find_spec") and not finder.__module__.startswith(("_frozen_importlib", "_distutils_hack")):
            sys.meta_path[place] = _Hiding(finder, hidden)


def _run_other_sitecustomize() -> None:
    rest = [entry for entry in sys.path[sys.path.index(_FOLDER) :] if entry != _FOLDER]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", rest)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    _hide()
    _run_other_sitecustomize()
