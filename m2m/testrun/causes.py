"""Matching a failed test to the finding that explains it."""

import re
from collections.abc import Iterable

from m2m.model.findings import Finding, Severity, Use
from m2m.model.lane import Lane
from m2m.testrun.paths import shared_length
from m2m.testrun.results import Frame, Raised, RawResult
from m2m.testrun.runners.roots import is_out_of_memory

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
        self._known: dict[Raised, Finding | None] = {}

    def match(self, result: RawResult) -> Finding | None:
        if is_out_of_memory(result.root.error):
            return None
        own = Raised(f"{result.error}\n{result.detail}", result.frames)
        return next(filter(None, map(self._match_once, (own, *result.roots))), None)

    def on_the_way(self, result: RawResult) -> Finding | None:
        """The innermost break whose line the root's traceback passes through. It is for where nothing was bisected."""
        for frame in () if is_out_of_memory(result.root.error) else reversed(result.root.frames):
            if found := [each for each in self._breaks if each.use not in _WIDE_USES and _at(frame, each)]:
                return found[0] if len({finding.commit for finding in found}) == 1 else None
        return None

    def root(self, result: RawResult, finding: Finding | None) -> Raised | None:
        """The exception to show in place of the test's own: the one that `finding` explains, or else the likeliest."""
        if finding and (explained := [root for root in result.roots if self._match_once(root) == finding]):
            return explained[0]
        is_own = finding and self.match(result) == finding
        return result.root if result.roots and not is_own else None

    def of_commit(self, result: RawResult, commit: str) -> Finding | None:
        """The finding of a bisected commit that the traceback passes through, or its only break if the error fits."""
        own = (finding for finding in self._findings if finding.commit == commit)
        breaks = [finding for finding in self._breaks if finding.commit == commit]
        only = breaks[0] if len(breaks) == 1 and predicts(breaks[0], result.root.error) else None
        frames = (*result.root.frames, *result.frames)
        return next((finding for finding in own if any(_at(frame, finding) for frame in frames)), only)

    def _match_once(self, raised: Raised) -> Finding | None:
        if raised not in self._known:
            self._known[raised] = self._match(raised.error, raised.frames)
        return self._known[raised]

    def _match(self, text: str, frames: tuple[Frame, ...]) -> Finding | None:
        pairs = zip(self._breaks, self._phrases, strict=True)
        quotes_error = _CONTRACT_ERROR.search(text) is not None
        named = [finding for finding, phrases in pairs if quotes_error and any(phrase in text for phrase in phrases)]
        passed_through = [finding for finding in named if any(_at(frame, finding) for frame in frames)]
        error = text.partition("\n")[0]
        raised_at = [
            finding
            for finding in self._breaks
            if frames and finding.use not in _WIDE_USES and _at(frames[-1], finding) and predicts(finding, error)
        ]
        candidates = passed_through or named or raised_at
        return candidates[0] if len({finding.commit for finding in candidates}) == 1 else None


def telling_error(result: RawResult, finding: Finding) -> str:
    """The error of a match. An assertion says less than the exception that a helper or a subprocess caught."""
    if _CONTRACT_ERROR.match(result.error):
        return result.error
    quoted = (f"{name}: {text}" for name, text in _QUOTED_ERROR.findall(result.detail))
    return next((text for text in quoted if any(phrase in text for phrase in _phrases(finding))), result.error)


def predicts(finding: Finding, error: str) -> bool:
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
    on_line = finding.line <= frame.line <= max(finding.line, finding.end_line)
    return on_line and shared_length(frame.path, finding.file) > 0
