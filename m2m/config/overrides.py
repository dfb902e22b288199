"""The command line's options, applied on top of the settings. They also choose among several upstreams."""

import os
from dataclasses import dataclass

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from m2m.config.named_upstream import NamedUpstream
from m2m.config.settings import Settings
from m2m.config.upstream import UpstreamSettings
from m2m.config.upstreams import chosen, for_table, upstream_names


@dataclass(frozen=True)
class Overrides:
    """The command-line options that replace settings."""

    upstream: str | None = None
    packages: tuple[str, ...] = ()
    gates: tuple[str, ...] = ()
    name: str | None = None
    """The `[upstreams.NAME]` table to use."""


def overridden(settings: Settings, overrides: Overrides) -> Settings:
    """The settings of one upstream, given those in the file."""
    name, address = (overrides.name or "").strip(), (overrides.upstream or "").strip()
    if address:
        # A path on the command line starts from the working directory; one in the settings, from the root.
        path = os.path.expanduser(address)  # noqa: PTH111 (the method raises for an unknown user)
        repo = os.path.realpath(path) if os.path.exists(path) else address  # noqa: PTH110 (and this, for a long name)
        settings = _with_upstream(settings, name, UpstreamSettings(repo=repo, packages=overrides.packages))
    else:
        settings = chosen(settings, name)
    upstream = replace(settings.upstream, packages=overrides.packages or settings.upstream.packages)
    gates = replace(settings.gates, equals=overrides.gates or settings.gates.equals)
    return replace(settings, upstream=upstream, gates=gates)


def _with_upstream(settings: Settings, name: str, given: UpstreamSettings) -> Settings:
    """The settings of the upstream that `given` is another address of, or else none that belong to another."""
    candidates = [chosen(settings, each) for each in ([name] if name else upstream_names(settings))]
    same = [each for each in candidates if _is_named_alike(each, given)]
    if not same and len(candidates) == 1 and _may_be_a_copy(candidates[0].upstream, given):
        same = candidates
    if not same:
        table = NamedUpstream(repo=given.repo, packages=given.packages)
        label = next((each for each in given.names if each.replace("-", "").isalnum()), "upstream")
        return for_table(settings, f"other-{label}" if label in (*settings.upstreams, "out") else label, table)
    own = same[0].upstream
    return replace(same[0], upstream=replace(own, repo=given.repo, git=own.git_address if given.index_name else ""))


def _is_named_alike(settings: Settings, given: UpstreamSettings) -> bool:
    own = settings.upstream
    if given.repo == own.repo:
        return True
    if given.packages and own.packages:
        return not set(map(str.strip, given.packages)).isdisjoint(own.packages)
    others = (*own.packages, settings.release.package if settings.release else "")
    return not set(given.names).isdisjoint([*own.names, *map(canonicalize_name, others)])


def _may_be_a_copy(own: UpstreamSettings, given: UpstreamSettings) -> bool:
    """A clone or a fork may have any name. If it is another project, it lacks the settings' packages and is refused."""
    if not (own.repo or own.packages):
        return True
    return not (given.index_name or own.index_name or (given.packages and own.packages))
