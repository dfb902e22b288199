"""Putting the user's choices and the detectors' answers together into settings."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from m2m.commands.init import dependencies
from m2m.commands.init.anchors import AnchorChoices, propose_anchors
from m2m.commands.init.checkout import ProjectTexts, normalize
from m2m.commands.init.from_index import index_anchors
from m2m.commands.init.gates import find_gates
from m2m.commands.init.install import own_source
from m2m.commands.init.known import ByName, Known
from m2m.commands.init.suite import find_tests, suite_notices
from m2m.commands.init.variables import find_variables
from m2m.config import Settings
from m2m.config.analysis import GateSettings
from m2m.config.github import GitHubSettings
from m2m.config.upstream import INDEX_PREFIX, UpstreamSettings
from m2m.config.workflow import WorkflowSettings
from m2m.project import Project
from m2m.report.words import count, series
from m2m.testrun.environments.distributions import find_distributions
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.util.errors import InputError, RunError
from m2m.util.files import inside
from m2m.util.urls import is_url, web_address, without_password

Ask = Callable[[str, str], str]
"""Puts a question, with its default answer, to the person at the terminal."""


@dataclass(frozen=True)
class Choices:
    """What the user said. The rest is detected."""

    upstream: str = ""
    name: str = ""
    branch: str = ""
    packages: tuple[str, ...] = ()
    gates: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    anchors: AnchorChoices = field(default_factory=AnchorChoices)
    install: str = ""
    schedule: str = ""


@dataclass(frozen=True)
class ProposedSetup:
    settings: Settings
    new_files: dict[str, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    anchor_moves_to: str = ""


def propose(blank: Project, choices: Choices, ask: Ask | None, force: bool) -> ProposedSetup:
    """Settings for the repository of `blank`, a project that has none yet."""
    with blank.progress.step("Reading the repository"):
        checkout = ProjectTexts.read(blank.repo)
    address = _from_root(choices.upstream or _choose_upstream(checkout, blank.root, ask), blank.root)
    project = replace(blank, settings=Settings(upstream=UpstreamSettings(repo=address, branch=choices.branch)))
    unread: tuple[str, ...]
    if index := project.sources.index:
        anchors, unread = index_anchors(project, index, choices.anchors, force), ()
        upstream = UpstreamSettings(repo=f"{INDEX_PREFIX}{index.name}", packages=choices.packages)
        names = _names(index.name, UpstreamSettings(packages=index.import_names()))
    else:
        upstream, known, unread = _read_upstream(project, checkout, choices.packages)
        anchors, names = propose_anchors(project, checkout, known, choices.anchors, force), known.names
    tests = find_tests(checkout, project.root, _given_tests(project.root, choices.tests))
    variables = find_variables(ProjectFiles(project.root))
    question = "Git URL from which the workflow installs m2m (empty to set it later)"
    workflow = WorkflowSettings(install=choices.install or own_source() or (ask(question, "") if ask else ""))
    settings = Settings(
        upstream=upstream,
        anchor=anchors.anchor,
        release=anchors.release,
        gates=GateSettings(equals=choices.gates or tuple(find_gates(checkout, names))),
        tests=msgspec.structs.replace(tests, env=variables.copied),
        github=GitHubSettings(base=project.base_branch),
        workflow=msgspec.structs.replace(workflow, schedule=choices.schedule or workflow.schedule),
    )
    notices = unread + anchors.notices + suite_notices(checkout, project.root, tests) + variables.notices
    return ProposedSetup(settings, anchors.new_files, notices, anchors.moved_to)


def _choose_upstream(checkout: ProjectTexts, root: Path, ask: Ask | None) -> str:
    candidates = dependencies.find_candidates(checkout, root)
    tracked = [one for one in candidates if one.tracked]
    located = [one for one in tracked or candidates[:5] if one.url]
    if ask and (answer := ask("Upstream repository (URL or path)", located[0].url if located else "")):
        return answer
    if located and (len(tracked) == 1 or len(candidates) == 1):
        return located[0].url
    listed = [f"{one.url or one.name} (imported by {count(one.importers, 'file')})" for one in candidates[:3]]
    raise InputError(
        "Cannot tell which repository is the upstream." + (f" The likeliest: {series(listed)}." if listed else ""),
        "Run `m2m init --upstream URL|PATH`, or name a package from the index as pypi:NAME.",
    )


def _from_root(address: str, root: Path) -> str:
    """A path on the command line starts from the working directory; one in the settings, from the root."""
    address = address.strip()
    if is_url(address):
        if without_password(address) != address:
            raise InputError(
                "The upstream's URL holds credentials, and m2m.toml is meant to be committed.",
                "Give the plain URL, and let a git credential helper supply them.",
            )
        return address
    return address if address.startswith(("/", "~")) else os.path.relpath(address or ".", root)


def _read_upstream(
    project: Project, checkout: ProjectTexts, packages: tuple[str, ...]
) -> tuple[UpstreamSettings, Known, tuple[str, ...]]:
    """The upstream's settings and what is known of it, with a notice if that is only its name."""
    name = dependencies.repository_name(project.settings.upstream.repo)
    try:
        settings = _upstream_settings(project, checkout, packages)
    except RunError as error:
        packages = packages or tuple(one for one in checkout.imports if normalize(one) == name)
        if not packages:
            raise
        settings = msgspec.structs.replace(project.settings.upstream, packages=packages)
        notice = f"{error.cause} So its packages and the anchor were told by name alone: check them with `m2m status`."
        return settings, ByName(_names(name, settings), error), (notice,)
    upstream = project.upstream
    found = find_distributions(upstream.repo, upstream.resolve("latest"), settings.packages)
    distributions = [each.name for each in found if each.name and each.provides]
    return settings, Known(_names(name, settings), upstream, distributions), ()


def _names(repository: str, settings: UpstreamSettings) -> list[str]:
    """What the downstream may call the upstream, the likeliest first."""
    packages = sorted(map(normalize, settings.packages), key=lambda name: (name != repository, name.startswith("_")))
    return list(dict.fromkeys([*packages, repository]))


def _upstream_settings(project: Project, checkout: ProjectTexts, given: tuple[str, ...]) -> UpstreamSettings:
    upstream = project.upstream
    if upstream.repo.path == project.root.resolve():
        raise InputError("The upstream is this repository itself.", "Name the project that this one depends on.")
    files = list(upstream.repo.files_at(upstream.resolve("latest")))
    found = dependencies.find_packages(checkout, files)
    names = dependencies.import_names(files)
    if missing := [name for name in given if name.partition(".")[0] not in names]:
        hint = f"Did you mean {series(found)}?" if found else "Give the name that your code imports."
        raise InputError(f"The upstream has no package {missing[0]!r}.", hint)
    if not (given or found):
        raise InputError("Found no Python package in the upstream.", "Check --upstream, or give --package NAME.")
    origin = "" if upstream.web else upstream.repo.remote_url()
    return UpstreamSettings(
        repo=upstream.settings.repo,
        web=web_address(origin),
        branch=upstream.branch,
        packages=given or tuple(found),
    )


def _given_tests(root: Path, paths: tuple[str, ...]) -> list[str]:
    for path in paths:
        if not inside(root, path, "--tests").exists():
            raise InputError(f"--tests {path!r} does not exist.", "Give a file or a folder, from the root.")
    return list(paths)
