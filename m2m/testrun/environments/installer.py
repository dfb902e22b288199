"""Building a lane's virtual environment with uv, and keeping it for as long as nothing that went into it changes."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name

from m2m.project.lockfiles import LockedPackage, LockFileError
from m2m.report.words import series
from m2m.testrun.environments.commands import BuildCommands
from m2m.testrun.environments.context import BuildContext
from m2m.testrun.environments.distributions import UpstreamDistribution
from m2m.testrun.environments.errors import BuildError, first_that_builds
from m2m.testrun.environments.installed import SitePackages
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.find import find_needs
from m2m.testrun.environments.needs.indexes import index_arguments
from m2m.testrun.environments.needs.model import Needs
from m2m.testrun.environments.needs.pytest_settings import fails_on_warnings
from m2m.testrun.environments.needs.versions import ProjectVersions
from m2m.testrun.environments.pythons import Interpreter
from m2m.testrun.environments.replacements import LaneUpstream
from m2m.testrun.environments.resolution import Pins, Resolver, Wanted
from m2m.testrun.environments.uv_limits import uv_limits_lifted
from m2m.testrun.environments.wheels import UpstreamWheels
from m2m.testrun.plan import UpstreamVersion, digest
from m2m.util.files import write_atomic

# What setuptools-scm, versioneer and their like fall back to.
_NO_TAG_VERSION = re.compile(r"0(\.0)*($|\+|\.post)|0\.[01](\.[01])?\.dev")


@dataclass(frozen=True)
class Installation:
    """What went into an environment."""

    interpreter: Interpreter
    pins: Pins
    locked: Mapping[str, LockedPackage]
    choice: int
    """Which of the lists of test dependencies that `find_needs` gives could be installed."""
    variables: Mapping[str, str]
    """What the project's own test settings put in the environment."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class InstallRequest:
    upstream: UpstreamVersion
    distributions: Sequence[UpstreamDistribution]
    python: str
    dependencies: tuple[str, ...] = ()
    """What this lane has besides the others'."""
    dates: tuple[str, ...] = ("",)
    """As in `Wanted`."""
    baseline: Installation | None = None
    """The environment to differ from as little as possible."""


class _Stamp(msgspec.Struct, frozen=True):
    """What a kept environment was built from, and what it held."""

    format: int = 2
    key: str = ""
    files: str = ""
    pins: dict[str, str] = {}


