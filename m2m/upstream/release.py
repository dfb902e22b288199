"""The source of a release on the package index."""

import re
import tempfile
import zlib
from pathlib import Path

import msgspec
from packaging.utils import InvalidName, canonicalize_name
from packaging.version import Version

from m2m.semantic.gates.versions import parse_version
from m2m.semantic.trees import Tree, is_source
from m2m.upstream.index_rules import IndexRules
from m2m.util.cache import mark_used
from m2m.util.errors import InputError
from m2m.util.files import write_atomic
from m2m.util.progress import Progress

_FORMAT = 2
_PYTHON = re.compile(r"(?:c?python)?[@-]?(3\.\d+(?:\.\d+)?)")
"""A request to uv that names one version of Python. A path or a range does not."""


def published_tree(package: str, tag: str, cache: Path, progress: Progress, root: Path, python: str = "") -> Tree:
    """The source of a release on the package index. It is downloaded once.

    The index settings are those of the project at `root`. `python` is the lane's `tests.python_version`.
    """
    name, version = _requirement(package, tag)
    rules, python = IndexRules.read(root), number[1] if (number := _PYTHON.fullmatch(python)) else ""
    # Another index may hold other code under the same name and version.
    entry = cache / "releases" / f"{name}-{version}-py{python}-{rules.fingerprint}.v{_FORMAT}"
    files = _load(entry)
    if files is None:
        files = _fetch(name, version, rules, python, cache, progress)
        write_atomic(entry, zlib.compress(msgspec.msgpack.encode(files), 1))
    mark_used(entry)
    return Tree.of_files(files)


def _requirement(package: str, tag: str) -> tuple[str, Version]:
    version = parse_version(tag)
    if version is None:
        raise InputError(
            f"The release tag {tag!r} is not a version, so it cannot be found on the package index.",
            "Correct the tag, or remove `release.package` to read it from git.",
        )
    try:
        return canonicalize_name(package, validate=True), version
    except InvalidName as error:
        raise InputError(f"release.package = {package!r} is not a package's name.", "Give the name alone.") from error


def _load(entry: Path) -> dict[str, bytes] | None:
    """The cached files of a release, or None if the entry is missing or corrupt."""
    try:
        return msgspec.msgpack.decode(zlib.decompress(entry.read_bytes()), type=dict[str, bytes])
    except (OSError, zlib.error, msgspec.DecodeError):
        return None


def _fetch(
    name: str, version: Version, rules: IndexRules, python: str, cache: Path, progress: Progress
) -> dict[str, bytes]:
    # requests is slow to import, and a cached release does not need it.
    from m2m.upstream.archives import read_archive
    from m2m.upstream.index import IndexClient

    cache.mkdir(parents=True, exist_ok=True)
    with (
        IndexClient(rules, python) as client,
        progress.step(f"Downloading {name} {version}") as step,
        tempfile.TemporaryFile(dir=cache) as file,
    ):
        link = client.find_file(name, version)
        client.download(link, file, step)
        file.seek(0)
        return read_archive(file, link.filename, is_source)
