"""Filling a virtual environment: the project's versions, the lane's upstream, and what that forces to move."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product

from packaging.utils import canonicalize_name
from packaging.version import Version

from m2m.project.lockfiles import LockedPackage, read_lock
from m2m.project.lockfiles.requirements_file import RequirementLine
from m2m.testrun.environments.commands import BuildCommands
from m2m.testrun.environments.errors import BuildError, first_that_builds
from m2m.testrun.environments.installed import Demand, SitePackages
from m2m.testrun.environments.replacements import LaneUpstream, Replacements, extras_asked, with_extras

Pins = Mapping[str, str]
"""A version for each package's name."""

_MAX_ROUNDS = 6


@dataclass(frozen=True)
class Wanted:
    lines: Sequence[RequirementLine]
    """What to install, with no line that pins a version."""
    arguments: Sequence[str] = ()
    """More inputs and options for uv."""
    locked: Mapping[str, LockedPackage] = field(default_factory=dict)
    preferred: Pins = field(default_factory=dict)
    """The versions to keep wherever the requirements allow."""
    dates: Sequence[str] = ("",)
    """The days after which releases are passed over, in the order to try them. An empty one sets no limit."""
    exact: bool = True
    """Whether to remove what is installed and not wanted."""
    compiled: bool = False
    """Whether to write bytecode, as pip does."""


@dataclass(frozen=True)
class Resolved:
    pins: Pins
    replacements: Replacements
    overrides: Sequence[str]


