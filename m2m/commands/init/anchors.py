"""Choosing the anchor and the release tag among the pins that a downstream has, or starting an anchor."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from m2m.commands.init.checkout import ProjectTexts
from m2m.commands.init.dependencies import required_version
from m2m.commands.init.known import ByName, Known
from m2m.commands.init.leftovers import leftover_notices
from m2m.commands.init.locked import locked_upstream
from m2m.commands.init.mentions import PinMention, PinRole, find_mentions
from m2m.config.anchor import AnchorSettings, PinLocation, ReleaseSettings
from m2m.git import compose
from m2m.project import Project
from m2m.project.lockfiles.read import format_of
from m2m.project.pins import Pin
from m2m.project.pins.find import anchor_pin
from m2m.project.pins.locks import is_lock
from m2m.project.pins.submodule import SubmodulePin
from m2m.report.words import short
from m2m.upstream.release_tags import release_tags
from m2m.util.errors import InputError
from m2m.util.files import inside


@dataclass(frozen=True)
class AnchorChoices:
    """What the user said about the anchor and the release."""

    file: str = ""
    pattern: str = ""
    start: str = ""
    """The upstream ref with which a new anchor file starts."""
    release: str = ""

    def __post_init__(self) -> None:
        if self.pattern and not self.file:
            raise InputError("--pattern needs the file to look in.", "Give --anchor FILE too.")


@dataclass(frozen=True)
class Anchors:
    """The settings for the anchor and the release, and what must be written for them to hold."""

    anchor: AnchorSettings
    release: ReleaseSettings | None
    new_files: dict[str, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    moved_to: str = ""
    """The commit to which an anchor that exists is to be moved."""


def propose_anchors(
    project: Project, checkout: ProjectTexts, known: Known, choices: AnchorChoices, force: bool
) -> Anchors:
    """The anchor and the release that the project has, or a new anchor. With `force`, `--from` moves one it has."""
    if tooled := _lock_or_submodule(project, known, choices):
        return _existing(Anchors(tooled, None), known, choices.start, force)
    mentions = find_mentions(checkout, known)
    found = [one for one in mentions if one.role is not PinRole.FIXED]
    main = _given_anchor(project.root, known, choices, found) if choices.file else _best_anchor(known, found)
    copies = [one for one in found if main and one.place != main.place and _same_anchor(one, main)]
    rest = [one for one in found if one not in copies and not (main and one.place == main.place)]
    tags = [one for one in rest if not one.commit and not one.from_git]
    tag = _given(project.root, "release", choices.release, "", tags) if choices.release else _best_release(known, tags)
    release, notices = _release_settings(known, tag, tags) if tag else (None, ())
    notices += leftover_notices(known, mentions, main, tag)
    file = choices.file or f"{project.settings.state.dir}/{known.names[0]}.commit"
    if main is None and force and choices.start and (project.root / file).is_file():
        main = PinMention(file, "")  # It holds a commit that this upstream lacks.
    if main:
        locks = _locks_holding(project, known, main.commit)
        texts = (place for place in _locations(copies) if place.file not in locks)
        places = (*texts, *(PinLocation(file=file) for file in locks if file != main.file))
        anchor = AnchorSettings(file=main.file, pattern=main.pattern, copies=places)
        return _existing(Anchors(anchor, release, {}, notices), known, choices.start, force)
    if not (choices.file or choices.start):
        _refuse_second_anchor(checkout, known)
    commit, why = _starting_point(project, checkout, known, choices.start, tag)
    started = f"The new anchor starts at {short(commit)}, {why}. Nothing has been verified against it yet."
    return Anchors(AnchorSettings(file=file), release, {file: f"{commit}\n"}, (started, *notices))


def _lock_or_submodule(project: Project, known: Known, choices: AnchorChoices) -> AnchorSettings | None:
    """The lock or submodule that the user named, or else a submodule that is at one of the upstream's commits."""
    if choices.pattern or choices.release:
        return None
    root, names = project.root, tuple(map(canonicalize_name, known.distributions))
    has_submodules = (root / ".gitmodules").is_file() and project.repo.find_commit("HEAD")
    for file in [choices.file] if choices.file else compose.submodules(project.repo, "HEAD") if has_submodules else []:
        pin, path = anchor_pin(root, AnchorSettings(file=file), names), inside(root, file, "--anchor")
        if choices.file and (isinstance(pin, SubmodulePin) or (path.is_file() and is_lock(file, path.read_bytes()))):
            known.resolve(pin.read(root))
            return pin.settings
        if isinstance(pin, SubmodulePin) and known.commit(pin.read(root), file):
            return pin.settings
    return None


def _locks_holding(project: Project, known: Known, commit: str | None) -> list[str]:
    """The tools' own locks that have the upstream at a commit, and so must move with the anchor."""
    locked = locked_upstream(project.root, filter(format_of, project.repo.working_files()), known.distributions)
    return list(dict.fromkeys(path for path, package in locked if commit and package.commit == commit))


