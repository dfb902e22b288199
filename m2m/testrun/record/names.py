"""The names that may stand for something else after a change, and which code may read them."""

import ast
import sys
from collections import defaultdict
from collections.abc import Collection, Mapping

from m2m.testrun.record.mentions import AttributeRead, Mentions
from m2m.testrun.record.parts import Part, Parts
from m2m.testrun.record.usage import Place

_READS_ANY = frozenset(["vars", "dir", "globals", "__dict__", "getmembers", "eval", "exec"])
_READS_DOCS = frozenset(["__doc__", "getdoc", "getsource", "help"])


class ChangedNames:
    """Each name has an origin: the change that it depends on, as the object of a sentence."""

    def __init__(self, modules: Mapping[Place, Parts], own_packages: Collection[str]) -> None:
        self._modules, self._own_packages = modules, {"", *own_packages} - sys.stdlib_module_names
        self.origins: dict[str, str] = {}
        self._variables: dict[Place, dict[str, str]] = defaultdict(dict)
        self._members: set[str] = set()
        """Those that may be an attribute of any object."""
        self._unrecorded: set[str] = set()
        """The members whose calls the record may lack, as where a cache answers."""
        self._whole_modules: dict[str, str] = {}
        self._documented: dict[str, str] = {}
        self._by_stem: dict[str, list[Place]] = defaultdict(list)
        self._common = {*dir(str), *dir(bytes), *dir(dict), *dir(list), *dir(set)}
        """The attributes that objects are known to have, so that `thing.name` is not taken for a module's variable."""
        for file, parts in modules.items():
            self._by_stem[file.stem].append(file)
            for part in parts.by_key.values():
                self._common.update([part.name, *part.call_mentions.stored] if part.owner else [])

    @property
    def size(self) -> int:
        """Grows with each addition."""
        sets = (self._members, self._unrecorded, self._whole_modules, *self._variables.values())
        return len(self.origins) + sum(map(len, sets))

    def add_variable(self, file: Place, name: str, origin: str) -> None:
        self.origins.setdefault(name, origin)
        self._variables[file].setdefault(name, origin)

    def add_member(self, file: Place, name: str, origin: str, calls_recorded: bool = False) -> None:
        """A name that may be a variable or an attribute. With `calls_recorded`, a call of it counts only as a call."""
        self.add_variable(file, name, origin)
        self._members.add(name)
        self._unrecorded.update([] if calls_recorded else [name])

    def add_module(self, file: Place, origin: str) -> None:
        """A module that came or went, or that may serve any name otherwise."""
        self.origins.setdefault(file.stem, origin)
        self._whole_modules.setdefault(file.stem, origin)

    def add_docstring(self, name: str, origin: str) -> None:
        self._documented.setdefault(name, origin)

    def add_star_import(self, file: Place) -> None:
        self._variables[file] = self.origins | self._variables[file]

    def is_foreign(self, file: Place, name: str) -> bool:
        """Whether a module imports a name from another package than those of the two projects."""
        return file in self._modules and self._modules[file].sources.get(name, "") not in self._own_packages

    def read_by(self, file: Place, mentions: Mentions) -> str:
        """The origin of a name that some code of a file may read. Empty if there is none."""
        variables = self._variables[file]
        found = [variables[name] for name in mentions.variables.intersection(variables)]
        found += [self.origins[name] for name in mentions.words.intersection(self.origins)]
        found += [self._whole_modules[name] for name in mentions.modules.intersection(self._whole_modules)]
        reads = (read for read in mentions.reads if read.name in self.origins)
        found += [self.origins[read.name] for read in reads if self._may_get(file, read, mentions)]
        if not _READS_ANY.isdisjoint(mentions.every):
            found += variables.values()
        if not _READS_DOCS.isdisjoint(mentions.every):
            found += [self._documented[name] for name in mentions.every.intersection(self._documented)]
        return min(found, default="")

    def imported_by(self, file: Place, part: Part) -> str:
        """The origin of what an import statement binds."""
        [node, *others], mentions = part.nodes, part.import_mentions
        if part.guards or others:
            return self.read_by(file, mentions)
        if self._modules[file].sources.get(part.key) in sys.stdlib_module_names:
            return ""
        if not isinstance(node, ast.ImportFrom):
            return min(
                (self._whole_modules[name] for name in mentions.words if name in self._whole_modules), default=""
            )
        name = node.names[0].name
        stem = (node.module or ".".join(file.path.split("/")[: -node.level])).rpartition(".")[2]
        homes = [
            home for home in self._by_stem[stem] if name in self._modules[home].by_key or name in self._variables[home]
        ]
        if not homes and not self._by_stem[name]:
            return self.read_by(file, mentions)
        found = [self._whole_modules[each] for each in mentions.modules | {name} if each in self._whole_modules]
        found += [self._variables[home][name] for home in homes if name in self._variables[home]]
        return min(found, default="")

    def _may_get(self, file: Place, read: AttributeRead, mentions: Mentions) -> bool:
        # A call that is expected to fail does not get as far as the function.
        unrecorded = read.name in self._unrecorded or "TypeError" in mentions.variables
        if read.name in self._members and (unrecorded or not read.called):
            return True
        if read.root in self._modules[file].sources:
            return not self.is_foreign(file, read.root)
        return read.name not in self._common
