"""Which package indexes to ask for a package, in what order, and with which login.

Reading a release and installing a lane both follow these rules, so that the analysis reads what the tests run.
They are uv's rules. pip's settings fill in what uv's leave open.
"""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar
from urllib.parse import quote, unquote, urlsplit

import msgspec
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from m2m.upstream.index_settings import UvTable, Variables, is_on, pip_settings, read_index_toml, uv_tables
from m2m.util.errors import InputError, RunError
from m2m.util.toml import lookup
from m2m.util.urls import local_path, without_credentials

T = TypeVar("T")

_ASKING_UV = Lock()


class PackageIndex(msgspec.Struct, frozen=True, rename="kebab"):
    """One place that holds packages. The fields are those of uv's `[[index]]` table."""

    url: str
    name: str = ""
    default: bool = False
    """Whether it replaces the public index."""
    explicit: bool = False
    """Whether it serves only the packages that `tool.uv.sources` pins to it."""
    format: str = "simple"
    """`simple` has a page for each package. `flat` is one folder or page of files, as in `find-links`."""
    ignore_error_codes: tuple[int, ...] = ()
    """The HTTP statuses, besides 404, with which it says that it lacks a package."""


class _UvSettings(msgspec.Struct, rename="kebab"):
    index: list[PackageIndex] = []
    index_url: str = ""
    extra_index_url: list[str] = []
    find_links: list[str] = []
    no_index: bool | None = None
    index_strategy: str = ""


class _Source(msgspec.Struct):
    """An entry of `tool.uv.sources`."""

    index: str = ""
    marker: str = ""
    extra: str = ""
    group: str = ""


