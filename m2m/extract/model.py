"""The data of an extraction. `--format json` prints an `Extraction`."""

from enum import StrEnum

import msgspec

from m2m.model.findings import Skipped
from m2m.model.testing import TestResult
from m2m.util.errors import Exit


class Role(StrEnum):
    REQUESTED = "requested"
    PREREQUISITE = "prerequisite"


class CitedCommit(msgspec.Struct, frozen=True, kw_only=True):
    """A commit that the report mentions, with the reason for mentioning it."""

    commit: str
    pr: int | None = None
    subject: str
    reason: str


class Pick(CitedCommit, frozen=True, kw_only=True):
    """A source commit that is to be copied to the new branch."""

    role: Role
    paths: tuple[str, ...] = ()
    """The pathspecs that it is limited to. Empty for a whole commit."""
    omitted: tuple[str, ...] = ()
    """The commit's files that `paths` leaves out."""
    settled: tuple[str, ...] = ()
    """The files in which it only adds lines, and m2m placed them although the lines around them differ."""


class Conflict(msgspec.Struct, frozen=True, kw_only=True):
    commit: str
    files: tuple[str, ...]
    missing: tuple[CitedCommit, ...] = ()
    """The source's commits that changed those lines and are not carried, the likeliest cause first."""
    diverged: tuple[CitedCommit, ...] = ()
    """The base's own last commits to those files."""


class Undefined(msgspec.Struct, frozen=True, kw_only=True):
    """A name that a carried commit uses, that the source defines, and that the branch will not."""

    commit: str
    file: str
    line: int
    name: str
    defined_by: str | None = None


class ExtractionPlan(msgspec.Struct, frozen=True, kw_only=True):
    source: str
    """The source's name for the pull request. It never holds a local path or credentials."""
    source_web: str = ""
    tip: str
    """The commit of the source that files are compared with."""
    onto: str
    """The branch that `--onto` named, or empty if it named a commit or a tag."""
    base: str
    branch: str
    commits: tuple[Pick, ...] = ()
    skipped: tuple[CitedCommit, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    undefined: tuple[Undefined, ...] = ()
    unread: tuple[Skipped, ...] = ()
    """The changed Python files whose names could not be checked."""
    notices: tuple[str, ...] = ()

    @property
    def chosen(self) -> dict[str, tuple[str, ...]]:
        """The commits, each with the paths that it is limited to."""
        return {pick.commit: pick.paths for pick in self.commits}


class ExtractionState(StrEnum):
    PLANNED = "planned"
    NOTHING_TO_DO = "nothing-to-do"
    STOPPED = "stopped"
    ABANDONED = "abandoned"
    BUILT = "built"


class FileState(msgspec.Struct, frozen=True):
    path: str
    matches_tip: bool


class CheckResult(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    PREEXISTING = "preexisting"
    NOT_RUN = "not-run"

    @property
    def words(self) -> str:
        return "failed, as on the base" if self is CheckResult.PREEXISTING else self.replace("-", " ")


class Check(msgspec.Struct, frozen=True):
    name: str
    result: CheckResult
    detail: str = ""
    """One line: what was counted, or why it failed or did not run."""
    output: tuple[str, ...] = ()
    """The last lines that a failed check wrote."""


class Overlap(msgspec.Struct, frozen=True, kw_only=True):
    """An open pull request that does some of the same work."""

    pr: int
    title: str
    url: str
    commits: tuple[str, ...]
    files: tuple[str, ...]


class Overlaps(msgspec.Struct, frozen=True, kw_only=True):
    pulls: tuple[Overlap, ...] = ()
    examined: int = 0
    problem: str = ""
    """Why not every open pull request was examined."""


class Extraction(ExtractionPlan, frozen=True, kw_only=True):
    schema: int = 1
    state: ExtractionState
    head: str | None = None
    folder: str | None = None
    """The checkout in which to resolve the conflict that stopped the work, or that was kept on abandoning it."""
    resolved: tuple[str, ...] = ()
    """The source's commits whose conflicts a person resolved."""
    added: tuple[CitedCommit, ...] = ()
    """The commits that a person put on top of the branch."""
    files: tuple[FileState, ...] = ()
    later: tuple[CitedCommit, ...] = ()
    """The source's later commits to the files that differ from its tip."""
    validation: tuple[Check, ...] = ()
    tests: tuple[TestResult, ...] = ()
    overlaps: Overlaps | None = None
    pr: int | None = None
    url: str | None = None

    @property
    def exit_code(self) -> Exit:
        if self.state is ExtractionState.STOPPED:
            return Exit.UNFINISHED
        if self.state is ExtractionState.PLANNED:
            return Exit.BROKEN if self.conflicts or self.undefined else Exit.OK
        return Exit.BROKEN if any(check.result is CheckResult.FAILED for check in self.validation) else Exit.OK
