"""The tags of an upstream's repository that name its releases."""

import re
from collections.abc import Iterable

from packaging.utils import canonicalize_name
from packaging.version import Version

from m2m.semantic.gates.versions import parse_version

_TAG = re.compile(r"(?:(.*?)(?:[-_/@]|==))??[vV]?(\d+[._]\d[\w.!+-]*)")
_PLAIN = ("", "rel", "release", "releases", "version")


def release_tags(tags: Iterable[str], names: Iterable[str]) -> dict[Version, str]:
    """The tag of each version, spelled as `v1.2`, `1.2.0`, `rel_1_2` or, in a monorepo, `NAME-1.2` or `NAME==1.2`.

    There, NAME must be one of `names`, or its last words.
    """
    own = [f"-{canonicalize_name(name)}" for name in names]
    found: dict[Version, str] = {}
    for parts in filter(None, map(_TAG.fullmatch, tags)):
        owner = canonicalize_name(parts[1] or "")
        version = parse_version(re.sub(r"(?<=\d)_(?=\d)", ".", parts[2]))
        is_own = any(name.endswith(f"-{owner}") for name in own)
        if version and (is_own or (owner in _PLAIN and version not in found)):
            found[version] = parts[0]
    return found
