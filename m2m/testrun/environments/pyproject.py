"""Reading the TOML files that belong to other tools."""

import tomllib
from pathlib import Path
from typing import Any

from m2m.util.files import decode_text


def read_toml(path: Path) -> dict[str, Any]:
    """Empty where the file is missing or broken: the tool that it is meant for will say so."""
    try:
        return tomllib.loads(decode_text(path.read_bytes()))
    except (OSError, ValueError, RecursionError):
        return {}


def lookup(document: object, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document
