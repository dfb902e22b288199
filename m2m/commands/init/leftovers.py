"""Notices about the places that name an upstream commit or release, and that m2m will not move."""

from collections import defaultdict

from m2m.commands.init.known import Known
from m2m.commands.init.mentions import PinMention, PinRole
from m2m.report.words import series, short
from m2m.semantic.gates.versions import parse_version
from m2m.semantic.layout import is_test

_MAX_PLACES = 10


def leftover_notices(
    known: Known, mentions: list[PinMention], anchor: PinMention | None, release: PinMention | None
) -> tuple[str, ...]:
    """One notice for each reason why places are left, which lists them with their lines and values."""
    places = defaultdict(list)
    for one in mentions:
        reason = _about_commit(known, one, anchor) if one.commit else _about_release(one, release, anchor)
        if reason:
            places[reason].append(f"{one.file}:{one.line} ({short(one.value)})")
    return tuple(
        f"{reason} in {series(found, _MAX_PLACES)}. m2m will leave that as it is." for reason, found in places.items()
    )


def _about_commit(known: Known, one: PinMention, anchor: PinMention | None) -> str:
    if anchor and one.commit == anchor.commit:
        return "No pattern tells the anchor from the values around it" if one.role is PinRole.FIXED else ""
    if anchor and known.time(one.commit or one.value) < known.time(anchor.commit or anchor.value):
        return "An upstream commit older than the anchor is named"
    return "Another upstream commit is named"


def _about_release(one: PinMention, release: PinMention | None, anchor: PinMention | None) -> str:
    if one.file.endswith(".py") and is_test(one.file):
        return ""  # Tests make up versions.
    if anchor and one.can_hold_commit and one.value == anchor.value:
        return ""
    if release is None:
        return "No release lane was set up (see --release), though a release is named"
    if one.version == release.version:
        return "No pattern tells the release from the values around it" if one.role is PinRole.FIXED else ""
    found, supported = parse_version(one.value), parse_version(release.value)
    if found and supported and found < supported:
        return f"A release older than {release.value} is named"
    return f"Another release than {release.value} is named"
