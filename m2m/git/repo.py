"""One repository on disk, and the git commands that every stage needs."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from m2m.util.errors import InputError, RunError

# A hook inherits these from the git that started it; they would point our commands at the wrong repository.
_REPOSITORY_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
)
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_DEFAULT_REF_FORMAT": "files",  # In the repositories that it creates, m2m writes refs as files.
}
# Even plumbing commands run hooks: those in a folder, the file monitor, and in newer gits those that settings name.
_NO_HOOKS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=",
    *(f"hook.{event}.enabled=false" for event in ("post-index-change", "reference-transaction", "pre-auto-gc")),
)
_GIT = ("git", *(word for setting in _NO_HOOKS for word in ("-c", setting)))
FULL_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class GitError(RunError):
    """A git command failed where that was not expected."""


@dataclass(frozen=True)
class Done:
    """The exit code and output of a git command."""

    code: int
    stdout: bytes
    stderr: str


def forget_inherited_repository() -> None:
    """Drop the environment variables, such as GIT_DIR, that a git hook passes on to m2m."""
    for name in _REPOSITORY_VARIABLES:
        os.environ.pop(name, None)


@dataclass(frozen=True)
class Repo:
    """A working tree or a bare repository. It keeps no process open, so it needs no closing."""

    path: Path
    partial: bool = False
    """Whether objects that it lacks can be fetched from its remote `origin`."""

    @classmethod
    def containing(cls, folder: Path) -> "Repo":
        """The working tree that a folder is in."""
        done = cls(folder).attempt("rev-parse", "--show-toplevel")
        if done.code and "safe.directory" in done.stderr:
            raise InputError(
                f"git refuses the repository at {folder}, since another user owns it: {done.stderr}",
                "If you trust it, add it to git's `safe.directory`. A CI job in a container often needs that.",
            )
        if done.code:
            raise InputError(
                f"{folder} is not in a git working tree: {done.stderr}", "Run m2m inside the downstream repository."
            )
        return cls(Path(os.fsdecode(done.stdout).rstrip("\n")))

    def attempt(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> Done:
        """Run git without hooks, whatever its exit code. Secrets go in `env`, never in `args`."""
        # GitPython takes a tenth of a second to import, which `--help` should not pay.
        try:
            from git.cmd import Git
        except ImportError as error:
            raise RunError("git was not found.", "Install git and put it on the PATH.") from error
        handle = Git(self.path).execute(
            [*_GIT, *args], as_process=True, istream=subprocess.PIPE, env={**_ENVIRONMENT, **(env or {})}
        )
        assert handle.proc is not None
        stdout, stderr = handle.proc.communicate(stdin)
        return Done(handle.proc.returncode, stdout, stderr.decode(errors="replace").strip())

    def raw(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        """git's output as bytes. Raises GitError if git fails."""
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.code:
            raise GitError(f"git {args[0]} failed in {self.path}: {done.stderr}")
        return done.stdout

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        """git's output as text, without its last line end. It is decoded as file names are, so any path survives."""
        return os.fsdecode(self.raw(*args, stdin=stdin, env=env)).removesuffix("\n")

    def find_commit(self, ref: str) -> str | None:
        """The full SHA of the commit that a ref names, or None."""
        done = self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        commit = done.stdout.decode().strip()
        return commit if not done.code and FULL_SHA.fullmatch(commit) else None

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", older, newer).code == 0

    def merge_base(self, *commits: str) -> str | None:
        """The best common ancestor of the commits. None if this clone holds none."""
        return self.attempt("merge-base", *commits).stdout.decode().strip() or None

    def remote_url(self, name: str = "origin") -> str:
        """A remote's URL as it is configured, before any `insteadOf` rewrites it. Empty if there is no such remote."""
        return self.attempt("config", "--get", f"remote.{name}.url").stdout.decode(errors="replace").strip()

    def common_dir(self) -> Path:
        """The git directory that all the working trees of a repository share."""
        return (self.path / self.run("rev-parse", "--git-common-dir")).resolve()

    def files_at(self, commit: str) -> dict[str, str]:
        """The blob id of each regular file, by path."""
        entries = (entry.partition("\t") for entry in self.run("ls-tree", "-r", "-z", commit).split("\0"))
        return {path: meta.rpartition(" ")[2] for meta, _, path in entries if meta.startswith("100")}

    def working_files(self) -> list[str]:
        """The paths that are tracked, or untracked and not ignored. Some may have been deleted."""
        listing = self.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted(set(filter(None, listing.split("\0"))))

    def read_file(self, commit: str, path: str) -> bytes | None:
        """A file's content in a commit, or None if it is not there."""
        done = self.attempt("cat-file", "blob", f"{commit}:{path}")
        return None if done.code else done.stdout

    def read_blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        """The content of each blob, by its id. One git process reads them all."""
        wanted = list(dict.fromkeys(ids))
        if not wanted:
            return {}
        self.prefetch(wanted)
        output = self.raw("cat-file", "--batch", "--buffer", stdin=_lines(wanted))
        blobs, position = {}, 0
        for blob in wanted:
            start = output.index(b"\n", position) + 1
            header = output[position:start].split()
            if header[1] != b"blob":
                raise GitError(f"{self.path} lacks the object {blob}.", "Fetch the repository again, or repair it.")
            blobs[blob] = output[start : start + int(header[2])]
            position = start + int(header[2]) + 1
        return blobs

    def prefetch(self, ids: Iterable[str]) -> None:
        """Get the objects that a partial clone lacks in one fetch, where git would make one for each."""
        wanted = set(ids) if self.partial else set()
        if not wanted:
            return
        # Only `rev-list --missing` can ask whether an object is here without fetching it.
        asking = ("--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin")
        if missing := wanted - set(self.run("rev-list", *asking, stdin=_lines(wanted)).split()):
            fetch = ("fetch", "--no-tags", "--no-write-fetch-head", "--filter=blob:none", "--stdin", "origin")
            done = self.attempt("-c", "fetch.negotiationAlgorithm=noop", *fetch, stdin=_lines(missing))
            if done.code:
                raise GitError(
                    f"The upstream is a partial clone, and the files that it lacks could not be fetched: {done.stderr}",
                    "Check that its remote can be reached, or use a full clone.",
                )


def _lines(items: Iterable[str]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()
