"""Running uv and the user's install commands, for one virtual environment."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from uv import find_uv_bin

from m2m.testrun.environments.environment import expand
from m2m.testrun.environments.errors import BuildError
from m2m.testrun.plan import digest
from m2m.testrun.runners.process import Supervisor
from m2m.upstream.index_rules import IndexRules
from m2m.util.ansi import strip_ansi
from m2m.util.urls import without_credentials
from m2m.util.variables import inherited_variables

# The variables that change what uv picks, or what a compiler or a build backend makes.
_AFFECTS_BUILDS = re.compile(
    r"UV_(?!.*(INDEX|TOKEN|_DIR))|(CC|CXX|\w*FLAGS)$|CMAKE_|CUDA_HOME|SETUPTOOLS_|\w+_PRETEND_"
)
_NO_DATES = "is missing an upload date"
_OTHER_PYTHON = re.compile(r"(?i)current Python version|requires Python|No interpreter found|Python (ABI|version) tag")
_SET_PYTHON = "Set `tests.python_version` to a Python that the project and the upstream allow, and install it."
_SET_PACKAGES = (
    "Name what the tests need in `tests.dependencies` or `tests.requirements`, give your own steps in "
    "`tests.install`, or name an environment that works in `tests.python`."
)


@dataclass(frozen=True)
class BuildCommands:
    supervisor: Supervisor
    slot: Path
    """The cache entry that holds the environment."""
    folder: Path
    """The copy of the downstream, where every command starts."""
    extra_variables: Mapping[str, str]

    @property
    def venv(self) -> Path:
        return self.slot / "venv"

    @property
    def python(self) -> Path:
        return self.venv / "bin/python"

    @cached_property
    def rules(self) -> IndexRules:
        return IndexRules.read(self.folder, self._variables)

    @property
    def fingerprint(self) -> str:
        """A digest of the variables and index settings that a build depends on."""
        names = {*filter(_AFFECTS_BUILDS.match, self._variables), *self.extra_variables} - {"M2M_LANE", "PATH"}
        chosen = {name: self._variables[name].encode(errors="replace") for name in names}
        return digest(chosen, self.extra_variables.get("PATH"), self.rules.fingerprint)

    def pip(self, verb: str, *args: str, alone: str = "", python: Path | None = None) -> None:
        """Run `uv pip VERB` with the index rules. `alone` names the package, if one is taken with no dependencies."""
        target = ("--python", str(python or self.python), *(["--no-deps"] if alone else []))
        self.uv("pip", verb, *target, *self.rules.uv_arguments(alone), *args)

    def uv(self, *args: str) -> str:
        # Only a warning tells that an index has no dates.
        quiet = [] if "--exclude-newer" in args or args[0] == "python" else ["--quiet"]
        return self.run([find_uv_bin(), *quiet, *args], f"uv {' '.join(args[: 1 + (args[0] == 'pip')])}")

    def run(self, command: Sequence[str], title: str) -> str:
        """The end of a command's output. If it fails, this raises with its words and a remedy."""
        variables = {**self._variables, **self.rules.uv_variables}
        code, output = self.supervisor.run(command, self.folder, variables, self.slot / "run/install.log")
        if not code:
            return output
        said = re.sub(r"(?m)^warning: .*", "", without_credentials(strip_ansi(output)))
        said = " ".join(said.replace(f"{self.slot}/", "").split())
        said = said if len(said) < 700 else f"{said[:350]} ... {said[-350:]}"
        if _NO_DATES in output and "exclude-newer" in output:
            cause = f"A package index gives no upload dates, so versions cannot be chosen by date: {said}"
            raise BuildError(cause, "Commit a lock file, or use an index that gives them.")
        raise BuildError(f"`{title}` failed: {said}", _SET_PYTHON if _OTHER_PYTHON.search(output) else _SET_PACKAGES)

    @cached_property
    def _variables(self) -> dict[str, str]:
        variables = inherited_variables()
        variables.pop("PYTHONPATH", None)
        variables["VIRTUAL_ENV"] = str(self.venv)
        variables["PATH"] = f"{self.python.parent}:{variables.get('PATH', '')}:{Path(find_uv_bin()).parent}"
        return variables | expand(self.extra_variables, variables)
