"""One reader for each tool's lock file. Each takes the parsed document, and raises if it has another shape."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qs, urlsplit

from packaging.utils import canonicalize_name
from packaging.version import Version

from m2m.project.lockfiles.model import LockedPackage
from m2m.util.toml import lookup

Document = dict[str, Any]


@dataclass(frozen=True)
class LockFormat:
    tool: str
    packages: Callable[[Document], Iterator[LockedPackage]]
    version_key: tuple[str, ...]
    """Where the document states the version of its format."""
    newest: int
    """The newest major version of the format that m2m reads."""
    python_key: tuple[str, ...]
    command: str
    """What writes the file again."""


def _package(name: str, version: str | None, marker: str = "", url: str = "", index: str = "") -> LockedPackage:
    return LockedPackage(
        canonicalize_name(name, validate=True), Version(version) if version else None, url, "", index, marker
    )


def _from_git(package: LockedPackage, address: str, commit: str, folder: str | None) -> LockedPackage:
    address = address.removeprefix("git+")
    if "://" not in address:
        address = f"ssh://{address.replace(':', '/', 1)}"  # git@host:path
    return replace(package, url=f"git+{address}@{commit}{f'#subdirectory={folder}' if folder else ''}", commit=commit)


def _any_of(markers: list[str]) -> str:
    return " or ".join(f"({marker})" for marker in markers)


def _python_marker(specifier: str) -> str:
    """Older locks tell two versions of a package apart only by the Pythons that each supports."""
    lowest = [part.strip()[2:].strip() for part in specifier.split(",") if part.strip().startswith(">=")]
    return f"python_full_version >= '{lowest[0]}'" if lowest else ""


def _uv(document: Document) -> Iterator[LockedPackage]:
    for entry in document.get("package", ()):
        source, marker = entry["source"], _any_of(entry.get("resolution-markers", []))
        package = _package(
            entry["name"], entry.get("version"), marker, source.get("url", ""), source.get("registry", "")
        )
        if "git" in source:
            url = urlsplit(source["git"])
            folder = parse_qs(url.query).get("subdirectory", [""])[0]
            yield _from_git(package, source["git"].partition("#")[0].partition("?")[0], url.fragment, folder)
        elif package.url or package.index:
            yield package


def _poetry(document: Document) -> Iterator[LockedPackage]:
    for entry in document.get("package", ()):
        source, markers = entry.get("source", {}), entry.get("markers")
        marker = _any_of(list(markers.values())) if isinstance(markers, dict) else markers
        # An entry that only an extra needs is locked all the same.
        if not marker or "extra" in marker:
            marker = _python_marker(entry.get("python-versions", ""))
        kind, address = source.get("type"), source.get("url", "")
        package = _package(entry["name"], entry["version"], marker, address if kind == "url" else "")
        if kind == "git":
            commit = source.get("resolved_reference") or source["reference"]
            yield _from_git(package, address, commit, source.get("subdirectory"))
        elif kind not in ("directory", "file"):
            yield replace(package, index=address) if kind == "legacy" else package


def _pdm(document: Document) -> Iterator[LockedPackage]:
    for entry in document.get("package", ()):
        marker = entry.get("marker") or _python_marker(entry.get("requires_python", ""))
        package = _package(entry["name"], entry.get("version"), marker, entry.get("url", ""))
        if "git" in entry:
            yield _from_git(package, entry["git"], entry["revision"], entry.get("subdirectory"))
        elif "path" not in entry and not package.url.startswith("file:"):
            yield package


def _pylock(document: Document) -> Iterator[LockedPackage]:
    for entry in document["packages"]:
        url, vcs = lookup(entry, "archive", "url") or "", entry.get("vcs")
        package = _package(entry["name"], entry.get("version"), entry.get("marker", ""), url, entry.get("index", ""))
        if vcs and vcs["type"] == "git" and "url" in vcs:
            yield _from_git(package, vcs["url"], vcs["commit-id"], vcs.get("subdirectory"))
        elif url or not entry.keys() & {"vcs", "directory", "archive"}:
            yield package


def _pipenv(document: Document) -> Iterator[LockedPackage]:
    indexes = {source.get("name"): source["url"] for source in document["_meta"].get("sources", ())}
    for name, entry in (item for key, group in document.items() if key != "_meta" for item in group.items()):
        url, index = entry.get("file", ""), indexes.get(entry.get("index"), "")
        if "git" in entry and "ref" in entry:
            package = _package(name, None, entry.get("markers", ""))
            yield _from_git(package, entry["git"], entry["ref"], entry.get("subdirectory"))
        elif "path" not in entry and ("version" in entry or url.startswith("http")):
            yield _package(name, entry.get("version", "").lstrip("="), entry.get("markers", ""), url, index)


FORMATS = {
    "uv.lock": LockFormat("uv", _uv, ("version",), 1, ("requires-python",), "uv lock"),
    "poetry.lock": LockFormat(
        "poetry", _poetry, ("metadata", "lock-version"), 2, ("metadata", "python-versions"), "poetry lock"
    ),
    "pdm.lock": LockFormat("pdm", _pdm, ("metadata", "lock_version"), 4, ("metadata", "requires_python"), "pdm lock"),
    "pylock.toml": LockFormat("pylock", _pylock, ("lock-version",), 1, ("requires-python",), "pip lock"),
    "Pipfile.lock": LockFormat(
        "pipenv", _pipenv, ("_meta", "pipfile-spec"), 6, ("_meta", "requires", "python_version"), "pipenv lock"
    ),
}
"""By file name, in the order in which they count if a project has several."""
