"""What the analysis needs of a wheel or an sdist: its source, its import names and what it requires."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from email.parser import HeaderParser
from typing import IO

import msgspec
from packaging.utils import canonicalize_name

from m2m.semantic.trees import is_source
from m2m.upstream.archives import WHEEL_DATA, read_archive
from m2m.upstream.images.metadata import modules_in_paths

_METADATA = re.compile(r"[^/]+\.dist-info/METADATA|PKG-INFO")
_EXTENSION = re.compile(r"([^.]+)\.(?:pyx|(?:[\w-]+\.)?(?:so|pyd))")
_EXTRA = re.compile(r"""\bextra\s*==\s*["']([^"']+)["']""")
_SOURCE_FOLDERS = ("src/", "lib/", "Lib/", "python/")
_EGG_INFO = re.compile(r"(.+/)([^/]+)\.egg-info/PKG-INFO")
_NOT_A_LIBRARY = re.compile(
    r"benchmarks?|ci|conftest|docs?|examples?|noxfile|scripts|setup|[Tt]ests?|testing|versioneer"
)


class ReleaseContents(msgspec.Struct, frozen=True):
    files: dict[str, bytes]
    """The source files, by path."""
    compiled: frozenset[str]
    """The paths, ending in `.py`, of the modules that have no Python source."""
    import_names: tuple[str, ...]
    """The outermost packages and modules that have Python source."""
    metadata: str
    """The name, version and requirements, written as a pyproject.toml. Empty if the archive states none."""


def read_contents(file: IO[bytes], filename: str, package: str) -> ReleaseContents:
    paths: list[str] = []

    def wanted(path: str) -> bool:
        paths.append(path)
        return is_source(path) or _METADATA.fullmatch(path) is not None

    read = read_archive(file, filename, wanted)
    files = {path: data for path, data in read.items() if is_source(path)}
    stated = next((data for path, data in read.items() if path not in files), b"")
    built = (f"{match[1]}.py" for path in paths if (match := _EXTENSION.fullmatch(path)))
    is_wheel = filename.endswith(".whl")
    # setuptools leaves the project's .egg-info in the folder that it installs from.
    eggs = (match for path in paths if (match := _EGG_INFO.fullmatch(path)))
    roots = [match[1] for match in eggs if canonicalize_name(match[2]) == package]
    return ReleaseContents(
        files,
        frozenset(built) - files.keys(),
        _import_names(files, package, is_wheel, roots),
        _as_pyproject(stated.decode(errors="replace")) if is_wheel or "pyproject.toml" not in files else "",
    )


def wheel_names(members: Iterable[str], package: str) -> tuple[str, ...]:
    """The import names of a wheel with these files, compiled modules included."""
    return _libraries((WHEEL_DATA.sub("", path) for path in members), package.replace("-", "_"))


def all_names(contents: ReleaseContents, package: str) -> tuple[str, ...]:
    """The import names of a release, compiled modules included."""
    loose = (path.removesuffix(".py") for path in contents.compiled if "/" not in path)
    return tuple(sorted({*contents.import_names, *loose})) or wheel_names(contents.compiled, package)


def source_import_names(paths: Collection[str], package: str) -> tuple[str, ...]:
    """The import names of a project that is not built, such as a repository."""
    return _import_names(paths, package, is_wheel=False)


def _import_names(paths: Collection[str], package: str, is_wheel: bool, roots: Iterable[str] = ()) -> tuple[str, ...]:
    plain = package.replace("-", "_")
    found = _libraries((path for path in paths if path.endswith(".py")), plain)
    if is_wheel:
        return found
    # Only a build can tell what an sdist installs. The usual layouts come first, then loose modules.
    for folder in (*roots, *_SOURCE_FOLDERS):
        inner = [path.removeprefix(folder) for path in paths if path.startswith(folder) and path.endswith(".py")]
        if f"{folder}__init__.py" not in paths and plain not in found and (names := _libraries(inner, plain)):
            return names
    regular = (name for name in found if f"{name.replace('.', '/')}/__init__.py" in paths or name.lower() == plain)
    return tuple(regular) or found


def _libraries(paths: Iterable[str], own: str) -> tuple[str, ...]:
    """The import names, without the tests and scripts that some releases ship beside them."""
    names = modules_in_paths(paths)
    return tuple(name for name in names if name == own or not _NOT_A_LIBRARY.fullmatch(name.partition(".")[0]))


def _as_pyproject(metadata: str) -> str:
    """Core metadata in the form in which the analysis reads a repository's, with one requirement on each line."""
    headers = HeaderParser().parsestr(metadata.partition("\n\n")[0])
    if "Name" not in headers:
        return ""
    lists = defaultdict(list)
    for requirement in map(str, headers.get_all("Requires-Dist", ())):
        lists[extra[1] if (extra := _EXTRA.search(requirement)) else ""].append(requirement)

    def listed(key: str, items: list[str]) -> list[str]:
        return [f"{key} = [", *(f"  {_quoted(item)}," for item in items), "]"]

    keys = ("name", "version", "requires-python")
    lines = ["[project]", *(f"{key} = {_quoted(str(headers[key]))}" for key in keys if key in headers)]
    lines += [*listed("dependencies", lists.pop("", [])), "[project.optional-dependencies]"]
    lines += (line for extra, items in lists.items() for line in listed(_quoted(extra), items))
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    return json.dumps(" ".join(text.replace('"', "'").split()), ensure_ascii=False)
