"""The Python packages that are left when an image's layers are stacked, and how two images differ in them."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from m2m.model.images import ImagePackage
from m2m.upstream.images.layers import Layer, PackageFacts
from m2m.upstream.images.metadata import identity_of_folder

_SITES = ("site-packages", "dist-packages")


@dataclass
class ImageDistribution:
    """One distribution. An image with several interpreters may hold several versions."""

    versions: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)

    @property
    def version(self) -> str:
        return ", ".join(sorted(self.versions)) or "unknown"


def installed(layers: Iterable[Layer], env: Mapping[str, str]) -> dict[str, ImageDistribution]:
    """An image's packages by normalized name, without copies that Python would not import, such as vendored ones."""
    files = _stack(layers)
    venv = _active_environment(files, env)
    extra = _folders(env.get("PYTHONPATH", ""))
    packages: dict[str, ImageDistribution] = defaultdict(ImageDistribution)
    for info, held in _by_distribution(files).items():
        site, _, folder = info.rpartition("/")
        if site not in extra and not (_is_site(site) and site.startswith(venv)):
            continue
        stated = held.get("METADATA") or held.get("PKG-INFO") or PackageFacts()
        name, version = identity_of_folder(folder)
        if name := canonicalize_name(stated.name or name):
            listed = held.get("RECORD", PackageFacts()).modules or held.get("top_level.txt", PackageFacts()).modules
            packages[name].versions.update(filter(None, [stated.version or version]))
            packages[name].modules.update(listed or [name.replace("-", "_")])
    return dict(packages)


def compare(old: Mapping[str, ImageDistribution], new: Mapping[str, ImageDistribution]) -> tuple[ImagePackage, ...]:
    provided = {module for package in new.values() for module in package.modules}
    changes = []
    for name in sorted(old.keys() | new.keys()):
        before, after = (side[name].version if name in side else None for side in (old, new))
        if before != after:
            lost = () if after else sorted(module for module in old[name].modules if not _provided(module, provided))
            changes.append(ImagePackage(name, before, after, tuple(lost)))
    return tuple(changes)


def _provided(module: str, provided: set[str]) -> bool:
    """Whether another distribution took the name over, as a headless or CPU-only build does."""
    return any(
        module == other or module.startswith(f"{other}.") or other.startswith(f"{module}.") for other in provided
    )


def _stack(layers: Iterable[Layer]) -> dict[str, PackageFacts]:
    files: dict[str, PackageFacts] = {}
    for layer in layers:
        files = {
            path: facts for path, facts in files.items() if layer.hidden.isdisjoint(_ancestors(path))
        } | layer.files
    return files


def _ancestors(path: str) -> list[str]:
    """A path and the folders above it, from the root, which is empty."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts) + 1)]


def _by_distribution(files: Mapping[str, PackageFacts]) -> dict[str, dict[str, PackageFacts]]:
    grouped: dict[str, dict[str, PackageFacts]] = defaultdict(dict)
    for path, facts in files.items():
        folder, _, name = (f"{path}/PKG-INFO" if path.endswith(".egg-info") else path).rpartition("/")
        if folder.endswith((".dist-info", ".egg-info")):
            grouped[folder][name] = facts
    return grouped


def _is_site(folder: str) -> bool:
    *above, name = folder.split("/")
    return name in _SITES and not any(part in (".cache", *_SITES) for part in above)


def _active_environment(files: Mapping[str, PackageFacts], env: Mapping[str, str]) -> str:
    """The prefix of the virtual environment that the image starts in, if that hides all other packages."""
    for root in map(posixpath.dirname, _folders(env.get("PATH", ""))):
        if config := files.get(f"{root}/pyvenv.cfg"):
            return f"{root}/" if config.isolated else ""
    return ""


def _folders(search_path: str) -> list[str]:
    return [posixpath.normpath(entry).strip("/") for entry in search_path.split(":") if entry.startswith("/")]
