"""From the parts that changed to all parts that may behave otherwise when they run.

Calls need no tracing here, since the record has them. What it lacks is reads: of a constant, of a class, or of an
object that an import made. Those are followed by name, so that two things of one name count as one.
"""

import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from m2m.testrun.record.names import ChangedNames
from m2m.testrun.record.parts import Part, PartKind, Parts
from m2m.testrun.record.sources import Sources
from m2m.testrun.record.untyped import READS_ANNOTATIONS
from m2m.testrun.record.usage import ANNOTATIONS, LOADED, Place, Usage

_GENERATED = ("__version__", "version", "__version_tuple__", "version_tuple")
_TAKE_ANY_ARGUMENTS = ("__init__", "__new__", "__call__", "__init_subclass__", "__post_init__")
_SHOWS_ANNOTATIONS = ("signature", "Signature", "singledispatch", "singledispatchmethod", "getsource", "pydoc")


class CannotNarrow(Exception):
    """The record cannot tell which tests a change affects. The message says why, as a clause."""


@dataclass(frozen=True)
class AffectedBy:
    """Why a place matters, as the object of "runs"."""

    text: str
    direct: bool = False


class Spread:
    """Give it the changes, then ask for `affected`."""

    def __init__(self, usage: Usage, sources: Sources, own_packages: Collection[str]) -> None:
        self._usage, self._sources = usage, sources
        self._places = usage.places
        self._files = {place.file for place in self._places}
        sources.load(self._files)
        self._modules = {file: parts for file in sorted(self._files) if (parts := sources.parts(file))}
        self._hit: dict[Place, AffectedBy] = {}
        self._rebound: set[Place] = set()
        self._names = ChangedNames(self._modules, own_packages)
        self.whole_files: dict[str, str] = {}
        """The downstream's files with a statement that may do something else, and why."""

    def compare(self, file: Place, old: Parts | None, new: Parts | None, verb: str) -> None:
        """Take in two versions of a module. None stands for one that is missing or cannot be read."""
        origin = f"{file.label}, which {verb}"
        self.hit(file, origin)
        if old is None or new is None:
            self._replace_module(file, [each for each in (old, new) if each], origin)
        elif file in self._files:
            for key in sorted(old.by_key.keys() | new.by_key.keys()):
                place = file.with_key(key)
                self._compare_part(place, old.by_key.get(key), new.by_key.get(key), f"{place.label}, which {verb}")

    def hit(self, place: Place, text: str, direct: bool = True) -> None:
        self._hit.setdefault(place, AffectedBy(text, direct))

    def hit_line(self, file: Place, line: int, text: str) -> None:
        for place in self._sources.at_line(file, line) if file in self._files else ():
            self.hit(place, text)
            if (part := self._sources.part(place)) and part.kind is not PartKind.FUNCTION:
                self._rebind(place, part, text)

    def affected(self) -> dict[Place, AffectedBy]:
        """Each place whose running may now have another result."""
        size = -1
        while size != (size := len(self._hit) + len(self._rebound) + self._names.size):
            for file, parts in self._modules.items():
                for key, part in parts.by_key.items():
                    self._visit(file.with_key(key), part, parts)
        for file in sorted(self._files):
            # What the test of an `if` ran belongs to no part.
            if causes := sorted(
                self._hit[each].text for each in self._usage.imports.get(file, ()) if each in self._hit
            ):
                raise CannotNarrow(f"importing {file.label} runs {causes[0]}")
        if name := min(self._usage.foreign.intersection(self._names.origins), default=""):
            raise CannotNarrow(f"another package may read `{name}`, which depends on {self._names.origins[name]}")
        return self._hit

    def modules_at_risk(self) -> Iterator[Place]:
        """After `affected`: the modules whose import runs or names something that changed, and so may fail."""
        rebound = {place.file for place in self._rebound}
        for file, parts in self._modules.items():
            typed = (self._names.read_by(file, part.evaluated_types) for part in parts.by_key.values())
            if file in rebound or any(typed):
                yield file

    @cached_property
    def _reads_annotations(self) -> bool:
        """Whether any code that the tests ran may go by a function's annotations."""
        parts = filter(None, map(self._sources.part, self._places))
        words = {word for part in parts for word in part.call_mentions.attributes}
        every = (part for module in self._modules.values() for part in module.by_key.values())
        words |= {word for part in every for word in part.import_mentions.attributes}
        return ANNOTATIONS in self._usage.foreign or not words.isdisjoint((*READS_ANNOTATIONS, *_SHOWS_ANNOTATIONS))

    def _replace_module(self, file: Place, versions: list[Parts], origin: str) -> None:
        self._names.add_module(file, origin)
        if file not in self._files:
            return
        for place in (place for place in self._places if place.file == file):
            self.hit(place, origin)
        for parts in versions:
            for key, part in parts.by_key.items():
                self._rebind(file.with_key(key), part, origin)
        for name in () if versions else _GENERATED:
            self._names.add_variable(file, name, origin)

    def _compare_part(self, place: Place, old: Part | None, new: Part | None, origin: str) -> None:
        part = new or old
        assert part
        if old and new and (old.text == new.text or old.differs_in_types(new, self._reads_annotations)):
            if old.docstrings != new.docstrings:
                self._names.add_docstring(part.name, origin)
                if part.is_decorated:
                    self._rebind(place, part, origin)
            return
        self.hit(place, origin)
        if not (old and new and self._matters_only_when_run(old, new)):
            self._rebind(place, part, origin)
        if part.key == "__all__":
            listed, now_listed = (each.import_mentions.words if each else set() for each in (old, new))
            for name in sorted(listed ^ now_listed):
                self._names.add_variable(place.file, name, origin)
        if not old and part.owner:
            self._add_method(place, part, origin)
        if place in self._places:
            before, after = (each.effects.statements if each else {} for each in (old, new))
            self._check_outside(place, {(before | after)[text] for text in before.keys() ^ after.keys()}, origin)
            for name in (name for each in (old, new) if each and before != after for name in each.effects.shared):
                self._names.add_member(place.file, name, origin)

    def _matters_only_when_run(self, old: Part, new: Part) -> bool:
        if new.is_decorated or (old.annotations != new.annotations and self._reads_annotations):
            return False
        return old.header == new.header or _is_operator(old, new)

    def _add_method(self, place: Place, part: Part, origin: str) -> None:
        """It takes the calls that went to a method of a base class, which may be another package's."""
        if not any(other.key.endswith(f".{part.name}") for other in self._places):
            self._names.add_member(place.file, part.name, origin)
        for other in self._places:
            if other.key.endswith(f".{part.name}") and not part.name.startswith("__"):
                self.hit(other, f"a method that may give way to {origin}")
        owner = self._sources.part(place.with_key(part.owner))
        if owner and any(getattr(node, "bases", None) for node in owner.nodes) and not part.name.startswith("_"):
            self._rebind(place.with_key(part.owner), owner, origin)

    def _visit(self, place: Place, part: Part, parts: Parts) -> None:
        if place not in self._rebound and (origin := self._at_import(place, part)):
            self._rebind(place, part, origin)
        if part.key == "*" and parts.sources["*"] not in sys.stdlib_module_names:
            self._names.add_star_import(place.file)
        if place in self._places and place not in self._hit:
            if origin := self._names.read_by(place.file, part.call_mentions):
                self.hit(place, f"{place.label}, which may depend on {origin}", direct=False)

    def _at_import(self, place: Place, part: Part) -> str:
        """The change on which a statement depends, if there is one."""
        if part.key == "__all__":
            return ""
        if part.kind is PartKind.IMPORT:
            origin = self._names.imported_by(place.file, part)
        else:
            origin = self._names.read_by(place.file, part.import_mentions)
        ran = (self._hit[each].text for each in sorted(self._usage.imports.get(place, ())) if each in self._hit)
        return origin or next(ran, "").rpartition("may depend on ")[2]

    def _rebind(self, place: Place, part: Part, origin: str) -> None:
        """The statements of a part may bind another value, and have other effects."""
        if place in self._rebound:
            return
        self._rebound.add(place)
        if part.kind is PartKind.OTHER or (part.key == "*" and place.file.with_key(LOADED) in self._places):
            raise CannotNarrow(f"a statement of {place.file.label} may act on any test, and depends on {origin}")
        self.hit(place, f"{place.label}, which may depend on {origin}", direct=False)
        if not place.upstream and part.kind in (PartKind.ASSIGNMENT, PartKind.CLASS):
            self.whole_files.setdefault(place.path, origin)
        parts = self._modules.get(place.file)
        if parts and part.kind is PartKind.ASSIGNMENT:
            called = {name for name in part.callees if parts.sources.get(name) not in sys.stdlib_module_names}
            self._check_outside(place, called, origin)
        owner = parts.by_key.get(part.owner) if parts else None
        if owner and part.name.startswith("__"):
            self._rebind(place.with_key(part.owner), owner, origin)
        elif part.key == "__getattr__":
            self._names.add_module(place.file, origin)
        elif part.owner:
            self._names.add_member(place.file, part.name, origin, calls_recorded=not part.is_decorated)
        else:
            self._names.add_variable(place.file, part.name, origin)
        for key in parts.by_key if parts and part.kind is PartKind.CLASS else ():
            if key.startswith(f"{part.key}."):
                self.hit(place.with_key(key), f"a method of {place.label}, which may depend on {origin}", direct=False)
        for file, name in self._side_effects(place, part, origin):
            self._names.add_member(file, name, origin)

    def _side_effects(self, place: Place, part: Part, origin: str) -> Iterator[tuple[Place, str]]:
        """The names of what a statement may alter, by itself or through the functions that it ran."""
        places = self._usage.imports.get(place, set()) | (self._named_by(part) if self._hit[place].direct else set())
        ran = [(each, found) for each in sorted(places) if (found := self._sources.part(each))]
        if any(function.effects.given for _, function in ran):
            for name in (name for name in part.handed_over if self._is_object(place.file, name)):
                self._alter(place.file, name, origin)
        for each, function in ran:
            self._check_outside(each, set(function.effects.statements.values()), origin)
            is_changed = each in self._hit and self._hit[each].direct
            names = function.effects.shared | (function.effects.given if is_changed else set())
            names = {name for name in names if not name.startswith("__")}  # such as a wrapper's `__doc__`
            # A decorator may have kept the result for later callers.
            yield from ((each.file, name) for name in (*names, *[function.name] * function.is_cached))

    def _named_by(self, part: Part) -> set[Place]:
        """The functions that a changed statement may run at import, which the record cannot have."""
        mentions = part.import_mentions
        called = part.callees | {read.name for read in mentions.reads if read.called}
        names = mentions.every if part.kind is PartKind.CLASS or part.is_decorated else called
        hooks = ("__init_subclass__", "__new__") if part.kind is PartKind.CLASS else ("__init__",)
        return (
            {
                file.with_key(key)
                for file, parts in self._modules.items()
                for key, each in parts.by_key.items()
                if each.functions and (each.name in names or (each.name in hooks and each.owner in names))
            }
            if names
            else set()
        )

    def _alter(self, file: Place, name: str, origin: str) -> None:
        """An object that was imported is altered in its own module too."""
        part = self._sources.part(file.with_key(name))
        is_imported = part is not None and part.kind is PartKind.IMPORT
        for home in [file, *(each for each, parts in self._modules.items() if is_imported and name in parts.by_key)]:
            self._names.add_variable(home, name, origin)

    def _is_object(self, file: Place, name: str) -> bool:
        """Whether a variable holds something that a call can alter, as opposed to a module, a class or a function."""
        part = self._sources.part(file.with_key(name))
        if part and part.kind is PartKind.IMPORT:
            found = (parts.by_key.get(name) for parts in self._modules.values())
            return any(each and each.kind is PartKind.ASSIGNMENT for each in found)
        return bool(part and (part.kind is PartKind.ASSIGNMENT or part.is_decorated))

    def _check_outside(self, place: Place, roots: set[str], origin: str) -> None:
        """The state of other packages is not watched, so code that alters it may affect any test."""
        for root in sorted(roots):
            if self._names.is_foreign(place.file, root):
                raise CannotNarrow(f"{place.label} may alter `{root}` for all tests, and depends on {origin}")


def _is_operator(old: Part, new: Part) -> bool:
    """Whether both are a special method that Python calls with fixed arguments, so that the record has each call."""
    is_special = bool(old.owner) and old.name.startswith("__") and old.name.endswith("__")
    return is_special and old.name not in _TAKE_ANY_ARGUMENTS and old.at_import_text == new.at_import_text