@dataclass(frozen=True)
class Resolver:
    commands: BuildCommands
    upstream: LaneUpstream
    wanted: Wanted

    def install(self) -> tuple[Pins, list[Demand]]:
        """The versions that were installed, and the other packages' limits on the upstream that had to be ignored."""
        resolved = self._settle({})
        conflicts = self._conflicts()
        if moves := self._moves(conflicts, resolved):
            with suppress(BuildError):
                moved = self._settle(moves)
                if self._still_limited(conflicts, resolved.pins, moved.pins):
                    return moved.pins, self._conflicts()
            self._install(resolved)
        return resolved.pins, conflicts

    def _settle(self, moves: Pins) -> Resolved:
        """Resolve and install until that shows no more extras or distributions of the upstream to be needed."""
        resolved = None
        for _ in range(_MAX_ROUNDS):
            demands = self._demands()
            replacements = self.upstream.replacements(demands, self.wanted.preferred)
            overrides = [*replacements.upstream.values(), *self._locked_urls(demands)]
            if resolved and resolved.overrides == overrides:
                return resolved
            resolved = self._resolve(replacements, overrides, moves)
            self._install(resolved)
        raise BuildError("The extras that the packages ask of each other do not settle.", "Use `tests.install`.")

    def _demands(self) -> list[Demand]:
        return SitePackages(self.commands.venv).demands(self.wanted.lines, self.commands.folder, self.upstream.markers)

    def _locked_urls(self, demands: Sequence[Demand]) -> list[str]:
        extras = extras_asked(demands)
        from_urls = (each for each in self.wanted.locked.values() if each.url and each.name not in self.upstream.names)
        return [f"{with_extras(each.name, extras)} @ {each.url}" for each in from_urls]

    def _resolve(self, replacements: Replacements, overrides: list[str], moves: Pins) -> Resolved:
        """First with every locked version held. uv may give up a version that is only preferred without need."""
        locked = {name: str(each.version) for name, each in self.wanted.locked.items() if not each.url}
        held = {name: version for name, version in locked.items() if name not in self.upstream.names}

        def attempt(choice: tuple[str, Pins]) -> Resolved:
            with self._inputs(Resolved({**choice[1], **moves}, replacements, overrides)) as (wanted, options):
                return Resolved(self._compile([wanted, *options], choice[0]), replacements, overrides)

        # With a date, uv drops even a preferred version if the index has no date for one of its files.
        kept = {name: version for name, version in self.wanted.preferred.items() if name not in self.upstream.names}
        if self.wanted.dates[0] and kept.keys() - held.keys():
            with suppress(BuildError):
                if (same := attempt(("", kept))).pins.keys() <= {*kept, *moves, *self.upstream.names}:
                    return same
        return first_that_builds(attempt, product(self.wanted.dates, [held, {}] if held else [{}]))

    def _compile(self, arguments: Sequence[str], date: str) -> Pins:
        # uv prefers the versions that it finds in the file that it is to write.
        output = self.commands.slot / "run/resolved.txt"
        output.write_text(_lines(_pinned(self.wanted.preferred)))
        dated = ["--exclude-newer", f"{date}T23:59:59Z"] if date else []
        self.commands.pip("compile", "--no-header", "--no-annotate", *dated, "-o", str(output), *arguments)
        packages = read_lock(output.name, output.read_bytes()).packages
        output.unlink()  # It may name an index with its password, and the cache may be uploaded.
        return {each.name: str(each.version) for each in packages if each.version}

    def _install(self, resolved: Resolved) -> None:
        """From the same inputs as were resolved, since a list of versions would lose each package's index."""
        with self._inputs(resolved) as (wanted, options):
            inputs = [word for each in options for word in (("-r", each) if each.endswith(".toml") else (each,))]
            flags = {"--exact": self.wanted.exact, "--compile-bytecode": self.wanted.compiled}
            self.commands.pip("install", *filter(flags.get, flags), "-r", wanted, *inputs)

    @contextmanager
    def _inputs(self, resolved: Resolved) -> Iterator[tuple[str, list[str]]]:
        """The file of requirements, and uv's other arguments. The files may hold logins, so none is kept."""
        lines, upstream = self.wanted.lines, resolved.replacements
        always = [upstream.upstream[name] for name in upstream.always]
        contents = {
            "requirements": [*(line.text for line in lines if not line.is_constraint), *always],
            "constraints": [
                *(line.text for line in lines if line.is_constraint and not self._is_upstream(line)),
                *_pinned(resolved.pins),
            ],
            "overrides": resolved.overrides,
        }
        files = {kind: self.commands.folder / f".m2m-{kind}.in" for kind in contents}
        try:
            for kind, file in files.items():
                file.write_text(_lines(contents[kind]), encoding="utf-8")
            options = ["--constraint", files["constraints"].name, "--override", files["overrides"].name]
            yield files["requirements"].name, [*self.wanted.arguments, *options]
        finally:
            for file in files.values():
                file.unlink(missing_ok=True)

    def _is_upstream(self, line: RequirementLine) -> bool:
        return line.requirement is not None and canonicalize_name(line.requirement.name) in self.upstream.names

    def _conflicts(self) -> list[Demand]:
        """What other packages require of the upstream, and its version in this lane does not meet."""
        versions = self._upstream_versions()
        limits = (each for each in self._demands() if each.name in versions and each.by and each.by not in versions)
        unmet = (each for each in limits if not _allows(each, versions[each.name]))
        return sorted(set(unmet), key=lambda each: (each.by, str(each.requirement)))

    def _upstream_versions(self) -> dict[str, Version]:
        installed = SitePackages(self.commands.venv).distributions
        names = () if self.upstream.left_out else self.upstream.names & installed.keys()
        return {name: Version(installed[name].version) for name in names}

    def _moves(self, conflicts: Sequence[Demand], resolved: Resolved) -> Pins:
        """For each package that does not allow the upstream, a release of it that does."""
        moves, versions, demands = {}, self._upstream_versions(), self._demands()
        wanted = self.commands.slot / "run/move.in"
        for name, conflict in {each.by: each for each in conflicts if each.by in resolved.pins}.items():
            # An older release without an upper limit was only made before the limit was known to be needed.
            direction = "<" if _needs_newer(conflict, versions[conflict.name]) else ">"
            own = [f"{name}{each.requirement.specifier}" for each in demands if each.name == name and not each.by]
            lines = [f"{name}{direction}{resolved.pins[name]}", *own, *resolved.replacements.upstream.values()]
            wanted.write_text(_lines(lines))
            with suppress(BuildError):
                attempt = partial(self._compile, ["--only-binary", name, str(wanted)])
                moves[name] = first_that_builds(attempt, self.wanted.dates)[name]
        return moves

    def _still_limited(self, conflicts: Sequence[Demand], before: Pins, after: Pins) -> bool:
        """Whether each package that went back still limits the upstream. If not, it fits only by saying nothing."""
        limits = {(each.by, each.name) for each in self._demands() if each.requirement.specifier}
        common = (each for each in conflicts if each.by in before and each.by in after)
        return all(
            Version(after[each.by]) >= Version(before[each.by]) or (each.by, each.name) in limits for each in common
        )


def _allows(demand: Demand, version: Version) -> bool:
    """A development version counts as the release that it leads to, too."""
    release = version.public.partition(".dev")[0]
    return any(demand.requirement.specifier.contains(each, prereleases=True) for each in (version, release))


def _needs_newer(demand: Demand, version: Version) -> bool:
    floors = (each for each in demand.requirement.specifier if each.operator in (">=", ">", "==", "~="))
    return any(Version(each.version.removesuffix(".*")) > version for each in floors)


def _pinned(pins: Pins) -> list[str]:
    return [f"{name}=={version}" for name, version in pins.items()]


def _lines(lines: Sequence[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
