"""The indexes that a project names for Poetry, PDM or Pipenv, or in its requirements file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from m2m.upstream.index_rules import IndexRules, PackageIndex, checked_address, is_public
from m2m.upstream.index_settings import read_index_toml
from m2m.util.files import read_text
from m2m.util.toml import lookup
from m2m.util.urls import without_credentials

_OPTION = re.compile(r"^[ \t]*(?:-i|--(extra-)?index-url)[ \t=]*(\w+://\S+)", re.MULTILINE)
_Table = dict[str, Any]


def with_tool_indexes(rules: IndexRules, root: Path) -> IndexRules:
    """The rules for reading a release: those of uv and pip, and the indexes of the project's own tool."""
    pyproject, pipfile = read_index_toml(root / "pyproject.toml"), read_index_toml(root / "Pipfile")
    named = {str(source["name"]): source for source in _sources(pyproject, pipfile)}
    indexes = {name: PackageIndex(url, name) for name, source in named.items() if (url := _usable(source["url"]))}
    first = [index for name, index in indexes.items() if _priority(named[name]) in ("primary", "default")]
    last = [index for name, index in indexes.items() if _priority(named[name]) in ("supplemental", "secondary")]
    pins = {package: [("", indexes[name])] for package, name in _pins(pyproject, pipfile) if name in indexes}
    file = root / "requirements.txt"
    options = _OPTION.findall(read_text(file)) if file.is_file() else []
    first += [PackageIndex(url) for _, given in options if (url := _usable(given))]
    return replace(
        rules,
        indexes=(*rules.indexes, *first),
        last_resorts=tuple(last),
        # pip takes a version from any of its indexes.
        first_index_only=rules.first_index_only and not any(extra for extra, _ in options),
        sources={**pins, **rules.sources},
    )


def _sources(pyproject: _Table, pipfile: _Table) -> Iterator[_Table]:
    """Each source with a name and an address."""
    listed = [source for tool in ("poetry", "pdm") for source in _tables(lookup(pyproject, "tool", tool, "source"))]
    # Pipenv asks only the first, unless a package names another.
    pipenv = _tables(pipfile.get("source"))
    listed += [*pipenv[:1], *(source | {"priority": "explicit"} for source in pipenv[1:])]
    return (each for each in listed if {"name", "url"} <= each.keys())


def _pins(pyproject: _Table, pipfile: _Table) -> Iterator[tuple[str, str]]:
    """Each package that names its source, with that name."""
    poetry = lookup(pyproject, "tool", "poetry")
    groups = [poetry, *_tables(lookup(poetry, "group"))]
    lists = [*(lookup(each, "dependencies") for each in groups), pipfile.get("packages"), pipfile.get("dev-packages")]
    for package, entry in (item for each in lists if isinstance(each, dict) for item in each.items()):
        if source := lookup(entry, "source") or lookup(entry, "index"):
            yield canonicalize_name(package), str(source)


def _tables(value: object) -> list[_Table]:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [item for item in items if isinstance(item, dict)]


def _priority(source: _Table) -> str:
    return str(source.get("priority") or ("secondary" if source.get("secondary") else "primary"))


def _usable(url: object) -> str:
    """An address, less a login that is a variable. Empty for the public index, which this machine may mirror.

    No variable is filled in, since a pull request could ask for any.
    """
    plain = without_credentials(str(url)) if "$" in str(url) else str(url)
    return "" if "$" in plain or "://" not in plain or is_public(plain) else checked_address(plain)
