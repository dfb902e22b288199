"""What a project's tests need installed, where the settings do not say."""

from pathlib import Path

from m2m.config.tests import TestSettings
from m2m.util.toml import lookup, read_toml

_NAMES = ("test", "tests", "testing", "dev")
_FILES = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "requirements/{}.txt")


def is_installable(folder: Path) -> bool:
    document = read_toml(folder / "pyproject.toml")
    return (folder / "setup.py").is_file() or "project" in document or "build-system" in document


def requirement_lines(folder: Path, settings: TestSettings, more: tuple[str, ...]) -> list[str]:
    """A requirements file for the project in `folder`, its tests and pytest."""
    lines = []
    if not settings.install:
        lines = ["-e ."] if is_installable(folder) else _included(folder, ["requirements.txt"])
        if settings.dependencies is None and settings.requirements is None:
            lines += _usual(folder)
    return [
        *lines,
        *_included(folder, list(settings.requirements or ())),
        *(settings.dependencies or ()),
        *more,
        "pytest",
    ]


def declaring_files(folder: Path, settings: TestSettings) -> list[Path]:
    """The files whose content decides what gets installed."""
    globs = ("pyproject.toml", "setup.py", "setup.cfg", "*requirements*.*", "requirements/*", "constraints*.txt")
    found = {
        *(file for glob in globs for file in folder.glob(glob)),
        *(folder / file for file in settings.requirements or ()),
    }
    return sorted(file for file in found if file.is_file())


def _usual(folder: Path) -> list[str]:
    """The first dependency group, extra or requirements file whose name says that it is for tests."""
    document = read_toml(folder / "pyproject.toml")
    for name in _NAMES:
        if group := _group(document, name, set()):
            return group
        if lookup(document, "project", "optional-dependencies", name):
            return [f"-e .[{name}]"]
        if files := _included(folder, [file.format(name) for file in _FILES]):
            return files[:1]
    return []


def _group(document: object, name: str, seen: set[str]) -> list[str]:
    items = lookup(document, "dependency-groups", name)
    if name in seen or not isinstance(items, list):
        return []
    seen.add(name)
    nested = (
        [item] if isinstance(item, str) else _group(document, str(lookup(item, "include-group")), seen)
        for item in items
    )
    return [line for lines in nested for line in lines]


def _included(folder: Path, files: list[str]) -> list[str]:
    """A file may be missing from the baseline, if the branch adds it."""
    return [f"-r {file}" for file in files if (folder / file).is_file()]
