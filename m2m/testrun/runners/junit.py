"""Reading results out of JUnit XML. It has no node ids, so they are rebuilt from the files that are known."""

import io
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree
from msgspec.structs import replace

from m2m.model.testing import Outcome
from m2m.testrun.results import RawResult, Run, file_of, subtest_id, teardown_id
from m2m.testrun.runners.failures import SUBTESTS_FAILED, failure, printed_in, signature
from m2m.util.errors import InputError

MAX_DEPTH = 100
_OUTCOMES = {"failure": Outcome.FAILED, "error": Outcome.ERROR, "skipped": Outcome.SKIPPED}


_Clean = Callable[[str], str]


class KnownFiles:
    """Finds the test file that a report means, though the tests ran in another folder."""

    def __init__(self, known: Sequence[str]) -> None:
        self._exact = {_dotted(file): file for file in known}
        self._endings: dict[str, str | None] = {}
        for file in known:
            for ending in _endings(_dotted(file)):
                self._endings[ending] = None if ending in self._endings else file

    def of_module(self, module: str) -> str | None:
        return (
            self._exact.get(module)
            or self._endings.get(module)
            or next(filter(None, map(self._exact.get, _endings(module))), None)
        )

    def of_test(self, test: str) -> str:
        file = file_of(test)
        return (self.of_module(_dotted(file)) or file) + test[len(file) :]


def _dotted(file: str) -> str:
    return file.removesuffix(".py").replace("\\", "/").replace("/", ".")


def _endings(module: str) -> Iterable[str]:
    parts = module.split(".")[-50:]
    return (".".join(parts[start:]) for start in range(len(parts)))


def parse_junit(text: str, file_of_module: Callable[[str], str | None], clean: _Clean = str) -> Run:
    """The results in a report. `clean` is applied to the text of each failure."""
    run, depth = Run(), 0
    try:
        for event, element in ElementTree.iterparse(io.StringIO(text), ("start", "end"), forbid_dtd=True):
            if depth == 0 and element.tag not in ("testsuites", "testsuite"):
                raise InputError("It is XML, and not a JUnit report.", "Give the file of `pytest --junitxml`.")
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise InputError(f"It is nested more than {MAX_DEPTH} deep.", "Give the file as pytest wrote it.")
            if event == "end" and element.tag == "testcase":
                _read_case(element, file_of_module, run, clean)
                element.clear()
    except DefusedXmlException as error:
        raise InputError("It declares a DTD or entities.", "Give the file as pytest wrote it.") from error
    except (ParseError, ValueError) as error:
        raise InputError(f"It is not well-formed XML: {error}.", "Fetch it again, or give the log.") from error
    return run


def _read_case(case: Element, file_of_module: Callable[[str], str | None], run: Run, clean: _Clean) -> None:
    name, classname = case.get("name", ""), case.get("classname", "")
    if not name or (classname, name) == ("pytest", "internal"):
        run.problem = "pytest was interrupted."  # it leaves such an entry for the test that was running
        return
    # `unittest` reports a module that it cannot load as a test of its loader.
    test = _node_id("" if classname.startswith("unittest.loader.") else classname, name, file_of_module)
    results = []
    for said in sorted((each for each in case if each.tag in _OUTCOMES), key=lambda each: each.tag == "skipped"):
        # An error's message only says in which phase it happened.
        message = "" if said.tag == "error" and said.text else said.get("message", "")
        own = teardown_id(test) if test in run.results and "on teardown" in said.get("message", "")[:20] else test
        text, summary, stderr = map(clean, (said.text or "", message, case.findtext("system-err") or ""))
        if not SUBTESTS_FAILED.match(message):
            output = "" if said.tag == "skipped" else f"{clean(case.findtext('system-out') or '')}\n{stderr}"
            results.append(failure(own, _OUTCOMES[said.tag], text, summary, stderr, _seconds(case), printed_in(output)))
    first, *rest = results or [RawResult(test, Outcome.PASSED, _seconds(case))]
    # A runner may also write a whole entry for each subtest, under one name.
    earlier = run.results.get(first.id)
    run.add(first)
    for result in [first, *rest] if earlier and earlier.failed and first.failed else rest:
        # JUnit does not name subtests, so each is known by its error.
        names = (subtest_id(test, f"[{signature(result)}]", number) for number in count(1))
        run.add(replace(result, id=next(name for name in names if name not in run.results)))


def _node_id(classname: str, name: str, file_of_module: Callable[[str], str | None]) -> str:
    """An entry without a class name is about a whole file."""
    parts, last = (classname.split("."), [name]) if classname else (name.split("."), [])
    for length in range(min(len(parts), MAX_DEPTH), 0, -1):
        if file := file_of_module(".".join(parts[:length])):
            return "::".join([file, *parts[length:], *last])
    length = next((index for index, part in enumerate(parts) if index and part[:1].isupper()), len(parts))
    return "::".join([f"{'/'.join(parts[:length])}.py", *parts[length:], *last])


def _seconds(case: Element) -> float:
    try:
        seconds = float(case.get("time", ""))
    except ValueError:
        return 0.0
    return seconds if 0 <= seconds < 1e9 else 0.0
