"""What `m2m init` writes, and what it leaves alone."""

import os
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from m2m.commands.init.deps import DEPS_WORKFLOW, render_deps_workflow, wants_deps_workflow
from m2m.commands.init.install import own_source
from m2m.commands.init.propose import Ask, Choices, ProposedSetup, propose
from m2m.commands.init.render import SETTINGS, render_settings, render_workflow, workflow_notices, workflow_path
from m2m.config import Settings, load_settings
from m2m.config.load import is_in_pyproject, read_settings
from m2m.config.named_upstream import NamedUpstream
from m2m.config.upstreams import check_name, chosen, upstream_names
from m2m.git import Repo
from m2m.project import Project
from m2m.util.cache import cache_folder
from m2m.util.documents import read_document
from m2m.util.errors import InputError
from m2m.util.files import decode_text, inside, read_text, write_all, write_atomic
from m2m.util.progress import Progress
from m2m.util.urls import is_url


class Overwrite(StrEnum):
    """Which existing files the user has asked to have overwritten."""

    NOTHING = "nothing"
    WORKFLOW = "workflow"
    EVERYTHING = "everything"


class FileAction(StrEnum):
    CREATED = "created"
    REPLACED = "replaced"
    UNCHANGED = "unchanged"
    KEPT = "kept"


class File(msgspec.Struct, frozen=True):
    path: str
    action: FileAction
    text: str


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    command: str = "init"
    dry_run: bool
    settings: Settings
    files: tuple[File, ...]
    notices: tuple[str, ...]


def set_up(
    folder: Path,
    choices: Choices,
    progress: Progress,
    ask: Ask | None = None,
    overwrite: Overwrite = Overwrite.NOTHING,
    dry_run: bool = False,
) -> Setup:
    """Write the settings, the workflow and an anchor if there is none. Bad input stops it before the first write."""
    blank = Project(Repo.containing(folder), Settings(), cache_folder(), progress)
    force = overwrite is Overwrite.EVERYTHING
    existing = None if force else _existing_settings(blank)
    _check_request(blank, choices, force, existing)
    if force and choices.anchors.start and not choices.upstream:
        choices = _with_same_upstream(choices, blank.root)
    is_new = not existing or bool(choices.name)
    proposal = propose(blank, choices, ask, force) if is_new else ProposedSetup(read_settings(blank.root))
    written = proposal.settings
    if choices.name:
        written = _with_table(read_settings(blank.root) if existing else None, choices.name, written)
    names = [choices.name] if choices.name else upstream_names(written)
    projects = [replace(blank, settings=chosen(written, name)) for name in names]
    project, workflows = projects[0], {workflow_path(each.settings): render_workflow(each) for each in projects}
    workflows |= {DEPS_WORKFLOW: render_deps_workflow(project)} if wants_deps_workflow(project) else {}
    files = [_planned(project, path, text, None) for path, text in proposal.new_files.items()]
    files += [_planned(project, path, text, overwrite) for path, text in workflows.items()]
    # The settings come last, so that the next run finishes a killed one.
    if not existing:
        files.append(_planned(project, SETTINGS, render_settings(proposal.settings, choices.name), overwrite))
    elif choices.name:
        added = render_settings(proposal.settings, choices.name, shared=False).rstrip()
        files.append(File(SETTINGS, FileAction.REPLACED, f"{read_text(blank.root / SETTINGS).rstrip()}\n\n{added}\n"))
    moved = project.anchor_pin.edits(project.root, proposal.anchor_moves_to) if proposal.anchor_moves_to else {}
    write_all({project.root / path: data for path, data in moved.items() if not dry_run})
    for file in files:
        if not dry_run and file.action in (FileAction.CREATED, FileAction.REPLACED):
            write_atomic(project.root / file.path, file.text)
    kept = [
        f"{file.path} differs from what these settings give. `m2m init --update-workflow` rewrites it."
        for file in files
        if file.action is FileAction.KEPT
    ]
    files += [File(path, FileAction.REPLACED, decode_text(data)) for path, data in moved.items()]
    notices = (*proposal.notices, *workflow_notices(project), *kept)
    return Setup(
        dry_run=dry_run, settings=project.settings, files=tuple(sorted(files, key=lambda f: f.path)), notices=notices
    )


