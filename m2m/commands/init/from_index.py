"""The settings for an upstream from the package index."""

import msgspec

from m2m.commands.init.anchors import AnchorChoices, Anchors
from m2m.config.anchor import AnchorSettings
from m2m.project import Project
from m2m.project.pins.find import anchor_pin
from m2m.upstream import LATEST
from m2m.upstream.index_source import IndexSource
from m2m.util.errors import InputError
from m2m.util.files import inside


def index_anchors(project: Project, index: IndexSource, choices: AnchorChoices, force: bool) -> Anchors:
    """The lock or requirement that pins the package, or else a new file that holds a version."""
    if choices.release:
        raise InputError("--release is for an upstream from git.", "Add a [release] table to the settings afterwards.")
    given = AnchorSettings(file=choices.file, pattern=choices.pattern)
    place = given if choices.file else project.anchor_pin.settings
    file = place.file or f"{project.settings.state.dir}/{index.name}.version"
    if not place.pattern and not inside(project.root, file, "--anchor").exists():
        version = index.range(choices.start or LATEST, choices.start or LATEST).new
        why = "as --from says" if choices.start else "the newest release (--from names another)"
        notice = f"The new anchor starts at {version}, {why}. Nothing has been verified against it yet."
        return Anchors(AnchorSettings(file=file), None, {file: f"{version}\n"}, (notice,))
    if choices.start and not force:
        raise InputError(
            f"--from starts a new anchor, and {file} already holds one.",
            "Leave --from out, or add --force to move that anchor.",
        )
    place = msgspec.structs.replace(place, file=file)
    start = choices.start or anchor_pin(project.root, place, (index.name,)).read(project.root)
    version = index.range(start, start).new
    return Anchors(place, None, moved_to=version if choices.start else "")
