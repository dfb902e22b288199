"""What a virtual environment holds, and what its packages ask of each other. Nothing in it is run."""

import importlib.metadata
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from m2m.project.lockfiles.requirements_file import RequirementLine
from m2m.testrun.environments.environment import InstalledPackage
from m2m.util.urls import local_path

_PATH_WITH_EXTRAS = re.compile(r"(?:(?:-e|--editable)[\s=]*)?(.+?)\[([^\]]*)\]\s*(;.*)?")


@dataclass(frozen=True)
class Demand:
    """A requirement that applies here."""

    requirement: Requirement
    by: str = ""
    """The package from an index that has it. Empty for the project's own."""

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)


class SitePackages:
    def __init__(self, venv: Path) -> None:
        folders = [str(folder) for folder in venv.glob("lib/*/site-packages")]
        # The finder remembers a folder's listing for as long as the folder's time stays the same.
        importlib.metadata.MetadataPathFinder().invalidate_caches()
        found = ((each.metadata, each) for each in importlib.metadata.distributions(path=folders))
        self.distributions: dict[str, importlib.metadata.Distribution] = {
            canonicalize_name(metadata["Name"]): each for metadata, each in found if "Name" in metadata
        }
        self._folders = {name: folder for name, each in self.distributions.items() if (folder := _folder_of(each))}

    def packages(self) -> dict[str, InstalledPackage]:
        """What is installed, but for the project and its local packages, whose versions say nothing of a lane."""
        others = (item for item in self.distributions.items() if item[0] not in self._folders)
        return {name: InstalledPackage(each.version, _modules(each)) for name, each in others}

    def name_at(self, folder: Path) -> str | None:
        """The distribution that was installed from a folder."""
        return next((name for name, origin in self._folders.items() if origin == folder.resolve()), None)

    def extras_at(self, folder: Path) -> list[str]:
        """The extras of the project in a folder, as its build backend gave them."""
        name = self.name_at(folder)
        return list(self.distributions[name].metadata.get_all("Provides-Extra") or ()) if name else []

    def demands(self, lines: Iterable[RequirementLine], folder: Path, markers: Mapping[str, str]) -> list[Demand]:
        """Every requirement that the lines and the installed packages have, with those of the extras asked for."""
        found = [Demand(each) for each in self._requirements(lines, folder) if holds(each, markers)]
        queue = [(name, "") for name in self.distributions]
        queue += [(demand.name, extra) for demand in found for extra in demand.requirement.extras]
        seen = set()
        while queue:
            name, extra = entry = queue.pop()
            if entry not in seen and name in self.distributions:
                seen.add(entry)
                for requirement in requirements_of(self.distributions[name], markers, [extra]):
                    found.append(Demand(requirement, "" if name in self._folders else name))
                    queue += [(found[-1].name, each) for each in requirement.extras]
        return found

    def _requirements(self, lines: Iterable[RequirementLine], folder: Path) -> Iterator[Requirement]:
        for line in (line for line in lines if not line.is_constraint):
            if line.requirement:
                yield line.requirement
            elif (path := _PATH_WITH_EXTRAS.fullmatch(line.text)) and (name := self.name_at(folder / path[1])):
                yield from filter(None, [RequirementLine(f"{name}[{path[2]}]").requirement])


def requirements_of(
    distribution: importlib.metadata.Distribution, markers: Mapping[str, str], extras: Iterable[str]
) -> list[Requirement]:
    """What a distribution requires on this Python, with these extras."""
    parsed = filter(None, (RequirementLine(text).requirement for text in distribution.requires or ()))
    settings = [{**markers, "extra": extra} for extra in {"", *extras}]
    return [requirement for requirement in parsed if any(holds(requirement, each) for each in settings)]


def holds(requirement: Requirement, markers: Mapping[str, str]) -> bool:
    with suppress(ValueError, KeyError):
        return requirement.marker is None or requirement.marker.evaluate(markers)
    return False


def _folder_of(distribution: importlib.metadata.Distribution) -> Path | None:
    record = json.loads(distribution.read_text("direct_url.json") or "{}")
    path = local_path(record["url"]) if "dir_info" in record else None
    return path and path.resolve()


def _modules(distribution: importlib.metadata.Distribution) -> frozenset[str]:
    tops = {line.partition(",")[0].partition("/")[0] for line in (distribution.read_text("RECORD") or "").splitlines()}
    names = (top for top in tops if not top.endswith((".dist-info", ".pth", ".", "__pycache__")))
    return frozenset(name.partition(".")[0] for name in names)
