"""Finding a package's exact version or git ref among a project's requirements, when the settings give no pattern."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from m2m.project.pins.values import Span, find_values

_VERSION = r"(v?\d[\w.!+-]*+)(?![*])"
_REF = r"""([^\s#"',;@]++)"""
_REPOSITORY = r"""git\+\w+://[^/\s]*+/[^\s@#"']*"""
_AFTER_OPERATOR = re.compile(r"[=~<>]=[ \t]*$")
_DECLARES = re.compile(r"pyproject\.toml|Pipfile|setup\.(cfg|py)|[\w.-]*requirements[\w.-]*(/[\w.-]+)?\.(in|txt)")
_HASHES = re.compile(r"[^\n#]*?(\\\s*)?--hash\b")


def is_requirements_file(file: str) -> bool:
    return _DECLARES.fullmatch(file) is not None


def find_requirements(text: str, file: str, names: Iterable[str]) -> list[Span]:
    """Where the version or ref is written, for the first of the normalized names that has one."""
    for name in names:
        patterns = (re.compile(pattern, re.I | re.M) for pattern in _patterns(name, file))
        if spans := sorted({span for pattern in patterns for span in find_values(text, pattern, file)}):
            return spans
    return []


def takes_only_versions(text: str, start: int, file: str, names: Iterable[str]) -> bool:
    """Whether the value at `start` is the version of a requirement, where a commit would not install."""
    before = text[text.rfind("\n", 0, start) + 1 : start]
    keys = "|".join(["version", *map(_spellings, names)])
    in_table = _is_toml(file) and re.search(rf"""\b(?:{keys})["']?[ \t]*=[ \t]*["']$""", before, re.I)
    return bool(in_table or _AFTER_OPERATOR.search(before))


def has_hashes(text: str, end: int) -> bool:
    """Whether the requirement whose version ends at `end` lists the hashes of that version's files."""
    return _HASHES.match(text, end) is not None


def _patterns(name: str, file: str) -> list[str]:
    word = _spellings(name)
    required = rf"(?<![\w./-]){word}(?:\[[^\]\n]*\])?[ \t]*"
    patterns = [
        rf"{required}\(?===?[ \t]*{_VERSION}",
        rf"{required}@[ \t]*{_REPOSITORY}@{_REF}",
        rf"{_REPOSITORY}/{word}(?:\.git)?@{_REF}",
        rf"{_REPOSITORY}@{_REF}#egg={word}(?![\w.-])",
    ]
    if _is_toml(file):  # As Poetry, Pipenv and `tool.uv.sources` write them.
        key = rf"""^[ \t]*["']?{word}["']?[ \t]*=[ \t]*"""
        patterns += [
            rf"""{key}(?:\{{[^}}\n]*?\bversion[ \t]*=[ \t]*)?["'](?:==?)?{_VERSION}["']""",
            rf"""{key}\{{[^}}\n]*?\b(?:rev|ref|tag)[ \t]*=[ \t]*["']{_REF}["']""",
        ]
    return patterns


def _spellings(name: str) -> str:
    return "[-_.]+".join(map(re.escape, name.split("-")))


def _is_toml(file: str) -> bool:
    return PurePosixPath(file).name in ("pyproject.toml", "Pipfile")
