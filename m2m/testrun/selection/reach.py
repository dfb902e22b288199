"""What each test file may execute, by way of imports and conftest files, in both repositories."""

import sys
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from m2m.testrun.selection.discovery import Suite
from m2m.testrun.selection.traits import Traits

_RUNNER = ("pytest", "_pytest", "pluggy")


class ModuleFile(NamedTuple):
    path: str
    upstream: bool = False


ANY_UPSTREAM = ModuleFile("*", upstream=True)
"""Stands for the upstream's files that a module may load or read without importing them by name."""


class Graph:
    """Which module imports which, in the downstream and the upstream together."""

    def __init__(self, suite: Suite, modules: Mapping[ModuleFile, Traits | None], roots: Collection[str]) -> None:
        """`modules` has None for a file that was deleted. `roots` has the folders that hold the upstream's packages."""
        self._modules, self._tests = modules, {ModuleFile(file) for file in suite.files}
        self._named: dict[str, list[ModuleFile]] = defaultdict(list)
        for module in modules:
            for name in self._names(module, roots):
                self._named[name].append(module)
        self._familiar = {name.partition(".")[0] for name in (*self._named, *_RUNNER, *sys.stdlib_module_names)}
        self._importers: dict[ModuleFile, list[ModuleFile]] = defaultdict(list)
        self.unknown: dict[ModuleFile, str] = {}
        """The downstream files that may run any code, and how."""
        for module, traits in modules.items():
            if traits:
                self._add(module, traits)
        for file in suite.files:
            self._link(ModuleFile(file), self._implicit(file, suite))

    def using_outside(self) -> list[ModuleFile]:
        """The modules that may use files, variables or other state of the whole process."""
        return [module for module, traits in self._modules.items() if traits and traits.uses_outside]

    def holding_state(self) -> list[ModuleFile]:
        """The modules in which one test file may leave something for another."""
        writers = {module for module, traits in self._modules.items() if traits and traits.writes_state}
        return [
            module
            for module, traits in self._modules.items()
            if traits
            and self.importers(module)
            and (module in writers or traits.holds_state or not writers.isdisjoint(self.importers(module)))
        ]

    def source(self, path: str) -> bytes:
        """The text of a downstream file."""
        traits = self._modules.get(ModuleFile(path))
        return traits.source if traits else b""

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

    def _names(self, module: ModuleFile, roots: Collection[str]) -> Iterator[str]:
        """Any downstream folder that is not a package might be on the import path."""
        parts = module.path.removesuffix(".py").removesuffix("/__init__").split("/")
        for start in range(len(parts)):
            folder = "".join(f"{part}/" for part in parts[:start])
            on_path = folder in roots if module.upstream else ModuleFile(f"{folder}__init__.py") not in self._modules
            if on_path or not start:
                yield ".".join(parts[start:])

    def _add(self, module: ModuleFile, traits: Traits) -> None:
        scan = traits.scan
        imported = [f"{each.module}.{name}".strip(".") for each in scan.imports for name in each.names or [""]]
        lists_plugins = b"pytest_plugins" in traits.source
        mentioned = [name for name in sorted(scan.mentions) if "." in name or lists_plugins]
        targets = self._resolve([*imported, *mentioned])
        # `from package import *` takes the submodules that `__all__` lists.
        starred = tuple(name[:-1] for name in imported if name.endswith(".*"))
        targets += self._resolve(name for name in self._named if name.startswith(starred)) if starred else []
        foreign = [top for top in traits.top_imports if top not in self._familiar]
        if module.upstream:
            targets = [target for target in targets if target.upstream]
        elif traits.loads_code:
            self.unknown[module] = "runs code that it does not import by name"
        elif foreign:
            self.unknown[module] = f"imports `{foreign[0]}`, which may use the upstream"
        elif how := self._plugin_use(module, traits):
            self.unknown[module] = how
        hidden = traits.finds_files or (module.upstream and (foreign or traits.loads_code))
        self._link(module, [*targets, ANY_UPSTREAM] if hidden else targets)

    def _plugin_use(self, module: ModuleFile, traits: Traits) -> str:
        """How a file uses a fixture or a mark that neither it nor a conftest above it defines."""
        if module not in self._tests and b"pytest" not in traits.source:
            return ""
        above = (ModuleFile((folder / "conftest.py").as_posix()) for folder in PurePosixPath(module.path).parents)
        try:
            visible = [each.fixtures for each in (traits, *map(self._modules.get, above)) if each]
            foreign = sorted(traits.requests.difference(*visible))
        except (SyntaxError, ValueError, RecursionError):
            return "or its conftest cannot be parsed"
        return f"uses `{foreign[0]}`, which may come from a plugin that uses the upstream" if foreign else ""

    def _implicit(self, file: str, suite: Suite) -> list[ModuleFile]:
        """What pytest imports for a test file. The upstream may be pytest itself."""
        folders = PurePosixPath(file).parents
        beside = (
            ModuleFile((folder / name).as_posix()) for folder in folders for name in ("conftest.py", "__init__.py")
        )
        runner = [module for name in _RUNNER for module in self._named.get(name, ()) if module.upstream]
        return [
            *filter(self._modules.__contains__, beside),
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
