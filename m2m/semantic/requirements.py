"""What a project declares that it needs, read from its packaging files without running them."""

import ast
import configparser
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from m2m.semantic.syntax.parse import UnreadableSource, parse_native
from m2m.util.files import decode_text
from m2m.util.run_cache import run_cache
from m2m.util.toml import lookup, read_toml

PYTHON = "python"
_RUNTIME_LIST = re.compile(r"requirements([-_/](common|base|core|main|prod|runtime|install|default))?\.(txt|in)")
_requirement = run_cache(4096)(Requirement)


@dataclass(frozen=True)
class Declared:
    specifier: SpecifierSet
    file: str
    line: int
    optional: bool
    """Whether it belongs to an extra, or to a list for tests or development."""


@dataclass
class Requirements:
    """By canonical name. The supported Python versions are under `PYTHON`."""

    declared: dict[str, list[Declared]] = field(default_factory=dict)

    def required(self, name: str) -> Declared | None:
        return next((each for each in self.declared.get(name, ()) if not each.optional), None)


def read_requirements(files: Mapping[str, bytes], installed: bool = False) -> Requirements:
    """`installed` asks what installing it brings: requirements files then count only if metadata lists none."""
    found = Requirements()
    metadata = [path for path in sorted(files) if not path.startswith("requirements")]
    listed = {name for path in metadata for name, each in _declared_in(path, files[path]) if not each.optional}
    for path in metadata if installed and listed - {PYTHON} else sorted(files):
        for name, declared in _declared_in(path, files[path]):
            found.declared.setdefault(name, []).append(declared)
    return found


def is_buildable(files: Mapping[str, bytes]) -> bool:
    """Whether a folder with these packaging files can be built, and does not only hold the settings of tools."""
    document = read_toml(files.get("pyproject.toml", b""))
    return "setup.py" in files or "project" in document or "build-system" in document


def distribution_name(files: Mapping[str, bytes]) -> str:
    """The normalized name that packaging files state. Empty if only a build can tell."""
    document = read_toml(files.get("pyproject.toml", b""))
    names = [lookup(document, "project", "name"), lookup(document, "tool", "poetry", "name")]
    with suppress(SyntaxError, UnreadableSource, configparser.Error):
        config = configparser.ConfigParser(interpolation=None)
        config.read_string(decode_text(files.get("setup.cfg", b"")))
        names.append(config.get("metadata", "name", fallback=None))
        nodes = ast.walk(parse_native(decode_text(files.get("setup.py", b""))))
        calls = (node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"))
        given = (each.value for call in calls for each in call.keywords if each.arg == "name")
        names += [each.value for each in given if isinstance(each, ast.Constant)]
    return next((canonicalize_name(name) for name in names if isinstance(name, str)), "")


@run_cache(256)
def _declared_in(path: str, data: bytes) -> list[tuple[str, Declared]]:
    text, found = decode_text(data), []
    # A packaging file that cannot be read declares nothing that could be compared.
    with suppress(ValueError, TypeError, AttributeError, SyntaxError, UnreadableSource, configparser.Error):
        for entry, optional in _entries(path, text):
            with suppress(InvalidRequirement, InvalidSpecifier):
                requirement = _requirement(entry)
                name: str = canonicalize_name(requirement.name)
                found.append((name, Declared(requirement.specifier, path, _line_of(text, entry, name), optional)))
    return found


def _entries(path: str, text: str) -> Iterator[tuple[str, bool]]:
    if path == "pyproject.toml":
        document = read_toml(text)
        project, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
        required = project.get("dependencies") or list(_of_poetry(poetry.get("dependencies", {})))
        python = project.get("requires-python")
        extras = [entry for entries in project.get("optional-dependencies", {}).values() for entry in entries]
    elif path == "setup.cfg":
        config = configparser.ConfigParser(interpolation=None)
        config.read_string(text)
        required = _lines(config.get("options", "install_requires", fallback=""))
        python = config.get("options", "python_requires", fallback=None)
        sections = config.items("options.extras_require") if config.has_section("options.extras_require") else []
        extras = [entry for _, entries in sections for entry in _lines(entries)]
    elif path == "setup.py":
        given = {node.arg: node.value for node in ast.walk(parse_native(text)) if isinstance(node, ast.keyword)}
        required, extras = _strings(given.get("install_requires")), _strings(given.get("extras_require"))
        python = next(iter(_strings(given.get("python_requires"))), None)
    else:
        python, (required, extras) = None, (_lines(text), []) if _RUNTIME_LIST.fullmatch(path) else ([], _lines(text))
    yield from ((entry, False) for entry in [*required, *([f"{PYTHON}{python}"] if python else [])])
    yield from ((entry, True) for entry in extras)


def _of_poetry(dependencies: dict[str, Any]) -> Iterator[str]:
    """Its `^` and `~` count as lower bounds."""
    for name, wanted in dependencies.items():
        table = wanted if isinstance(wanted, dict) else {"version": wanted if isinstance(wanted, str) else ""}
        version = re.sub(r"^(\^|~(?!=))", ">=", table.get("version", "").strip().removeprefix("*"))
        if not table.get("optional"):
            yield f"{name}{'==' * version[:1].isdigit()}{version}"


def _lines(text: str) -> list[str]:
    lines = (re.sub(r"(^|\s)(#|--|\\$).*", "", line).strip() for line in text.split("\n"))
    return [line for line in lines if line and not line.startswith("-")]


def _strings(node: ast.expr | None) -> list[str]:
    parts = node.values if isinstance(node, ast.Dict) else [node] if node else []
    constants = (each for part in parts for each in ast.walk(part) if isinstance(each, ast.Constant))
    return [constant.value for constant in constants if isinstance(constant.value, str)]


def _line_of(text: str, entry: str, name: str) -> int:
    literals = ("requires-python", "python_requires") if name == PYTHON else (entry, f"{name} =")
    for literal in literals:
        start = text.find(literal)
        while start >= 0:
            around = text[max(start - 1, 0) : start] + text[start + len(literal) :][:1]
            if not re.search(r"[\w-]", around):
                return text.count("\n", 0, start) + 1
            start = text.find(literal, start + 1)
    return 1
