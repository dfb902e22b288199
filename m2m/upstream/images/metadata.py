"""What the files in a `.dist-info` or `.egg-info` folder say."""

import csv
import re
from collections.abc import Iterable

_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,200}", re.ASCII)
_VERSION = re.compile(r"[A-Za-z0-9][\w.!+~-]{0,200}", re.ASCII)
_MODULE_FILE = re.compile(r"(\w+)\.(?:py|(?:[\w-]+\.)?(?:so|pyd))")


def identity(metadata: str) -> tuple[str, str]:
    """The name and version in METADATA or PKG-INFO. Either is empty if it is absent or malformed."""
    headers = metadata.partition("\n\n")[0]
    fields = dict(reversed(re.findall(r"^(name|version):(.*)$", headers.lower(), re.MULTILINE)))
    return _valid(fields.get("name", ""), fields.get("version", ""))


def identity_of_folder(folder: str) -> tuple[str, str]:
    """The name and version in a folder name such as `lib-1.14.0.dist-info` or `six-1.16.0-py3.11.egg-info`."""
    name, version, *_ = [*folder.rpartition(".")[0].split("-"), ""]
    return _valid(name, version)


def _valid(name: str, version: str) -> tuple[str, str]:
    name, version = name.strip(), version.strip()
    return name if _NAME.fullmatch(name) else "", version if _VERSION.fullmatch(version) else ""


def modules_in_record(record: str) -> tuple[str, ...]:
    """The import names in a RECORD. A namespace is shared, so `google/protobuf/` gives `google.protobuf`."""
    try:
        return modules_in_paths([row[0] for row in csv.reader(record.splitlines()) if row])
    except csv.Error:
        return ()


def modules_in_paths(paths: Iterable[str]) -> tuple[str, ...]:
    """The import names of the files that a distribution installs."""
    matches = ((folders, _MODULE_FILE.fullmatch(file)) for *folders, file in (path.split("/") for path in paths))
    modules = _importable((*folders, match[1]) for folders, match in matches if match)
    packages = {module[:-1] for module in modules if module[-1] == "__init__"}
    return tuple(sorted({".".join(_outermost(module, packages)) for module in modules}))


def modules_in_top_level(text: str) -> tuple[str, ...]:
    return tuple(sorted(".".join(module) for module in _importable(tuple(line.split("/")) for line in text.split())))


def _importable(modules: Iterable[tuple[str, ...]]) -> set[tuple[str, ...]]:
    return {module for module in modules if len(module) < 100 and all(part.isidentifier() for part in module)}


def _outermost(module: tuple[str, ...], packages: set[tuple[str, ...]]) -> tuple[str, ...]:
    return next((module[:depth] for depth in range(1, len(module)) if module[:depth] in packages), module)
