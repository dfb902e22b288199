"""The tags of an upstream's repository that name its releases."""

import re
from collections.abc import Iterable

from packaging.utils import canonicalize_name
from packaging.version import Version

from m2m.git import Repo
from m2m.semantic.gates.versions import parse_version

_PLAIN = ("", "rel", "release", "releases", "version")


def release_tags(repo: Repo, names: Iterable[str], at: str = "") -> dict[Version, str]:
    """The tag of each version, or of those at the commit `at`.

    In a monorepo, a tag such as `lib-1.2` counts only if `lib` is among `names`.
    """
    own = {canonicalize_name(name) for name in names}
    found: dict[Version, str] = {}
    only = [f"--points-at={at}"] if at else []
    for tag in repo.run("for-each-ref", "--format=%(refname:strip=2)", *only, "refs/tags").split():
        parts = re.fullmatch(r"(?:(.*?)(?:[-_/@]|==))??[vV]?(\d+[._]\d[\w.!+-]*)", tag)
        prefix = canonicalize_name(parts[1] or "") if parts else ""
        version = parse_version(re.sub(r"(?<=\d)_(?=\d)", ".", parts[2])) if parts else None
        if version and (prefix in own or (prefix in _PLAIN and version not in found)):
            found[version] = tag
    return found
