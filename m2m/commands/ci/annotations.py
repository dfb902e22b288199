"""A report as the workflow commands that mark lines in a run and in a pull request."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from m2m.model.findings import Finding, Severity
from m2m.model.testing import FailureGroup
from m2m.report.model import Report
from m2m.report.status import unmet
from m2m.report.words import cause_label, clip, count, sentence, series
from m2m.util.errors import Exit

SHOWN = 10
"""GitHub shows this many annotations of each level for a step, and drops the rest without a word."""


class Level(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTICE = "notice"


@dataclass(frozen=True)
class Annotation:
    level: Level
    title: str
    message: str
    file: str = ""
    line: int = 0

    def command(self) -> str:
        properties = {"file": self.file, "line": str(self.line or ""), "title": clip(self.title)}
        listed = ",".join(f"{key}={_property(value)}" for key, value in properties.items() if value)
        return f"::{self.level} {listed}::{_data(clip(self.message, 1000))}"


def annotations(report: Report) -> list[Annotation]:
    notices = (Annotation(Level.NOTICE, "m2m", notice) for notice in report.notices)
    return within_limits([*_findings(report), *_tests(report), *notices])


def within_limits(everything: list[Annotation]) -> list[Annotation]:
    """What GitHub will show. Where a level has too many, its last annotation counts the others."""
    shown = []
    for level in Level:
        alike = [one for one in everything if one.level is level]
        if len(alike) > SHOWN:
            rest = count(len(alike) - SHOWN + 1, f"more {level}")
            alike[SHOWN - 1 :] = [Annotation(level, "m2m", f"{rest}: see the job summary.")]
        shown += alike
    return shown


def _findings(report: Report) -> Iterator[Annotation]:
    for finding in report.findings:
        level = Level.ERROR if finding.severity is Severity.BREAK else Level.WARNING
        title = f"{finding.symbol} ({finding.lane} lane)"
        message = sentence(finding.message) + _cause(finding)
        yield Annotation(level, title, message, finding.file, finding.line)


def _tests(report: Report) -> Iterator[Annotation]:
    for group in report.groups:
        title = f"{count(len(group.tests), 'new test failure')} ({group.lane} lane)"
        message = f"{sentence(group.error)}{_cause(group)} In {series(group.tests, 3)}."
        yield Annotation(Level.ERROR, title, message, group.tests[0].partition("::")[0] if group.tests else "")
    for run in report.lanes:
        if not run.finished:
            yield Annotation(Level.ERROR, f"The {run.lane} lane did not finish", run.problem or "No cause is known.")
    for condition in unmet(report) if report.exit_code is Exit.UNFINISHED else ():
        if condition.id != "finished":
            yield Annotation(Level.ERROR, "The tests prove nothing", f"{sentence(condition.seen)} {condition.remedy}")


def _cause(of: Finding | FailureGroup) -> str:
    return f" Upstream {cause_label(of.commit, of.pr, of.version)}." if of.commit or of.version else ""


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
