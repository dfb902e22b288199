"""Reading m2m's own TOML and JSON files into typed values, with errors that say what to change."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from m2m.util.errors import InputError
from m2m.util.files import MAX_SETTINGS_BYTES, MAX_TEXT_BYTES, read_text

T = TypeVar("T")

FORMAT_VERSION = 1
_HOW_TO_WRITE = {
    "array": 'as a list, such as ["a", "b"], or with double brackets if it is a list of tables',
    "bool": "as true or false, without quotes",
    "date": "as a date, such as 2030-01-31",
    "float": "as a number, without quotes",
    "int": "as a whole number, without quotes",
    "object": "as a table, with its name in single brackets",
    "str": "as text, in quotes",
}


def read_document(path: Path) -> dict[str, Any]:
    """The top-level table of a `.toml` or `.json` file."""
    text = read_text(path, MAX_SETTINGS_BYTES if path.suffix == ".toml" else MAX_TEXT_BYTES)
    try:
        document = tomllib.loads(text) if path.suffix == ".toml" else msgspec.json.decode(text)
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply.", "Check that it is the right file.") from error
    except (ValueError, msgspec.DecodeError) as error:
        language = path.suffix.lstrip(".").upper()
        raise InputError(f"{path} is not valid {language}: {error}.", _point_at(text, str(error))) from error
    if not isinstance(document, dict):
        raise InputError(f"{path} does not hold a JSON object.", "Restore the file from git, or delete it.")
    return document


def convert(document: dict[str, Any], kind: type[T], origin: str) -> T:
    """A document as a value of type `kind`. `origin` names its file in errors."""
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        problem, _, location = str(error).partition(" - at `$")
        raise _explain(problem, location.strip("`."), kind, origin) from error


def _point_at(text: str, problem: str) -> str:
    """A remedy that quotes the bad line, with escapes: a curly quote or a no-break space would look right."""
    if place := re.search(r"at line (\d+)", problem):
        line = text.split("\n")[int(place[1]) - 1]
        hint = " It has a no-break space, which TOML does not take for a space." if "\xa0" in line else ""
        return f"Correct that line: {line[:200]!a}{hint}"
    return "Correct the file at that place."


def _explain(problem: str, location: str, kind: type, origin: str) -> InputError:
    prefix = f"{location}." if location else ""
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        return InputError(f"{origin}: unknown key `{prefix}{unknown[1]}`.", _suggest(unknown[1], location, kind))
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return InputError(f"{origin}: `{prefix}{missing[1]}` is missing.", "Add that key.")
    if "matching regex" in problem:  # The only pattern in use asks for more than spaces.
        return InputError(f"{origin}: `{location}` is empty.", "Give it a value.")
    expected = re.match(r"Expected `(\w+)(?: \| null)?`, got", problem)
    how = _HOW_TO_WRITE.get(expected[1] if expected else "date" if "RFC3339" in problem else "")
    remedy = f"Write it {how}." if how else "Correct that value."
    return InputError(f"{origin}: `{location}` has a wrong value. {problem}.", remedy)


def _suggest(key: str, location: str, kind: type) -> str:
    """A remedy for an unknown key: the key that was probably meant, or the table that it belongs in."""
    key, names = key.lower().replace("-", "_"), _field_names(kind, location)
    nearest = difflib.get_close_matches(key, names, n=1, cutoff=0.85)
    tables = _fields(msgspec.inspect.type_info(kind))
    fixed = (name for name, info in tables.items() if not isinstance(info, msgspec.inspect.DictType))
    homes = [] if nearest else [table for table in fixed if key in _field_names(kind, table)]
    if homes:
        return f"Did you mean {' or '.join(f'`{table}.{key}`' for table in homes)}?"
    if nearest := nearest or difflib.get_close_matches(key, names, n=1):
        return f"Did you mean `{location}{'.' if location else ''}{nearest[0]}`?"
    return f"The known keys are: {', '.join(names)}."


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


def check_version(document: dict[str, Any], origin: str) -> None:
    """Refuse a document whose `version` is not the format that this m2m reads."""
    version = document.get("version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise InputError(
            f"{origin} has format version {version!r}, and this m2m reads version {FORMAT_VERSION}.",
            "Upgrade m2m to the release that wrote it.",
        )
