"""The versions that a project has locked, and its requirements without them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from m2m.project.lockfiles import LockedPackage, LockFile, locked_for, read_lock
from m2m.project.lockfiles.requirements_file import RequirementLine, expand_includes
from m2m.testrun.environments.needs.files import ProjectFiles

# These count as a lock even if nothing installs from them.
_USUAL = ("requirements-dev.lock", "requirements.lock", "constraints.txt", "requirements.txt")


@dataclass(frozen=True)
class ProjectVersions:
    lines: list[RequirementLine]
    """The requirements. A pin in a file is only in `locked`, so that the upstream can force it to move."""
    locked: dict[str, LockedPackage]

    @classmethod
    def read(cls, files: ProjectFiles, given: Iterable[str], markers: Mapping[str, str]) -> "ProjectVersions":
        lines = expand_includes(given, files.read)
        pinned = LockFile("", "pip", tuple(line.locked for line in lines if line.file and line.locked))
        paths = [files.tool_lock] if files.tool_lock else _USUAL
        others = [read_lock(path, data) for path in paths if (data := files.read(path)) is not None]
        locks = [*others, pinned] if files.tool_lock else [pinned, *others]
        return cls([_unpinned(line) for line in lines], locked_for(locks, markers))

    def moved(self, pins: Mapping[str, str], upstream: Collection[str]) -> list[str]:
        """Each package but the upstream's that was installed at another version than its locked one."""
        return [
            f"{name} {each.version} to {pins[name]}"
            for name, each in sorted(self.locked.items())
            if name in pins and name not in upstream and each.version
            if not SpecifierSet(f"=={each.version}").contains(Version(pins[name]), prereleases=True)
        ]


def _unpinned(line: RequirementLine) -> RequirementLine:
    """A URL gets the name that its `#egg` gives it, so that it is not fetched if the lane replaces it."""
    requirement = line.requirement
    if requirement and requirement.url:
        return replace(line, text=str(requirement))
    if not (requirement and line.file and line.locked):
        return line
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return replace(line, text=f"{requirement.name}{extras}{f' ; {requirement.marker}' if requirement.marker else ''}")
