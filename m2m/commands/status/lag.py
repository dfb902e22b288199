"""How far the anchor lags, now and through its git history."""

from bisect import bisect_right
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate

from m2m.commands.status.model import AnchorMove, Lag, Point, Sample
from m2m.git import Repo
from m2m.project import Project
from m2m.util.errors import InputError

MAX_COMMITS_READ = 200
SAMPLES = 60


class BranchHistory:
    """The dated commits of the upstream's branch. Lag is measured against these dates, never against the clock."""

    def __init__(self, repo: Repo, tip: str) -> None:
        self._repo = repo
        lines = self._repo.run("rev-list", "--first-parent", "--timestamp", "--reverse", tip, "--").splitlines()
        self._tips = [Point(commit, _time(stamp)) for stamp, commit in map(str.split, lines)]
        # A commit with a wrong date did not reach the branch before its parent.
        self._times = list(accumulate((tip.time for tip in self._tips), max))
        self.latest = self._tips[-1]
        self.point = cache(self._point)
        self._count = cache(self._count_commits)

    def tip_at(self, time: datetime) -> Point:
        return self._tips[max(0, bisect_right(self._times, time) - 1)]

    def lag(self, anchor: str, tip: Point) -> Lag:
        commits = self._count(anchor, tip.commit)
        days = (tip.time - self.point(anchor).time) / timedelta(days=1) if commits else 0
        return Lag(commits, round(max(0.0, days), 1))

    def _point(self, commit: str) -> Point:
        return Point(commit, _time(self._repo.run("rev-list", "-1", "--timestamp", commit, "--").split()[0]))

    def _count_commits(self, anchor: str, tip: str) -> int:
        return int(self._repo.run("rev-list", "--count", f"{anchor}..{tip}", "--"))


def anchor_moves(project: Project, timeline: BranchHistory) -> tuple[AnchorMove, ...]:
    """The commits of this branch that changed the anchor, oldest first."""
    if project.repo.find_commit("HEAD") is None:
        return ()
    options = ("--first-parent", "--timestamp", "--reverse", f"--max-count={MAX_COMMITS_READ}")
    log = project.repo.run("rev-list", *options, "HEAD", "--", f":(literal){project.anchor_pin.file}")
    resolve = cache(project.upstream.resolve)
    moves: list[AnchorMove] = []
    for stamp, commit in map(str.split, log.splitlines()):
        try:
            anchor = resolve(project.anchor_pin.read_at(project.repo, commit) or "")
        except InputError:
            continue  # The file did not hold the anchor yet, or the upstream has dropped that commit.
        if not moves or moves[-1].anchor != anchor:
            time = max(_time(stamp), moves[-1].time) if moves else _time(stamp)
            moves.append(
                AnchorMove(time=time, commit=commit, anchor=anchor, lag=timeline.lag(anchor, timeline.tip_at(time)))
            )
    return tuple(moves)


def sample_lag(moves: tuple[AnchorMove, ...], timeline: BranchHistory) -> tuple[Sample, ...]:
    """The lag at even steps, from the first move to the newest commit of either repository."""
    if not moves:
        return ()
    start, end = moves[0].time, max(moves[-1].time, timeline.latest.time)
    times = sorted({(start + (end - start) * step / (SAMPLES - 1)).replace(microsecond=0) for step in range(SAMPLES)})
    anchors = (moves[bisect_right(moves, time, key=lambda move: move.time) - 1].anchor for time in times)
    return tuple(
        Sample(time, timeline.lag(anchor, timeline.tip_at(time)).commits)
        for time, anchor in zip(times, anchors, strict=True)
    )


def _time(stamp: str) -> datetime:
    return datetime.fromtimestamp(int(stamp), UTC)
