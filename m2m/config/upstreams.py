"""Choosing one of several upstreams. The rest of m2m sees the settings as if that were the only one."""

import re

from msgspec.structs import replace

from m2m.config.named_upstream import NamedUpstream
from m2m.config.settings import Settings
from m2m.config.upstream import UpstreamSettings
from m2m.util.errors import InputError

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,49}")


def upstream_names(settings: Settings) -> list[str]:
    """The names for `--name`. The empty one stands for `[upstream]`."""
    return ["", *settings.upstreams] if settings.upstream.repo or not settings.upstreams else [*settings.upstreams]


def check_name(name: str) -> None:
    """Refuse a name that cannot be part of a folder's and a branch's. `out` is the folder of the reports."""
    if not _NAME.fullmatch(name) or name == "out":
        raise InputError(
            f"{name[:80]!r} cannot name an upstream.", "Use small letters, digits, `-` and `_`, and not the word `out`."
        )


def chosen(settings: Settings, name: str) -> Settings:
    """The settings for a name. With none: `[upstream]`, or the only other one. Otherwise no upstream is set."""
    for each in settings.upstreams:
        check_name(each)
    if not name and len(names := upstream_names(settings)) == 1:
        name = names[0]
    if not name:
        return settings
    if name.lower() not in settings.upstreams:
        known = f"Give one of: {', '.join(settings.upstreams)}." if settings.upstreams else "Leave --name out."
        raise InputError(f"The settings have no table [upstreams.{name[:80]}].", known)
    return for_table(settings, name.lower(), settings.upstreams[name.lower()])


def for_table(settings: Settings, name: str, table: NamedUpstream) -> Settings:
    """The settings with a table in place of all that they say of `[upstream]`, and a state and branch for it alone."""
    upstream = UpstreamSettings(**{key: getattr(table, key) for key in UpstreamSettings.__struct_fields__})
    return replace(
        settings,
        upstream=replace(upstream, name=name),
        anchor=table.anchor,
        release=table.release,
        gates=table.gates,
        images=table.images,
        state=replace(settings.state, dir=f"{settings.state.dir.rstrip('/') or '.'}/{name}"),
        github=replace(settings.github, branch=f"{settings.github.branch}-{name}"),
    )
