"""Which of the downstream's dependencies is its upstream, and under which names it is imported."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path, PurePosixPath

from m2m.commands.init.checkout import ProjectTexts, code_lines, normalize, top_level_names
from m2m.semantic.layout import is_aside
from m2m.util.urls import without_password

_URL = r"(?:https?|ssh|file)://(?:[\w.:%-]+@)?[^\s@#\"',;]+"
_FROM_GIT = re.compile(rf"(?:\bgit\+|\bgit\s*=\s*[\"'])({_URL})")
_REPOSITORY = re.compile(r"https://(?:github\.com/[\w.-]+/[\w.-]+|[\w./-]+\.git\b)")
_REQUIREMENTS = re.compile(r"^(pyproject\.toml|setup\.(py|cfg))$|(^|/)(requirements|constraints)[^/]*(/[^/]+)?$")
_SOURCE_LABELS = ("source", "source_code", "repository", "code", "github", "homepage")
# Both projects may hold these, and neither means the other's.
_NOT_A_LIBRARY = {"benchmarks", "conftest", "docs", "examples", "scripts", "setup", "src", "test", "tests", "tools"}


@dataclass(frozen=True)
class UpstreamCandidate:
    name: str
    url: str
    """Its repository, or empty where nothing here names one."""
    importers: int
    tracked: bool
    """Whether the downstream already takes it from git, or keeps a file for its commit."""


def find_candidates(checkout: ProjectTexts, root: Path) -> list[UpstreamCandidate]:
    """The dependencies that may be the upstream, the likeliest first."""
    required = {repository_name(url): url for url in _git_requirements(checkout)}
    mentioned = _mentioned_repositories(checkout)
    imports = {normalize(name): count for name, count in checkout.imports.items()}
    anchors = [path for path, text in checkout.texts.items() if re.fullmatch(r"\s*[0-9a-fA-F]{7,40}\s*", text)]
    candidates = [
        UpstreamCandidate(
            name,
            required.get(name) or mentioned.get(name) or _installed_repository(name, root),
            imports.get(name, 0),
            name in required or any(has_word(path, name) for path in anchors),
        )
        for name in (imports.keys() - sys.stdlib_module_names - {"pytest"}) | required.keys()
    ]
    return sorted(candidates, key=lambda one: (not one.tracked, -one.importers, one.name))


def find_packages(checkout: ProjectTexts, upstream_files: list[str]) -> list[str]:
    """The upstream's import names that the downstream uses; if it uses none yet, the upstream's packages."""
    names = {name for name in import_names(upstream_files) if name.isidentifier()} - _NOT_A_LIBRARY
    used = (names & checkout.imports.keys()) - sys.stdlib_module_names
    packages = {
        PurePosixPath(path).parent.name for path in upstream_files if re.fullmatch(r"(src/)?\w+/__init__\.py", path)
    }
    return sorted(used or names & packages)


def import_names(upstream_files: list[str]) -> set[str]:
    """The top-level names of the upstream's root, and of each distribution in a folder of its own."""
    packaging = (re.fullmatch(r"(.+/)(pyproject\.toml|setup\.py)", path) for path in upstream_files)
    folders = {found[1] for found in packaging if found and not is_aside(found[1])}
    folders = {folder for folder in folders if f"{folder}__init__.py" not in upstream_files}
    inner = [path.removeprefix(folder) for folder in folders for path in upstream_files if path.startswith(folder)]
    return top_level_names([*upstream_files, *inner])


def required_version(checkout: ProjectTexts, names: list[str]) -> str | None:
    """The version that a requirement such as `name==1.2` fixes."""
    for line in _requirement_lines(checkout):
        for name, version in re.findall(r"([\w.-]+)(?:\[[^\]]*\])?\s*==\s*(\d[\w.]*)", line):
            if normalize(name) in names:
                return str(version)
    return None


def repository_name(location: str) -> str:
    """What a repository at a URL or path is called."""
    return normalize(re.split(r"[/:\\]", location.rstrip("/").removesuffix(".git").rstrip("/"))[-1])


def has_word(text: str, name: str) -> bool:
    """Whether `name` stands in `text` as a word of its own, such as `lib` in `LIB_TAG`."""
    return re.search(rf"(?<![a-z0-9]){re.escape(name.strip('_'))}(?![a-z0-9])", normalize(text)) is not None


def _requirement_lines(checkout: ProjectTexts) -> Iterator[str]:
    for path, text in checkout.texts.items():
        if _REQUIREMENTS.search(path):
            yield from code_lines(text)


def _git_requirements(checkout: ProjectTexts) -> Iterator[str]:
    for line in _requirement_lines(checkout):
        yield from (without_password(url) for url in _FROM_GIT.findall(line))


def _mentioned_repositories(checkout: ProjectTexts) -> dict[str, str]:
    """The repository that is named most often for each name, so that a link to a fork does not win."""
    counts: dict[str, int] = {}
    for text in checkout.texts.values():
        for url in {url.rstrip(".").removesuffix(".git") for url in _REPOSITORY.findall(text)}:
            counts[url] = counts.get(url, 0) + 1
    return {repository_name(url): url for url in sorted(counts, key=lambda url: (counts[url], url))}


def _installed_repository(name: str, root: Path) -> str:
    """The repository that an installed copy names in its metadata, which is read without importing it."""
    folders = [*map(str, root.glob("*venv/lib/*/site-packages")), *sys.path]
    for distribution in metadata.distributions(name=name, path=folders):
        links = (entry.partition(",") for entry in distribution.metadata.get_all("Project-URL") or ())
        urls = {normalize(label.replace(" ", "_")): url for label, _, url in links}
        for label in _SOURCE_LABELS:
            if found := _REPOSITORY.search(urls.get(label, "")):
                return found[0]
    return ""
