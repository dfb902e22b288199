"""A pin that is an entry of a lock file. Only the lock's own tool writes one, since its hashes and needs change too."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from uv import find_uv_bin

from m2m.project.lockfiles import LockedPackage, locked_for, read_lock
from m2m.project.lockfiles.read import format_of
from m2m.semantic.gates.versions import parse_version
from m2m.util.ansi import strip_ansi
from m2m.util.errors import InputError, RunError
from m2m.util.files import decode_text, write_atomic
from m2m.util.run_cache import run_cache
from m2m.util.urls import without_credentials
from m2m.util.variables import inherited_variables

_HEADER = re.compile(r"\A(?:#.*\n)*?#[ \t]+((?:uv pip compile|uv export|pip-compile)\b.*)")
_LOCKING_TOOLS = ("uv", "pipenv", "poetry", "pdm")
_MANIFESTS = ("pyproject.toml", "Pipfile")
_OWN_COMMAND = "name a command that moves it in `anchor.command`"
_TIMEOUT = 1800
_read_lock = run_cache(8)(read_lock)


def is_lock(file: str, data: bytes) -> bool:
    """Whether a tool wrote the file: a lock, or requirements whose header names the command that made them."""
    return format_of(file) is not None or bool(_recorded_command(data))


def program_for(file: str, data: bytes, command: Sequence[str]) -> str:
    """The program that moves a lock's entries, or "" if none is known. `command` is the setting `anchor.command`."""
    tool = form.tool if (form := format_of(file)) else ""
    words = command or ([tool] if tool in _LOCKING_TOOLS else _recorded_command(data))
    return words[0] if words else ""


def find_entry(file: str, data: bytes, names: Iterable[str]) -> LockedPackage | None:
    """The lock's entry for the first of the normalized names that it has."""
    lock = _read_lock(file, data)
    entries = {each.name: each for each in lock.packages} | locked_for([lock], {})
    return next((entries[name] for name in names if name in entries), None)


def value_of(entry: LockedPackage) -> str:
    return entry.commit or str(entry.version or entry.url)


def holds(entry: LockedPackage, value: str) -> bool:
    return value == entry.commit or (entry.version is not None and entry.version == parse_version(value))


@dataclass(frozen=True)
class LockMove:
    """Moving one entry of the lock `file` to `value`."""

    root: Path
    file: str
    entry: LockedPackage
    value: str
    command: Sequence[str]
    """The setting `anchor.command`, which replaces the usual commands of the lock's tool."""

    def edits(self, pending: Mapping[str, bytes]) -> dict[str, bytes]:
        """The files as the tool writes them, once the `pending` edits are made. The working tree ends up as it was."""
        beside = (PurePosixPath(self.file).with_name(name).as_posix() for name in (*_MANIFESTS, "uv.lock"))
        watched = [file for file in dict.fromkeys([self.file, *pending, *beside]) if (self.root / file).is_file()]
        before = self._read(watched)
        try:
            self._write(pending)
            self._run_tool({file: pending.get(file, before[file]) for file in watched if file.endswith(_MANIFESTS)})
            after = self._read(watched)
        finally:
            self._write(before)
        moved = find_entry(self.file, after[self.file], [self.entry.name])
        if moved is None or not holds(moved, self.value):
            got = f"has it at {value_of(moved)}" if moved else "lacks it"
            raise InputError(f"Asked for {self.entry.name} {self.value}, the new {self.file} {got}.", self._remedy)
        return {file: data for file, data in after.items() if data != before[file]}

    @property
    def _remedy(self) -> str:
        return (
            f"Let the project's requirements allow {self.value}. "
            f"If a file pins {self.entry.name} exactly, list that file in `anchor.copies`."
        )

    def _run_tool(self, manifests: Mapping[str, bytes]) -> None:
        name, data = self.entry.name, (self.root / self.file).read_bytes()
        # Which commit a tool takes is said by the project's requirement, which has been edited by now.
        wanted = name if self.entry.commit else f"{name}=={parse_version(self.value)}"
        tool = form.tool if (form := format_of(self.file)) else ""
        if self.command:
            self._run(*(word.replace("{package}", name).replace("{version}", self.value) for word in self.command))
        elif tool == "uv":
            self._run("uv", "lock", "--upgrade-package", wanted)
        elif tool == "pipenv":
            self._run("pipenv", "upgrade", "--lock-only", wanted)
        elif tool in ("poetry", "pdm"):
            # Neither can update to a given version. So it is required for a moment, and the next lock keeps it.
            verb = "update" if self.entry.commit else "add"
            self._run(tool, verb, "--lock" if tool == "poetry" else "--no-sync", wanted)
            self._write(manifests)
            self._run(tool, "lock", *self._keeping_options(tool))
        elif words := _recorded_command(data):
            # pip-compile leaves out only its default. uv's output may have been redirected.
            has_output = words[0] != "uv" or any(word.startswith(("-o", "--output-file")) for word in words)
            output = [] if has_output else [f"--output-file={self.file}"]
            upgrade = [] if {"--frozen", "--locked"} & set(words) else ["--upgrade-package", wanted]
            self._run(*words, *output, *upgrade, folder=self.root)
        else:
            raise InputError(f"{self.file} does not say which tool wrote it.", f"To move {name}, {_OWN_COMMAND}.")

    def _keeping_options(self, tool: str) -> list[str]:
        """The options with which `lock` keeps the versions. Poetry 2 does so unasked, and refuses Poetry 1's."""
        if tool == "pdm":
            return ["--update-reuse"]
        return ["--no-update"] if "--no-update" in self._run(tool, "lock", "--help") else []

    def _run(self, program: str, *args: str, folder: Path | None = None) -> str:
        folder = folder or (self.root / self.file).parent
        path = shutil.which(folder / program if "/" in program else program) or (program == "uv" and find_uv_bin())
        if not path:
            raise InputError(
                f"{self.file} is moved with `{program}`, which is not on the PATH.", f"Install it, or {_OWN_COMMAND}."
            )
        shown = without_credentials(shlex.join([program, *args]))
        try:
            done = subprocess.run(
                [path, *args],
                cwd=folder,
                env=inherited_variables(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=_TIMEOUT,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise RunError(f"`{shown}` did not end in {_TIMEOUT // 60} minutes.", "Try it by hand.") from None
        said = " ".join(without_credentials(strip_ansi(done.stdout.decode(errors="replace"))).split())
        if done.returncode:
            raise RunError(f"`{shown}` failed, and {self.file} stays as it was: {said[-700:]}", self._remedy)
        return said

    def _read(self, files: Iterable[str]) -> dict[str, bytes]:
        return {file: (self.root / file).read_bytes() for file in files}

    def _write(self, contents: Mapping[str, bytes]) -> None:
        for file, data in contents.items():
            if not (path := self.root / file).is_file() or path.read_bytes() != data:
                write_atomic(path, data)


def _recorded_command(data: bytes) -> list[str]:
    """The command that uv or pip-tools has written at the top of its output, as its way of saying how to redo it."""
    header = _HEADER.match(decode_text(data[:4000]))
    try:
        return shlex.split(header[1]) if header else []
    except ValueError:
        return []
