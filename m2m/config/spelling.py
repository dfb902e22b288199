"""Cleaning the values of settings: stray spaces are dropped, and Windows' backslashes in paths become slashes."""

from typing import Any

from m2m.util.errors import InputError

# In patterns, variables and the words of commands, a space may be meant.
_VERBATIM = frozenset({"args", "checks", "command", "env", "infrastructure", "install", "pattern", "selector"})
_PATHS = frozenset({"dir", "file", "paths", "requirements", "templates"})
_DEEPEST = 8


def tidied(value: Any, origin: str, keys: tuple[str, ...] = (), depth: int = 0) -> Any:
    """A cleaned copy of a settings document, or of its part under `keys`. `origin` names the file in errors."""
    if depth > _DEEPEST:
        return value
    if isinstance(value, dict):
        return {key: tidied(item, origin, (*keys, key), depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [tidied(item, origin, keys, depth + 1) for item in value]
    return _text(value, origin, keys) if isinstance(value, str) else value


def _text(text: str, origin: str, keys: tuple[str, ...]) -> str:
    name = ".".join(keys)
    if "\0" in text + name:
        raise InputError(f"{origin}: `{name}` holds a null character.", "Remove it.")
    if _VERBATIM.intersection(keys):
        return text
    if keys[-1] not in _PATHS:
        return text.strip()
    path = text.strip().replace("\\", "/")
    # It would not lead into the copy of the repository that a dry run or a lane works in.
    if path.startswith("/"):
        raise InputError(
            f"{origin}: {name} = {text!r} is an absolute path.", "Give a path inside the repository, from its root."
        )
    return path
