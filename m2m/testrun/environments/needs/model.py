"""What one place in a project says that its tests need."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

NOT_PASSED_ON = re.compile(r"PYTHON(?!PATH|WARNINGS)|PIP_|UV_|COVERAGE_|VIRTUAL_?ENV|(PATH|HOME)$")
"""The project's variables that would undo how m2m sets up a lane."""
TEST_NAME = re.compile(r"(?i)(unit[-_]?)?test(s|ing)?([-_](deps|dependencies|requirements))?|pytest")
"""The name of a group, extra, environment or file that is for tests."""
DEV_NAME = re.compile(r"(?i)dev(el|elop|elopment)?")
ALL = "*"
"""Stands for every extra or group."""


@dataclass(frozen=True)
class Needs:
    lines: tuple[str, ...] = ()
    """As in a requirements file at the project's root."""
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.lines or self.extras or self.groups)

    def __add__(self, other: "Needs") -> "Needs":
        return Needs(
            tuple(dict.fromkeys(self.lines + other.lines)),
            tuple(dict.fromkeys(self.extras + other.extras)),
            tuple(dict.fromkeys(self.groups + other.groups)),
            {**self.variables, **other.variables},
            self.notes + other.notes,
        )


def strings(value: object) -> tuple[str, ...]:
    """The strings of a list in another tool's settings. Any other value has none."""
    return tuple(each for each in value if isinstance(each, str)) if isinstance(value, list) else ()


def table(value: object) -> dict[str, object]:
    """A table in another tool's settings, or an empty one for any other value."""
    return value if isinstance(value, dict) else {}
