"""pip's requirements and constraints files."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from m2m.git.repo import FULL_SHA
from m2m.project.lockfiles.model import LockedPackage, LockFileError
from m2m.util.files import decode_text

ReadFile = Callable[[str], bytes | None]
"""Gives the content of a file by its path from the project's root, or None if there is no such file."""

_INCLUDE = re.compile(r"(?:-([rc])|--(r)equirement|--(c)onstraint)[\s=]*[\"']?(.+?)[\"']?")
_EGG = re.compile(r"(?:(?:-e|--editable)[\s=]*)?([a-z+]+://\S+?)[#&]egg=([\w.-]+(?:\[[^\]]*\])?)(?:&(\S+))?")
_CONFLICT = re.compile(r"^(<{7}|>{7}) ", re.MULTILINE)


@dataclass(frozen=True)
class RequirementLine:
    """A requirement, a path or an option such as `--index-url`, without its comment and hashes."""

    text: str
    file: str = ""
    is_constraint: bool = False

    @cached_property
    def requirement(self) -> Requirement | None:
        """None for a line that names no package."""
        egg = _EGG.fullmatch(self.text)
        try:
            return Requirement(f"{egg[2]} @ {egg[1]}{f'#{egg[3]}' if egg[3] else ''}" if egg else self.text)
        except InvalidRequirement:
            return None

    @cached_property
    def locked(self) -> LockedPackage | None:
        """The package, if the line allows only one version or commit of it."""
        if self.requirement is None:
            return None
        name, marker = canonicalize_name(self.requirement.name), str(self.requirement.marker or "")
        url = self.requirement.url or ""
        if url.startswith("git+") and FULL_SHA.fullmatch(commit := url.partition("#")[0].rpartition("@")[2]):
            return LockedPackage(name, url=url, commit=commit, marker=marker)
        exact = [each.version for each in self.requirement.specifier if each.operator in ("==", "===")]
        try:
            return LockedPackage(name, Version(exact[0]), marker=marker) if exact else None
        except InvalidVersion:
            return None  # such as `==1.*`


def file_lines(path: str, data: bytes) -> list[str]:
    """The lines of one file that say something, with continued lines joined."""
    text = decode_text(data)
    if _CONFLICT.search(text):
        raise LockFileError(f"{path} has the markers of a merge conflict.", "Resolve the conflict.")
    joined = re.sub(r"\\[ \t]*\n", " ", re.sub(r"(?m)(^|[ \t])#.*", "", text))
    lines = (re.sub(r"\s--hash[\s=]+\S+", "", line).strip() for line in joined.split("\n"))
    return [line for line in lines if line and line != "--require-hashes"]


def expand_includes(lines: Iterable[str], read: ReadFile) -> list[RequirementLine]:
    """Lines with each `-r FILE` and `-c FILE` replaced by that file's lines. One that `read` lacks stays as it is."""
    return list(_expand((RequirementLine(line) for line in lines), read, set()))


def _expand(lines: Iterable[RequirementLine], read: ReadFile, seen: set[tuple[str, bool]]) -> Iterator[RequirementLine]:
    for line in lines:
        include = _INCLUDE.fullmatch(line.text)
        if not include or "://" in include[4]:
            yield line
            continue
        path = posixpath.normpath(posixpath.join(posixpath.dirname(line.file), include[4]))
        is_constraint = line.is_constraint or "c" in include.groups()[:3]
        if (data := read(path)) is None:
            yield RequirementLine(f"-{'c' if is_constraint else 'r'} {path}", line.file)
        elif (path, is_constraint) not in seen:
            seen.add((path, is_constraint))
            inner = (RequirementLine(text, path, is_constraint) for text in file_lines(path, data))
            yield from _expand(inner, read, seen)
