"""Asking the project's own `tests.selector`."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import msgspec

from m2m.config.tests import TestSettings
from m2m.testrun.environments.environment import expand
from m2m.testrun.runners.failures import last_error
from m2m.testrun.runners.process import Supervisor
from m2m.testrun.selection.select import Impact
from m2m.util.errors import RunError
from m2m.util.files import read_text
from m2m.util.variables import inherited_variables


@dataclass(frozen=True)
class SelectorAnswer:
    """Paths, globs and ids."""

    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


def ask_selector(settings: TestSettings, root: Path, impact: Impact) -> SelectorAnswer:
    """What the selector prints. `M2M_IMPACT` names a JSON file for it to read."""
    document = {"schema": 1, "edited": impact.edited, "upstream": impact.upstream.files, "findings": impact.findings}
    inherited = inherited_variables()
    with tempfile.TemporaryDirectory(prefix="m2m-selector-") as scratch:
        question, answer, log = (Path(scratch, name) for name in ("impact.json", "answer", "log"))
        question.write_bytes(msgspec.json.encode(document))
        variables = inherited | expand(settings.env, inherited) | {"M2M_IMPACT": str(question)}
        deadline = time.monotonic() + settings.timeout
        with Supervisor().start(settings.selector, root, variables, log, stdout=answer) as child:
            while (code := child.poll()) is None and time.monotonic() < deadline:
                pass
            if code != 0:
                ending = "took too long" if code is None else f"exited with code {code}"
                raise RunError(f"`tests.selector` {ending}: {last_error(child.output())}".rstrip(": "))
        lines = [line.strip() for line in read_text(answer).splitlines() if line.strip()]
    return SelectorAnswer(
        added=tuple(line.removeprefix("./") for line in lines if not line.startswith("!")),
        removed=tuple(line[1:].strip().removeprefix("./") for line in lines if line.startswith("!")),
    )
