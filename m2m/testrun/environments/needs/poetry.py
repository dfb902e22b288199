"""Poetry's and Pipenv's tables of dependencies, as requirement lines."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from m2m.testrun.environments.needs.model import strings, table

_CLAUSE = re.compile(r"(\^|~=|~|[<>!=]=*)?\s*v?(\d[\w.*+!-]*)")


def poetry_specifier(constraint: str) -> SpecifierSet:
    """A constraint such as `^1.2` in the standard spelling. That has no "or", so one with `||` allows any version."""
    clauses = []
    for operator, version in _CLAUSE.findall("" if "|" in constraint else constraint):
        if operator in ("^", "~"):
            parts = [int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
            significant = next((n for n, part in enumerate(parts) if part), len(parts) - 1)
            place = significant if operator == "^" else min(1, len(parts) - 1)
            limit = ".".join(map(str, [*parts[:place], parts[place] + 1]))
            clauses += [f">={version.removesuffix('.*')}", f"<{limit}"]
        else:
            clauses.append(f"{'==' if operator in ('', '=') else operator}{version}")
    with suppress(InvalidSpecifier):
        return SpecifierSet(",".join(clauses))
    return SpecifierSet()


def table_lines(dependencies: object, optional: Collection[str] = ()) -> tuple[str, ...]:
    """The lines for a table from names to constraints. Of the optional entries, only those named are included."""
    lines = []
    for name, wanted in table(dependencies).items():
        for each in wanted if isinstance(wanted, list) else [wanted]:
            entry = table(each) or {"version": each or "*"}
            if name.lower() != "python" and (not entry.get("optional") or name in optional):
                lines.append(_line(name, entry))
    return tuple(lines)


def _line(name: str, entry: dict[str, object]) -> str:
    extras = f"[{','.join(strings(entry['extras']))}]" if entry.get("extras") else ""
    if "path" in entry:
        path = str(entry["path"]) if str(entry["path"]).startswith((".", "/")) else f"./{entry['path']}"
        return f"{'-e ' if entry.get('develop') or entry.get('editable') else ''}{path}{extras}"
    if "git" in entry:
        ref = next((f"@{entry[key]}" for key in ("rev", "ref", "tag", "branch") if key in entry), "")
        folder = f"#subdirectory={entry['subdirectory']}" if "subdirectory" in entry else ""
        source = f" @ git+{str(entry['git']).removeprefix('git+')}{ref}{folder}"
    elif url := entry.get("url") or entry.get("file"):
        source = f" @ {url}"
    else:
        source = str(poetry_specifier(str(entry.get("version", "*"))))
    marker = " and ".join(_markers(entry))
    return f"{name}{extras}{source}{f' ; {marker}' if marker else ''}"


def _markers(entry: dict[str, object]) -> Iterator[str]:
    for clause in sorted(poetry_specifier(str(entry.get("python", "*"))), key=str):
        variable = "python_full_version" if clause.version.count(".") > 1 else "python_version"
        yield f"{variable} {clause.operator} '{clause.version}'"
    if "platform" in entry:
        yield f"sys_platform == '{entry['platform']}'"
    if "sys_platform" in entry:
        yield f"sys_platform {entry['sys_platform']}"
    if "markers" in entry:
        yield f"({entry['markers']})"
