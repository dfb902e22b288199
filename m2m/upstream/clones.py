"""The bare repositories that m2m keeps in its cache. One that a killed run left incomplete is cloned again."""

import hashlib
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from m2m.git import Repo
from m2m.git.repo import Done
from m2m.util.cache import mark_used
from m2m.util.errors import InputError, M2MError, RunError
from m2m.util.files import write_atomic
from m2m.util.locks import locked
from m2m.util.progress import Progress
from m2m.util.urls import without_credentials

_SEAL = "m2m-seal-1"
_SEALED = ("HEAD", "config", "packed-refs", "refs/**/*", "objects/info/alternates", "objects/pack/pack-*")
_ENGLISH = {"LANGUAGE": "en"}
"""For the commands whose messages are read."""
_DAMAGE = re.compile(r"corrupt|inflate|packed object|bad object|delta base|unable to read|pack-\w+\.(?:pack|idx)")
CONFIG = {
    "fetch.unpackLimit": "1",  # every object is in a pack, and so under the seal
    "fetch.output": "full",  # the form in which a forced update is looked for
    "gc.pruneExpire": "never",  # an anchor outlives a force-push
    "gc.packRefs": "false",
    "gc.autoDetach": "false",  # no git works on after the lock is released
    "maintenance.autoDetach": "false",
    "http.lowSpeedLimit": "1",  # a dead connection ends in an error, not a hang
    "http.lowSpeedTime": "300",
}


class BareRepo(Repo):
    """A bare repository whose path is passed to every git command.

    `safe.bareRepository` may demand that. Without it, git would also search the folders above a broken one.
    """

    def attempt(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> Done:
        return super().attempt(*args, stdin=stdin, env={"GIT_DIR": str(self.path.absolute()), **(env or {})})


@dataclass(frozen=True)
class Clone:
    path: Path
    url: str
    """Its remote `origin`."""
    progress: Progress

    @classmethod
    def named(cls, key: str, url: str, cache: Path, progress: Progress) -> "Clone":
        name = re.sub(r"[^\w.-]", "_", url.rstrip("/").rpartition("/")[2].removesuffix(".git"))[:40]
        digest = hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()[:16]
        return cls(cache / "upstreams" / f"{name}-{digest}.git", url, progress)

    @property
    def label(self) -> str:
        return without_credentials(self.url)

    def ensure(self, create: Callable[[Path], None]) -> bool:
        """Make the repository with `create`, unless an intact one is here. Returns whether it was made."""
        if self._sealed():
            mark_used(self.path)
            return False
        with self._locked():
            if self._sealed():
                return False
            if self._sound():
                self._seal()
                return False
            draft = self.path.with_suffix(".draft")
            _remove(draft)
            create(draft)
            if self.path.exists():
                self.progress.notice(f"The cached copy of {self.label} was damaged, and has been made again.")
                _remove(self.path)
            draft.rename(self.path)
            self._seal()
            return True

    def repair(self, said: str) -> bool:
        """Clone again if git reported damage and a check confirms it. Returns whether that was done.

        A failing disk changes neither the size nor the time of a file, and so leaves the seal whole.
        """
        if not _DAMAGE.search(said):
            return False
        (self.path / _SEAL).unlink(missing_ok=True)
        return self.ensure(self.download)

    def download(self, draft: Path) -> None:
        options = [f"--config={key}={value}" for key, value in CONFIG.items()]
        with self.progress.step(f"Cloning {self.label}"):
            # Before 2.38.2, git refuses --origin together with --bare.
            command = ("-c", "clone.defaultRemoteName=origin", "clone", "--bare", "-q", *options)
            done = Repo(draft.parent).attempt(*command, "--", self.url, str(draft), env=_ENGLISH)
        if done.code:
            raise self._failure("clone", done.stderr)

    def fetch(self, *args: str) -> str:
        """Run `git fetch`, and return what it says about each ref."""
        with self._locked(), self.progress.step(f"Fetching {self.label}"):
            for stale in [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")]:
                stale.unlink()
            done = BareRepo(self.path).attempt("fetch", "--no-tags", "--no-write-fetch-head", *args, env=_ENGLISH)
            if done.code:
                raise self._failure("fetch", done.stderr)
            self._seal()
            return done.stderr

    def set_refs(self, listing: bytes) -> None:
        """Take over another repository's refs, given as lines of object id and name."""
        packed = self.path / "packed-refs"
        if not packed.exists() or packed.read_bytes() != listing:
            with self._locked():
                write_atomic(packed, listing)
                self._seal()

    def _failure(self, action: str, stderr: str) -> M2MError:
        cause = without_credentials(f"Cannot {action} the upstream {self.url}:\n{stderr}")
        if action == "clone" and re.search(r"not found|not appear to be a git repository|not exist", stderr):
            return InputError(cause, "Correct `upstream.repo` or --upstream.")
        return RunError(cause, "Check the address, the network and git's credentials for that host.")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with locked(self.path.with_suffix(".lock"), f"the cached copy of {self.label}", self.progress):
            yield

    def _stamps(self) -> set[str]:
        stats = {str(file.relative_to(self.path)): file.stat() for glob in _SEALED for file in self.path.glob(glob)}
        return {f"{name!a} {stat.st_size} {stat.st_mtime_ns}" for name, stat in stats.items()}

    def _seal(self) -> None:
        """Record the files as git left them, so that later runs can trust them without the cost of `fsck`."""
        write_atomic(self.path / _SEAL, "\n".join(sorted(self._stamps())))

    def _sealed(self) -> bool:
        try:
            recorded = set((self.path / _SEAL).read_text().splitlines())
            return bool(recorded) and recorded <= self._stamps()
        except (OSError, ValueError):
            return False

    def _sound(self) -> bool:
        if not self.path.is_dir():
            return False
        repo = BareRepo(self.path)
        if repo.attempt("config", "remote.origin.url").stdout.decode(errors="replace").strip() != self.url:
            return False
        return repo.attempt("fsck", "--no-dangling", "--no-progress").code == 0


@dataclass(frozen=True, kw_only=True)
class CachedRepo(BareRepo):
    """A downloaded clone, which is made again if a command finds it damaged."""

    clone: Clone

    def attempt(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> Done:
        done = super().attempt(*args, stdin=stdin, env=env)
        return super().attempt(*args, stdin=stdin, env=env) if self.clone.repair(done.stderr) else done


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