def set_up_deps(folder: Path, choices: Choices, progress: Progress, overwrite: Overwrite, dry_run: bool) -> Setup:
    """Write only the workflow for `m2m deps`, which needs no upstream and no settings."""
    if choices != Choices(install=choices.install):
        raise InputError("--deps sets up no upstream.", "Of the options that describe one, give it only --install.")
    project = Project.open(folder, progress=progress)
    install = choices.install or project.settings.workflow.install or own_source()
    workflow = msgspec.structs.replace(project.settings.workflow, install=install)
    project = replace(project, settings=msgspec.structs.replace(project.settings, workflow=workflow))
    file = _planned(project, DEPS_WORKFLOW, render_deps_workflow(project), overwrite)
    if not dry_run and file.action in (FileAction.CREATED, FileAction.REPLACED):
        write_atomic(project.root / file.path, file.text)
    notices = {
        f"{file.path} differs. `m2m init --deps --update-workflow` rewrites it.": file.action is FileAction.KEPT,
        "The workflow does not know where to install m2m from. Give its git URL as --install, or set the repository "
        "variable M2M_INSTALL.": not install,
    }
    return Setup(dry_run=dry_run, settings=project.settings, files=(file,), notices=tuple(filter(notices.get, notices)))


def _check_request(project: Project, choices: Choices, force: bool, existing: str | None) -> None:
    """Refuse to overwrite settings that the user has not asked to replace, or that m2m does not rewrite."""
    if force and choices.name:
        raise InputError(
            "--force would replace the settings of every upstream.", "Edit the table, or leave out --force."
        )
    if force and is_in_pyproject(project.root):
        raise InputError(
            "pyproject.toml holds m2m's settings, and m2m does not rewrite that file.",
            "Delete its [tool.m2m] tables, then run `m2m init` again.",
        )
    if choices.name:
        _check_addition(project, choices.name, existing)
    elif existing and choices != Choices():
        raise InputError(
            f"{existing} already holds m2m's settings, and nothing was overwritten.",
            "Edit them there, or delete them and run `m2m init` again. To add a second upstream, give --name NAME.",
        )


def _check_addition(project: Project, name: str, existing: str | None) -> None:
    check_name(name)
    if existing not in (None, SETTINGS):
        raise InputError(
            f"{existing} holds m2m's settings, and m2m does not rewrite that file.",
            f"Add [tool.m2m.upstreams.{name}] there, then run `m2m init --update-workflow`.",
        )
    if existing and name in read_settings(project.root).upstreams:
        raise InputError(f"{existing} already has [upstreams.{name}].", "Edit it there, or give another --name.")


def _with_table(existing: Settings | None, name: str, own: Settings) -> Settings:
    """The settings as they are once the upstream of `own` is written as `[upstreams.NAME]`."""
    table = NamedUpstream(**asdict(own.upstream), anchor=own.anchor, release=own.release, gates=own.gates)
    shared = existing or Settings(tests=own.tests, github=own.github, workflow=own.workflow)
    return msgspec.structs.replace(shared, upstreams={**shared.upstreams, name: table})


def _with_same_upstream(choices: Choices, root: Path) -> Choices:
    """To start the anchor again, nobody need repeat which upstream the settings name, or where its anchor is."""
    try:
        settings = load_settings(root)
    except InputError:
        return choices
    upstream, anchors = settings.upstream, choices.anchors
    if not upstream.repo:
        return choices
    is_relative = not is_url(upstream.repo) and not upstream.repo.startswith(("~", "/"))
    return replace(
        choices,
        upstream=os.path.relpath(root / upstream.repo) if is_relative else upstream.repo,
        branch=choices.branch or upstream.branch,
        packages=choices.packages or upstream.packages,
        anchors=anchors
        if anchors.file
        else replace(anchors, file=settings.anchor.file, pattern=settings.anchor.pattern),
    )


def _existing_settings(project: Project) -> str | None:
    """The name of the file that holds m2m's settings, if one does."""
    if (project.root / SETTINGS).exists():
        return SETTINGS
    pyproject = project.root / "pyproject.toml"
    tool = read_document(pyproject).get("tool") if pyproject.exists() else None
    return pyproject.name if isinstance(tool, dict) and "m2m" in tool else None


def _planned(project: Project, name: str, text: str, overwrite: Overwrite | None) -> File:
    """What is to happen to a file that should hold `text`. With no `overwrite`, it is a new anchor."""
    path = inside(project.root, name, "The file")
    if path.is_dir() or any(parent.is_file() for parent in path.parents):
        raise InputError(f"Cannot write {name}: something else has its place.", "Move that away.")
    if not path.exists():
        return File(name, FileAction.CREATED, text)
    if read_text(path) == text:
        return File(name, FileAction.UNCHANGED, text)
    if overwrite is None:
        raise InputError(f"{name} exists, and holds no commit of this upstream.", "Correct it, or give --anchor FILE.")
    return File(name, FileAction.KEPT if overwrite is Overwrite.NOTHING else FileAction.REPLACED, text)
