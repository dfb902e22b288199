"""Building the upstream's wheels at a commit, and keeping them in the cache."""

import importlib.metadata
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from m2m.git import Repo
from m2m.git.export import borrow_history
from m2m.git.full_export import export_in_full
from m2m.testrun.environments.commands import BuildCommands
from m2m.testrun.environments.context import BuildContext
from m2m.testrun.environments.dates import commit_day
from m2m.testrun.environments.errors import BuildError
from m2m.testrun.plan import digest
from m2m.util.cache import mark_used
from m2m.util.locks import locked

_MEDIA = re.compile(r"^docs?/.*\.(png|jpe?g|gif|svg|webp|mp4|pdf)$")


@dataclass(frozen=True)
class UpstreamWheels:
    context: BuildContext
    commands: BuildCommands
    commit: str
    python: str
    """Tells the interpreter from any other."""

    @property
    def source(self) -> Path:
        return self.commands.slot / "source"

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that goes into a wheel. Many builds take their version from the nearest tag."""
        described = self.context.upstream().attempt("describe", "--tags", "--always", self.commit).stdout
        return digest(self.commit, described, self.python, self.commands.fingerprint)

    def wheel(self, folder: str) -> Path:
        """The wheel of the distribution in a folder of the upstream."""
        entry = self.context.cache / "wheels" / f"{self.commit}-{digest(self.fingerprint, folder)}"
        with locked(entry.with_suffix(".lock"), "a build of the upstream", self.context.progress):
            if not any(map(zipfile.is_zipfile, entry.glob("*.whl"))):
                shutil.rmtree(entry, ignore_errors=True)
                self.check_out()
                self._build(self.source / folder, entry)
        mark_used(entry)
        return next(entry.glob("*.whl"))

    def _build(self, source: Path, entry: Path) -> None:
        """With the newest build tools, or else with those of the commit's day, which an old `setup.py` may need."""
        options = ("--python", str(self.commands.python), *self.commands.rules.uv_arguments(), "-o", str(entry))
        try:
            self.commands.uv("build", "--wheel", *options, str(source))
        except BuildError as error:
            day = commit_day(self.context.upstream(), self.commit)
            try:
                self.commands.uv("build", "--wheel", "--exclude-newer", str(day), *options, str(source))
            except BuildError:
                raise error from None

    def check_out(self) -> None:
        """Write the source, unless it is there, with its history and tags."""
        if self.source.exists():
            return
        repo, store = self.context.upstream(), self.context.cache / "submodules"
        try:
            omitted = export_in_full(repo, self.commit, self.source, lambda path: not _MEDIA.match(path), store)
            borrow_history(repo, self.commit, self.source)
            names = "".join(f"{path}\0" for path in omitted).encode(errors="surrogateescape")
            Repo(self.source).run("update-index", "--skip-worktree", "-z", "--stdin", stdin=names)
        except BaseException:
            self.remove_source()
            raise

    def remove_source(self) -> None:
        shutil.rmtree(self.source, ignore_errors=True)


@contextmanager
def opened(wheel: Path) -> Iterator[importlib.metadata.Distribution]:
    """A wheel's metadata."""
    with zipfile.ZipFile(wheel) as archive:
        info = next(each for each in zipfile.Path(archive).iterdir() if each.name.endswith(".dist-info"))
        yield importlib.metadata.PathDistribution(info)
