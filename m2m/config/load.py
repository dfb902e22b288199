"""Loading the settings from `m2m.toml` or `pyproject.toml`, with the command line's options on top."""

import re
from pathlib import Path
from typing import Any

from m2m.config.overrides import Overrides, overridden
from m2m.config.settings import Settings
from m2m.config.spelling import tidied
from m2m.util.documents import check_version, convert, read_document
from m2m.util.errors import InputError
from m2m.util.files import read_text


def load_settings(root: Path, overrides: Overrides | None = None) -> Settings:
    """The settings of the repository at `root`, or the defaults where it has none."""
    return overridden(read_settings(root), overrides or Overrides())


def read_settings(root: Path) -> Settings:
    """The settings as they are written, before one of several upstreams is chosen."""
    document, origin = _find(root)
    check_version(document, origin)
    settings = convert(tidied(document, origin), Settings, origin)
    if settings.upstream.name:
        raise InputError(f"{origin}: `upstream.name` is set.", "To name an upstream, write it as [upstreams.NAME].")
    if settings.upstreams and not settings.upstream.repo and (settings.anchor.file or settings.release):
        raise InputError(
            f"{origin}: [anchor] and [release] belong to [upstream], which is not set.",
            "Write them as [upstreams.NAME.anchor] and [upstreams.NAME.release].",
        )
    return settings


def _find(root: Path) -> tuple[dict[str, Any], str]:
    if (root / "m2m.toml").exists():
        document = read_document(root / "m2m.toml")
        if "tool" in document:
            raise InputError("m2m.toml has a [tool] table.", "Outside pyproject.toml, drop `tool.m2m.` from each name.")
        if is_in_pyproject(root):
            raise InputError("Both m2m.toml and [tool.m2m] in pyproject.toml hold settings.", "Keep one of the two.")
        return document, "m2m.toml"
    if not (root / "pyproject.toml").exists():
        return {}, "the default settings"
    tool = read_document(root / "pyproject.toml").get("tool")
    table = tool.get("m2m", {}) if isinstance(tool, dict) else {}
    if not isinstance(table, dict):
        raise InputError("pyproject.toml: `tool.m2m` is not a table.", "Write it as [tool.m2m.upstream] and so on.")
    return table, "pyproject.toml, [tool.m2m]"


def is_in_pyproject(root: Path) -> bool:
    """Whether pyproject.toml has `[tool.m2m]`. It is searched, not parsed, so that a broken one stops nothing."""
    file = root / "pyproject.toml"
    return file.is_file() and re.search(r"(?m)^[ \t]*\[+tool\.m2m[].]", read_text(file)) is not None