@dataclass(frozen=True)
class Installer:
    context: BuildContext
    commands: BuildCommands
    request: InstallRequest

    @cached_property
    def _files(self) -> ProjectFiles:
        return ProjectFiles(self.commands.folder)

    def install(self) -> Installation:
        """Resolves on every run, so that a kept environment also follows what only a build backend can tell."""
        stamp_file = self.commands.slot / "key"
        stamp = _read_stamp(stamp_file)
        stamp_file.unlink(missing_ok=True)
        names = [self.request.upstream.package, *(each.name for each in self.request.distributions)]
        try:
            key = self._key()
            with uv_limits_lifted(self.commands.folder, set(map(canonicalize_name, names))):
                installation = self._reuse_or_create(stamp if stamp.key == key else _Stamp())
        except LockFileError as error:
            raise BuildError(error.cause, error.remedy) from error
        write_atomic(stamp_file, msgspec.json.encode(_Stamp(key=key, files=self._sizes(), pins={**installation.pins})))
        return installation

    def _reuse_or_create(self, stamp: _Stamp) -> Installation:
        if stamp.files == self._sizes():
            with suppress(BuildError):  # It is damaged, so it is made again.
                return self._fill(stamp.pins)
        self._create()
        return self._fill(stamp.pins)

    def _key(self) -> str:
        """A digest of everything that decides what is installed."""
        settings, request = self.context.settings, self.request
        words = (*(settings.dependencies or ()), *request.dependencies, *(w for each in settings.install for w in each))
        declared = self._files.declarations([*(f"-r {file}" for file in settings.requirements or ()), *words])
        python = Path(request.python).resolve()
        return digest(
            (request.upstream, request.dependencies, request.dates, request.baseline and dict(request.baseline.pins)),
            (settings.dependencies, settings.requirements, settings.install, self.context.packages),
            (os.fsencode(python), python.stat().st_mtime_ns) if python.is_file() else request.python,
            self._wheels("").fingerprint if request.upstream.commit else self.commands.fingerprint,
            sorted(declared.items()),
        )

    def _sizes(self) -> str:
        """A digest of each installed file's size. uv would take a damaged package for a whole one."""
        sizes = []
        for folder, folders, names in os.walk(self.commands.venv / "lib"):
            folders[:] = sorted(name for name in folders if name != "__pycache__")
            files = (Path(folder, name) for name in sorted(names))
            sizes += [(os.fsencode(file), file.lstat().st_size) for file in files]
        return digest(sizes)

    def _wheels(self, python: str) -> UpstreamWheels:
        return UpstreamWheels(self.context, self.commands, self.request.upstream.commit, python)

    def _create(self) -> None:
        for stale in (self.commands.venv, self._wheels("").source):
            shutil.rmtree(stale, ignore_errors=True)
        self.commands.uv("venv", "--no-project", "--python", self.request.python, str(self.commands.venv))

    def _fill(self, earlier: Pins) -> Installation:
        settings, baseline = self.context.settings, self.request.baseline
        interpreter = Interpreter.of(self.commands)
        upstream = self._upstream(interpreter)
        extras = None if settings.install else self._install_project()
        choices = find_needs(self._files, settings, interpreter.minor, extras)
        # With fewer packages than its baseline, a lane would run fewer tests.
        numbers = [min(baseline.choice, len(choices) - 1)] if baseline else list(range(len(choices)))
        try:
            attempt = partial(self._install_needs, interpreter, upstream, earlier, choices)
            installation = first_that_builds(attempt, numbers)
        finally:
            if not settings.install:
                upstream.wheels.remove_source()
        self._run_own_commands(upstream)
        return installation

    def _upstream(self, interpreter: Interpreter) -> LaneUpstream:
        version, distributions = self.request.upstream, self.request.distributions
        left_out: list[str] = []
        if version.commit and (self.context.settings.install or not distributions):
            left_out = [name.strip("_") for name in self.context.packages]
            left_out += [each.name for each in distributions if each.name and each.provides]
        wheels = self._wheels(f"{interpreter.version} {interpreter.path}")
        return LaneUpstream(version, distributions, wheels, interpreter.markers, left_out)

    def _install_project(self) -> list[str] | None:
        """Build the project, which may generate files in its copy. Returns its extras, or None if it is no package."""
        if not self._files.is_package:
            return None

        def attempt(date: str) -> None:
            dated = ["--exclude-newer", date] if date else []
            self.commands.pip("install", "--no-deps", "--reinstall", *dated, "-e", ".")

        try:
            # Build tools of its day may be unable to make an editable install, so they come second.
            first_that_builds(attempt, dict.fromkeys(["", self.request.dates[0]]))
        except BuildError:
            if self._files.names_its_backend:
                raise
            return None  # An application, whose `[project]` table only lists what it needs.
        return SitePackages(self.commands.venv).extras_at(self.commands.folder)

    def _install_needs(
        self, interpreter: Interpreter, upstream: LaneUpstream, earlier: Pins, choices: list[Needs], number: int
    ) -> Installation:
        needs, request = choices[number], self.request
        more = [*request.dependencies, "pytest"]
        if request.dates[0] and not self._files.tool_lock and interpreter.minor in ("3.8", "3.9", "3.10", "3.11"):
            more.append("setuptools")  # Every virtual environment had it then, so few projects asked for it.
        versions = ProjectVersions.read(self._files, [*needs.lines, *more], interpreter.markers)
        demands = SitePackages(self.commands.venv).demands(versions.lines, self.commands.folder, interpreter.markers)
        direct = {each.name for each in demands if not each.by} - upstream.names
        wanted = Wanted(
            versions.lines,
            index_arguments(self._files, needs, direct, self.commands.slot / "run/indexes"),
            versions.locked,
            {**self._preferred(versions.locked), **earlier},
            request.dates,
            exact=not self.context.settings.install,
            # pip compiles what it installs, so tests never see the compiler's warnings. The tools that lock do not.
            compiled=not self._files.tool_lock and fails_on_warnings(self._files, self.context.settings, needs),
        )
        pins, conflicts = Resolver(self.commands, upstream, wanted).install()
        notes = [
            f"{each.by} {pins.get(each.by, '')} requires {each.requirement.name}{each.requirement.specifier}, and no "
            "release of it fits this upstream. It was installed all the same."
            for each in conflicts
        ]
        if moved := versions.moved(pins, upstream.names):
            notes.append(f"These packages could not stay at their locked versions: {series(moved, 5)}.")
        notes += self._untagged(upstream)
        if number:
            notes.append(
                "The extras and groups that the project's workflows install did not resolve, and are left out."
            )
        return Installation(interpreter, pins, versions.locked, number, needs.variables, (*needs.notes, *notes))

    def _untagged(self, upstream: LaneUpstream) -> list[str]:
        """A note if the upstream takes its version from git's tags, and this copy of it has none."""
        commit, installed = self.request.upstream.commit, SitePackages(self.commands.venv).distributions
        built = ((name, installed[name].version) for name in sorted(upstream.names & installed.keys()))
        guessed = [f"{name} {version}" for name, version in built if _NO_TAG_VERSION.match(version)]
        if not (commit and guessed) or self.context.upstream().attempt("describe", "--tags", commit).code == 0:
            return []
        return [
            f"No tag of the upstream leads to {commit[:8]}, so it was built as {guessed[0]}. Code that checks its "
            "version takes it for a very old one. Fetch the tags into `upstream.repo`."
        ]

    def _preferred(self, locked: Mapping[str, LockedPackage]) -> dict[str, str]:
        """The baseline's versions, except where the lock has changed since."""
        baseline = self.request.baseline
        pins, before = (baseline.pins, baseline.locked) if baseline else ({}, {})
        changed = (each for name, each in locked.items() if name not in pins or before.get(name) != each)
        return {**pins, **{each.name: str(each.version) for each in changed if not each.url}}

    def _run_own_commands(self, upstream: LaneUpstream) -> None:
        version = upstream.version
        for command in self.context.settings.install:
            if version.commit:
                upstream.wheels.check_out()
            given = f"{version.package}=={version.version}" if version.package else str(upstream.wheels.source)
            self.commands.run([word.replace("{upstream}", given) for word in command], command[0])


def _read_stamp(file: Path) -> _Stamp:
    """An empty one, if the file is missing, damaged or of another format."""
    with suppress(OSError, msgspec.DecodeError):
        if (stamp := msgspec.json.decode(file.read_bytes(), type=_Stamp)).format == _Stamp().format:
            return stamp
    return _Stamp()
