"""Reading results out of pytest's terminal output, as a CI service keeps it."""

import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from m2m.model.testing import Outcome, parent_of
from m2m.testrun.results import FAILING, Frame, Raised, RawResult, Run, file_of, subtest_id, teardown_id
from m2m.testrun.runners.failures import BROKEN_CONFTEST, CAPTURED, SUBTESTS_FAILED, failure, root_signature
from m2m.testrun.runners.tracebacks import MAX_LINE, TracebackReader
from m2m.util.ansi import strip_ansi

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
_SUBTEST = r"SUB(?P<word>FAILED|SKIPPED|XFAIL)(?P<label>[\[(].{0,500}?[\])])"
_SUBTEST_ENDED = re.compile(rf"{_SUBTEST}(?: ++\[[\d %/]++\])?$")
_SUBTEST_NAMED = re.compile(rf"(?:\[gw\d++\] (?:\[[\d %/]++\] )?)?{_SUBTEST} {_ID}(?: - (?P<why>.*))?$")
_DOTS = re.compile(rf"(?P<file>{_FILE}) (?P<marks>[.FEsxXRuy,-]++)(?: ++\[[\d %/]++\])?$")
_MORE_DOTS = re.compile(r"(?P<marks>[.FEsxXRuy,-]++) ++\[[\d %/]++\]$")
_SKIPPED = re.compile(rf"SKIPPED \[\d++\] (?P<file>{_FILE})(?::\d++)?: (?P<why>.*)")
_HEADING = re.compile(r"=++ (.+?) =++$")
_SECTION = re.compile(r"_++ (?:ERROR (?:at \w+ of|collecting) )?([^_ ].*?|_\S.*?) _++$")
_COUNT = r"\d{1,9} (?:x?passed|x?failed|skipped|deselected|warnings?|errors?)"
_TOTALS = re.compile(
    rf"(?:=++ )?({_COUNT}(?>, \d{{1,9}} [a-z]++(?: passed| failed)?)*+|no tests ran)"
    r" in [\d.]++(?:s| seconds)(?: \([\w:, ]++\))?(?: =++)?$"
)
_STOPPED = re.compile(r"!++ (.{0,80}?(?:stopping after|Interrupt|Exit)[^!]*) !++$")

_Identity = tuple[str, tuple[Frame, ...]]


