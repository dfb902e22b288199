"""The environment variables that the project's own workflow gives its tests."""

import re
from dataclasses import dataclass, field

from m2m.report.words import quote, series
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.model import NOT_PASSED_ON
from m2m.testrun.environments.needs.workflows import jobs_that_test

# These steer the job's tools or its output, and not the tests.
_OF_TOOLS = re.compile(
    r"(POETRY|PDM|PIPENV|HATCH|CONDA|CODECOV|COVERALLS|GITHUB|GH|ACTIONS|M2M)_|TOX|NOX|(.+_)?(CLI)?COLORS?(_FORCE)?$"
)
# Options may leave tests out, and a version would stay as it is while the anchor moves.
_UNSAFE_NAME = re.compile(r"PYTEST_ADDOPTS|(.+_)?(VERSION|REF|COMMIT|SHA|TAG|BRANCH)")
# Only GitHub can evaluate an expression. An address is of a service that only that job starts, or of a real one.
_UNSAFE_VALUE = re.compile(r"\$|://[^/]|\blocalhost\b|\b127\.0\.0\.1\b")
_WORKSPACE = re.compile(r"\$\{\{\s*github\.workspace\s*\}\}")


@dataclass(frozen=True)
class WorkflowVariables:
    copied: dict[str, str] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()
    """The names that the tests may need, and whose values only the user can give."""

    @property
    def notices(self) -> tuple[str, ...]:
        names = series(map(quote, self.left_out), 6)
        notice = f"Your workflow also sets {names} for the tests. Add to `tests.env` what they need of that."
        return (notice,) if self.left_out else ()


def find_variables(files: ProjectFiles) -> WorkflowVariables:
    """Those of the first step that runs tests in the project's root."""
    steps = (step for job in jobs_that_test(files) for step in job if step.runs_tests and step.in_root)
    stated = next((step.variables for step in steps), {})
    # The tests start in the root, so `.` is the workspace.
    wanted = {
        name: _WORKSPACE.sub(".", value) if name == "PYTHONPATH" else value
        for name, value in stated.items()
        if not (NOT_PASSED_ON.match(name) or _OF_TOOLS.match(name))
    }
    left_out = tuple(
        name for name, value in wanted.items() if _UNSAFE_NAME.fullmatch(name) or _UNSAFE_VALUE.search(value)
    )
    return WorkflowVariables({name: value for name, value in wanted.items() if name not in left_out}, left_out)
