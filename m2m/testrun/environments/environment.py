"""An interpreter, a copy of the downstream and one version of the upstream: all that pytest needs to run."""

import os
import shutil
import site
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from m2m.testrun.runners.process import STANDALONE
from m2m.util.variables import inherited_variables

# These describe m2m's own process, or point past the scratch home folder.
_DROPPED = (
    "PYTEST_CURRENT_TEST",
    "PYTEST_XDIST_",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONPATH",
    "PYTHONSAFEPATH",
    "VIRTUAL_ENV",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
)


@dataclass(frozen=True)
class InstalledPackage:
    version: str
    modules: frozenset[str]
    """Its top-level import names."""


@dataclass(frozen=True)
class Environment:
    python: Path
    folder: Path
    """The copy of the downstream, where pytest starts."""
    scratch: Path
    packages: tuple[str, ...]
    """The upstream's import names."""
    upstream_home: Path
    """The folder from under which they must be imported."""
    upstream_path: tuple[Path, ...]
    """Entries for the import path, where the upstream is not installed."""
    downstream_path: tuple[Path, ...]
    extra_variables: Mapping[str, str]
    installed: Mapping[str, InstalledPackage] = field(default_factory=dict)
    """What m2m installed, by name."""
    notes: tuple[str, ...] = ()
    """What the user should know about how its packages were chosen."""
    log_name: str = "pytest.log"

    @property
    def log(self) -> Path:
        return self.scratch / self.log_name

    @property
    def variables(self) -> dict[str, str]:
        inherited = inherited_variables()
        variables = {name: value for name, value in inherited.items() if not name.startswith(_DROPPED)}
        # Tests write to their home folder, so they get an empty one, but downloads and user packages stay shared.
        variables.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        variables.setdefault("PYTHONUSERBASE", site.getuserbase())
        variables["HOME"] = str(self.scratch / "home")
        variables["PATH"] = _joined([self.python.parent], inherited.get("PATH"))
        if (self.python.parent.parent / "pyvenv.cfg").exists():
            variables["VIRTUAL_ENV"] = str(self.python.parent.parent)
        variables |= expand(self.extra_variables, inherited | {"PATH": variables["PATH"]})
        first = [*self.upstream_path, *self.downstream_path, self.scratch / "plugin"]
        return variables | {"PYTHONPATH": _joined(first, variables.get("PYTHONPATH"))}

    def prepare(self) -> None:
        (self.scratch / "home").mkdir(exist_ok=True)
        (self.scratch / "plugin").mkdir(exist_ok=True)
        shutil.copy(STANDALONE / "m2m_stream.py", self.scratch / "plugin")

    def shorten(self, text: str) -> str:
        """Text without the folders that differ from lane to lane, so that their errors can be compared."""
        for folder in (self.folder, *self.upstream_path, self.scratch.parent):
            text = text.replace(f"{folder}/", "")
        return text


def expand(variables: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
    """Settings' variables, with `$NAME` replaced."""
    return {name: string.Template(value).safe_substitute(known) for name, value in variables.items()}


def _joined(first: Sequence[Path], rest: str | None) -> str:
    return os.pathsep.join([*map(str, first), *filter(None, [rest])])
