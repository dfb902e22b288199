"""What the name of a wheel or an sdist says: its release, and the Pythons and platforms that it is for."""

import re
from contextlib import suppress
from functools import cache, lru_cache

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag, platform_tags
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from m2m.upstream.index_pages import Link

Releases = dict[Version, list[Link]]


def by_release(links: list[Link]) -> dict[str, Releases]:
    """Wheels and sdists, by package and version. Other files are left out."""
    found: dict[str, Releases] = {}
    for link in links:
        with suppress(ValueError):
            parts = link.filename.split("-", 2)
            name, version = _wheel_release(*parts[:2]) if tags_of(link) else parse_sdist_filename(link.filename)
            found.setdefault(name, {}).setdefault(version, []).append(link)
    return found


def tags_of(link: Link) -> frozenset[Tag]:
    """A wheel's tags. An sdist has none."""
    return _wheel_tags(link.filename.split("-", 2)[-1]) if link.filename.endswith(".whl") else frozenset()


# The two halves of a wheel's name recur on a page, and parsing each name whole would be most of the time to read it.
@lru_cache(4096)
def _wheel_release(name: str, version: str) -> tuple[str, Version]:
    return parse_wheel_filename(f"{name}-{version}-py3-none-any.whl")[:2]


@lru_cache(4096)
def _wheel_tags(ending: str) -> frozenset[Tag]:
    return parse_wheel_filename(f"name-0-{ending}")[3]


def runs_on(link: Link, python: Version) -> bool:
    """Whether a file's tags and `requires-python` allow a Python. Like uv, this ignores an upper bound."""
    with suppress(ValueError):
        bounds = (each for each in SpecifierSet(link.requires_python or "") if each.operator in (">=", ">", "~=", "=="))
        if any(python < Version(bound.version.removesuffix(".*")) for bound in bounds):
            return False
    tags = tags_of(link)
    return not tags or any(_tag_allows(tag, python) for tag in tags)


def _tag_allows(tag: Tag, python: Version) -> bool:
    """packaging lists the tags of one platform, and any platform's wheel has source that can be read."""
    match = re.fullmatch(rf"(py|cp){python.major}(\d*)", tag.interpreter)
    if not match:
        return False
    minor = int(match[2] or python.minor)
    return minor <= python.minor if match[1] == "py" or tag.abi == "abi3" else minor == python.minor


def platform_rank(tags: frozenset[Tag]) -> int:
    """Even another platform's wheel beats an sdist, because it has the modules that the build generates."""
    platforms = {tag.platform for tag in tags}
    if "any" in platforms:
        return 0
    return 3 if not platforms else 2 if platforms.isdisjoint(_own_platforms()) else 1


@cache
def _own_platforms() -> frozenset[str]:
    return frozenset(platform_tags())
