"""Choosing the Python of a built environment."""

import json
import os
import platform
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from m2m.semantic.requirements import PYTHON, read_requirements
from m2m.testrun.environments.commands import BuildCommands
from m2m.testrun.environments.errors import BuildError
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.poetry import poetry_specifier
from m2m.testrun.environments.needs.tox import tox_pythons
from m2m.util.toml import lookup

# m2m's plugin for pytest runs on these.
_MINORS = [f"3.{minor}" for minor in range(8, 30)]
_DESCRIBE = (
    "import os, platform, sys; print(platform.python_version(), platform.python_implementation(), "
    "sys.implementation.name, os.path.realpath(sys.executable), sep='\\n')"
)


@dataclass(frozen=True)
class Interpreter:
    version: str
    implementation: str
    implementation_name: str
    path: str

    @classmethod
    def of(cls, commands: BuildCommands) -> "Interpreter":
        """The one behind a virtual environment."""
        output = commands.run([str(commands.python), "-I", "-S", "-c", _DESCRIBE], "python")
        return cls(*output.splitlines()[-4:])

    @property
    def minor(self) -> str:
        return _minor(self.version)

    @property
    def markers(self) -> dict[str, str]:
        """The marker variables in which it may differ from m2m's own Python."""
        return {
            "python_version": self.minor,
            "python_full_version": self.version,
            "implementation_name": self.implementation_name,
            "platform_python_implementation": self.implementation,
        }


def allowed_by(files: ProjectFiles) -> SpecifierSet:
    """The Pythons that the project allows."""
    declared = read_requirements(files.packaging).required(PYTHON)
    poetry = lookup(files.pyproject, "tool", "poetry", "dependencies", "python")
    return (declared.specifier if declared else SpecifierSet()) & poetry_specifier(str(poetry or "*"))


def preferred_by(files: ProjectFiles, of_its_time: bool) -> list[str]:
    """The minor versions that the project names, best first. `of_its_time` adds those that it says it is tested on."""
    named = f"{files.text('.python-version')} {lookup(files.toml('Pipfile'), 'requires', 'python_version')}"
    found = re.findall(r"(?<![\w.])3\.\d+", named)[:1]
    if of_its_time:
        classifiers = (re.findall(r"Python :: (3\.\d+)", files.text(name)) for name in files.packaging)
        tested = {*tox_pythons(files), *(minor for each in classifiers for minor in each)}
        own = _minor(platform.python_version())
        found += sorted(tested, key=lambda minor: (minor == own, Version(minor)), reverse=True)
    return found


def choose_python(
    limits: Mapping[str, SpecifierSet], preferred: Sequence[str], installed: Callable[[], Mapping[str, str]]
) -> str:
    """The path of a Python within every limit, or else a minor version for uv to fetch.

    A preferred one that is installed comes first, then m2m's own, then the installed one that is nearest to it.
    """
    own = platform.python_version()

    def fits(version: str) -> bool:
        return _minor(version) in _MINORS and all(each.contains(version, prereleases=True) for each in limits.values())

    if fits(own) and _minor(own) in (preferred[:1] or [_minor(own)]):
        return sys.executable
    wishes = [*preferred, *sorted(_MINORS, key=lambda minor: abs(Version(minor).minor - sys.version_info.minor))]
    found = {version: path for version, path in {**installed(), own: sys.executable}.items() if fits(version)}
    if found:
        return found[min(found, key=lambda version: (wishes.index(_minor(version)), version != own))]
    if minor := next((minor for minor in wishes if fits(f"{minor}.99")), None):
        return minor
    said = "; ".join(f"{who} needs {limit}" for who, limit in limits.items() if limit)
    raise BuildError(f"No Python from 3.8 on suits all: {said}.", "Widen `requires-python`, or choose another target.")


def installed_pythons(commands: BuildCommands) -> dict[str, str]:
    """The path of each CPython on this machine, by version. uv sees only those of pyenv's that are switched on."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    found = {path.parents[1].name: str(path) for path in pyenv.glob("versions/*/bin/python")}
    listing = commands.uv("python", "list", "--only-installed", "--output-format", "json", "cpython")
    for entry in (each for line in listing.splitlines() if line.startswith("[{") for each in json.loads(line)):
        if entry["variant"] == "default":
            found.setdefault(entry["version"], entry["path"])
    return {version: path for version, path in found.items() if re.fullmatch(r"3\.\d+\.\d+", version)}


def _minor(version: str) -> str:
    return ".".join(version.split(".")[:2])
