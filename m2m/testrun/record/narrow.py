"""Choosing single tests by a record."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from m2m.model.findings import Finding, Severity
from m2m.model.lane import Lane
from m2m.testrun.record.company import Company
from m2m.testrun.record.loading import acting_modules
from m2m.testrun.record.sources import Sources
from m2m.testrun.record.spread import AffectedBy, CannotNarrow, Spread
from m2m.testrun.record.usage import ENTRY_POINTS, LOADED, METADATA, Place, Usage
from m2m.testrun.results import file_of
from m2m.testrun.selection.harmless import UpstreamFiles

_COMPILED = re.compile(
    r"\.(c|cc|cpp|cxx|h|hpp|cu|cuh|rs|go|f|f90|pyx|pxd|pxi|so|cmake)$|(^|/)(CMakeLists\.txt|meson\.build|Cargo\.\w+)$"
)
_DECLARES_ENTRY_POINTS = re.compile(rb"entry.?point|scripts|plugins|\*\*\w", re.IGNORECASE)
_NEVER_READ = (".pyi", "/py.typed")


@dataclass(frozen=True)
class Narrowing:
    """The reasons to run the recorded tests. Each method raises `CannotNarrow` where the record does not tell."""

    usage: Usage
    company: Company
    now: Sources
    earlier: Sequence[Sources]
    """The versions that were recorded, and those of the baseline."""
    upstream: UpstreamFiles
    findings: Sequence[Finding]

    def reasons(self) -> dict[str, str]:
        """Why each test must run. The others need not."""
        spread = self._spread()
        affected = spread.affected()
        if shared := _best(affected, self.usage.shared):
            raise CannotNarrow(f"the code that runs around all tests uses {shared}")
        files = self._whole_files(spread.whole_files)
        reasons = {}
        for name, test in sorted(self.usage.tests.items()):
            if cause := _best(affected, test.used):
                reasons[name] = f"runs {cause}"
            elif origin := files.get(file_of(name)):
                reasons[name] = f"its file may depend on {origin}"
            elif test.unseen:
                reasons[name] = "reach unknown: it ran code that the record could not follow"
        company = self.company
        company.add_readers(reasons, affected.keys())
        for name in sorted(name for name, test in self.usage.tests.items() if not test.passed):
            reasons.setdefault(name, "did not pass when it was recorded")
        self._add_importers(reasons, set(spread.modules_at_risk()))
        company.add_writers(reasons)
        return reasons

    @cached_property
    def _places(self) -> set[Place]:
        return self.usage.places

    @cached_property
    def _changed(self) -> list[tuple[Place, Sources]]:
        return [
            (file, old)
            for old in self.earlier
            for file in sorted(old.blobs.keys() | self.now.blobs.keys())
            if old.blobs.get(file) != self.now.blobs.get(file)
        ]

    def _spread(self) -> Spread:
        modules = {place.file for place in self._places if place.key}
        own = {PurePosixPath(part).stem for file in modules for part in file.path.split("/")}
        spread = Spread(self.usage, self.now, own)
        for sources in (self.now, *self.earlier):
            sources.load(file for file, _ in self._changed if file in modules)
        for file, old in self._changed:
            verb = "changed" if file.upstream else "was edited"
            both = file in old.blobs and file in self.now.blobs
            if file in modules or (file.path.endswith(".py") and not both and self._is_code(file)):
                if both and not (old.parts(file) and self.now.parts(file)) and file.upstream:
                    raise CannotNarrow(f"{file.label} cannot be parsed")
                spread.compare(file, old.parts(file), self.now.parts(file), verb)
            spread.hit(file, f"code that reads {file.label}, which {verb}")
            if file.upstream:
                self._check_followed(file)
                for folder in () if both else PurePosixPath(file.path).parents:
                    spread.hit(Place(True, str(folder)), f"code that lists the upstream's `{folder}`, which changed")
        versions = ((old.parts(file), self.now.parts(file)) for file, old in self._changed if file in modules)
        for file in acting_modules(((old, new) for old, new in versions if old and new), modules, self.now):
            raise CannotNarrow(f"{file.label} may act on any test when it is imported, and an import of it changed")
        # A build may write its version into the metadata, and into files that git does not have.
        spread.hit(METADATA, "code that reads the upstream's metadata")
        if self._is_built_otherwise and self._may_have_entry_points:
            spread.hit(ENTRY_POINTS, "code that reads the upstream's entry points")
        for file in sorted(modules):
            if not any(file in sources.blobs for sources in (self.now, *self.earlier)):
                spread.compare(file, None, None, "is generated")
            elif self.now.parts(file) is None and file in self.now.blobs:
                raise CannotNarrow(f"{file.label} cannot be parsed")
        for finding in (finding for finding in self.findings if finding.lane is Lane.MAIN):
            what = "break" if finding.severity is Severity.BREAK else "finding"
            spread.hit_line(Place(False, finding.file), finding.line, f"the {what} at `{finding.file}:{finding.line}`")
        return spread

    def _is_code(self, file: Place) -> bool:
        return not file.upstream or self.upstream.is_inside(file.path)

    def _check_followed(self, file: Place) -> None:
        """Refuse a change to an upstream file whose readers the record does not show."""
        path, upstream = file.path, self.upstream
        if file in self._places or path.endswith(_NEVER_READ) or upstream.is_unused(path):
            return
        if upstream.is_inside(path):
            if not path.endswith(".py"):
                raise CannotNarrow(f"{file.label} changed, which is compiled or is read in a way that was not seen")
        elif _COMPILED.search(path) or self._is_compiled:
            raise CannotNarrow(f"{file.label} changed, which may go into compiled code")
        elif (path.endswith(".py") and PurePosixPath(path).name != "setup.py") or upstream.is_named(path):
            raise CannotNarrow(f"{file.label} changed, which is outside its packages and may be used by them")

    @cached_property
    def _is_compiled(self) -> bool:
        paths = (file.path for file in self.now.blobs if file.upstream)
        return any(_COMPILED.search(path) and not self.upstream.is_unused(path) for path in paths)

    def _whole_files(self, files: Mapping[str, str]) -> Mapping[str, str]:
        """The runner and its plugins read the variables of a conftest, of a test file and of a module of settings."""
        for file, _ in self._changed:
            if PurePosixPath(file.path).name == "conftest.py" and not file.upstream:
                raise CannotNarrow(f"{file.label} was edited")
        for path, origin in files.items():
            if PurePosixPath(path).name == "conftest.py" or "settings" in path:
                raise CannotNarrow(f"`{path}` may set up any test, and depends on {origin}")
        return files

    def _add_importers(self, reasons: dict[str, str], at_risk: set[Place]) -> None:
        """Any change may keep a module from being imported, so each is imported by some test."""
        passing = {name: test.used for name, test in sorted(self.usage.tests.items()) if test.passed}
        loads = {place for place in self._places if place.key == LOADED}
        loaded_by = defaultdict(list)
        for name, used in passing.items():
            for place in loads & used:
                loaded_by[place].append(name)
        for module in self._modules_to_import(at_risk):
            importers = loaded_by[module.with_key(LOADED)]
            if importers and reasons.keys().isdisjoint(importers):
                reasons[importers[0]] = f"shows that {module.label} can be imported"
        users = [name for name, used in passing.items() if any(place.upstream for place in used)] or list(passing)
        if users and reasons.keys().isdisjoint(users):
            reasons[users[0]] = "shows that the upstream can be used"

    @cached_property
    def _is_built_otherwise(self) -> bool:
        return any(file.upstream and self._is_for_build(file.path) for file, _ in self._changed)

    @property
    def _may_have_entry_points(self) -> bool:
        """Whether any version of the packaging files, or of a changed file that a build may read, speaks of them."""
        files = {file for file, _ in self._changed if file.upstream and self._is_for_build(file.path)}
        files |= {Place(True, path) for path in self.upstream.packaging_files}
        blobs = {each.blobs[file] for each in (self.now, *self.earlier) for file in files if file in each.blobs}
        return any(map(_DECLARES_ENTRY_POINTS.search, self.upstream.repo.read_blobs(blobs).values()))

    def _is_for_build(self, path: str) -> bool:
        return not self.upstream.is_inside(path) and not self.upstream.is_unused(path)

    def _modules_to_import(self, at_risk: set[Place]) -> Iterator[Place]:
        files = at_risk | {file for file, _ in self._changed}
        for place in sorted(self._places):
            if place.key == LOADED and (place.file in files or (self._is_built_otherwise and place.upstream)):
                yield place.file


def _best(affected: Mapping[Place, AffectedBy], used: Iterable[Place]) -> str:
    causes = [affected[place] for place in affected.keys() & used]
    return min(causes, key=lambda cause: (not cause.direct, cause.text)).text if causes else ""
