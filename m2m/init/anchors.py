"""Choosing the anchor and the release tag among the pins that a downstream has, or starting an anchor."""

from collections import Counter
from dataclasses import dataclass, field

from m2m.anchors import Pin
from m2m.config.anchor import AnchorSettings, ReleaseSettings, Spot
from m2m.errors import InputError
from m2m.files import inside
from m2m.init.checkout import Checkout
from m2m.init.dependencies import required_version
from m2m.init.mentions import Known, Mention, find_mentions
from m2m.project import Project
from m2m.report.words import series, short
from m2m.upstream import refs


@dataclass(frozen=True)
class AnchorChoices:
    file: str = ""
    pattern: str = ""
    start: str = ""
    """The upstream ref with which a new anchor file starts."""
    release: str = ""


@dataclass(frozen=True)
class Anchors:
    anchor: AnchorSettings
    release: ReleaseSettings | None
    new_files: dict[str, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()


def propose_anchors(project: Project, checkout: Checkout, names: list[str], choices: AnchorChoices) -> Anchors:
    if choices.pattern and not choices.file:
        raise InputError("--pattern needs the file to look in.", "Give --anchor FILE too.")
    repo = project.upstream.repo
    pins = find_mentions(checkout, Known.of(names, repo.run("rev-list", "--all").split()))
    main = (
        _given(project, "anchor", choices.file, choices.pattern, pins) if choices.file else _best_anchor(project, pins)
    )
    if main and choices.start:
        raise InputError(f"--from starts a new anchor, and {main.file} already holds one.", "Leave --from out.")
    copies = [pin for pin in pins if main and pin.place != main.place and _same_anchor(pin, main)]
    rest = [pin for pin in pins if pin not in copies and not (main and pin.place == main.place)]
    tags = [pin for pin in rest if not pin.commit and not pin.from_git]
    tag = _given(project, "release", choices.release, "", tags) if choices.release else _best_release(project, tags)
    release, notices = _release_settings(project, names, tag, tags) if tag else (None, ())
    if others := [pin.file for pin in rest if pin.commit]:
        notices += (f"Other upstream commits are named in {series(others, 3)}. m2m will leave those as they are.",)
    if main:
        anchor = AnchorSettings(file=main.file, pattern=main.pattern, copies=_spots(copies))
        return Anchors(anchor, release, {}, notices)
    file = choices.file or f"{project.settings.state.dir}/{names[0]}.commit"
    commit, why = _starting_point(project, choices.start, tag.value if tag else required_version(checkout, names))
    started = f"The new anchor starts at {short(commit)}, {why}. Nothing has been verified against it yet."
    return Anchors(AnchorSettings(file=file), release, {file: f"{commit}\n"}, (started, *notices))


def _given(project: Project, table: str, file: str, pattern: str, pins: list[Mention]) -> Mention | None:
    """The pin in a file that the user named. None for an anchor file that is still to be made."""
    path = inside(project.root, file, f"--{table}")
    if table == "anchor" and not pattern and not path.exists():
        return None
    found = [pin for pin in pins if project.root / pin.file == path]
    if len(found) == 1 and not pattern:
        return found[0]
    value = Pin(table, AnchorSettings(file=file, pattern=pattern)).read(project.root)
    commit = project.upstream.resolve(value) if table == "anchor" else None
    return Mention(path.relative_to(project.root).as_posix(), value, pattern, commit)


def _best_anchor(project: Project, pins: list[Mention]) -> Mention | None:
    """A file of its own before a requirement, then the value that is repeated most, then the newest."""
    able = [pin for pin in pins if pin.commit or (pin.can_hold_commit and _tagged(project, pin.value))]
    repeats = Counter(pin.commit or pin.value for pin in able)

    def rank(pin: Mention) -> tuple[bool, bool, bool, int, int]:
        time = project.upstream.repo.run("log", "-1", "--format=%ct", project.upstream.resolve(pin.value), "--")
        return bool(pin.commit), not pin.pattern, pin.from_git, repeats[pin.commit or pin.value], int(time)

    return max(able, key=rank, default=None)


def _same_anchor(pin: Mention, main: Mention) -> bool:
    return pin.commit == main.commit if pin.commit else pin.can_hold_commit and pin.value == main.value


def _best_release(project: Project, tags: list[Mention]) -> Mention | None:
    able = [pin for pin in tags if not pin.pattern or _tagged(project, pin.value)]
    repeats = Counter(pin.version for pin in able)
    return max(able, key=lambda pin: (not pin.pattern, repeats[pin.version]), default=None)


def _release_settings(
    project: Project, names: list[str], tag: Mention, tags: list[Mention]
) -> tuple[ReleaseSettings, tuple[str, ...]]:
    copies = _spots([pin for pin in tags if pin.place != tag.place and pin.version == tag.version])
    package = "" if _tagged(project, tag.value) else names[-1].replace("_", "-")
    notice = (
        f"The upstream has no tag {tag.value}, so the release lane takes `{package}` from the package index. "
        "Check that name in `release.package`."
    )
    settings = ReleaseSettings(file=tag.file, pattern=tag.pattern, copies=copies, package=package)
    return settings, (notice,) if package else ()


def _starting_point(project: Project, given: str, version: str | None) -> tuple[str, str]:
    if given:
        return project.upstream.resolve(given), "as --from says"
    if version and _tagged(project, version):
        return project.upstream.resolve(version), f"the release {version} that this repository names"
    return project.upstream.resolve("latest"), "the upstream's newest commit (--from names another)"


def _tagged(project: Project, tag: str) -> bool:
    return refs.find(project.upstream.repo, tag) is not None


def _spots(pins: list[Mention]) -> tuple[Spot, ...]:
    return tuple(Spot(file=pin.file, pattern=pin.pattern) for pin in pins)