@dataclass
class _Section:
    """What pytest prints about one failure: its traceback, and then its captured output."""

    lines: list[str] = field(default_factory=list)
    output: TracebackReader | None = None
    last_output: deque[str] = field(default_factory=lambda: deque(maxlen=_MAX_SECTION_LINES))

    def read(self, line: str) -> None:
        if CAPTURED.match(line):
            self.output = self.output or TracebackReader()
        elif self.output:
            self.output.read(line)
            self.last_output.append(line)
        else:
            self.lines.append(line)
            if len(self.lines) > 2 * _MAX_SECTION_LINES:
                del self.lines[_MAX_SECTION_LINES // 2 : -_MAX_SECTION_LINES // 2]


@dataclass
class _Session:
    """One run of pytest. A log may hold many."""

    results: dict[str, RawResult] = field(default_factory=dict)
    marks: dict[str, str] = field(default_factory=dict)
    """The dots and letters of each file, in a log that is not verbose."""
    dotted: str = ""
    """The file whose dots came last, and may go on in the next line."""
    told: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """How often each word was said of each test, under each heading. The summary repeats what came before."""
    sections: dict[str, list[_Section]] = field(default_factory=lambda: defaultdict(list))
    section: _Section | None = None
    live: dict[str, TracebackReader] = field(default_factory=lambda: defaultdict(TracebackReader))
    """The output of each test that was not captured."""
    latest: str = ""
    """The test that started last. Its workers may still print after its outcome."""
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
            self.section = _Section()
            name = re.sub(r"0x[0-9a-fA-F]{6,}", "0x", title[1])
            self.sections[teardown_id(name) if " at teardown of " in line else name].append(self.section)
        elif self.section is not None:
            self.section.read(line)

    def _read_result(self, line: str) -> None:
        if named := _NAMED.match(line):
            self._add(named["id"], named)
        elif named := _SUBTEST_NAMED.match(line):
            self._add_subtest(named["id"], named, named["why"] or "")
        elif started := _STARTED.match(line):
            # With `-s`, what the test prints comes between its id and its outcome.
            self.running, self.latest, self.crash = started["id"], started["id"], ""
            self._read_ending(started["rest"] or "")
        elif dots := _DOTS.match(line):
            self.dotted = dots["file"]
            self.marks[self.dotted] = self.marks.get(self.dotted, "") + dots["marks"]
        elif self.dotted and (dots := _MORE_DOTS.match(line)):
            self.marks[self.dotted] += dots["marks"]
        elif skipped := _SKIPPED.match(line):
            self.marks.setdefault(skipped["file"], "s")
        elif self.running:
            self._read_ending(line)
        elif self.latest and not self.heading and not _ENDED.match(line):
            self.live[self.latest].read(line)

    def _read_ending(self, text: str) -> None:
        if ended := _ENDED.match(text):
            self._add(self.running, ended)
        elif ended := _SUBTEST_ENDED.match(text):
            self._add_subtest(self.running, ended, "")
        elif text.startswith(("Fatal Python error", "Segmentation fault")):
            self.crash = self.crash or text
        elif text:
            self.live[self.running].read(text)

    def _add(self, test: str, match: re.Match[str]) -> None:
        word, why = match["word"], match["why"] or ""
        self.running = "" if test == self.running else self.running
        earlier = self.told[self.heading, "ERROR", test] + self.told[self.heading, "FAILED", test]
        self.told[self.heading, word, test] += 1
        if SUBTESTS_FAILED.match(why):
            self.results[test] = RawResult(test, Outcome.PASSED)
        else:
            self._keep(teardown_id(test) if earlier and word == "ERROR" and "::" in test else test, _WORDS[word], why)

    def _add_subtest(self, test: str, match: re.Match[str], why: str) -> None:
        label = re.sub(r"0x[0-9a-fA-F]{6,}", "0x", match["label"])
        key = (self.heading, match["word"], subtest_id(test, label))
        self.told[key] += 1
        self._keep(subtest_id(test, label, self.told[key]), _WORDS[match["word"]], why)

    def _keep(self, test: str, outcome: Outcome, why: str) -> None:
        earlier = self.results.get(test)
        if earlier is None or not earlier.failed or (earlier.outcome is outcome and not earlier.error):
            self.results[test] = failure(test, outcome, "", why) if why else RawResult(test, outcome)

    def close(self, totals: str | None, run: Run) -> None:
        """Add the session to `run`. `totals` is pytest's last line, if it got that far."""
        passed = (test for test, result in self.results.items() if result.outcome is Outcome.PASSED)
        harmless = {_identity(each) for test in passed if test in self.live for each in self.live[test].raised}
        for result in self.results.values():
            run.add(self._explained(result, harmless) if result.failed else result)
        if self.running and totals is None:
            outcome = Outcome.CRASHED if self.crash else Outcome.NOT_RUN
            error = self.crash[:200] or "The log ends during this test."
            run.add(failure(self.running, outcome, "", error, printed=self._printed(self.running, None, harmless)))
        named = {file_of(test) for _, word, test in self.told if _WORDS[word] not in FAILING}
        for file in [file for file in self.marks if file not in named and totals is not None]:
            marks = self.marks[file]
            outcome = Outcome.PASSED if marks.strip("sx") else Outcome.SKIPPED
            run.add(RawResult(file, outcome, unnamed_skips=marks.count("s") + marks.count("x")))
        run.problem = run.problem or self._problem(totals)

    def _printed(self, test: str, section: _Section | None, harmless: set[_Identity]) -> list[Raised] | None:
        """The exceptions in a test's output, less the `harmless` ones, which a test that passed printed too."""
        readers = [each for each in (self.live.get(test), section.output if section else None) if each]
        found = [each for reader in readers for each in reader.raised if _identity(each) not in harmless]
        return found if readers else None

    def _explained(self, result: RawResult, harmless: set[_Identity]) -> RawResult:
        parent = parent_of(result.id)
        file, _, rest = parent.partition("::")
        name, bracket, parameters = rest.partition("[")
        title = name.replace("::", ".") + bracket + parameters or file
        label = re.sub(r" #\d+$", "", result.id[len(parent) :].replace("::subtest", "", 1))
        sections = self.sections.get(title + label) or self.sections.get(teardown_id(title + label))
        if not sections:
            printed = self._printed(parent, None, harmless)
            return failure(result.id, result.outcome, "", result.error, printed=printed) if printed else result
        own = (index for index, each in enumerate(sections[:50]) if any(file in line for line in each.lines))
        section = sections.pop(next(own, 0))
        text, captured = "\n".join(section.lines), "\n".join(section.last_output)
        if SUBTESTS_FAILED.match(text):
            return RawResult(result.id, Outcome.PASSED)
        return failure(
            result.id, result.outcome, text, stderr=captured, printed=self._printed(parent, section, harmless)
        )

    def _problem(self, totals: str | None) -> str:
        if totals is None:
            return "It ends before pytest's summary."
        if self.stopped:
            return f"pytest stopped early: {self.stopped[:200]}."
        counts = Counter({word.rstrip("s"): int(number) for number, word in re.findall(r"(\d+) (\w+)", totals)})
        named = Counter[tuple[str, str]]()
        for (_, word, test), times in self.told.items():
            named[word, test] = max(named[word, test], times)
        for kind in ("failed", "error"):
            if sum(times for (word, _), times in named.items() if word == kind.upper()) < counts[kind]:
                return "It counts more failures than it names; run pytest with `-v -rfE`."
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


def _identity(raised: Raised) -> _Identity:
    return root_signature(raised), raised.frames


def _clean(line: str) -> str:
    line = strip_ansi(line[:MAX_LINE])
    stamp = _STAMP.match(line)
    return line[stamp.end() if stamp else 0 :].rstrip()
