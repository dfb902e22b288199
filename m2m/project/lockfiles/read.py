"""Finding a project's lock files, and reading one."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterable

from m2m.project.lockfiles.formats import FORMATS, Document, LockFormat
from m2m.project.lockfiles.model import MAX_LOCK_BYTES, LockFile, LockFileError
from m2m.project.lockfiles.requirements_file import RequirementLine, file_lines
from m2m.util.files import check_size, decode_text
from m2m.util.toml import lookup

_NAMED_PYLOCK = re.compile(r"pylock\.[^./]+\.toml")
_PIP_FILE = re.compile(r"([\w.-]*[-_.])?(requirements|constraints)([-_.][\w.-]*|/[\w.-]+)?\.(txt|lock)")
_OPTIONS = re.compile(r"(?<=\s)(--[a-z]|-C).*")
"""Those for one requirement, such as `--config-settings`."""


def find_locks(paths: Iterable[str]) -> list[str]:
    """Those of a project's paths that may lock versions: the tools' own files first, then pip's, shortest first."""
    found = [path for path in paths if path in FORMATS or _NAMED_PYLOCK.fullmatch(path) or _PIP_FILE.fullmatch(path)]
    order = {name: rank for rank, name in enumerate(FORMATS)}
    return sorted(found, key=lambda path: (order.get(path, len(order)), not format_of(path), len(path), path))


def read_lock(path: str, data: bytes) -> LockFile:
    """The locked packages of a file. Its name tells its format, and any name but a tool's is read as pip's."""
    check_size(path, len(data), MAX_LOCK_BYTES)
    form = format_of(path)
    if form is None:
        locked = (RequirementLine(_OPTIONS.sub("", text).strip()).locked for text in file_lines(path, data))
        return LockFile(path, "pip", tuple(dict.fromkeys(filter(None, locked))))
    try:
        document = (json.loads if form.tool == "pipenv" else tomllib.loads)(decode_text(data))
        _check_version(path, form, document)
        packages = tuple(dict.fromkeys(form.packages(document)))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        cause = f"an entry lacks {error}" if isinstance(error, KeyError) else str(error)
        raise LockFileError(f"{path} is damaged: {cause}.", f"Restore it, or run `{form.command}`.") from error
    return LockFile(path, form.tool, packages, str(lookup(document, *form.python_key) or ""))


def format_of(path: str) -> LockFormat | None:
    """The format of a tool's own lock file, told by its name. None for any other file."""
    name = posixpath.basename(path)
    return FORMATS.get("pylock.toml" if _NAMED_PYLOCK.fullmatch(name) else name)


def _check_version(path: str, form: LockFormat, document: Document) -> None:
    if not document:
        raise ValueError("it is empty")
    # The first locks of some tools state no version.
    version = str(lookup(document, *form.version_key) or 0)
    if int(version.partition(".")[0]) > form.newest:
        raise LockFileError(
            f"{path} has format {version}, and this m2m reads up to {form.newest}.",
            "Upgrade m2m, or export the lock as pylock.toml or requirements.txt.",
        )
