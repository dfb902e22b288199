"""Reading results out of JUnit XML. It has no node ids, so they are rebuilt from the files that are known."""

import io
from collections.abc import Callable
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from m2m.model.testing import Outcome
from m2m.testrun.results import RawResult, Run
from m2m.testrun.runners.failures import failure
from m2m.util.errors import InputError

MAX_DEPTH = 100
_OUTCOMES = {"failure": Outcome.FAILED, "error": Outcome.ERROR, "skipped": Outcome.SKIPPED}


def parse_junit(text: str, file_of_module: Callable[[str], str | None]) -> Run:
    run, depth = Run(), 0
    try:
        for event, element in ElementTree.iterparse(io.StringIO(text), ("start", "end"), forbid_dtd=True):
            if depth == 0 and element.tag not in ("testsuites", "testsuite"):
                raise InputError("It is XML, and not a JUnit report.", "Give the file of `pytest --junitxml`.")
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise InputError(f"It is nested more than {MAX_DEPTH} deep.", "Give the file as pytest wrote it.")
            if event == "end" and element.tag == "testcase":
                _read_case(element, file_of_module, run)
                element.clear()
    except DefusedXmlException as error:
        raise InputError("It declares a DTD or entities.", "Give the file as pytest wrote it.") from error
    except (ParseError, ValueError) as error:
        raise InputError(f"It is not well-formed XML: {error}.", "Fetch it again, or give the log.") from error
    return run


def _read_case(case: Element, file_of_module: Callable[[str], str | None], run: Run) -> None:
    name, classname = case.get("name", ""), case.get("classname", "")
    if not name or (classname, name) == ("pytest", "internal"):
        run.problem = "pytest was interrupted."  # it leaves such an entry for the test that was running
        return
    test = _node_id(classname, name, file_of_module)
    for tag, outcome in _OUTCOMES.items():
        if (said := case.find(tag)) is not None:
            # An error's message only says in which phase it happened.
            message = "" if tag == "error" and said.text else said.get("message", "")
            run.add(failure(test, outcome, said.text or "", message, case.findtext("system-err") or "", _seconds(case)))
            return
    run.add(RawResult(test, Outcome.PASSED, _seconds(case)))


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
