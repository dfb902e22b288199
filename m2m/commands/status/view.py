"""A status as text, with a chart of the lag."""

from collections.abc import Iterator

from m2m.commands.status.model import LastRun, RecordOrigin, Sample, Status
from m2m.project.state.verified import VerificationResult
from m2m.report.labels import labelled, noted
from m2m.report.words import count, series, short

CHART_ROWS = 5
BLOCKS = " ▁▂▃▄▅▆▇█"
PLAIN_BLOCKS = " ....####"

_SOURCES = {
    RecordOrigin.COMMITTED: "committed",
    RecordOrigin.BRANCH: "on the bot's branch",
    RecordOrigin.LOCAL: "last run here",
}
_RESULTS = {
    VerificationResult.VERIFIED: "verified",
    VerificationResult.BROKEN: "broken",
    VerificationResult.UNFINISHED: "not verified, tests unfinished",
    VerificationResult.UNTESTED: "not verified, no tests run",
}


def status_lines(status: Status, width: int, blocks: str = BLOCKS) -> list[str]:
    lines = labelled(list(_rows(status)), width)
    if len(status.samples) > 1 and any(sample.commits for sample in status.samples):
        title = f"Commits behind, over {count(len(status.history), 'value')} of the anchor"
        lines += ["", title, *_chart(status.samples, width, blocks)]
    return lines + noted(status.notices, width)


def _rows(status: Status) -> Iterator[tuple[str, str]]:
    anchor, latest, lag = status.anchor, status.latest, status.lag
    yield "Upstream", status.upstream + (f", branch {status.branch}" if status.branch else "")
    if latest:
        yield "Latest", short(latest.commit) + (f" of {latest.time:%Y-%m-%d}" if latest.time else "")
    date = f" of {anchor.time:%Y-%m-%d}" if anchor.time else ""
    yield "Anchor", f"{short(anchor.value)}{date}, in {anchor.file}{'' if anchor.committed else ' (not committed)'}"
    if status.image:
        yield "Image", status.image.message
    if status.release:
        yield "Release", f"{status.release.tag}, in {status.release.file}"
    if lag:
        days = "1 day" if lag.days == 1 else f"{lag.days:g} days"
        steps = count(lag.commits, "release" if status.package else "commit")
        yield "Lag", f"{steps}, up to date" if not lag.commits else f"{steps}, {days}" if anchor.time else steps
    for verdict in [_verdict(run, anchor.commit) for run in status.verdicts] or ["none recorded yet"]:
        yield "Verdict", verdict


def _verdict(last: LastRun, anchor: str | None) -> str:
    run = last.run
    problems = [count(run.breaks, "break")] if run.breaks else []
    problems += [f"{count(one.new_failures, 'new failure')} on {one.lane}" for one in run.lanes if one.new_failures]
    details = f": {series(problems)}" if problems else ""
    where = _SOURCES[last.source] + ("" if run.new == anchor else "; not the anchor")
    return f"{short(run.new)} {_RESULTS[run.result]}{details} ({where})"


def _chart(samples: tuple[Sample, ...], width: int, blocks: str) -> list[str]:
    top = max(sample.commits for sample in samples)
    margin = len(f"{top:,}") + 2
    columns = max(1, min(len(samples), width - margin - 2))
    edges = [len(samples) * column // columns for column in range(columns + 1)]
    peaks = [max(sample.commits for sample in samples[edges[i] : edges[i + 1]]) for i in range(columns)]
    steps = len(blocks) - 1
    heights = [-(-peak * CHART_ROWS * steps // top) for peak in peaks]  # rounded up, so that any lag shows
    lines = []
    for row in reversed(range(CHART_ROWS)):
        label = {CHART_ROWS - 1: f"{top:,}", 0: "0"}.get(row, "")
        bars = "".join(blocks[min(steps, max(0, height - row * steps))] for height in heights)
        lines.append(f"{label:>{margin}} |{bars}".rstrip())
    first, last = f"{samples[0].time:%Y-%m-%d} ", f"{samples[-1].time:%Y-%m-%d}"
    return [*lines, " " * (margin + 2) + first + last.rjust(columns - len(first))]
