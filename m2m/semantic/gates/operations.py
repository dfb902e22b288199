"""The operators, functions and methods that conditions on a version are written with.

The evaluator calls only what is listed here. It never imports or runs the code that it reads.
"""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import total_ordering
from typing import Any

from packaging.version import Version


@total_ordering
class LooseVersion:
    """Compares as the class of that name in `distutils`, which Python no longer ships."""

    def __init__(self, text: str) -> None:
        parts = (part for part in re.split(r"(\d+|[a-z]+|\.)", text) if part not in ("", "."))
        self.text, self.version = text, [int(part) if part.isdigit() else part for part in parts]

    def __repr__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return self.version == self._of(other).version

    def __lt__(self, other: object) -> bool:
        return self.version < self._of(other).version

    @staticmethod
    def _of(other: Any) -> "LooseVersion":
        return other if isinstance(other, LooseVersion) else LooseVersion(other)


@dataclass(frozen=True)
class InstalledDistribution:
    """What `importlib.metadata` and `pkg_resources` tell about the installed upstream."""

    version: str

    @property
    def parsed_version(self) -> Version:
        return Version(self.version)

    @property
    def metadata(self) -> dict[str, str]:
        return {"Version": self.version, "version": self.version}


def _is(left: object, right: object) -> bool:
    if not any(side is None or isinstance(side, bool) for side in (left, right)):
        raise TypeError("the identity of other values is up to the interpreter")
    return left is right


def _numbers_in(pattern: str, text: str) -> list[str]:
    if pattern not in (r"\d+", "[0-9]+"):
        raise ValueError("another pattern from the downstream's source could take any time")
    return re.findall(pattern, text)


OPERATORS: dict[str, Callable[..., Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Is": _is,
    "IsNot": lambda left, right: not _is(left, right),
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "In": lambda item, items: item in items,
    "NotIn": lambda item, items: item not in items,
    "Add": operator.add,
    "Join": lambda *pieces: "".join(map(str, pieces)),
}
"""By the names in `terms.Operation`."""

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"builtins.{function.__name__}": function for function in (int, float, str, tuple, list, len)},
    "re.findall": _numbers_in,
    "packaging.version.Version": Version,
    "packaging.version.parse": Version,
    "pkg_resources.parse_version": Version,
    "distutils.version.LooseVersion": LooseVersion,
    "looseversion.LooseVersion": LooseVersion,
}
_METADATA_READERS: dict[str, Callable[[str], Any]] = {
    "importlib.metadata.version": str,
    "importlib.metadata.distribution": InstalledDistribution,
    "importlib.metadata.metadata": lambda version: InstalledDistribution(version).metadata,
    "pkg_resources.get_distribution": InstalledDistribution,
    "pkg_resources.require": lambda version: [InstalledDistribution(version)],
}
STRING_METHODS = frozenset(
    {"split", "rsplit", "partition", "rpartition", "startswith", "endswith", "strip", "lstrip", "rstrip"}
    | {"removeprefix", "removesuffix", "isdigit", "lower", "join"}
)
ATTRIBUTES = frozenset(
    {"release", "major", "minor", "micro", "base_version", "public", "local", "pre", "dev", "post"}
    | {"is_prerelease", "is_devrelease", "is_postrelease", "version", "parsed_version", "metadata"}
)
"""Those of `Version` and of the classes above."""


def known_function(name: str) -> Callable[..., Any] | None:
    """The function with this dotted name. A vendored copy counts, such as `pip._vendor.packaging.version.parse`."""
    return next((function for known, function in _FUNCTIONS.items() if f".{name}".endswith(f".{known}")), None)


def metadata_reader(name: str) -> Callable[[str], Any] | None:
    """For a function that looks a distribution up by name: what it returns, given the installed version."""
    return _METADATA_READERS.get(name.replace("importlib_metadata.", "importlib.metadata."))
