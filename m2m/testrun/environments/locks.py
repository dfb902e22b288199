"""The environments of two locks, and those between them that a bisection over the changed packages needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from packaging.specifiers import SpecifierSet

from m2m.project.lockfiles import LockedPackage
from m2m.testrun.environments.builder import EnvironmentBuilder
from m2m.testrun.environments.commands import BuildCommands
from m2m.testrun.environments.environment import Environment
from m2m.testrun.plan import digest

_NEWER_PYTHON = {"python_version": "3.99", "python_full_version": "3.99"}
"""A given Python may be newer than m2m's own, by which markers are evaluated."""


@dataclass(frozen=True)
class LockBuilder(EnvironmentBuilder):
    """Where an environment has another version of a changed package than it should, that goes first on the path."""

    old: Mapping[str, LockedPackage] = field(default_factory=dict)
    new: Mapping[str, LockedPackage] = field(default_factory=dict)
    unmoved: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each step of the plan's range: the packages that still have their old version there."""

    def current(self) -> Environment:
        return self._with_versions(super().current(), self.new.values())

    def baseline(self) -> Environment:
        environment = super().baseline()
        # The lane builds its baseline early, and that one comes back here.
        return environment if environment.upstream_path else self._with_versions(environment, self.old.values())

    def as_of_last_commit(self) -> None:
        """The locks fix the versions, so there is no other day to try."""

    def at_commit(self, environment: Environment, commit: str) -> Environment:
        older = self._with_versions(environment, (self.old[name] for name in self.unmoved[commit]))
        # An old version may need a package that has left the lock.
        built = self._built.installations.get("baseline")
        needed = built.pins if built else [name for name, each in self.old.items() if self._lacks(environment, each)]
        removed = [each for name, each in self.old.items() if name not in self.new and name in needed]
        return replace(self._with(older, removed if self.unmoved[commit] else ()), log_name="bisection.log")

    def _with_versions(self, environment: Environment, packages: Iterable[LockedPackage]) -> Environment:
        return self._with(environment, (each for each in packages if self._lacks(environment, each)))

    def _with(self, environment: Environment, packages: Iterable[LockedPackage]) -> Environment:
        slot, folders, installed = environment.scratch.parent, [], dict(environment.installed)
        commands = BuildCommands(self.supervisor, slot, environment.folder, environment.extra_variables)
        for package in packages:
            requirement = f"{package.name} @ {package.url}" if package.url else f"{package.name}=={package.version}"
            folder = environment.scratch / "packages" / digest(requirement)
            if not folder.exists():
                target = ("--target", str(folder), requirement)
                commands.pip("install", *target, alone=package.name, python=environment.python)
            folders.append(folder)
            if package.name in installed and package.version:
                installed[package.name] = replace(installed[package.name], version=str(package.version))
        return replace(environment, upstream_path=(*folders, *environment.upstream_path), installed=installed)

    def _lacks(self, environment: Environment, package: LockedPackage) -> bool:
        """m2m knows nothing of a given Python. One that it built has only the locked packages that the tests need."""
        if self._given_python:
            return package.applies({}) or package.applies(_NEWER_PYTHON)
        installed = environment.installed.get(package.name)
        if installed is None or package.url:
            return installed is not None and package != self.new.get(package.name)
        return not SpecifierSet(f"=={package.version}").contains(installed.version, prereleases=True)
