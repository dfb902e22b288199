"""Recording how long the test files take: in the state folder for everyone, and in the git folder for this checkout."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from m2m.errors import InputError
from m2m.lanes.model import TestResult
from m2m.lanes.results import file_of
from m2m.project import Project
from m2m.source.lane import Lane
from m2m.state import store
from m2m.state.durations import FILE_NAME, Durations


def recorded(project: Project) -> dict[str, float]:
    seconds = store.load(project.state_dir / FILE_NAME, Durations).seconds
    with suppress(InputError):  # the private file is only a cache
        return seconds | store.load(project.private_dir / FILE_NAME, Durations).seconds
    return seconds


def remember_durations(project: Project, tests: Sequence[TestResult]) -> None:
    store.save(project.private_dir / FILE_NAME, _updated(project, tests))


def durations_file(project: Project, tests: Sequence[TestResult]) -> tuple[str, bytes]:
    """The path and the content that record the times of `tests` in a commit."""
    path = (project.state_dir / FILE_NAME).resolve().relative_to(project.root.resolve())
    return path.as_posix(), store.encode(_updated(project, tests))


def _updated(project: Project, tests: Sequence[TestResult]) -> Durations:
    """A file counts for as long as it took on its slower lane."""
    totals: dict[str, dict[Lane, float]] = defaultdict(lambda: defaultdict(float))
    for test in tests:
        if test.seconds:
            totals[file_of(test.id)][test.lane] += test.seconds
    seconds = recorded(project) | {file: round(max(lanes.values()), 1) for file, lanes in totals.items()}
    return Durations(seconds={file: each for file, each in seconds.items() if os.access(project.root / file, os.F_OK)})
