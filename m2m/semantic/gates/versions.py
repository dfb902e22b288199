"""Versions as tags and gates spell them."""

import re

from packaging.version import InvalidVersion, Version


def bare_version(tag: str) -> str:
    """A tag without its leading `v`."""
    return re.sub(r"^[vV](?=\d)", "", tag.strip())


def parse_version(tag: str) -> Version | None:
    """The version in a tag such as `v1.2` or `lib-1.2`."""
    try:
        return Version(re.sub(r"^\D*[-_/]", "", tag.strip()))
    except InvalidVersion:
        return None


def same_version(one: str, other: str) -> bool:
    """Whether two spellings name one release, as `v1.2` and `1.2.0` do."""
    version = parse_version(one)
    return one == other or (version is not None and version == parse_version(other))
