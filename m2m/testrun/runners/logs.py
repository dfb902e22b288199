"""Reading results out of pytest's terminal output, as a CI service keeps it."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from m2m.model.testing import Outcome
from m2m.testrun.results import RawResult, Run
from m2m.testrun.runners.failures import BROKEN_CONFTEST, failure
from m2m.util.ansi import strip_ansi

MAX_LINE = 10_000
_MAX_SECTION_LINES = 400

_WORDS = {
    "PASSED": Outcome.PASSED,
    "XPASS": Outcome.PASSED,
    "FAILED": Outcome.FAILED,
    "ERROR": Outcome.ERROR,
    "SKIPPED": Outcome.SKIPPED,
    "XFAIL": Outcome.SKIPPED,
}
_WORD = f"(?P<word>{'|'.join(_WORDS)})"
_FILE = r"[^\s:]++(?<=\.py)"
_ID = rf"(?P<id>{_FILE}(?:::[^\s\[]++(?:\[.*?\])?)?)"
_TIME = r"(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d++)?(?:Z|[+-]\d\d:?\d\d)?"
_STAMP = re.compile(
    rf"\ufeff?(?:[^\t]*+\t[^\t]*+\t\ufeff?)?(?:\[{_TIME}\]|{_TIME})(?: \d\d[OE]\+?)?(?: |$)(?:##\[\w+\])?"
)
_STARTED = re.compile(rf"(?P<id>{_FILE}::[^\s\[]++(?:\[.*?\])?)(?: <- \S++)?(?: (?P<rest>.*))?$")
_ENDED = re.compile(rf"{_WORD}(?: \((?P<why>.*)\))?(?: ++(?:\[[\d %/]++\]|[\d.]++\w{{1,2}}))?$")
_NAMED = re.compile(rf"(?:\[gw\d++\] (?:\[[\d %/]++\] )?)?{_WORD} {_ID}(?: - (?P<why>.*))?$")
_DOTS = re.compile(rf"(?P<file>{_FILE}) (?P<marks>[.FEsxXR]++)(?: ++\[[\d %/]++\])?$")
_SKIPPED = re.compile(rf"SKIPPED \[\d++\] (?P<file>{_FILE})(?::\d++)?: (?P<why>.*)")
_HEADING = re.compile(r"=++ (.+?) =++$")
_SECTION = re.compile(r"_++ (?:ERROR (?:at \w+ of|collecting) )?([^_ ].*?|_\S.*?) _++$")
_COUNT = r"\d{1,9} (?:x?passed|x?failed|skipped|deselected|warnings?|errors?)"
_TOTALS = re.compile(
    rf"(?:=++ )?({_COUNT}(?>, \d{{1,9}} [a-z]++(?: passed| failed)?)*+|no tests ran)"
    r" in [\d.]++(?:s| seconds)(?: \([\w:, ]++\))?(?: =++)?$"
)
_STOPPED = re.compile(r"!++ (.{0,80}?(?:stopping after|Interrupt|Exit)[^!]*) !++$")


@dataclass
class _Session:
    """One run of pytest. A log may hold many."""

    results: dict[str, RawResult] = field(default_factory=dict)
    marks: dict[str, str] = field(default_factory=dict)
    """The dots and letters of each file, in a log that is not verbose."""
    sections: dict[str, list[list[str]]] = field(default_factory=lambda: defaultdict(list))
    section: list[str] | None = None
    heading: str = ""
    running: str = ""
    crash: str = ""
    stopped: str = ""
    opened: bool = False

    def read(self, line: str) -> None:
        heading = _HEADING.match(line)
        if heading and heading[1] in ("FAILURES", "ERRORS", "PASSES", "warnings summary", "short test summary info"):
            self.heading, self.section = heading[1], None
        elif stopped := _STOPPED.match(line):
            self.stopped = stopped[1]
        elif self.heading in ("FAILURES", "ERRORS"):
            self._read_traceback(line)
        elif self.heading in ("", "short test summary info"):
            self._read_result(line)

    def _read_traceback(self, line: str) -> None:
        if title := _SECTION.match(line):
            self.section = []
            self.sections[title[1]].append(self.section)
        elif self.section is not None:
            self.section.append(line)
            if len(self.section) > 2 * _MAX_SECTION_LINES:
                del self.section[_MAX_SECTION_LINES // 2 : -_MAX_SECTION_LINES // 2]

    def _read_result(self, line: str) -> None:
        if named := _NAMED.match(line):
            self._add(named["id"], named)
        elif started := _STARTED.match(line):
            # With `-s`, what the test prints comes between its id and its outcome.
            self.running, self.crash = started["id"], ""
            self._read_ending(started["rest"] or "")
        elif dots := _DOTS.match(line):
            self.marks[dots["file"]] = self.marks.get(dots["file"], "") + dots["marks"]
        elif skipped := _SKIPPED.match(line):
            self.marks.setdefault(skipped["file"], "s")
        elif self.running:
            self._read_ending(line)

    def _read_ending(self, text: str) -> None:
        if ended := _ENDED.match(text):
            self._add(self.running, ended)
        elif text.startswith(("Fatal Python error", "Segmentation fault")):
            self.crash = self.crash or text

    def _add(self, test: str, match: re.Match[str]) -> None:
        earlier, outcome = self.results.get(test), _WORDS[match["word"]]
        if earlier is None or not earlier.failed or (earlier.outcome is outcome and not earlier.error):
            self.results[test] = failure(test, outcome, "", match["why"]) if match["why"] else RawResult(test, outcome)
        self.running = "" if test == self.running else self.running

    def close(self, totals: str | None, run: Run) -> None:
        """Add the session to `run`. `totals` is pytest's last line, if it got that far."""
        for result in self.results.values():
            run.add(self._explained(result) if result.failed else result)
        if self.running and totals is None:
            outcome = Outcome.CRASHED if self.crash else Outcome.NOT_RUN
            run.add(RawResult(self.running, outcome, error=self.crash[:200] or "The log ends during this test."))
        named = {test.partition("::")[0] for test, result in self.results.items() if not result.failed}
        for file in [file for file in self.marks if file not in named and totals is not None]:
            run.add(RawResult(file, Outcome.PASSED if self.marks[file].strip("sx") else Outcome.SKIPPED))
        run.problem = run.problem or self._problem(totals)

    def _explained(self, result: RawResult) -> RawResult:
        file, _, rest = result.id.partition("::")
        name, bracket, parameters = rest.partition("[")
        sections = self.sections.get(name.replace("::", ".") + bracket + parameters or file)
        if not sections:
            return result
        own = next((index for index, lines in enumerate(sections[:50]) if any(file in line for line in lines)), 0)
        text, _, captured = re.sub(r"(?m)^-++ Captured .*", "\0", "\n".join(sections.pop(own))).partition("\0")
        return failure(result.id, result.outcome, text, stderr=captured)

    def _problem(self, totals: str | None) -> str:
        if totals is None:
            return "It ends before pytest's summary."
        if self.stopped:
            return f"pytest stopped early: {self.stopped[:200]}."
        counts = Counter({word.rstrip("s"): int(number) for number, word in re.findall(r"(\d+) (\w+)", totals)})
        named = sum(result.failed for result in self.results.values())
        # A test that fails and then errs in its teardown is counted twice.
        if named < max(counts["failed"], counts["error"]):
            return "It counts more failures than it names; run pytest with -v."
        return ""


