"""Which version the upstream has on a lane.

The first of these that exists gives the answer:

1. The value that the upstream's source gives the name that is read, such as `__version__`.
2. The version in its packaging files or in a version module.
3. The release lane's tag, or a tag of the commit itself.
4. The last tag before the commit. The version is then only known to be later.

Otherwise the version is unknown, and so is every condition on it.
"""

from __future__ import annotations

import ast
import configparser
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name
from packaging.version import Version

from m2m.semantic.gates.facts import AfterTag, Fact, computed
from m2m.semantic.gates.versions import bare_version, parse_version
from m2m.semantic.inference import values as v
from m2m.semantic.inference.memo import FOLDERS
from m2m.semantic.inference.values import Absent, Member
from m2m.semantic.layout import BUILD_FILES
from m2m.semantic.syntax.file_names import last_name, string
from m2m.semantic.syntax.parse import UnreadableSource, decode_source, parse
from m2m.semantic.trees import Tree
from m2m.util.files import decode_text
from m2m.util.toml import lookup, read_toml

if TYPE_CHECKING:
    from m2m.semantic.inference.view import View

VERSION_FUNCTION = "get_version"
"""Called on a top package with no argument, it gives `__version__`."""
VERSION_NAME = re.compile(r"_*version(_info|_tuple)?_*", re.IGNORECASE)
"""The names under which a package gives its version."""
_VERSION_MODULES = ("", ".version", "._version", ".__version__", ".__about__")


@dataclass(frozen=True, eq=False)
class ProjectMetadata:
    """What the packaging files and the tags say about one state of the upstream."""

    tree: Tree
    packages: tuple[str, ...]

    @cached_property
    def names(self) -> set[str]:
        """The names under which it may be installed, in canonical form."""
        return {canonicalize_name(name) for name in (*self.packages, *self._stated("name"))}

    @cached_property
    def version(self) -> str | None:
        return next(filter(_is_real_version, self._stated("version")), None)

    @cached_property
    def last_tag(self) -> tuple[Version, bool] | None:
        """The nearest version tag, and whether the commit itself has it. Another package's tags do not count."""
        if self.tree.repo is None or self.tree.commit is None:
            return None
        prefixes = ("", "[vV]", "rel*[-_/]", *(f"{name}[-_/]{mark}" for name in self.packages for mark in ("", "v")))
        patterns = (f"--match={prefix}[0-9]*.[0-9]*" for prefix in prefixes)
        done = self.tree.repo.attempt("describe", "--tags", "--long", *patterns, self.tree.commit)
        found = re.fullmatch(r"(.+)-(\d+)-g\w+", done.stdout.decode(errors="replace").strip())
        version = parse_version(found[1]) if found else None
        return (version, found[2] == "0") if found and version else None

    def _stated(self, key: str) -> list[str]:
        stated: list[object] = []
        for path, data in self._files.items():
            # A packaging file that cannot be read states nothing.
            with suppress(ValueError, SyntaxError, UnreadableSource, configparser.Error):
                stated += _stated_in(path, data, key)
        return [value for value in stated if isinstance(value, str)]

    @cached_property
    def _files(self) -> dict[str, bytes]:
        return self.tree.read_many(p for p in BUILD_FILES if p in self.tree.blobs)


