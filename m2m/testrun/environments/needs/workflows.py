"""The jobs of a project's GitHub workflows that run its tests."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.model import table
from m2m.util.toml import lookup

_RUNS_TESTS = re.compile(r"\b(pytest|py\.test|unittest|runtests|(make|manage\.py|run|just|poe) test|scripts/test)")
_INSTALL_LINE = re.compile(r"(?m)^.*\b(install|add)\b[^;&\n]*")
# An action that wraps a command, such as one that retries it, takes it under one of these names.
_COMMAND_INPUTS = ("run", "command")


@dataclass(frozen=True)
class WorkflowStep:
    script: str
    """Its commands, without comments or continued lines."""
    variables: Mapping[str, str]
    """The `env` of the workflow, of the job and of the step, as written."""
    in_root: bool

    @property
    def runs_tests(self) -> bool:
        return bool(_RUNS_TESTS.search(_INSTALL_LINE.sub("", self.script)))


def jobs_that_test(files: ProjectFiles) -> Iterator[list[WorkflowStep]]:
    """The steps of each job whose commands name a test runner. Workflows named for tests come first."""
    paths = files.matching(".github/workflows/*.yml", ".github/workflows/*.yaml")
    for path in sorted(paths, key=lambda path: not re.search(r"(test|ci)[^/]*$", path)):
        workflow = _parsed(files.text(path))
        for job in table(lookup(workflow, "jobs")).values():
            listed = lookup(job, "steps")
            steps = [_step(workflow, job, step) for step in listed] if isinstance(listed, list) else []
            if any(_RUNS_TESTS.search(step.script) for step in steps):
                yield steps


def _parsed(text: str) -> object:
    """Every scalar is a string. A damaged file is None, since GitHub does not run it either."""
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None


def _step(workflow: object, job: object, step: object) -> WorkflowStep:
    written = (lookup(step, "run"), *(lookup(step, "with", name) for name in _COMMAND_INPUTS))
    script = "\n".join(each for each in written if isinstance(each, str))
    script = re.sub(r"\\\n", " ", re.sub(r"(?m)(^|\s)#.*", "", script))
    stated = (item for level in (workflow, job, step) for item in table(lookup(level, "env")).items())
    defaults = (lookup(level, "defaults", "run", "working-directory") for level in (job, workflow))
    folder = next(filter(None, (lookup(step, "working-directory"), *defaults)), ".")
    return WorkflowStep(
        script,
        {name: value for name, value in stated if isinstance(value, str)},
        folder in (".", "./") and not re.search(r"\bcd ", script),
    )
