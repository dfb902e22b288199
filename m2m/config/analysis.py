"""The `[gates]` and `[analysis]` tables: the functions that test the upstream's version, and what not to analyze."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from m2m.config.section import Section


class GateSettings(Section, frozen=True):
    equals: tuple[str, ...] = ()


class AnalysisSettings(Section, frozen=True):
    exclude: tuple[str, ...] = ()


def without_excluded(paths: Iterable[str], excluded: Iterable[str]) -> list[str]:
    """The paths, sorted, that none of the files, folders and globs in `excluded` names."""
    folders = (pattern.strip().replace("\\", "/").removeprefix("./").rstrip("/") for pattern in excluded)
    patterns = [pattern for folder in folders for pattern in (folder, f"{folder}/*")]
    return sorted(path for path in paths if not any(fnmatchcase(path, pattern) for pattern in patterns))
