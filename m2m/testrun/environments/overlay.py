"""The upstream's source at one commit, made importable without a build."""

import re
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from m2m.git import Repo
from m2m.git.export import export
from m2m.git.full_export import export_in_full
from m2m.semantic.gates.versions import parse_version
from m2m.semantic.layout import UpstreamLayout, find_roots
from m2m.testrun.runners.process import STANDALONE
from m2m.util.files import decode_text
from m2m.util.toml import lookup, read_toml

_LITERAL = re.compile(r"""^__version__\s*(?::\s*str\s*)?=\s*["'](\d[\w.!+-]*)["']""", re.MULTILINE)
# Where the build backends that take a version from git are told to write it.
_VERSION_FILES = (
    ("setuptools_scm", "version_file"),
    ("setuptools_scm", "write_to"),
    ("hatch", "build", "hooks", "vcs", "version-file"),
)


def package_paths(repo: Repo, commit: str, packages: Sequence[str]) -> list[str]:
    """The folders and files that make up the importable code at a commit."""
    return _code_paths(_all_roots(repo.files_at(commit), packages))


def write_overlay(repo: Repo, commit: str, packages: Sequence[str], folder: Path, submodules: Path) -> list[Path]:
    """Write the packages, and what a build would generate for them. Returns the entries for the import path."""
    roots = _all_roots(repo.files_at(commit), packages)
    code = tuple(f"{path}/" for path in _code_paths(roots))
    # The upstream's own tests and scripts stay out, since their names would hide the downstream's.
    own = tuple(root + name for _, root in roots for name in ("tests/", "test/", "conftest.py", "setup.py"))

    def wanted(path: str) -> bool:
        return f"{path}/".startswith(code) and not path.startswith(own)

    export_in_full(repo, commit, folder, wanted, submodules)
    export(repo, commit, folder, lambda path: "/" not in path and not path.endswith(".py") and not wanted(path))
    # The parts of a namespace get no metadata: the lane would seem to have them all installed.
    whole = [(package, root) for package, root in roots if [each for each, _ in roots].count(package) == 1]
    for root in sorted({root for _, root in whole}):
        homes = [folder / root / package.replace(".", "/") for package, each in whole if each == root]
        _write_generated(repo, commit, folder, root, homes)
    return [folder / root for root in sorted({root for _, root in roots})]


def hide_missing_modules(repo: Repo, commit: str, others: Sequence[str], packages: Sequence[str], entry: Path) -> None:
    """Keep the modules that only the `others` commits have from being imported, from a Python with `entry` on its path.

    The finder of an editable install would supply them from the user's checkout.
    """

    def modules(at: str) -> set[str]:
        paths = [path for path in repo.files_at(at) if path.endswith(".py")]
        names = set(filter(None, map(UpstreamLayout.of(packages, paths).name_of, paths)))
        return {name.rsplit(".", up)[0] for name in names for up in range(name.count(".") + 1)}

    elsewhere = {name for other in others if other != commit for name in modules(other)}
    if missing := elsewhere and elsewhere - modules(commit):
        (entry / "m2m-hidden.txt").write_text("\n".join(sorted(missing)), encoding="utf-8", errors="replace")
        shutil.copy(STANDALONE / "m2m_hide.py", entry / "sitecustomize.py")


def _all_roots(paths: Collection[str], packages: Sequence[str]) -> list[tuple[str, str]]:
    return [(package, root) for package in packages for root in find_roots(paths, package)]


def _code_paths(roots: list[tuple[str, str]]) -> list[str]:
    tops = ((root, package.partition(".")[0]) for package, root in roots)
    return sorted({path for root, top in tops for path in ([root[:-1]] if root else [top, f"{top}.py"])})


def _write_generated(repo: Repo, commit: str, folder: Path, root: str, homes: list[Path]) -> None:
    """The version files and metadata for the packages in `root`, as the nearest pyproject.toml describes them."""
    for parent in (Path(root), *Path(root).parents):
        if data := repo.read_file(commit, (parent / "pyproject.toml").as_posix()):
            document = read_toml(data)
            version = _version(repo, commit, document, homes)
            _write_version_files(document, version, folder / parent)
            _write_metadata(lookup(document, "project"), version, folder / root)
            return


def _version(repo: Repo, commit: str, document: dict[str, Any], homes: list[Path]) -> str:
    if stated := parse_version(str(lookup(document, "project", "version"))):
        return str(stated)
    for file in (home / name for home in homes for name in ("__init__.py", "__about__.py", "_version.py")):
        if file.is_file() and (literal := _LITERAL.search(decode_text(file.read_bytes()))):
            return literal[1]
    described = repo.attempt("describe", "--tags", "--long", "--match=*[0-9]*", commit).stdout.decode(errors="replace")
    tag, distance, _ = described.rsplit("-", 2) if described else ("", "1", "")
    tagged = parse_version(tag)
    if tagged and distance == "0":
        return str(tagged)
    *first, last = tagged.release if tagged else (0, 0)
    return f"{'.'.join(map(str, [*first, last + 1]))}.dev{distance}+g{commit[:9]}"


def _write_version_files(document: dict[str, Any], version: str, folder: Path) -> None:
    parts = tuple(int(part) if part.isdecimal() else part for part in re.split(r"[.+]", version))
    for keys in _VERSION_FILES:
        file = folder / str(lookup(document, "tool", *keys))
        if (
            file.suffix == ".py"
            and file.parent.is_dir()
            and file.resolve().is_relative_to(folder)
            and not file.exists()
        ):
            file.write_text(f"__version__ = version = {version!r}\n__version_tuple__ = version_tuple = {parts!r}\n")


def _write_metadata(project: object, version: str, root: Path) -> None:
    """What `importlib.metadata` reads, which would otherwise describe whichever version is installed."""
    name = lookup(project, "name")
    if not isinstance(name, str):
        return
    info = root / f"{re.sub(r'[^A-Za-z0-9]+', '_', name).lower()}-{version}.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n", encoding="utf-8")
    declared = lookup(project, "entry-points")
    groups = {"console_scripts": lookup(project, "scripts"), **(declared if isinstance(declared, dict) else {})}
    sections = (
        "".join([f"[{group}]\n", *(f"{key} = {value}\n" for key, value in points.items())])
        for group, points in groups.items()
        if isinstance(points, dict)
    )
    (info / "entry_points.txt").write_text("\n".join(sections), encoding="utf-8")
