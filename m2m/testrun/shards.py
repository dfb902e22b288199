"""Dividing each lane's tests among machines."""

import heapq
import re
import statistics
from collections.abc import Mapping, Sequence

from m2m.config.tests import Route, TestSettings
from m2m.testrun.plan import Cell, LanePlan, RunPlan
from m2m.testrun.results import pattern
from m2m.util.errors import InputError

MAX_CELLS = 256
"""The most jobs that GitHub Actions allows in a matrix."""


def lane_files(plan: RunPlan, lane: LanePlan) -> list[str]:
    excluded = pattern(lane.exclude)
    return [file for file in plan.selection.reasons if not excluded.match(file)]


def whole_lanes(plan: RunPlan) -> tuple[Cell, ...]:
    """One cell for each lane, for a run on one machine."""
    return tuple(
        Cell(id=lane.lane, lane=lane.lane, runner="", shard=1, files=tuple(lane_files(plan, lane)), others=True)
        for lane in plan.lanes
    )


def divide(plan: RunPlan, settings: TestSettings, durations: Mapping[str, float]) -> tuple[Cell, ...]:
    routes = [*settings.routes, Route(paths=("*",), runner=settings.runner, shards=settings.shards)]
    matchers = [pattern(route.paths) for route in routes]
    cells = []
    for lane in plan.lanes:
        routed: dict[int, list[str]] = {}
        for file in lane_files(plan, lane):
            routed.setdefault(next(index for index, matcher in enumerate(matchers) if matcher.match(file)), []).append(
                file
            )
        shares = [
            (routes[index].runner, share)
            for index in sorted(routed, reverse=True)
            for share in balance(routed[index], routes[index].shards, durations)
        ]
        for shard, (runner, share) in enumerate(shares or [(settings.runner, [])], 1):
            name = f"{lane.lane}-{shard}-{re.sub(r'[^A-Za-z0-9_.-]+', '-', runner)}"
            cells.append(
                Cell(id=name, lane=lane.lane, runner=runner, shard=shard, files=tuple(share), others=shard == 1)
            )
    if len(cells) > MAX_CELLS:
        raise InputError(f"The plan has {len(cells)} cells, and a matrix holds {MAX_CELLS}.", "Lower `tests.shards`.")
    return tuple(cells)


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