def _existing(anchors: Anchors, known: Known, start: str, force: bool) -> Anchors:
    if not start:
        return anchors
    if not force:
        raise InputError(
            f"--from starts a new anchor, and {anchors.anchor.file} already holds one.",
            "Leave --from out, or add --force to move that anchor.",
        )
    commit = known.resolve(start)
    notice = f"The anchor starts again at {short(commit)}, as --from says. It counts once it is committed."
    return replace(anchors, moved_to=commit, notices=(notice, *anchors.notices))


def _given_anchor(root: Path, known: Known, choices: AnchorChoices, found: list[PinMention]) -> PinMention | None:
    """None for an anchor file that is still to be made."""
    if not choices.pattern and not inside(root, choices.file, "--anchor").exists():
        return None
    given = _given(root, "anchor", choices.file, choices.pattern, found)
    return replace(given, commit=given.commit or known.resolve(given.value))


def _given(root: Path, table: str, file: str, pattern: str, found: list[PinMention]) -> PinMention:
    """The value in a file that the user named."""
    path = inside(root, file, f"--{table}")
    there = [one for one in found if root / one.file == path]
    if len(there) == 1 and not pattern:
        return there[0]
    value = Pin(table, AnchorSettings(file=file, pattern=pattern)).read(root)
    return PinMention(path.relative_to(root).as_posix(), value, pattern)


def _best_anchor(known: Known, found: list[PinMention]) -> PinMention | None:
    """A SHA before a tag, a file of its own before a requirement, then the value repeated most, then the newest."""
    able = [one for one in found if one.commit or (one.can_hold_commit and known.has_tag(one.value))]
    repeats = Counter(one.commit or one.value for one in able)

    def rank(one: PinMention) -> tuple[bool, bool, bool, int, int]:
        ref = one.commit or one.value
        return bool(one.commit), not one.pattern, one.from_git, repeats[ref], known.time(ref)

    return max(able, key=rank, default=None)


def _same_anchor(one: PinMention, main: PinMention) -> bool:
    return one.commit == main.commit if one.commit else one.can_hold_commit and one.value == main.value


def _best_release(known: Known, tags: list[PinMention]) -> PinMention | None:
    able = [one for one in tags if one.role is PinRole.SOURCE and (not one.pattern or known.has_tag(one.value))]
    repeats = Counter(one.version for one in able)
    return max(able, key=lambda one: (not one.pattern, repeats[one.version]), default=None)


def _release_settings(known: Known, tag: PinMention, tags: list[PinMention]) -> tuple[ReleaseSettings, tuple[str, ...]]:
    copies = _locations([one for one in tags if one.place != tag.place and one.version == tag.version])
    package = "" if known.has_tag(tag.value) else known.names[0].replace("_", "-")
    notice = (
        f"The upstream has no tag {tag.value}, so the release lane takes `{package}` from the package index. "
        "Check that name in `release.package`."
    )
    settings = ReleaseSettings(file=tag.file, pattern=tag.pattern, copies=copies, package=package)
    return settings, (notice,) if package else ()


def _refuse_second_anchor(checkout: ProjectTexts, known: Known) -> None:
    """A new anchor would hide that the real one is not in this copy of the upstream."""
    for one in find_mentions(checkout, ByName(known.names)):
        if one.commit and one.role is PinRole.SOURCE and (one.from_git or not one.pattern):
            raise InputError(
                f"{one.file} looks like the anchor, but the upstream has no commit {one.value}.",
                "Check --upstream, and fetch it if it is a path. To start another anchor, give --from REF.",
            )


def _starting_point(
    project: Project, checkout: ProjectTexts, known: Known, given: str, release: PinMention | None
) -> tuple[str, str]:
    """The commit for a new anchor, and the reason for it."""
    if given:
        return known.resolve(given), "as --from says"
    locked = [] if release else locked_upstream(project.root, project.repo.working_files(), known.distributions)
    for path, package in locked:
        if package.commit and (commit := known.commit(package.commit, package.name)):
            return commit, f"the commit that {path} locks"
        if package.version and (tag := release_tags(known.tags(), [package.name]).get(package.version)):
            return known.resolve(f"refs/tags/{tag}"), f"the release {package.version} that {path} locks"
    version = release.value if release else required_version(checkout, known.names)
    if version and known.has_tag(version):
        return known.resolve(version), f"the release {version} that this repository names"
    lacking = [f", since it has no tag for {each.version or each.commit}, which {path} locks" for path, each in locked]
    return known.resolve("latest"), f"the upstream's newest commit{''.join(lacking[:1])} (--from names another)"


def _locations(found: list[PinMention]) -> tuple[PinLocation, ...]:
    return tuple(PinLocation(file=one.file, pattern=one.pattern) for one in found)