@dataclass(frozen=True, repr=False)  # it holds logins
class IndexRules:
    """The index settings of one project on this machine."""

    find_links: tuple[PackageIndex, ...] = ()
    indexes: tuple[PackageIndex, ...] = ()
    """The named and extra indexes in order, and any that replace the public one."""
    no_index: bool = False
    first_index_only: bool = True
    """Whether the first index that knows a package is the only one asked. This keeps a private name private."""
    certificates: str = ""
    uv_variables: Mapping[str, str] = field(default_factory=dict)
    """The variables to add to uv's environment, so that it follows pip's settings too."""
    sources: Mapping[str, list[tuple[str, PackageIndex]]] = field(default_factory=dict)
    """For each package that is pinned to an index: each marker, and the index that goes with it."""
    last_resorts: tuple[PackageIndex, ...] = ()
    """The indexes to ask after the default one."""
    _variables: Variables = field(default_factory=dict)

    @classmethod
    def read(cls, root: Path, variables: Variables = os.environ) -> "IndexRules":
        """The rules that hold when uv runs in `root` with these environment variables."""
        root = root.absolute()
        files = [_checked(table) for table in uv_tables(root, variables)]
        pip = pip_settings(variables)
        added = _from_pip(pip, files, root, variables)
        variables = {**variables, **added}
        layers = [_from_variables(variables, root), *files]
        no_index = next((each.no_index for each in layers if each.no_index is not None), False)
        strategy = next((each.index_strategy for each in layers if each.index_strategy), "first-index")
        return cls(
            find_links=tuple(PackageIndex(url, format="flat") for each in layers for url in each.find_links),
            indexes=_in_order(layers),
            no_index=no_index or is_on(pip.get("no-index", "")),
            first_index_only=strategy == "first-index",
            certificates=variables.get("SSL_CERT_FILE", ""),
            uv_variables=added,
            sources={} if is_on(variables.get("UV_NO_SOURCES", "")) else _read_sources(root),
            _variables=variables,
        )

    def pinned(self, package: str, python: str = "") -> PackageIndex | None:
        """The index that `tool.uv.sources` names for a package, on this machine and a Python such as `3.12`."""
        sources = self.sources.get(canonicalize_name(package), ())
        return next((index for marker, index in sources if _holds(marker, python)), None)

    def places_for(self, package: str, python: str = "") -> list[PackageIndex]:
        """The folders and indexes to ask for a package, in order."""
        if self.no_index:
            return list(self.find_links)
        if pinned := self.pinned(package, python):
            return [pinned]
        default = next((index for index in self.indexes if index.default), None) or PackageIndex(_public_index())
        others = [index for index in self.indexes if not index.default]
        return [index for index in (*self.find_links, *others, default, *self.last_resorts) if not index.explicit]

    def address(self, index: PackageIndex) -> str:
        """The index's URL, with the login from `UV_INDEX_<NAME>_USERNAME` and `_PASSWORD` or from Poetry's."""
        name = re.sub(r"[^A-Z0-9]", "_", index.name.upper())
        poetry = f"POETRY_HTTP_BASIC_{name}"
        prefix = poetry if f"{poetry}_PASSWORD" in self._variables else f"UV_INDEX_{name}"
        login = [quote(self._variables.get(f"{prefix}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD")]
        if not any(login) or local_path(index.url):
            return index.url
        parts = urlsplit(index.url)
        return parts._replace(netloc=f"{':'.join(login)}@{parts.netloc.rpartition('@')[2]}").geturl()

    def uv_arguments(self, package: str = "") -> list[str]:
        """The options that uv needs besides `uv_variables`. Name a package to install it alone, with `--no-deps`.

        No option pins a package, so for that install uv still looks in `find_links` before the pinned index.
        """
        if self.no_index:
            return ["--no-index"]
        pinned = self.pinned(package)
        return ["--index", f"{pinned.name}={pinned.url}"] if pinned else []

    @property
    def fingerprint(self) -> str:
        """A short digest for cache keys. It changes with the places and their order, and not with a login."""
        rules = (self.find_links, self.indexes, self.no_index, self.first_index_only, self.sources, self.last_resorts)
        text = without_credentials(repr(rules))
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def _convert(value: Any, kind: type[T], folder: Path) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise InputError(
            f"uv's index settings in {folder} are not valid: {error}.", "Correct them in uv.toml or pyproject.toml."
        ) from error


def _checked(uv_table: UvTable) -> _UvSettings:
    """A table's index settings, with each path turned into a URL."""
    table, folder = uv_table
    settings = _convert(table, _UvSettings, folder)
    settings.index = [msgspec.structs.replace(index, url=_url(index.url, folder)) for index in settings.index]
    settings.index_url = settings.index_url and _url(settings.index_url, folder)
    settings.extra_index_url = [_url(place, folder) for place in settings.extra_index_url]
    settings.find_links = [_url(place, folder) for place in settings.find_links]
    return settings


def _from_variables(variables: Variables, root: Path) -> _UvSettings:
    """The index settings in uv's variables. Its older ones, too, come before every file."""

    def named(word: str, default: bool) -> dict[str, Any]:
        name, url = match.groups() if (match := re.fullmatch(r"([\w.-]+)=(.*)", word)) else ("", word)
        return {"url": url, "name": name, "default": default}

    lists = (("UV_DEFAULT_INDEX", True), ("UV_INDEX", False), ("UV_EXTRA_INDEX_URL", False), ("UV_INDEX_URL", True))
    table = {
        "index": [named(word, default) for name, default in lists for word in variables.get(name, "").split()],
        "find-links": [place.strip() for place in variables.get("UV_FIND_LINKS", "").split(",") if place.strip()],
        "index-strategy": variables.get("UV_INDEX_STRATEGY", ""),
    }
    return _checked((table, root))


def _from_pip(pip: Mapping[str, str], files: list[_UvSettings], root: Path, variables: Variables) -> dict[str, str]:
    """pip's settings, as uv's variables. A variable beats a file, and otherwise uv's setting beats pip's."""
    layers = [_from_variables(variables, root), *files]
    indexes = _in_order(layers)
    has_default = any(index.default for index in indexes)
    has_extra = any(not (index.default or index.explicit) for index in indexes)
    added = {}
    if not variables.get("UV_INDEX_URL") and (variables.get("PIP_INDEX_URL") or not has_default):
        added["UV_INDEX_URL"] = pip.get("index-url", "")
    if not variables.get("SSL_CERT_FILE"):
        added["SSL_CERT_FILE"] = pip.get("cert", "")
    if folders := _pip_places(pip.get("find-links", ""), root):
        added["UV_FIND_LINKS"] = ",".join([*layers[0].find_links, *folders])
    extra = _pip_places(pip.get("extra-index-url", ""), root)
    if extra and (variables.get("PIP_EXTRA_INDEX_URL") or not has_extra):
        added["UV_EXTRA_INDEX_URL"] = " ".join([*variables.get("UV_EXTRA_INDEX_URL", "").split(), *extra])
        # pip takes a version from any of its indexes, so settings that were written for it count on that.
        if not has_extra and not any(each.index_strategy for each in layers):
            added["UV_INDEX_STRATEGY"] = "unsafe-first-match"
    return {name: value for name, value in added.items() if value}


def _pip_places(value: str, root: Path) -> list[str]:
    """The URLs in one of pip's lists. pip passes over a folder that does not exist, where uv would stop."""
    urls = (_url(place, root) for place in value.split())
    return [url for url in urls if (path := local_path(url)) is None or os.path.exists(path)]  # noqa: PTH110


def _in_order(layers: list[_UvSettings]) -> tuple[PackageIndex, ...]:
    """Every index, as uv orders them. Of two with one name, the first counts."""
    found: dict[str, PackageIndex] = {}
    for number, index in enumerate(index for each in layers for index in each.index):
        found.setdefault(index.name or f"#{number}", index)
    extra = (PackageIndex(url) for each in layers for url in each.extra_index_url)
    default = (PackageIndex(each.index_url, default=True) for each in layers if each.index_url)
    return (*found.values(), *extra, *default)


def _read_sources(root: Path) -> dict[str, list[tuple[str, PackageIndex]]]:
    """For each package that is pinned to an index: each marker, and the index that goes with it."""
    table = lookup(read_index_toml(root / "pyproject.toml"), "tool", "uv")
    if not isinstance(table, dict):
        return {}
    indexes = {index.name: index for index in reversed(_checked((table, root)).index) if index.name}
    found: dict[str, list[tuple[str, PackageIndex]]] = {}
    for package, given in _convert(table.get("sources", {}), dict[str, _Source | list[_Source]], root).items():
        sources: Iterable[_Source] = given if isinstance(given, list) else [given]
        # One that needs no extra or group applies to every install, so it comes first.
        sources = sorted(sources, key=lambda source: bool(source.extra or source.group))
        found[canonicalize_name(package)] = [(s.marker, indexes[s.index]) for s in sources if s.index in indexes]
    return {package: sources for package, sources in found.items() if sources}


def _holds(marker: str, python: str) -> bool:
    if not marker:
        return True
    from packaging.markers import Marker  # slow to import, and seldom needed

    versions = {"python_version": ".".join(python.split(".")[:2]), "python_full_version": python} if python else {}
    try:
        return Marker(marker).evaluate(versions)
    except (ValueError, KeyError) as error:
        raise InputError(f"The marker {marker!r} in `tool.uv.sources` is not valid.", "Correct it.") from error


def _url(place: str, folder: Path) -> str:
    if "://" in checked_address(place):
        return place
    return Path(os.path.normpath(folder / os.path.expanduser(place))).as_uri()  # noqa: PTH111 (as in `_home`)


def checked_address(place: str) -> str:
    """An index's URL or path, which is refused if it cannot be taken apart."""
    with suppress(ValueError):
        if "\0" not in unquote(place) and ("://" not in place or urlsplit(place).scheme):
            return place
    raise InputError(
        f"{without_credentials(place).partition('?')[0][:200]!a} is not the address of a package index.",
        "Correct it in the settings of uv, pip or the project's tool. pip takes no quotes, and `[` in a login is %5B.",
    )


def is_public(url: str) -> bool:
    """Whether an address is that of the index that is used when nothing names another."""
    return url.rstrip("/") == _public_index().rstrip("/")


def _public_index() -> str:
    """The index that uv uses when nothing names another. One thread asks, and the others wait for its answer."""
    with _ASKING_UV:
        return _ask_uv()


@cache
def _ask_uv() -> str:
    options = ("--offline", "--no-cache", "--no-config", "--no-header", "--emit-index-url", "--python", sys.executable)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    command = [find_uv_bin(), "pip", "compile", *options, "-"]
    done = subprocess.run(command, input="", capture_output=True, text=True, env=variables)
    if found := re.search(r"^--index-url (\S+)", done.stdout, re.MULTILINE):
        return found[1]
    raise RunError(f"uv names no package index: {done.stderr.strip()}", "Set UV_DEFAULT_INDEX to its URL.")
