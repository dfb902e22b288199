"""The command line's options, applied on top of the settings."""

import os
from dataclasses import dataclass

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from m2m.config.analysis import GateSettings
from m2m.config.anchor import AnchorSettings
from m2m.config.settings import Settings
from m2m.config.upstream import UpstreamSettings


@dataclass(frozen=True)
class Overrides:
    """The command-line options that replace settings."""

    upstream: str | None = None
    packages: tuple[str, ...] = ()
    gates: tuple[str, ...] = ()


def overridden(settings: Settings, overrides: Overrides) -> Settings:
    if address := (overrides.upstream or "").strip():
        # A path on the command line starts from the working directory; one in the settings, from the root.
        path = os.path.expanduser(address)  # noqa: PTH111 (the method raises for an unknown user)
        repo = os.path.realpath(path) if os.path.exists(path) else address  # noqa: PTH110 (and this, for a long name)
        settings = _with_upstream(settings, UpstreamSettings(repo=repo, packages=overrides.packages))
    upstream = replace(settings.upstream, packages=overrides.packages or settings.upstream.packages)
    gates = replace(settings.gates, equals=overrides.gates or settings.gates.equals)
    return replace(settings, upstream=upstream, gates=gates)


def _with_upstream(settings: Settings, given: UpstreamSettings) -> Settings:
    """The settings for another address of their upstream, or else without all that they say of theirs."""
    if _is_another_project(settings, given):
        return _for_another_project(settings, given)
    git = settings.upstream.git_address if given.index_name else ""
    return replace(settings, upstream=replace(settings.upstream, repo=given.repo, git=git))


def _is_another_project(settings: Settings, given: UpstreamSettings) -> bool:
    """A repository under another address may be a clone or a fork, so only its packages tell that it is not."""
    own = settings.upstream
    if given.repo == own.repo or not (own.repo or own.packages):
        return False
    if given.packages and own.packages:
        return set(map(str.strip, given.packages)).isdisjoint(own.packages)
    if not given.index_name and not own.index_name:
        return False
    return _names(given).isdisjoint(
        _names(own) | {canonicalize_name(settings.release.package) if settings.release else ""}
    )


def _names(upstream: UpstreamSettings) -> set[str]:
    """What an upstream may be called on the package index."""
    addresses = filter(None, (upstream.git_address, upstream.web))
    last_parts = (address.rstrip("/").rpartition("/")[2].removesuffix(".git") for address in addresses)
    return {canonicalize_name(name) for name in (upstream.index_name, *last_parts, *upstream.packages) if name}


def _for_another_project(settings: Settings, given: UpstreamSettings) -> Settings:
    """It gets a state and a branch of its own, so that those of the settings' upstream stay as they are."""
    name = given.index_name or min(_names(given), default="other")
    return replace(
        settings,
        upstream=given,
        anchor=AnchorSettings(),
        release=None,
        gates=GateSettings(),
        state=replace(settings.state, dir=f"{settings.state.dir.rstrip('/')}/{name}"),
        github=replace(settings.github, branch=f"{settings.github.branch}-{name}"),
    )
