"""What a lock file says, whichever tool wrote it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from packaging.markers import Marker
from packaging.version import Version

from m2m.util.errors import InputError

MAX_LOCK_BYTES = 30_000_000


class LockFileError(InputError):
    """A lock file is damaged, or has a newer format than m2m reads."""


@dataclass(frozen=True)
class LockedPackage:
    """A package that comes from an index or a URL. The project itself and its local folders are not among them."""

    name: str
    """Normalized."""
    version: Version | None = None
    url: str = ""
    """Where it is not from an index: what follows the `@` of a requirement, such as `git+https://HOST/lib@SHA`."""
    commit: str = ""
    """The commit in `url`, for a package from git."""
    index: str = ""
    """The address of its index, if the lock names one."""
    marker: str = ""
    """Where it applies. A lock may have several versions of a package, for different Pythons or platforms."""

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.url, self.commit, self.index, self.marker)):
            raise TypeError(f"the entry of {self.name} has a value that is not text")

    def applies(self, environment: Mapping[str, str]) -> bool:
        """Whether its marker holds, given the marker variables that differ from this process's."""
        try:
            return not self.marker or Marker(self.marker).evaluate(environment)
        except (ValueError, KeyError):
            return True  # It asks about groups or other things that only its own tool knows.


@dataclass(frozen=True)
class LockFile:
    path: str
    tool: str
    """`uv`, `poetry`, `pdm`, `pylock`, `pipenv`, or `pip` for a requirements or constraints file."""
    packages: tuple[LockedPackage, ...]
    requires_python: str = ""
    """As the tool spells it."""


def locked_for(locks: Iterable[LockFile], environment: Mapping[str, str]) -> dict[str, LockedPackage]:
    """One entry for each package: from the first lock that has it, the newest version whose marker holds."""
    chosen: dict[str, LockedPackage] = {}
    for lock in locks:
        fitting = (package for package in lock.packages if package.applies(environment))
        oldest_first = sorted(fitting, key=lambda package: package.version or Version("0"))
        chosen = {package.name: package for package in oldest_first} | chosen
    return chosen
