"""Which file is which module."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from m2m.util.run_cache import run_cache

_TEST_PATH = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_test\.py$|conftest\.py$)")
_ASIDE = re.compile(r"(?i)(^|/)(tests?|docs?|examples?|samples?|benchmarks?|_?vendor(ed)?|third[-_]?party)/")
BUILD_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
"""The files that declare a project and how it is built."""
_PACKAGING = re.compile(r"pyproject\.toml|setup\.(cfg|py)|requirements[^/]*(/[^/]+)?\.(txt|in)")


def is_packaging_file(path: str) -> bool:
    return _PACKAGING.fullmatch(path) is not None


@run_cache(65536)
def is_test(path: str) -> bool:
    return _TEST_PATH.search(path) is not None


def module_name(path: str, root: str = "") -> str:
    return source_path(path).removeprefix(root).removesuffix(".py").replace("/", ".").removesuffix(".__init__")


def source_path(path: str) -> str:
    """For a stub, the path that its module's source would have. Any other path is returned as it is."""
    return path[:-1] if path.endswith(".pyi") else path


def without_side_stubs(files: Mapping[str, str]) -> Mapping[str, str]:
    """The files, less each stub that stands beside its module's source."""
    beside = {path for path in files if path[-1] == "i" and path.endswith(".pyi") and path[:-1] in files}
    return {path: blob for path, blob in files.items() if path not in beside} if beside else files


def nearest_first(paths: Iterable[str], home: str) -> list[str]:
    """The paths, with those that share the most leading folders with `home` first."""
    parts = home.split("/")
    return sorted(paths, key=lambda path: [a != b for a, b in zip([*path.split("/"), *parts], parts, strict=False)])


def find_root(paths: Iterable[str], package: str) -> str | None:
    """The folder that holds a package, such as `` or `src/`. The first of them, for a namespace package."""
    return next(iter(find_roots(paths, package)), None)


def package_roots(paths: Collection[str], package: str) -> list[str]:
    """`find_roots`, which for a package that is compiled whole gives the folder of its stubs."""
    return find_roots(paths, package) or find_roots(map(source_path, paths), package)


def find_roots(paths: Iterable[str], package: str) -> list[str]:
    """The folders that hold a package: the shallowest for a regular one, and all of them for a namespace package.

    In a monorepo, several distributions may each hold a part of one namespace package.
    """
    stem = package.replace(".", "/")
    pattern = re.compile(rf"((?:[^/]+/)*?){re.escape(stem)}(/__init__\.py|\.py|/.*\.py)")
    matches = [match for path in paths if stem in path and (match := pattern.fullmatch(path))]
    ranked = sorted(
        (is_test(match[1]), match[2] != "/__init__.py" and match[1] not in ("", "src/"), match[1].count("/"), match[1])
        for match in matches
    )
    roots = list(dict.fromkeys(root for *_, root in ranked))
    regular = {match[1] for match in matches if match[2] == "/__init__.py"}
    if len(parts := _namespace_parts(matches, regular)) > 1:
        return [root for root in roots if root in parts]
    # A folder of the same name may only wrap the package, as in `lib/lib/__init__.py`.
    return [root for root in roots if root in regular and not is_test(root)][:1] or roots[:1]


def is_aside(path: str) -> bool:
    """Whether a path is in a folder of tests, docs, examples or others' code, and so is no part of the product."""
    return _ASIDE.search(path) is not None


def _namespace_parts(matches: list[re.Match[str]], regular: set[str]) -> set[str]:
    """The roots that share a package. It has no `__init__.py`, or as pkgutil has it, one in every part."""
    roots = {match[1] for match in matches if match[2] != ".py"}
    # Helpers for tests may be a distribution too, in a folder such as `tests/helpers/src/`.
    roots = {root for root in roots if not is_aside(root) or (is_test(root) and root.endswith("/src/"))}
    if roots.isdisjoint(regular):
        return roots
    modules = {(match[1], match[2]) for match in matches if match[1] in roots and match[2] != "/__init__.py"}
    # Copies of one package have the same modules, and the parts of a namespace do not.
    is_split = len({module for _, module in modules}) == len(modules)
    return roots if roots <= regular and is_split else set()


@dataclass(frozen=True)
class UpstreamLayout:
    """The upstream's packages, and every folder that holds them at some point of the range."""

    packages: tuple[str, ...]
    roots: tuple[str, ...]
    aliases: tuple[str, ...] = ()
    """Top-level names under which the packages offer a module of their own."""
    _names: dict[str, str | None] = field(default_factory=dict)
    _paths: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, packages: Iterable[str], *versions: Collection[str]) -> "UpstreamLayout":
        roots = {root for package in packages for paths in versions for root in package_roots(paths, package)}
        return cls(tuple(packages), tuple(sorted(roots, key=lambda root: (-len(root), root))))

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        return tuple(f"{package}." for package in (*self.packages, *self.aliases))

    def owns(self, module: str) -> bool:
        return module in self.packages or module in self.aliases or module.startswith(self._prefixes)

    def _has_files_of(self, module: str) -> bool:
        return any(f"{module}.".startswith(f"{package}.") for package in self.packages)

    def name_of(self, path: str) -> str | None:
        """The module at a path, if it is one of the upstream's."""
        if path not in self._names:
            is_code = path.endswith((".py", ".pyi"))
            names = (module_name(path, root) for root in self.roots if is_code and path.startswith(root))
            self._names[path] = next(filter(self._has_files_of, names), None)
        return self._names[path]

    def paths_of(self, module: str) -> list[str]:
        """Where a module may be, in the order that Python looks, and then where its stub may be."""
        if module not in self._paths:
            stem = module.replace(".", "/")
            sources = [f"{root}{stem}{ending}" for root in self.roots for ending in ("/__init__.py", ".py")]
            self._paths[module] = [*sources, *(f"{path}i" for path in sources)]
        return self._paths[module]


class DownstreamLayout:
    """The downstream's modules. Each is known by its path from the root, and from its topmost package."""

    def __init__(self, blobs: Mapping[str, str]) -> None:
        self.blobs = {path: blob for path, blob in blobs.items() if path.endswith(".py")}
        self.outside_tests = {path: blob for path, blob in self.blobs.items() if not is_test(path)}
        self._paths = {module_name(path): path for path in self.blobs}
        for path in self.blobs:
            for root in ("src/", self._above_package(path)):
                if root and path.startswith(root):
                    self._paths.setdefault(module_name(path, root), path)
        self.folders = {name.rsplit(".", up)[0] for name in self._paths for up in range(1, name.count(".") + 1)}

    def path_of(self, module: str) -> str | None:
        return self._paths.get(module)

    def _above_package(self, path: str) -> str | None:
        folders = path.split("/")[:-1]
        packages = (n for n in range(len(folders)) if "/".join([*folders[: n + 1], "__init__.py"]) in self.blobs)
        top = next(packages, None)
        return None if top is None else "".join(f"{folder}/" for folder in folders[:top])
