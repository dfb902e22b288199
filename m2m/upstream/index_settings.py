"""Finding and reading the files in which uv and pip keep their settings.

Neither can be asked: uv prints its settings only for debugging, and pip may not be installed.
"""

import configparser
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from m2m.util.errors import InputError
from m2m.util.files import MAX_SETTINGS_BYTES, read_text
from m2m.util.toml import lookup, read_toml

Variables = Mapping[str, str]
UvTable = tuple[dict[str, Any], Path]
"""A table of uv's settings, and the folder that its relative paths start from."""


def is_on(value: str) -> bool:
    """Whether a variable or a setting of pip's says yes."""
    return value.strip().lower() in ("1", "true", "t", "yes", "y", "on")


def read_index_toml(path: Path) -> dict[str, Any]:
    """A TOML file that may name indexes. If a broken one were passed over, a package could come from the wrong one."""
    text = read_text(path, MAX_SETTINGS_BYTES) if os.access(path, os.R_OK) and path.is_file() else ""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        if not re.search("index|source|find-links", text):
            return {}
        raise InputError(
            f"{path} is not valid TOML 1.0: {error}.", "Correct it, since it may say which package indexes to use."
        ) from error


def uv_tables(root: Path, variables: Variables) -> list[UvTable]:
    """The settings that `uv pip` follows when it runs in `root`, the strongest first."""
    if named := variables.get("UV_CONFIG_FILE"):
        files = [_uv_file(Path(named).absolute())]
    elif is_on(variables.get("UV_NO_CONFIG", "")):
        files = []
    else:
        system = (folder / "uv/uv.toml" for folder in _system_folders(variables))
        machine = next(filter(Path.is_file, system), Path("/etc/uv/uv.toml"))
        files = [*_uv_project_file(root), _uv_file(_user_folder(variables) / "uv/uv.toml"), _uv_file(machine)]
    inner = [(table["pip"], folder) for table, folder in files if isinstance(table.get("pip"), dict)]
    return inner + files


def _uv_project_file(root: Path) -> Iterator[UvTable]:
    """The nearest `uv.toml` or `[tool.uv]`, if there is one."""
    for folder in (root, *root.parents):
        if (folder / "uv.toml").is_file():
            yield _uv_file(folder / "uv.toml")
            return
        if isinstance(table := lookup(read_toml(folder / "pyproject.toml"), "tool", "uv"), dict):
            yield table, folder
            return


def _uv_file(path: Path) -> UvTable:
    return read_index_toml(path), path.parent


def pip_settings(variables: Variables) -> dict[str, str]:
    """The options that `pip install` takes from its files and variables, by names such as `index-url`."""
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in filter(os.path.isfile, _pip_files(variables)):
        parser = configparser.RawConfigParser()
        try:
            if "\0" in (text := read_text(path, MAX_SETTINGS_BYTES)):
                raise configparser.ParsingError(str(path))  # No variable can hold that.
            parser.read_string(text)
        except configparser.Error as error:
            # The error's own text quotes the line, which may hold a password.
            raise InputError(
                f"pip's settings in {path} cannot be read ({type(error).__name__}).",
                f"Correct the file, or set PIP_CONFIG_FILE to {os.devnull} to do without pip's settings.",
            ) from None
        for name in sections.keys() & parser.sections():
            sections[name] |= parser.items(name)
    given = {name.removeprefix("PIP_"): value for name, value in variables.items() if name.startswith("PIP_")}
    layers = (*sections.values(), given)
    return {name.lower().replace("_", "-"): value for layer in layers for name, value in layer.items() if value}


def _pip_files(variables: Variables) -> list[Path]:
    """In pip's order, the weakest first."""
    named = variables.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    files = [*(folder / "pip/pip.conf" for folder in _system_folders(variables)), Path("/etc/pip.conf")]
    if not Path(named).is_file():
        folders = (_home(variables) / ".pip", _user_folder(variables) / "pip")
        files += [folder / "pip.conf" for folder in (*folders, _home(variables) / "Library/Application Support/pip")]
    if environment := variables.get("VIRTUAL_ENV"):
        files.append(Path(environment, "pip.conf"))
    return [*files, Path(named)]


# platformdirs reads only this process's variables, and a lane may have its own.
def _home(variables: Variables) -> Path:
    return Path(variables.get("HOME") or os.path.expanduser("~"))  # noqa: PTH111 (the method raises for no such user)


def _user_folder(variables: Variables) -> Path:
    return Path(variables.get("XDG_CONFIG_HOME") or _home(variables) / ".config")


def _system_folders(variables: Variables) -> list[Path]:
    return [Path(folder) for folder in (variables.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep) if folder]
