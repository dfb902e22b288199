"""The report of one run. Its JSON encoding is the document that `--format json` and `report.json` hold."""

import json
from enum import StrEnum

import msgspec

from m2m.git.history import Commit, Relation
from m2m.model.changes import Change, DiffLine
from m2m.model.findings import Coverage, Finding, Severity, Skipped, Waived
from m2m.model.images import ImageChange
from m2m.model.lane import Lane
from m2m.model.testing import Condition, FailureGroup, LaneRun, TestResult, Verdict
from m2m.util.errors import Exit

SCHEMA = 1


class Origin(StrEnum):
    RANGE = "range"
    INHERITED = "inherited"
    ANCHOR = "anchor"
    DOWNSTREAM = "downstream"
    UNEXPLAINED = "unexplained"


class Basis(StrEnum):
    """The kind of evidence by which an edit is attributed to an upstream commit, strongest first."""

    FINDING = "finding"
    """The edit resolves a finding."""
    NAMES = "names"
    """The commit added or removed a name that the edit touches."""
    PORTED = "ported"
    """The commit added or removed the same code as the edit."""
    FOLLOWS = "follows"
    """The edit follows another one on the branch."""
    CITED = "cited"
    """A commit message or a comment cites it, and the upstream's history has it."""
    FAILURE = "failure"
    """An earlier run traced a failure to the commit, and the edit is to that test or to a name in its error."""
    BEHAVIOUR = "behaviour"
    """It is the only commit that changed what the edited code reads, expects, calls or copies."""


class Cause(msgspec.Struct, frozen=True):
    commit: str | None
    pr: int | None
    detail: str = ""
    """What it changed, as clauses with code in backticks."""
    place: DiffLine | None = None
    version: str | None = None
    likely: bool = False
    """Whether the evidence only suggests it."""


class RowEdit(msgspec.Struct, frozen=True, kw_only=True):
    """One of a row's edits: to a function, a class, a statement or a run of lines."""

    scope: str = ""
    line: int
    end_line: int = 0
    change: str
    adaptation: str
    likely: bool = False


class Row(msgspec.Struct, frozen=True, kw_only=True):
    """The edits in one file that have one cause. Its texts have code in backticks, and no other markup."""

    origin: Origin
    causes: tuple[Cause, ...] = ()
    change: str
    adaptation: str
    why: str
    basis: Basis | None = None
    line: int = 1
    """The edit's first line in the file as it is now; in a deleted file, as it was."""
    end_line: int = 0
    scope: str = ""
    """The class or function that holds the edit. With the path, it is the key of a note."""
    noted: bool = False
    """Whether `why` is a person's note."""
    automatic: bool = False
    """Whether `m2m fix` made the edit."""
    edits: tuple[RowEdit, ...] = ()
    """`line`, `end_line` and `scope` are those of the first."""
    mirrors: str = ""
    """For a test that only keeps up with an edit to another file, that file."""

    @property
    def alike(self) -> list[list[RowEdit]]:
        """Its edits, grouped by what they do."""
        groups: dict[tuple[str, bool], list[RowEdit]] = {}
        for edit in self.edits:
            groups.setdefault((edit.adaptation, edit.likely), []).append(edit)
        return list(groups.values())


class FileStatus(StrEnum):
    MODIFIED = "modified"
    ADDED = "added"
    DELETED = "deleted"
    RENAMED = "renamed"


class FileRows(msgspec.Struct, frozen=True):
    path: str
    rows: tuple[Row, ...]
    status: FileStatus = FileStatus.MODIFIED


class Topic(StrEnum):
    GATE = "gate"
    DEPENDENCY = "dependency"
    TEST = "test"


class Remark(msgspec.Struct, frozen=True):
    """A compatibility note: a change to a test, a requirement or a gate that a reviewer should know about."""

    topic: Topic
    file: str
    line: int
    text: str


class Downstream(msgspec.Struct, frozen=True, kw_only=True):
    """The repository, commit and branch that links to downstream lines point at."""

    web: str = ""
    commit: str | None = None
    """The commit that holds the files, but for those in `uncommitted`."""
    branch: str = ""
    """Where the files in `uncommitted` will be once they are pushed."""
    uncommitted: tuple[str, ...] = ()


