"""Reading a pinned value, and changing it in all the files that hold it or in none."""

import os
import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from m2m.config.anchor import AnchorSettings, PinLocation
from m2m.git import Repo
from m2m.project.lockfiles import MAX_LOCK_BYTES, LockedPackage
from m2m.project.lockfiles.read import format_of
from m2m.project.pins.images import find_images, name_of
from m2m.project.pins.locks import LockMove, find_entry, holds, is_lock, program_for, value_of
from m2m.project.pins.requirements import find_requirements, has_hashes, is_requirements_file, takes_only_versions
from m2m.project.pins.values import WHOLE_FILE, Span, find_values, replace_values
from m2m.util.errors import InputError
from m2m.util.files import SavedText, inside, read_limited, write_all

MAX_BYTES = 10_000_000
_VERSION = re.compile(r"(v?)(\d+\.\S*)")


@dataclass(frozen=True)
class Pin:
    """The anchor or the release tag: one file that holds the value, and any others that hold copies of it."""

    table: str
    """The table of the settings that describes it: `anchor` or `release`, perhaps under `upstreams.NAME`."""
    settings: AnchorSettings
    image: str | None = None
    """The name of the container image to look for. Empty means any image, and None that the value is no image."""
    names: tuple[str, ...] = ()
    """The normalized names under which a lock or a requirement may list the upstream, the likeliest first."""
    _relocked: dict[Hashable, dict[str, bytes]] = field(default_factory=dict, compare=False)
    """What lock tools wrote, so that checking a move and making it run them once."""

    @property
    def file(self) -> str:
        """The path of the file that the value is read from. Copies are only written."""
        if not self.settings.file:
            raise InputError(
                f"`{self.table}.file` is not set.",
                f"Name the file that holds the upstream ref under [{self.table}] in m2m.toml, or run `m2m init`.",
            )
        return PurePosixPath(self.settings.file).as_posix()

    def parse(self, data: bytes) -> str:
        """The pinned value, given the content of `file`."""
        if not self.settings.pattern and is_lock(self.file, data):
            return value_of(self._entry(self.file, data))
        text = SavedText(self.file, data).text
        values = sorted({text[start:end] for start, end in self._find(text, self.file, self.settings.pattern)})
        if len(values) > 1 and not self.settings.pattern and find_requirements(text, self.file, self.names):
            raise InputError(
                f"{self.file} pins the upstream to both {values[0]!r} and {values[1]!r}.",
                f"Give `{self.table}.pattern` a group that matches the one to follow.",
            )
        if len(values) > 1 and not self.settings.pattern:
            raise InputError(
                f"{self.file} names several images: {values[0]!r} and {values[1]!r}.",
                "Set `images.name` to the one to follow, or give `anchor.pattern` a group that matches it.",
            )
        if len(values) > 1:
            raise InputError(
                f"`{self.table}.pattern` finds different values in {self.file}: {values[0]!r} and {values[1]!r}.",
                "Make them agree, or narrow the pattern.",
            )
        return values[0]

    def read(self, root: Path) -> str:
        """The pinned value in the working tree at `root`."""
        return self.parse(self._load(root, self.file))

    def read_at(self, repo: Repo, commit: str) -> str | None:
        """The value in a commit, or None where that commit lacks the file."""
        path = inside(repo.path, self.file, f"{self.table}.file")
        target = Path(os.path.realpath(path))
        if target.is_symlink():
            raise InputError(f"The {self.table} file {self.file} is a loop of links.", "Make it a plain file.")
        data = repo.read_file(commit, target.relative_to(repo.path.resolve()).as_posix())
        return None if data is None else self.parse(data)

    def edits(self, root: Path, value: str) -> dict[str, bytes]:
        """The new content of each file under `root` that does not hold `value` yet. Nothing is written."""
        self.read(root)
        edits = self._text_edits(root, value)
        for file, entry in self._stale_locks(root, value).items():
            key = (root, file, value, self._load(root, file), *edits.items())
            if key not in self._relocked:
                self._relocked[key] = LockMove(root, file, entry, value, self.settings.command).edits(edits)
            edits |= self._relocked[key]
        return dict(sorted(edits.items(), key=lambda edit: edit[0] == self.file))

    def move(self, root: Path, value: str, locks_from: str | None = None) -> tuple[str, ...]:
        """Write `value` to every file, or to none. Returns the paths that changed.

        A lock's tool may run the code of packages. To avoid that, name a tree that has the moved locks.
        """
        if locks_from is None:
            edits = self.edits(root, value)
        else:
            locks = {file: Repo(root).read_file(locks_from, file) for file in self._stale_locks(root, value)}
            edits = self._text_edits(root, value) | {file: data for file, data in locks.items() if data}
        write_all({root / file: data for file, data in edits.items()})
        return tuple(sorted(edits))

    def takes(self, root: Path, value: str) -> bool:
        """Whether every pattern would find `value` again, once it is written."""
        try:
            self._text_edits(root, value)
        except InputError:
            return False
        return True

    def disagreeing(self, root: Path) -> list[str]:
        """The copies that do not hold the value in `file`."""
        value = self.read(root)
        return sorted({*self._text_edits(root, value), *self._stale_locks(root, value)})

    def needs_version(self, root: Path) -> bool:
        """Whether one of its places takes a version and no commit: a requirement, or a lock's entry from an index."""
        for file, patterns in self._places(root).items():
            data = self._load(root, file)
            if self._is_lock(file, patterns, data):
                if not self._entry(file, data).commit:
                    return True
                continue
            text = SavedText(file, data).text
            starts = (start for pattern in patterns for start, _ in self._find(text, file, pattern))
            if any(takes_only_versions(text, start, file, self.names) for start in starts):
                return True
        return False

    def lock_programs(self, root: Path) -> dict[str, str]:
        """The program that a move runs for each of its places that is a lock."""
        contents = ((file, patterns, self._load(root, file)) for file, patterns in self._places(root).items())
        locks = ((file, data) for file, patterns, data in contents if self._is_lock(file, patterns, data))
        return {file: program_for(file, data, self.settings.command) for file, data in locks}

    def patterns(self, root: Path) -> dict[str, list[str]]:
        """The patterns for each file to write. `file` is last, so that an interrupted move can be run again."""
        found: dict[str, list[str]] = {}
        for copy in self.settings.copies:
            for file in self._expand(root, copy):
                found.setdefault(file, []).append(copy.pattern)
        found[self.file] = [*found.pop(self.file, []), self.settings.pattern]
        return found

    def rewrite(self, file: str, patterns: list[str], data: bytes, value: str) -> bytes:
        """The content `data` of a file, with `value` wherever the patterns match. Its encoding is kept."""
        if self._is_lock(file, patterns, data):
            raise InputError(f"{file} is a lock, which only its own tool writes.")
        saved = SavedText(file, data)
        text = saved.text
        for pattern in patterns:
            text = self._replace(text, file, pattern, value)
        return saved.replaced_by(text)

    def _places(self, root: Path) -> dict[str, list[str]]:
        """The patterns of the places that are files."""
        return self.patterns(root)

    def _text_edits(self, root: Path, value: str) -> dict[str, bytes]:
        places = self._places(root)
        before = {file: self._load(root, file) for file in places}
        texts = (file for file, data in before.items() if not self._is_lock(file, places[file], data))
        after = {file: self.rewrite(file, places[file], before[file], value) for file in texts}
        return {file: data for file, data in after.items() if data != before[file]}

    def _stale_locks(self, root: Path, value: str) -> dict[str, LockedPackage]:
        """The entries that do not hold `value`. That of `file` is first, since other locks may be made from it."""
        places = sorted(self._places(root).items(), key=lambda place: place[0] != self.file)
        contents = ((file, patterns, self._load(root, file)) for file, patterns in places)
        entries = {
            file: self._entry(file, data) for file, patterns, data in contents if self._is_lock(file, patterns, data)
        }
        return {file: entry for file, entry in entries.items() if not holds(entry, value)}

    def _is_lock(self, file: str, patterns: list[str], data: bytes) -> bool:
        return not any(patterns) and is_lock(file, data)

    def _entry(self, file: str, data: bytes) -> LockedPackage:
        if entry := find_entry(file, data, self.names):
            return entry
        raise InputError(
            f"{file} locks no package called {' or '.join(self.names) or 'like the upstream'}.",
            "Add the package to the project. If the index has it under another name, set `upstream.repo` to pypi:NAME.",
        )

    def _expand(self, root: Path, copy: PinLocation) -> list[str]:
        setting, glob = f"{self.table}.copies", PurePosixPath(copy.file)
        path = inside(root, copy.file, setting)
        try:
            paths = [path] if path.is_file() else sorted(root.glob(copy.file)) if glob.name else []
        except (ValueError, NotImplementedError):
            paths = []
        found = (path.relative_to(root) for path in paths if path.is_file())
        if files := [path.as_posix() for path in found if ".git" not in path.parts]:
            # A glob may match files without the value. If none has it, writing to the first says what is wrong.
            return [file for file in files if not path.is_file() and self._holds(root, file, copy.pattern)] or files
        raise InputError(f"`{setting}`: no file matches {copy.file!r}.", "Give a path or a glob from the root.")

    def _holds(self, root: Path, file: str, pattern: str) -> bool:
        text = SavedText(file, self._load(root, file)).text
        if not pattern and find_requirements(text, file, self.names):
            return True
        spans = find_values(text, self._compile(pattern), file)
        if pattern or len(spans) <= 1:
            return bool(spans)
        return self.image is not None and bool(find_images(text, file, name_of(self.read(root))))

    def _load(self, root: Path, file: str) -> bytes:
        path = inside(root, file, f"{self.table}.file")
        try:
            if format_of(file):
                return read_limited(path, MAX_LOCK_BYTES)
            if path.stat().st_size > MAX_BYTES:
                raise InputError(f"{file} is over {MAX_BYTES // 10**6} MB.", "Keep the value in a smaller file.")
            return path.read_bytes()
        except OSError as error:
            raise InputError(
                f"Cannot read the {self.table} file {file}: {error.strerror}.",
                f"Create it with an upstream ref in it, or correct `{self.table}.file`.",
            ) from error

    def _find(self, text: str, file: str, pattern: str, value: str = "") -> list[Span]:
        if not pattern and (required := find_requirements(text, file, self.names)):
            return required
        if not pattern and self.names and is_requirements_file(file):
            raise InputError(
                f"{file} does not pin {self.names[0]} to one version or commit.",
                f"Pin it there, or name a lock file in `{self.table}.file`, or give the file a `pattern`.",
            )
        spans = find_values(text, self._compile(pattern), file)
        if not spans and pattern:
            raise InputError(
                f"The {self.table} pattern '{pattern}' finds no value in {file}, outside comments.",
                "Correct the pattern, or put the value back in the file.",
            )
        if not spans:
            raise InputError(f"The {self.table} file {file} is empty.", "Write an upstream commit or tag in it.")
        if len(spans) > 1 and not pattern:
            # A copy may name other images, which must not be overwritten.
            name = self.image if file == self.file else name_of(value)
            if self.image is not None and (images := find_images(text, file, name or "")):
                return images
            raise InputError(
                f"The {self.table} file {file} holds more than one word.",
                "Leave only the upstream ref in it, or give it a `pattern` whose group matches the ref."
                + (f" It does not name the image {self.image} with a tag or digest." if self.image else ""),
            )
        return spans

    def _compile(self, pattern: str) -> re.Pattern[str]:
        remedy = "Write a regular expression with one group around the value, such as 'commit: (\\w+)'."
        try:
            compiled = re.compile(pattern, re.MULTILINE) if pattern else WHOLE_FILE
        except (re.error, OverflowError, RecursionError) as error:
            raise InputError(f"The {self.table} pattern '{pattern}' is not valid: {error}.", remedy) from error
        if compiled.groups != 1:
            raise InputError(f"The {self.table} pattern '{pattern}' has {compiled.groups} groups.", remedy)
        return compiled

    def _replace(self, text: str, file: str, pattern: str, value: str) -> str:
        spans = self._find(text, file, pattern, value)
        values = {(start, end): _styled(value, text[start:end]) for start, end in spans}
        if any(has_hashes(text, end) and text[start:end] != new for (start, end), new in values.items()):
            raise InputError(
                f"{file} lists the hashes of the pinned version, which would not fit {value}.",
                "Give the file no `pattern`, and keep the header that names the tool that wrote it.",
            )
        text = replace_values(text, values)
        again = find_values(text, self._compile(pattern), file) if pattern else self._find(text, file, pattern, value)
        if [text[start:end] for start, end in again] != [*values.values()]:
            raise InputError(
                f"Once {value} is written to {file}, the {self.table} pattern would not find it again.",
                "Widen the pattern's group so that it matches such a value whole.",
            )
        return text


def _styled(value: str, present: str) -> str:
    """`value` with or without a leading `v`, like the version that it replaces."""
    new, old = _VERSION.fullmatch(value), _VERSION.fullmatch(present)
    return old[1] + new[2] if new and old else value
