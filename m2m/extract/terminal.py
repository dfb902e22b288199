"""Prints an extraction in the terminal."""

import shlex
from collections.abc import Iterable, Iterator

from m2m.extract.model import CheckResult, CitedCommit, Conflict, Extraction, ExtractionState
from m2m.extract.outcome import ExtractionOutcome
from m2m.publish.summary import summarize
from m2m.report.terminal import Line
from m2m.report.words import clip, count, sentence, series, short

_MAX_SKIPPED_SHOWN = 10
_MAX_FILES_SHOWN = 25
_STYLES = {
    CheckResult.PASSED: "green",
    CheckResult.FAILED: "red",
    CheckResult.PREEXISTING: "yellow",
    CheckResult.NOT_RUN: "yellow",
}


def sections(outcome: ExtractionOutcome) -> list[Iterable[Line]]:
    done = outcome.extraction
    if done.state is ExtractionState.ABANDONED:
        kept = [Line("Your work on its conflicts is kept in"), Line(done.folder, 2)] if done.folder else []
        return [[Line(f"Abandoned the extraction to {done.branch}.", style="bold"), *kept]]
    ending = [*_ending(done), *([Line(f"PR body: {outcome.body}")] if outcome.body else [])]
    ending += map(Line, summarize(outcome.publication).splitlines()) if outcome.publication else ()
    conflicts = map(_conflict, done.conflicts)
    return [_commits(done), _skipped(done), _files(done), *conflicts, _undefined(done), _checks(done), ending]


def _commits(done: Extraction) -> Iterator[Line]:
    onto = f"{done.onto} ({short(done.base)})" if done.onto else short(done.base)
    yield Line(f"{count(len(done.commits), 'commit')} from {done.source} onto {onto}", style="bold")
    for pick in done.commits:
        yield Line(f"{short(pick.commit)} {clip(pick.subject)}", 2)
        yield Line(f"{pick.role.capitalize()}: {pick.reason}.", 4, "dim")
        if pick.paths:
            left = f", which leaves out {series(pick.omitted, 3)}" if pick.omitted else ""
            yield Line(f"Limited to {series(pick.paths)}{left}.", 4, "dim")
        if pick.settled:
            yield Line(f"Its additions have different neighbouring lines here, in {series(pick.settled, 3)}.", 4, "dim")


def _cited_commit(each: CitedCommit, indent: int) -> Iterator[Line]:
    yield Line(f"{short(each.commit)} {clip(each.subject)}", indent)
    yield Line(sentence(each.reason), indent + 2, "dim")


def _skipped(done: Extraction) -> Iterator[Line]:
    if done.skipped:
        yield Line("Skipped", style="bold")
    for each in done.skipped[:_MAX_SKIPPED_SHOWN]:
        yield from _cited_commit(each, 2)
    if len(done.skipped) > _MAX_SKIPPED_SHOWN:
        yield Line(f"and {len(done.skipped) - _MAX_SKIPPED_SHOWN} more", 2)


def _files(done: Extraction) -> Iterator[Line]:
    if done.files:
        yield Line(f"Files, compared with the source's tip {short(done.tip)}", style="bold")
    for matches, word in ((True, "Matching"), (False, "Differing")):
        paths = [file.path for file in done.files if file.matches_tip is matches]
        if paths:
            yield Line(f"{word}:", 2)
        yield from (Line(path, 4) for path in paths[:_MAX_FILES_SHOWN])
        if len(paths) > _MAX_FILES_SHOWN:
            yield Line(f"and {len(paths) - _MAX_FILES_SHOWN} more", 4)


def _conflict(conflict: Conflict) -> Iterator[Line]:
    yield Line(f"{short(conflict.commit)} conflicts in {count(len(conflict.files), 'file')}", style="bold red")
    yield from (Line(path, 2) for path in conflict.files)
    if conflict.missing:
        yield Line("Likely missing:", 2)
    for each in conflict.missing:
        yield from _cited_commit(each, 4)
    if conflict.diverged:
        lead = "The base has" if conflict.missing else "No commit seems to be missing. The base has"
        yield Line(f"{lead} its own changes to these files:", 2)
    yield from (Line(f"{short(each.commit)} {clip(each.subject)}", 4) for each in conflict.diverged)


def _undefined(done: Extraction) -> Iterator[Line]:
    if done.undefined and not done.validation:
        yield Line("Names that would be undefined", style="bold red")
        for each in done.undefined:
            origin = f"{short(each.defined_by)} defines" if each.defined_by else "the base no longer has"
            yield Line(f"{each.file}:{each.line} uses `{each.name}`, which {origin}", 2)


def _checks(done: Extraction) -> Iterator[Line]:
    if done.validation:
        yield Line("Validation", style="bold")
    for check in done.validation:
        detail = f" ({clip(check.detail, 400)})" if check.detail else ""
        yield Line(f"{check.result.words}: {check.name}{detail}", 2, _STYLES[check.result])
        yield from (Line(clip(line), 4, "dim") for line in check.output)


def _ending(done: Extraction) -> Iterator[Line]:
    yield from (Line(f"Note: {notice}") for notice in done.notices)
    yield from (Line(f"Note: the names in {each.file} were not checked: {each.reason}.") for each in done.unread)
    for overlap in done.overlaps.pulls if done.overlaps else ():
        shared = "carries the same commits" if overlap.commits else "touches the same files"
        yield Line(f"Note: the open PR {overlap.pr} {shared}: {clip(overlap.title)}")
    match done.state:
        case ExtractionState.PLANNED:
            yield Line("This is a dry run: nothing was changed.", style="bold")
        case ExtractionState.NOTHING_TO_DO:
            yield Line("There is nothing to extract, so no branch was made.", style="bold")
        case ExtractionState.BUILT:
            yield Line(f"The branch {done.branch} is at {short(done.head or '')}.", style="bold")
        case ExtractionState.STOPPED:
            yield Line("Stopped. Your checkout is untouched. Resolve the conflict in", style="bold")
            yield Line(done.folder or "", 2)
            yield Line("and then run one of these here:")
            yield from (
                Line(f"m2m extract --{word} --branch {shlex.quote(done.branch)}", 2) for word in ("continue", "abandon")
            )
