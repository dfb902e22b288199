"""What each test file may execute, by way of imports and conftest files, in both repositories."""

import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from m2m.semantic.syntax.imports import Scan
from m2m.testrun.selection.discovery import Suite

_RUNNER = ("pytest", "_pytest", "pluggy")
_STARTERS = frozenset({"subprocess", "runpy", "pkgutil", "pty"})


class ModuleFile(NamedTuple):
    path: str
    upstream: bool = False


ANY_UPSTREAM = ModuleFile("*", upstream=True)
"""Stands for the upstream modules that one of them loads by a computed name."""


class Graph:
    def __init__(self, suite: Suite, scans: Mapping[ModuleFile, Scan | None], roots: Mapping[str, str]) -> None:
        """`scans` has None for a file that was deleted. `roots` has the folder of each upstream package."""
        self._scans = scans
        self._named: dict[str, list[ModuleFile]] = defaultdict(list)
        for module in scans:
            for name in self._names(module, roots):
                self._named[name].append(module)
        self._familiar = {name.partition(".")[0] for name in (*self._named, *_RUNNER, *sys.stdlib_module_names)}
        self._importers: dict[ModuleFile, list[ModuleFile]] = defaultdict(list)
        self.unknown: dict[ModuleFile, str] = {}
        """The downstream files that may run any code, and how."""
        for module, scan in scans.items():
            self._add(module, scan)
        for file in suite.files:
            self._link(ModuleFile(file), self._implicit(file, suite))

    def importers(self, module: ModuleFile) -> list[ModuleFile]:
        return self._importers.get(module, [])

    def spread(self, seeds: Mapping[ModuleFile, str]) -> dict[ModuleFile, str]:
        """Each module that reaches a seed, with the text of the nearest."""
        reached, queue = dict(seeds), deque(seeds)
        while queue:
            module = queue.popleft()
            for importer in self.importers(module):
                if importer not in reached:
                    reached[importer] = reached[module]
                    queue.append(importer)
        return reached

    def _names(self, module: ModuleFile, roots: Mapping[str, str]) -> Iterator[str]:
        """Any downstream folder that is not a package might be on the import path."""
        parts = module.path.removesuffix(".py").removesuffix("/__init__").split("/")
        for start in range(len(parts)):
            folder = "".join(f"{part}/" for part in parts[:start])
            on_path = (
                folder in roots.values() if module.upstream else ModuleFile(f"{folder}__init__.py") not in self._scans
            )
            if on_path or not start:
                yield ".".join(parts[start:])

    def _add(self, module: ModuleFile, scan: Scan | None) -> None:
        if scan is None:
            return
        imported = [f"{each.module}.{name}".strip(".") for each in scan.imports for name in each.names or [""]]
        lists_plugins = module.path.endswith("conftest.py")
        mentioned = [name for name in sorted(scan.mentions) if "." in name or lists_plugins]
        targets = self._resolve([*imported, *mentioned])
        # `from package import *` takes the submodules that `__all__` lists.
        starred = tuple(name[:-1] for name in imported if name.endswith(".*"))
        targets += self._resolve(name for name in self._named if name.startswith(starred)) if starred else []
        if module.upstream:
            self._link(module, [*(target for target in targets if target.upstream), *[ANY_UPSTREAM] * scan.computed])
            return
        self._link(module, targets)
        tops = sorted({name.partition(".")[0] for name in imported})
        if scan.computed or not _STARTERS.isdisjoint(tops):
            self.unknown[module] = "runs code that it does not import by name"
        elif foreign := [top for top in tops if top not in self._familiar]:
            self.unknown[module] = f"imports `{foreign[0]}`, which may use the upstream"

    def _implicit(self, file: str, suite: Suite) -> list[ModuleFile]:
        """What pytest imports for a test file. The upstream may be pytest itself."""
        folders = PurePosixPath(file).parents
        beside = (
            ModuleFile((folder / name).as_posix()) for folder in folders for name in ("conftest.py", "__init__.py")
        )
        runner = [module for name in _RUNNER for module in self._named.get(name, ()) if module.upstream]
        return [
            *filter(self._scans.__contains__, beside),
            *self._resolve(suite.plugins),
            *runner,
            *[ANY_UPSTREAM] * bool(runner),
        ]

    def _resolve(self, names: Iterable[str]) -> list[ModuleFile]:
        """Importing `a.b` runs `a` too."""
        split = (name.split(".") for name in names)
        prefixes = dict.fromkeys(".".join(parts[: end + 1]) for parts in split for end in range(len(parts)))
        return [module for prefix in prefixes for module in self._named.get(prefix, ())]

    def _link(self, module: ModuleFile, targets: Iterable[ModuleFile]) -> None:
        for target in dict.fromkeys(targets):
            self._importers[target].append(module)
