"""From the notes that the test processes took to a record of their run."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from m2m.model.testing import Outcome, parent_of
from m2m.semantic.layout import find_roots
from m2m.testrun.environments.environment import Environment
from m2m.testrun.record.parts import AS_SCRIPT
from m2m.testrun.record.sources import Sources
from m2m.testrun.record.untyped import reads_annotations
from m2m.testrun.record.usage import ANNOTATIONS, ANYTHING, ENTRY_POINTS, LOADED, METADATA, Place, TestUsage, Usage
from m2m.testrun.results import Run, file_of

_Context = tuple[str, str]
_START: _Context = ("start", "")
_STANDARD = re.compile(r"/lib/python[\d.]+t?/(?!.*-packages/)")
_RUNNER = re.compile(r"/(_pytest|pluggy|pygments)/|/typing_extensions\.py$")
"""Like the standard library, these read no annotations unless other code asks them to."""


def start_tracing(environment: Environment) -> dict[str, str]:
    """The variables that make each Python process take notes. Earlier notes are removed."""
    folder = environment.scratch / "trace"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    stems = [entry / name.replace(".", "/") for entry in _entries(environment) for name in environment.packages]
    prefixes = [f"{environment.folder.resolve()}/", *(f"{stem}{end}" for stem in stems for end in ("/", ".py"))]
    return {"M2M_TRACE": msgspec.json.encode([str(folder), prefixes]).decode()}


def _entries(environment: Environment) -> list[Path]:
    """The folders from which the upstream is imported."""
    home = environment.upstream_home
    return [each.resolve() for each in environment.upstream_path or [*home.glob("*/lib/*/site-packages"), home]]


class Paths:
    """Finds the file of either repository that a path on some machine stands for."""

    def __init__(self, sources: Sources, packages: Sequence[str]) -> None:
        self._sources = sources
        upstream = [file.path for file in sources.blobs if file.upstream]
        self._roots = {name.replace(".", "/"): find_roots(upstream, name) for name in packages}

    def in_upstream(self, relative: str) -> Place | None:
        """`relative` starts at an entry of the import path. The place may be one that a build generates."""
        owners = (roots for stem, roots in self._roots.items() if f"{relative}/".startswith((f"{stem}/", f"{stem}.py")))
        places = [Place(True, root + relative) for roots in owners for root in roots]
        return next((place for place in places if place in self._sources.blobs), places[0] if places else None)


class Traces:
    """The notes of one run."""

    def __init__(self, environment: Environment, sources: Sources) -> None:
        self._environment, self._sources = environment, sources
        self._paths, self._entries = Paths(sources, environment.packages), _entries(environment)
        self._place = cache(self._find_place)
        self._at_line = cache(sources.at_line)
        self._usage = Usage()
        self._contexts: dict[_Context, TestUsage] = defaultdict(TestUsage)
        self._fixtures: dict[str, set[str]] = defaultdict(set)
        self._foreign: set[str] = set()

    def read(self, run: Run) -> Usage:
        files = sorted((self._environment.scratch / "trace").iterdir())
        notes = {file.name: list(_notes(file)) for file in files}
        paths = {note[1] for each in notes.values() for note in each if note[0] in ("loaded", "used")}
        self._sources.load(filter(None, map(self._place, paths)))
        for own in notes.values():
            if any(note[0] == "enter" for note in own):
                self._take(own, _START, notes)
        self._read_foreign()
        self._share_out()
        followed = any(place.upstream for place in self._usage.places)
        unpassed = {parent_of(test) for test, result in run.results.items() if result.outcome is not Outcome.PASSED}
        for name, test in self._usage.tests.items():
            test.unseen |= not followed
            test.passed = name in run.results and name not in unpassed
        return self._usage

    def _take(self, notes: list[list[Any]], context: _Context, processes: dict[str, list[list[Any]]]) -> None:
        previous = ""
        for kind, *fields in notes:
            own = self._contexts[context]
            if kind == "enter":
                # What runs between two tests sets up the class or module of the second, or tears down the first's.
                if context[0] == "between":
                    for test in (previous, fields[1]):
                        self._contexts["file", file_of(test)].add(own)
                    del self._contexts[context]
                context = (fields[0], fields[1])
                previous = fields[1] if fields[0] == "test" else previous
            elif kind == "process":
                others = processes.get(fields[0], [])
                self._take([note for note in others if note[0] not in ("enter", "process")], context, processes)
            elif kind == "fixture":
                self._fixtures[context[1]].add(fields[0])
            elif kind == "shares":
                self._contexts["test", fields[0]].left.add(ANYTHING)
            else:
                self._note(own, kind, fields)

    def _note(self, own: TestUsage, kind: str, fields: list[Any]) -> None:
        if kind == "left":
            own.left.add(fields[0])
        elif kind == "unseen":
            own.unseen = True
        elif kind == "foreign":
            self._foreign.add(fields[0])
        elif (file := self._place(fields[0])) is None:
            return
        elif kind == "failed":
            self._usage.unimportable.add(file.with_key(LOADED))
        elif kind in ("loaded", "script"):
            own.used.add(file.with_key(LOADED if kind == "loaded" else AS_SCRIPT))
        elif kind == "at-import" and (module := self._place(fields[2])):
            for statement in self._at_line(module, fields[3]):
                self._usage.imports[statement].update(set(self._at_line(file, fields[1])) - {statement})
        else:
            own.used.update(self._at_line(file, fields[1]))

    def _share_out(self) -> None:
        """Give each test what ran for it in fixtures and around its file. The rest counts for all."""
        usage, everyone = self._usage, TestUsage()
        for (kind, name), own in self._contexts.items():
            if kind == "test" and name:
                usage.tests[name] = own
            elif kind == "collect" and name not in ("", "."):
                everyone.add(TestUsage(self._acting({p for p in own.used if p.key != LOADED}), unseen=own.unseen))
            elif kind == "fixture":
                for state in own.left:
                    usage.prepared[state] |= own.used
                own.left = set()
            elif kind != "file":
                everyone.add(own)
        usage.shared = everyone.used
        for name, test in usage.tests.items():
            file = file_of(name)
            around = [("file", file), *(("collect", str(path)) for path in (file, *Path(file).parents))]
            for context in (*around, *(("fixture", fixture) for fixture in self._fixtures[name])):
                test.add(self._contexts.get(context, TestUsage()))
            test.unseen |= everyone.unseen

    def _acting(self, collecting: set[Place]) -> set[Place]:
        """What ran while a file was collected counts for other files too, unless it only answered the runner's probes.

        The runner asks each object in a test module for its marks, which calls the `__getattr__` of a module there.
        """
        parts = [self._sources.part(place) for place in collecting]
        are_probes = all(part and part.key == "__getattr__" and not part.effects.shared for part in parts)
        return set() if are_probes else collecting

    def _read_foreign(self) -> None:
        """Another package may read the upstream's constants, and its functions are not followed."""
        tops = "|".join(re.escape(name.partition(".")[0]) for name in self._environment.packages)
        imports = re.compile(rf"(?:from|import) +(?:{tops})\b")
        ours = {"/".join(file.path.split("/")[-2:]) for file in self._sources.blobs if not file.upstream}
        for file in map(Path, self._foreign):
            if not _STANDARD.search(str(file)) and not file.is_relative_to(self._environment.scratch):
                with suppress(OSError):
                    text = file.read_text(errors="replace")
                    if not _RUNNER.search(str(file)) and reads_annotations(text):
                        self._usage.foreign.add(ANNOTATIONS)
                    if imports.search(text):
                        self._usage.foreign.update(re.findall(r"[^\W\d]\w*", text))
                        # An installed copy of the downstream, whose edits would go unnoticed.
                        self._contexts[_START].unseen |= "/".join(file.parts[-2:]) in ours

    def _find_place(self, name: str) -> Place | None:
        path = Path(name)
        if ".dist-info/" in name:
            place = ENTRY_POINTS if path.name == ENTRY_POINTS.path else METADATA
            return place if self._describes_upstream(path.parent) else None
        if path.is_relative_to(folder := self._environment.folder.resolve()):
            place = Place(False, path.relative_to(folder).as_posix())
            return place if place in self._sources.blobs else None
        inside = (path.relative_to(entry).as_posix() for entry in self._entries if path.is_relative_to(entry))
        return next(filter(None, map(self._paths.in_upstream, inside)), None)

    def _describes_upstream(self, folder: Path) -> bool:
        try:
            lines = os.fsdecode((folder / "RECORD").read_bytes()).split("\n")
        except OSError:
            return True
        return any(self._paths.in_upstream(line.partition(",")[0]) for line in lines)


def _notes(file: Path) -> Iterator[list[Any]]:
    for line in file.read_bytes().splitlines():
        try:
            yield from msgspec.json.decode(line)
        except msgspec.DecodeError:
            yield ["unseen"]
