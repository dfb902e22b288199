"""The distributions that an upstream's repository holds: one for most, and many for a monorepo."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from m2m.git import Repo
from m2m.semantic.layout import BUILD_FILES, find_roots, is_aside
from m2m.semantic.requirements import PYTHON, distribution_name, is_buildable, read_requirements


@dataclass(frozen=True)
class UpstreamDistribution:
    folder: str
    """Empty for the repository's root, and otherwise such as `libs/core/`."""
    name: str
    """Normalized. Empty if only a build can tell."""
    python: SpecifierSet
    provides: bool
    """Whether it holds one of the upstream's packages, or a part of one."""
    shares: bool
    """Whether it holds only parts of namespace packages, which the project may not need."""


def find_distributions(repo: Repo, commit: str, packages: Sequence[str]) -> list[UpstreamDistribution]:
    """What can be built at a commit, but for examples and test data. Empty if the packages have no packaging."""
    paths = repo.files_at(commit)
    roots = [find_roots(paths, package) for package in packages]
    folders = _packaging_by_folder(repo, paths, [root for each in roots for root in each])

    def holder(root: str) -> str | None:
        return max(filter(root.startswith, folders), key=len, default=None)

    providers = {holder(root) for each in roots for root in each}
    whole = {holder(each[0]) for each in roots if len(each) == 1}
    if providers.isdisjoint(folders):
        # The sources may lie beside the one folder that builds them.
        providers = whole = {folder for folder in folders if distribution_name(folders[folder]) in packages}
    found = []
    for folder, files in sorted(folders.items()) if providers else ():
        python = read_requirements(files).required(PYTHON)
        name, provides = distribution_name(files), folder in providers
        if name or provides:
            allowed = python.specifier if python else SpecifierSet()
            found.append(UpstreamDistribution(folder, name, allowed, provides, provides and folder not in whole))
    return found


def _packaging_by_folder(repo: Repo, paths: Mapping[str, str], roots: list[str]) -> dict[str, dict[str, bytes]]:
    """The packaging files of each folder that can be built."""
    names = {path: posixpath.basename(path) for path in paths if posixpath.basename(path) in BUILD_FILES}
    wanted = {
        path: folder
        for path, name in names.items()
        if f"{(folder := path.removesuffix(name))}__init__.py" not in paths or not folder
        if not is_aside(folder) or any(root.startswith(folder) for root in roots)
    }
    blobs = repo.read_blobs(paths[path] for path in wanted)
    folders: dict[str, dict[str, bytes]] = defaultdict(dict)
    for path, folder in wanted.items():
        folders[folder][names[path]] = blobs[paths[path]]
    return {folder: files for folder, files in folders.items() if is_buildable(files)}
