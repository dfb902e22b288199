"""Lifting the limits in a project's settings for uv that no option can override, for as long as a lane is installed."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from packaging.utils import canonicalize_name

from m2m.project.lockfiles.requirements_file import RequirementLine
from m2m.testrun.environments.needs.model import strings
from m2m.util.files import decode_text
from m2m.util.toml import lookup, read_toml

_FILES = {"pyproject.toml": ("tool", "uv"), "uv.toml": ()}
_LISTS = ("constraint-dependencies", "override-dependencies")


@contextmanager
def uv_limits_lifted(folder: Path, upstream: Collection[str]) -> Iterator[None]:
    """In the project's copy, drop its limits on the upstream, and on the version of uv, which here is m2m's own."""
    originals = {}
    try:
        for name, keys in _FILES.items():
            file = folder / name
            settings = lookup(read_toml(file), *keys)
            lines = (RequirementLine(text) for key in _LISTS for text in strings(lookup(settings, key)))
            limits = [
                each.text for each in lines if each.requirement and canonicalize_name(each.requirement.name) in upstream
            ]
            version = lookup(settings, "required-version")
            if (limits or version) and not file.is_symlink():
                originals[file] = file.read_bytes()
                file.write_text(_without(decode_text(originals[file]), limits, version), encoding="utf-8")
        yield
    finally:
        for file, data in originals.items():
            file.write_bytes(data)


def _without(text: str, limits: list[str], version: object) -> str:
    for limit in limits:
        # The same text may be a dependency too, which must stay.
        for key in _LISTS:
            entries = rf"""{key}\s*=\s*\[(?:\s|,|#.*\n|"[^"]*"|'[^']*')*?"""
            text = re.sub(rf"""({entries})(["']){re.escape(limit)}\2\s*,?""", r"\1", text)
    return re.sub(rf"""(required-version\s*=\s*)(["']){re.escape(str(version))}\2""", r'\1">=0"', text)
