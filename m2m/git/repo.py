"""One repository on disk, and the git commands that every stage needs."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from m2m.errors import InputError, RunError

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
_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}


class GitError(RunError):
    """A git command failed where that was not expected."""


@dataclass(frozen=True)
class Done:
    code: int
    stdout: bytes
    stderr: str


def forget_inherited_repository() -> None:
    for name in _REPOSITORY_VARIABLES:
        os.environ.pop(name, None)


@dataclass(frozen=True)
class Repo:
    """A working tree or a bare repository. It keeps no process open, so it needs no closing."""

    path: Path

    @classmethod
    def containing(cls, folder: Path) -> "Repo":
        done = cls(folder).attempt("rev-parse", "--show-toplevel")
        if done.code:
            raise InputError(
                f"{folder} is not in a git working tree: {done.stderr}", "Run m2m inside the downstream repository."
            )
        return cls(Path(os.fsdecode(done.stdout).rstrip("\n")))

    def attempt(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> Done:
        """Run git, whatever its exit code. Secrets go in `env`, never in `args`."""
        # GitPython takes a tenth of a second to import, which `--help` should not pay.
        try:
            from git.cmd import Git
        except ImportError as error:
            raise RunError("git was not found.", "Install git and put it on the PATH.") from error
        handle = Git(self.path).execute(
            ["git", *args], as_process=True, istream=subprocess.PIPE, env={**_ENVIRONMENT, **(env or {})}
        )
        assert handle.proc is not None
        stdout, stderr = handle.proc.communicate(stdin)
        return Done(handle.proc.returncode, stdout, stderr.decode(errors="replace").strip())

    def raw(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        done = self.attempt(*args, stdin=stdin, env=env)
        if done.code:
            raise GitError(f"git {args[0]} failed in {self.path}: {done.stderr}")
        return done.stdout

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        """git's output as text, without its last line end. Paths in it are fit for the file system."""
        return os.fsdecode(self.raw(*args, stdin=stdin, env=env)).removesuffix("\n")

    def find_commit(self, ref: str) -> str | None:
        done = self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        return None if done.code else done.stdout.decode().strip()

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", older, newer).code == 0

    def files_at(self, commit: str) -> dict[str, str]:
        """The blob id of each regular file, by path."""
        entries = (entry.partition("\t") for entry in self.run("ls-tree", "-r", "-z", commit).split("\0"))
        return {path: meta.rpartition(" ")[2] for meta, _, path in entries if meta.startswith("100")}

    def working_files(self) -> list[str]:
        """The paths that are tracked, or untracked and not ignored. Some may have been deleted."""
        listing = self.run("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted(set(filter(None, listing.split("\0"))))

    def read_file(self, commit: str, path: str) -> bytes | None:
        done = self.attempt("cat-file", "blob", f"{commit}:{path}")
        return None if done.code else done.stdout

    def read_blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        """Many blobs through one process."""
        wanted = list(dict.fromkeys(ids))
        if not wanted:
            return {}
        output = self.raw("cat-file", "--batch", stdin="\n".join(wanted).encode() + b"\n")
        blobs, position = {}, 0
        for blob in wanted:
            start = output.index(b"\n", position) + 1
            header = output[position:start].split()
            if header[1] != b"blob":
                raise GitError(f"{self.path} lacks the object {blob}.", "Fetch the repository again, or repair it.")
            blobs[blob] = output[start : start + int(header[2])]
            position = start + int(header[2]) + 1
        return blobs
