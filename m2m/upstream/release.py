"""Releases on the package index: listing them, and reading the source of one."""

import re
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from packaging.utils import InvalidName, canonicalize_name
from packaging.version import Version

from m2m.semantic.gates.versions import parse_version
from m2m.semantic.trees import Tree
from m2m.upstream.index_rules import IndexRules
from m2m.upstream.release_contents import ReleaseContents, all_names, read_contents, wheel_names
from m2m.upstream.remote_zip import member_names
from m2m.upstream.tool_indexes import with_tool_indexes
from m2m.util.cache import load_entry, save_entry
from m2m.util.errors import InputError
from m2m.util.progress import Progress

if TYPE_CHECKING:
    from m2m.upstream.index import IndexClient, ListedRelease

_FORMAT = 4
_SMALL = 1 << 18
"""A wheel of fewer bytes is fetched whole, since its source may be wanted next."""
_PYTHON = re.compile(r"(?:c?python)?[@-]?(3\.\d+(?:\.\d+)?)")
"""A request to uv that names one version of Python. A path or a range does not."""


@dataclass(frozen=True)
class Release:
    """The source of one release."""

    tree: Tree
    """Its source files. A wheel's metadata is among them, as a pyproject.toml."""
    import_names: tuple[str, ...]
    """Empty if it has no Python source."""


class ReleaseStore:
    """Reads releases under the index settings of the project at `root`. Each is downloaded once, into the cache.

    Threads may share one, and so may runs share the cache. Names must be normalized.
    """

    def __init__(self, root: Path, cache: Path, progress: Progress, python: str = "") -> None:
        """`python` is the setting `tests.python_version`."""
        self._root, self._cache, self.progress = root, cache, progress
        self._python = number[1] if (number := _PYTHON.fullmatch(python)) else ""
        self._lock = Lock()
        self._opened: IndexClient | None = None
        self._listings: dict[str, list[ListedRelease]] = {}

    def listing(self, name: str) -> list["ListedRelease"]:
        """Every release of a package, oldest first. The index is asked once in a run."""
        if name not in self._listings:
            self._listings[name] = self._client().releases(name)
        return self._listings[name]

    def read(self, name: str, version: Version) -> Release:
        contents = self._contents(name, version)
        metadata = {"pyproject.toml": contents.metadata.encode()} if contents.metadata else {}
        return Release(_tree(contents, metadata), contents.import_names)

    def import_names(self, name: str, version: Version) -> tuple[str, ...]:
        """What a release makes importable, compiled or not. Of a large wheel, only the list of files is fetched."""
        entry = self._entry(name, version, "names")
        if (known := load_entry(entry, tuple[str, ...])) is not None:
            return known
        members = None
        if not self._entry(name, version).exists():
            link = self._client().find_file(name, version)
            if link.filename.endswith(".whl") and (link.size or _SMALL) >= _SMALL:
                members = member_names(partial(self._client().read_tail, link))
        names = all_names(self._contents(name, version), name) if members is None else wheel_names(members, name)
        save_entry(entry, names)
        return names

    def disconnect(self) -> None:
        """Close the open connections, which forked processes must not share. The store can still be used."""
        if self._opened:
            self._opened.close()

    def published_tree(self, package: str, tag: str) -> Tree:
        """The files of the release that the release lane's tag names."""
        return _tree(self._contents(*_requirement(package, tag)), {})

    @cached_property
    def _rules(self) -> IndexRules:
        return with_tool_indexes(IndexRules.read(self._root), self._root)

    def _client(self) -> "IndexClient":
        from m2m.upstream.index import IndexClient  # requests is slow to import, and a cached release does not need it

        with self._lock:
            self._opened = self._opened or IndexClient(self._rules, self._python)
            return self._opened

    def _entry(self, name: str, version: Version, kind: str = "source") -> Path:
        # Another index may hold other code under the same name and version.
        key = f"{name}-{version}-py{self._python}-{self._rules.fingerprint}"
        return self._cache / "releases" / f"{key}.{kind}.v{_FORMAT}"

    def _contents(self, name: str, version: Version) -> ReleaseContents:
        entry = self._entry(name, version)
        if (contents := load_entry(entry, ReleaseContents)) is None:
            contents = self._fetch(name, version)
            save_entry(entry, contents)
        return contents

    def _fetch(self, name: str, version: Version) -> ReleaseContents:
        self._cache.mkdir(parents=True, exist_ok=True)
        with (
            self.progress.step(f"Downloading {name} {version}") as step,
            tempfile.TemporaryFile(dir=self._cache) as file,
        ):
            link = self._client().find_file(name, version)
            self._client().download(link, file, step)
            file.seek(0)
            return read_contents(file, link.filename, name)


def _tree(contents: ReleaseContents, more: dict[str, bytes]) -> Tree:
    return replace(Tree.of_files(contents.files | more), compiled=contents.compiled)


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
