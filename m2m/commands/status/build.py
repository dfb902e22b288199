"""Gathering the status of a project. It changes nothing in the repository."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from m2m.commands.status.lag import BranchHistory, anchor_moves, sample_lag
from m2m.commands.status.model import Anchor, LastRun, Latest, RecordOrigin, ReleaseStatus, Status
from m2m.commands.status.releases import with_release_lag
from m2m.project import Project
from m2m.project.state import store
from m2m.project.state.verified import Verification, VerifiedFile
from m2m.report.verification import committed_path, local_path
from m2m.upstream import LATEST
from m2m.util.documents import FORMAT_VERSION
from m2m.util.errors import InputError
from m2m.util.files import decode_text
from m2m.util.urls import without_credentials


def gather_status(project: Project) -> Status:
    if index := project.sources.index:
        version = project.anchor_commit()
        status = with_release_lag(_pins(project), index, version)
        notices = (*status.notices, *_stale_copies(project))
        return replace(status, verdicts=tuple(_last_runs(project, version)), notices=notices)
    project.upstream.source.deepen()
    status, source = _pins(project), project.sources.pinned
    try:
        commit = project.anchor_commit()
        latest = source.resolve(LATEST)
    except InputError as error:
        if status.image is None:
            raise
        return replace(status, notices=(error.cause,))
    timeline = BranchHistory(project.upstream.repo, latest)
    moves = anchor_moves(project, timeline) if source.resolves_past_anchors else ()
    return replace(
        status,
        anchor=replace(status.anchor, commit=commit, time=timeline.point(commit).time),
        latest=Latest(timeline.latest.commit, timeline.latest.time),
        lag=timeline.lag(commit, timeline.latest),
        verdicts=tuple(_last_runs(project, commit)),
        history=moves,
        samples=sample_lag(moves, timeline),
        notices=tuple(_notices(project, commit, latest)),
    )


def _pins(project: Project) -> Status:
    """The part of the status that the working tree's pins give, without the upstream's history."""
    pin, release = project.anchor_pin, project.release_pin
    value, committed = project.anchor(), None
    with suppress(InputError):
        committed = pin.read_at(project.repo, "HEAD")
    return Status(
        upstream=without_credentials(project.settings.upstream.repo),
        branch="" if project.sources.index else project.upstream.branch,
        anchor=Anchor(file=pin.file, value=value, committed=value == committed),
        release=ReleaseStatus(file=release.file, tag=release.read(project.root)) if release else None,
        image=project.sources.pinned.pin_status(),
    )


def _last_runs(project: Project, anchor: str) -> Iterator[LastRun]:
    """The committed record, and those of runs since: one that started from the anchor, or led to it."""
    path = committed_path(project.checkout)
    committed = store.load(project.root / path, VerifiedFile).last
    if committed:
        yield LastRun(RecordOrigin.COMMITTED, committed)
    branch = project.repo.read_file(f"refs/remotes/origin/{project.settings.github.branch}", path)
    local = local_path(project.checkout).read_bytes() if local_path(project.checkout).is_file() else None
    for source, data in ((RecordOrigin.BRANCH, branch), (RecordOrigin.LOCAL, local)):
        run = _decode(data)
        if run and run != committed and anchor in (run.old, run.new):
            yield LastRun(source, run)


def _decode(data: bytes | None) -> Verification | None:
    """The run in a record that m2m wrote, or None if it cannot be read. The next run replaces such a record."""
    try:
        stored = msgspec.json.decode(decode_text(data or b"{}"), type=VerifiedFile)
    except (ValueError, msgspec.DecodeError):
        return None
    return stored.last if stored.version == FORMAT_VERSION else None


def _notices(project: Project, anchor: str, latest: str) -> Iterator[str]:
    if not project.upstream.repo.is_ancestor(anchor, latest):
        yield "The latest commit does not descend from the anchor: that is on another branch, or was force-pushed away."
    if project.upstream.source.shallow:
        yield "The upstream is a shallow clone, so the lag may be greater than shown."
    if project.repo.run("rev-parse", "--is-shallow-repository") == "true":
        yield "This is a shallow clone, so the anchor's history is cut short."
    yield from _stale_copies(project)


def _stale_copies(project: Project) -> Iterator[str]:
    for pin in filter(None, (project.anchor_pin, project.release_pin)):
        try:
            behind = pin.disagreeing(project.root)
        except InputError as error:
            yield error.cause
        else:
            yield from (f"{file} does not hold the same value as {pin.file}." for file in behind)
