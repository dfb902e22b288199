"""Dividing each lane's tests among machines, and into stages from the cheapest machines to the dearest."""

import heapq
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from m2m.config.tests import Route, TestSettings
from m2m.testrun.plan import Cell, LanePlan, RunPlan, Stage
from m2m.testrun.results import file_of, pattern
from m2m.util.errors import InputError

MAX_CELLS = 256
"""The most jobs that GitHub Actions allows in a matrix."""


def lane_files(plan: RunPlan, lane: LanePlan) -> list[str]:
    """The files that have a test to run."""
    idle = set(lane.idle)
    return [file for file in _loaded_files(plan, lane) if file not in idle]


def _loaded_files(plan: RunPlan, lane: LanePlan) -> list[str]:
    excluded = pattern(lane.exclude)
    return [] if lane.not_needed else [file for file in plan.selection.reasons if not excluded.match(file)]


def whole_lanes(plan: RunPlan) -> tuple[Cell, ...]:
    """One cell for each lane that needs a test, for a run on one machine."""
    return tuple(
        Cell(
            id=lane.lane,
            lane=lane.lane,
            runner="",
            shard=1,
            files=tuple(lane_files(plan, lane)),
            others=not plan.smoke,
            idle=tuple(file for file in _loaded_files(plan, lane) if file in lane.idle),
        )
        for lane in plan.lanes
        if not lane.not_needed
    )


def divide(plan: RunPlan, settings: TestSettings, durations: Mapping[str, float]) -> tuple[Cell, ...]:
    cells = []
    for lane in (lane for lane in plan.lanes if not lane.not_needed):
        shares = sorted(_shares(plan, lane, settings, _costs(plan, lane, durations)), key=lambda share: share[0].order)
        for shard, (stage, runner, files, idle) in enumerate(shares or [(Stage.CHEAP, settings.runner, [], [])], 1):
            cells.append(
                Cell(
                    id=f"{lane.lane}-{shard}-{re.sub(r'[^A-Za-z0-9_.-]+', '-', runner)}",
                    lane=lane.lane,
                    runner=runner,
                    shard=shard,
                    files=tuple(files),
                    others=shard == 1 and not plan.smoke,
                    idle=tuple(idle),
                    stage=stage,
                )
            )
    if len(cells) > MAX_CELLS:
        raise InputError(f"The plan has {len(cells)} cells, and a matrix holds {MAX_CELLS}.", "Lower `tests.shards`.")
    return tuple(cells)


def _shares(
    plan: RunPlan, lane: LanePlan, settings: TestSettings, costs: Mapping[str, float]
) -> Iterator[tuple[Stage, str, list[str], list[str]]]:
    """The stage, the runner, the files and the idle files of each cell."""
    routes = [*settings.routes, Route(paths=("*",), runner=settings.runner, shards=settings.shards, costly=False)]
    matchers, idle = [pattern(route.paths) for route in routes], set(lane.idle)
    routed = defaultdict(list)
    for file in _loaded_files(plan, lane):
        routed[next(index for index, matcher in enumerate(matchers) if matcher.match(file))].append(file)
    for index in sorted(routed, reverse=True):
        route, waiting = routes[index], [file for file in routed[index] if file in idle]
        files = [file for file in routed[index] if file not in idle]
        for stage, staged in _staged(route, files, plan.selection.smoke):
            for share in balance(staged, 1 if stage is Stage.SMOKE and staged != files else route.shards, costs):
                yield stage, route.runner, share, waiting
                waiting = []


def _staged(route: Route, files: list[str], smoke: Collection[str]) -> list[tuple[Stage, list[str]]]:
    if not route.costly:
        return [(Stage.CHEAP, files)]
    return [
        (Stage.SMOKE, [file for file in files if file in smoke]),
        (Stage.REST, [file for file in files if file not in smoke]),
    ]


def _costs(plan: RunPlan, lane: LanePlan, durations: Mapping[str, float]) -> dict[str, float]:
    """The seconds of each timed file, in proportion to the tests of it that run."""
    spared, chosen = Counter(map(file_of, lane.spared)), Counter(map(file_of, plan.selection.tests))
    return {
        file: seconds * (chosen[file] or 1) / ((chosen[file] or 1) + spared[file])
        for file, seconds in durations.items()
    }


def expected_minutes(plan: RunPlan, durations: Mapping[str, float]) -> dict[str, float]:
    """For each cell whose runner has a timed file. Any other file counts as a typical one of that runner."""
    costs = {lane.lane: _costs(plan, lane, durations) for lane in plan.lanes}
    timed: dict[str, list[float]] = defaultdict(list)
    for cell in plan.cells:
        timed[cell.runner] += [durations[file] for file in cell.files if file in durations]
    typical = {runner: statistics.median(seconds) for runner, seconds in timed.items() if seconds}
    return {
        cell.id: round(sum(costs[cell.lane].get(file, typical[cell.runner]) for file in cell.files) / 60, 1)
        for cell in plan.cells
        if cell.runner in typical
    }


def balance(files: Sequence[str], shards: int, durations: Mapping[str, float]) -> list[list[str]]:
    """Longest first, each to the lightest share. A file with no record counts as a typical one."""
    typical = statistics.median([durations[file] for file in files if file in durations] or [1.0])
    cost = {file: max(durations.get(file, typical), 0.001) for file in files}
    loads = [(0.0, index) for index in range(min(shards, len(files)))]
    shard_of = {}
    for file in sorted(files, key=lambda file: (-cost[file], file)):
        load, shard_of[file] = loads[0]
        heapq.heapreplace(loads, (load + cost[file], shard_of[file]))
    return [[file for file in files if shard_of[file] == index] for index in range(len(loads))]
