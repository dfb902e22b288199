"""Reading the TOML files of other tools, such as `pyproject.toml` and `uv.lock`. For m2m's own, see `documents`."""

import tomllib
from pathlib import Path
from typing import Any

from m2m.util.files import MAX_SETTINGS_BYTES, decode_text, read_limited


def read_toml(source: Path | bytes | str) -> dict[str, Any]:
    """The top-level table of a TOML file, given as its path, its bytes or its text.

    It is empty if the file is missing or broken: the tool that owns the file will say what is wrong with it.
    A path to one that is too large is refused.
    """
    try:
        data = read_limited(source, MAX_SETTINGS_BYTES) if isinstance(source, Path) else source
        return tomllib.loads(data if isinstance(data, str) else decode_text(data))
    except (OSError, ValueError, RecursionError):
        return {}


def lookup(document: object, *keys: str) -> Any:
    """The value under a path of keys, or None if there is none."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document