@dataclass(frozen=True, eq=False)
class LaneVersion:
    """The upstream's version on one lane, as each way of asking for it sees it."""

    release: str | None
    """The release lane's tag. None for the main lane."""
    open_view: Callable[[], View | None]
    """Gives a view of the lane's source, if there is one. It is called only once a condition reads the version."""
    main: LaneVersion | None = None
    """For a release, the main lane. Its packaging files give the upstream's name where the release has none."""

    def attribute(self, module: str, name: str) -> Fact | None:
        """The value of a name such as `lib.__version__` or `lib.version_info`."""
        view = self.open_view()
        found = view.names.lookup(module, name) if view else Absent.UNKNOWN
        if view and isinstance(found, Member):
            written = view.conditions.evaluator.fact(found.scope, found.term)
            if written and not _is_placeholder(written.value):
                return Fact(written.value, True)
            # A class of the upstream's own, even one that derives from `str`, compares in its own way.
            if any(isinstance(value, v.Instance) for value in view.types.of(found.scope, found.term)):
                return None
        elif found is Absent.MISSING and view and view.has_module(module):
            return None
        if name == "__version__":
            return self._overall(view, module.partition(".")[0])
        if name.strip("_") in ("version_info", "version_tuple"):
            return computed(_as_tuple, self._overall(view, module.partition(".")[0]))
        return None

    def installed(self, distribution: str, packages: Sequence[str]) -> Fact | None:
        """The version in a distribution's metadata. None for a distribution that is not the upstream."""
        if not self.is_upstream(distribution, packages):
            return None
        view, name = self.open_view(), canonicalize_name(distribution)
        if view and view.metadata.version:
            view.context.reads.note_upstream(FOLDERS)
            version: Fact | None = Fact(view.metadata.version, True)
        else:
            own = sorted(packages, key=lambda package: canonicalize_name(package) != name)
            version = self._overall(view, own[0])
        return computed(lambda text: str(Version(text)), version)

    def is_upstream(self, distribution: str, packages: Sequence[str]) -> bool:
        """Whether the upstream is installed under this name."""
        name = canonicalize_name(distribution)
        if name in map(canonicalize_name, packages) or (self.main and self.main.is_upstream(name, packages)):
            return True
        # A release that came as a wheel has no packaging files, but the lane that it is compared with does.
        view = self.open_view()
        return any(name in each.metadata.names for each in (view, view and view.baseline) if each)

    def _overall(self, view: View | None, package: str) -> Fact | None:
        """The version as text, where the name that was read does not spell it out."""
        if view:
            # Packaging files and tags differ between views, so no view may borrow this answer from another.
            view.context.reads.note_upstream(FOLDERS)
            if stated := view.metadata.version or next(_in_modules(view, package), None):
                return Fact(stated, True)
        if self.release is not None:
            bare = bare_version(self.release)
            tagged = parse_version(bare)
            return None if tagged is None else Fact(bare if bare[:1].isdigit() else str(tagged), True)
        if view is None or view.metadata.last_tag is None:
            return None
        tag, is_exact = view.metadata.last_tag
        return Fact(str(tag) if is_exact else AfterTag(tag), True)


def _in_modules(view: View, package: str) -> Iterator[str]:
    for module in _VERSION_MODULES:
        found = view.names.lookup(package + module, "__version__")
        written = view.conditions.evaluator.fact(found.scope, found.term) if isinstance(found, Member) else None
        if written and isinstance(written.value, str) and _is_real_version(written.value):
            yield written.value


def _stated_in(path: str, data: bytes, key: str) -> list[object]:
    if path == "pyproject.toml":
        document = read_toml(data)
        return [lookup(document, "project", key), lookup(document, "tool", "poetry", key)]
    if path == "setup.cfg":
        config = configparser.ConfigParser(interpolation=None)
        config.read_string(decode_text(data))
        return [config.get("metadata", key, fallback=None)]
    calls = (node for node in ast.walk(parse(decode_source(data))) if isinstance(node, ast.Call))
    given = (keyword for call in calls if last_name(call.func) == "setup" for keyword in call.keywords)
    return [string(keyword.value) for keyword in given if keyword.arg == key]


def _is_real_version(text: str) -> bool:
    return text[:1].isdigit() and parse_version(text) is not None and not _is_placeholder(text)


def _is_placeholder(value: object) -> bool:
    """Whether a value is `0.0.0` or the like, which the build replaces with the real version."""
    return isinstance(value, str) and parse_version(value) == Version("0")


def _as_tuple(text: str) -> tuple[int | str, ...]:
    """As setuptools-scm writes it: `2.0.dev1` is `(2, 0, "dev1")`."""
    version = Version(text)
    rest = str(version).removeprefix(version.base_version).lstrip(".+")
    return (*version.release, rest) if rest else version.release
