"""Matching a failed test to the finding that explains it, and grouping failures by their cause."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from m2m.model.findings import Finding, Severity, Use
from m2m.model.lane import Lane
from m2m.model.testing import FailureGroup, Outcome, TestResult
from m2m.testrun.results import Frame, RawResult
from m2m.testrun.runners.failures import signature

_CONTRACT_ERROR = re.compile(r"(Type|Attribute|Import|ModuleNotFound)Error|ValueError: (too many|not enough) values")
# As a traceback prints it or as `repr` does, which may itself be inside the `repr` of some output.
_QUOTED_ERROR = re.compile(r"""([A-Z]\w*Error)(?:: |\(["'])(.{1,300}?)(?:\\n|["']\)|$)""", re.MULTILINE)
_IMPORT_ERRORS = ("ImportError", "ModuleNotFoundError")
# These findings span a whole function or class, in which any other error may also be raised.
_WIDE_USES = frozenset({Use.OVERRIDE, Use.SUBCLASS, Use.COPY, Use.DUCK})


class Matcher:
    """Finds the finding behind a failure on one lane.

    A wrong match would stop the search for the real cause, so anything uncertain is left to bisection.
    """

    def __init__(self, findings: Iterable[Finding], lane: Lane) -> None:
        self._findings = [each for each in findings if each.lane is lane]
        self._breaks = [each for each in self._findings if each.severity is Severity.BREAK]
        self._phrases = [_phrases(finding) for finding in self._breaks]
        self._known: dict[tuple[str, tuple[Frame, ...]], Finding | None] = {}

    def match(self, result: RawResult) -> Finding | None:
        key = (f"{result.error}\n{result.detail}", result.frames)
        if key not in self._known:
            self._known[key] = self._match(*key)
        return self._known[key]

    def of_commit(self, result: RawResult, commit: str) -> Finding | None:
        """The finding of a bisected commit that the traceback passes through, or its only break if the error fits."""
        own = (finding for finding in self._findings if finding.commit == commit)
        breaks = [finding for finding in self._breaks if finding.commit == commit]
        only = breaks[0] if len(breaks) == 1 and _predicts(breaks[0], result.error) else None
        return next((finding for finding in own if any(_at(frame, finding) for frame in result.frames)), only)

    def _match(self, text: str, frames: tuple[Frame, ...]) -> Finding | None:
        pairs = zip(self._breaks, self._phrases, strict=True)
        quotes_error = _CONTRACT_ERROR.search(text) is not None
        named = [finding for finding, phrases in pairs if quotes_error and any(phrase in text for phrase in phrases)]
        passed_through = [finding for finding in named if any(_at(frame, finding) for frame in frames)]
        error = text.partition("\n")[0]
        raised_at = [
            finding
            for finding in self._breaks
            if frames and finding.use not in _WIDE_USES and _at(frames[-1], finding) and _predicts(finding, error)
        ]
        candidates = passed_through or named or raised_at
        return candidates[0] if len({finding.commit for finding in candidates}) == 1 else None


def telling_error(result: RawResult, finding: Finding) -> str:
    """The error of a match. An assertion says less than the exception that a helper or a subprocess caught."""
    if _CONTRACT_ERROR.match(result.error):
        return result.error
    quoted = (f"{name}: {text}" for name, text in _QUOTED_ERROR.findall(result.detail))
    return next((text for text in quoted if any(phrase in text for phrase in _phrases(finding))), result.error)


def _predicts(finding: Finding, error: str) -> bool:
    """Whether an error is of the type that a finding says. If it says none, any that a changed contract causes fits."""
    if not finding.raises:
        return _CONTRACT_ERROR.search(error) is not None
    types = _IMPORT_ERRORS if finding.raises in _IMPORT_ERRORS else (finding.raises,)
    return any(name in error for name in types)


def _phrases(finding: Finding) -> list[str]:
    """How Python's own errors name the symbol."""
    *module, owner, name = ["", "", *finding.symbol.split(".")]
    parent = ".".join(filter(None, [*module, owner]))
    called = (f"{owner}.{name}()", f"{name}.__init__()", *([f"{finding.scope}()"] if finding.use in _WIDE_USES else []))
    return [
        *(f"{lead}{call}" for call in (*called, f"{name}()") for lead in (" ", '"', "'")),
        f"'{owner}' object has no attribute '{name}'",
        f"'{owner}' has no attribute '{name}'",
        f"'{parent}' has no attribute '{name}'",
        f"cannot import name '{name}' from '{parent}'",
        f"No module named '{finding.symbol}'",
    ]


def _at(frame: Frame, finding: Finding) -> bool:
    same_file = frame.path == finding.file or frame.path.endswith(f"/{finding.file}")
    return same_file and finding.line <= frame.line <= max(finding.line, finding.end_line)


def group(tests: Sequence[tuple[TestResult, Finding | None]]) -> list[FailureGroup]:
    """The new failures of one lane by commit, finding and note, and by error where no cause is known. Largest first."""
    members = defaultdict(list)
    for test, finding in tests:
        place = f"{finding.file}:{finding.line}" if finding else None
        alike = "" if test.commit or place else signature(RawResult(test.id, Outcome.FAILED, error=test.error))
        members[test.commit, test.evidence, place, test.note, alike].append(test)
    groups = [
        FailureGroup(
            lane=each[0].lane,
            error=Counter(test.error for test in each).most_common(1)[0][0],
            tests=tuple(test.id for test in each),
            commit=commit,
            pr=each[0].pr,
            evidence=evidence,
            finding=place,
            note=note,
        )
        for (commit, evidence, place, note, _), each in members.items()
    ]
    return sorted(groups, key=lambda each: (-len(each.tests), each.tests))
