"""Recording how long the test files take: in the state folder for everyone, and in the git folder for this checkout."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from m2m.model.lane import Lane
from m2m.model.testing import TestResult
from m2m.project.checkout import Checkout
from m2m.project.state import store
from m2m.project.state.durations import FILE, Durations
from m2m.testrun.plan import RunPlan
from m2m.testrun.results import file_of
from m2m.util.errors import InputError


def recorded(checkout: Checkout) -> dict[str, float]:
    """The shared file counts for more, since its times are from the machines that the shards run on."""
    seconds = store.load(checkout.state_dir / FILE, Durations).seconds
    with suppress(InputError):  # the private file is only a cache
        return store.load(checkout.private_dir / FILE, Durations).seconds | seconds
    return seconds


def remember_durations(checkout: Checkout, plan: RunPlan, tests: Sequence[TestResult]) -> None:
    with suppress(InputError):  # a run's results are worth more than its times
        store.save(checkout.private_dir / FILE, _updated(checkout, plan, tests))


def save_durations(checkout: Checkout, plan: RunPlan, tests: Sequence[TestResult]) -> None:
    store.save(checkout.state_dir / FILE, _updated(checkout, plan, tests))


def _updated(checkout: Checkout, plan: RunPlan, tests: Sequence[TestResult]) -> Durations:
    """A file counts for as long as it took on its slower lane. One that ran only in part keeps its earlier time."""
    in_part = {file_of(test) for lane in plan.lanes for test in lane.spared}
    totals: dict[str, dict[Lane, float]] = defaultdict(lambda: defaultdict(float))
    for test in tests:
        if test.seconds and file_of(test.id) not in in_part:
            totals[file_of(test.id)][test.lane] += test.seconds
    seconds = recorded(checkout) | {file: round(max(lanes.values()), 1) for file, lanes in totals.items()}
    return Durations(seconds={file: each for file, each in seconds.items() if os.access(checkout.root / file, os.F_OK)})
