"""The `[anchor]` and `[release]` tables: which files pin the upstream's commit and its release."""

from m2m.config.section import Section


class PinLocation(Section, frozen=True):
    """Where a value is written: a one-line file, or what the group of `pattern` matches in any file."""

    file: str = ""
    pattern: str = ""


class AnchorSettings(PinLocation, frozen=True):
    copies: tuple[PinLocation, ...] = ()
    command: tuple[str, ...] = ()


class ReleaseSettings(AnchorSettings, frozen=True):
    package: str = ""
    exclude: tuple[str, ...] = ()