class RangeSummary(msgspec.Struct, frozen=True):
    old: str = msgspec.field(name="from")
    new: str = msgspec.field(name="to")
    commits: int
    """The number of steps: commits, or for a package from the index, releases."""
    relation: Relation
    package: str | None = None
    """For a range of releases, the package's name on the index. Its ends are then versions."""

    @property
    def step_name(self) -> str:
        return "release" if self.package else "commit"


class Blocker(msgspec.Struct, frozen=True, kw_only=True):
    """The upstream commit or release before which `--to safe` stopped, and what it breaks."""

    version: str | None = None
    commit: str | None
    pr: int | None
    subject: str
    remaining: int
    """How many steps are left to take, itself included."""
    findings: tuple[Finding, ...] = ()
    groups: tuple[FailureGroup, ...] = ()


class Report(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = SCHEMA
    command: str
    range: RangeSummary
    image: ImageChange | None = None
    """Where the anchor is an image: the two images, and the packages that differ."""
    upstream_web: str = ""
    downstream: Downstream = Downstream()
    release: str | None = None
    """The tag of the release lane."""
    base: str | None = None
    """The downstream commit that the work started from."""
    head: str | None = None
    """The downstream's HEAD at the run."""
    branch: str | None = None
    """The tip of the bot's branch, if its commits are in `tree`."""
    proposed: str | None = None
    """The anchor on the bot's branch when the run started: empty without such a branch, None if m2m did not look."""
    tree: str | None = None
    """The git tree id of the downstream that this report is about."""
    pr: int | None = None
    """With `url`: the pull request that `advance --pr` opened or updated."""
    url: str | None = None
    verified: bool = False
    conditions: tuple[Condition, ...] = ()
    """What `verified` rests on. Empty where there are no test results."""
    blocker: Blocker | None = None
    timeline: tuple[Commit, ...] = ()
    changes: tuple[Change, ...] = ()
    findings: tuple[Finding, ...] = ()
    resolved: tuple[Finding, ...] = ()
    """The findings on `base` that the branch has dealt with."""
    taken_up: tuple[Finding, ...] = ()
    """The reviews in `findings` whose code the branch edits for the same commit. Only a person can close them."""
    waived: tuple[Waived, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    coverage: Coverage = Coverage()
    lanes: tuple[LaneRun, ...] = ()
    stale: tuple[Lane, ...] = ()
    """The lanes whose results are for other code than this report is about."""
    tests: tuple[TestResult, ...] = ()
    groups: tuple[FailureGroup, ...] = ()
    files: tuple[FileRows, ...] = ()
    remarks: tuple[Remark, ...] = ()
    notices: tuple[str, ...] = ()

    @property
    def moves(self) -> bool:
        """Whether the range's two ends differ. Two different images of one commit count as a move."""
        return self.range.relation is not Relation.SAME or (self.image is not None and self.image.old != self.image.new)

    @property
    def pin(self) -> str:
        """What the anchor holds at the new end."""
        return self.image.new if self.image else self.range.new

    @property
    def breaks(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.BREAK]

    @property
    def reviews(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity is Severity.REVIEW]

    @property
    def new_failures(self) -> list[TestResult]:
        return [test for test in self.tests if test.verdict is Verdict.NEW and test.lane not in self.stale]

    @property
    def exit_code(self) -> Exit:
        if self.breaks or self.new_failures:
            return Exit.BROKEN
        # Stale results, and a lane without any, were not asked to prove anything.
        current = {run.lane for run in self.lanes} - set(self.stale)
        asked = (each for each in self.conditions if each.id != "tested")  # nor was a smoke set
        unmet = any(not each.met and (each.lane in current if each.lane else current) for each in asked)
        return (
            Exit.UNFINISHED if unmet or any(not run.finished and run.lane in current for run in self.lanes) else Exit.OK
        )


def to_json(document: object) -> bytes:
    try:
        data = msgspec.json.encode(document)
    except UnicodeEncodeError:
        # A path that is not UTF-8 holds lone surrogates, which JSON cannot.
        data = json.dumps(msgspec.to_builtins(document), ensure_ascii=False).encode(errors="replace")
    return msgspec.json.format(data, indent=2) + b"\n"