def parse_log(text: str) -> Run:
    """Where the log shows only dots for a file, the file's result stands for the tests that are not named."""
    run, session, nested, closed = Run(), _Session(), 0, 0
    lines = [_clean(line) for line in text.split("\n")]
    for index, line in enumerate(lines):
        if line.startswith("=") and "= test session starts =" in line:
            # One that starts inside a traceback is the output of a test that runs pytest.
            nested += session.section is not None
            if not nested:
                if session.opened:
                    session.close(None, run)
                session = _Session(opened=True)
        elif totals := _TOTALS.match(line):
            if not nested:
                session.close(totals[1], run)
                session, closed = _Session(), closed + 1
            nested = max(nested - 1, 0)
        elif not run.problem and session.section is None and (conftest := BROKEN_CONFTEST.search(line)):
            cause = failure("", Outcome.NOT_RUN, "\n".join(lines[index + 1 : index + 100]))
            run.problem = f"{conftest[1] or '.'}/conftest.py could not be imported: {cause.error}"
        elif line and not nested:
            session.read(line)
    if session.opened or (not closed and (session.results or session.running)):
        session.close(None, run)
    elif not closed:
        run.problem = run.problem or "It holds no run of pytest."
    return run


def _clean(line: str) -> str:
    line = strip_ansi(line[:MAX_LINE])
    stamp = _STAMP.match(line)
    return line[stamp.end() if stamp else 0 :].rstrip()
