"""Turning TOML and JSON that people may have edited into typed values, with errors that say what to change."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from m2m.errors import InputError
from m2m.files import read_text

T = TypeVar("T")


def read_document(path: Path) -> dict[str, Any]:
    """The top-level table of a `.toml` or `.json` file."""
    text = read_text(path)
    try:
        document = tomllib.loads(text) if path.suffix == ".toml" else msgspec.json.decode(text)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        language = path.suffix.lstrip(".").upper()
        raise InputError(f"{path} is not valid {language}: {error}.", "Correct the file at that place.") from error
    if not isinstance(document, dict):
        raise InputError(f"{path} does not hold a JSON object.", "Restore the file from git, or delete it.")
    return document


def convert(document: dict[str, Any], kind: type[T], origin: str) -> T:
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        problem, _, location = str(error).partition(" - at `$")
        raise _explain(problem, location.strip("`."), kind, origin) from error


def _explain(problem: str, location: str, kind: type, origin: str) -> InputError:
    prefix = f"{location}." if location else ""
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        names = _field_names(kind, location)
        nearest = difflib.get_close_matches(unknown[1].lower(), names, n=1)
        remedy = f"Did you mean `{prefix}{nearest[0]}`?" if nearest else f"The known keys are: {', '.join(names)}."
        return InputError(f"{origin}: unknown key `{prefix}{unknown[1]}`.", remedy)
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return InputError(f"{origin}: `{prefix}{missing[1]}` is missing.", "Add that key.")
    return InputError(f"{origin}: `{location}` has a wrong value. {problem}.", "Correct that value.")


def _field_names(kind: type, location: str) -> list[str]:
    fields = _fields(msgspec.inspect.type_info(kind))
    for name in filter(None, re.sub(r"\[.*?\]", "", location).split(".")):
        fields = _fields(fields[name]) if name in fields else {}
    return list(fields)


def _fields(info: msgspec.inspect.Type) -> dict[str, msgspec.inspect.Type]:
    """The fields of the table that a type holds, looking through lists and optional values."""
    if isinstance(info, msgspec.inspect.StructType):
        return {field.encode_name: field.type for field in info.fields}
    if isinstance(info, msgspec.inspect.UnionType):
        return {name: field for member in info.types for name, field in _fields(member).items()}
    if isinstance(info, msgspec.inspect.CollectionType):
        return _fields(info.item_type)
    if isinstance(info, msgspec.inspect.DictType):
        return _fields(info.value_type)
    return {}
