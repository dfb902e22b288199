"""Recording a run, and noticing where it shows that the record left out too much."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from m2m.model.testing import Outcome, PackageChange, parent_of
from m2m.project.state.record import StoredRecord
from m2m.testrun.environments.builder import EnvironmentBuilder
from m2m.testrun.environments.environment import Environment
from m2m.testrun.plan import CellRecord, LanePlan
from m2m.testrun.record.sources import Sources
from m2m.testrun.record.traces import Traces
from m2m.testrun.record.usage import LOADED, Place, State
from m2m.testrun.results import Run


@dataclass(frozen=True)
class Watched:
    trace: StoredRecord
    imported: Set[Place]
    """The modules whose import was started."""
    unimportable: Set[Place]


def read_run(builder: EnvironmentBuilder, environment: Environment, run: Run) -> Watched:
    plan = builder.plan
    sources = Sources.at(builder.context.upstream(), plan.lane(builder.lane).source.commit, builder.repo, plan.tree)
    usage = Traces(environment, sources).read(run)
    return Watched(usage.stored(), {place for place in usage.places if place.key == LOADED}, usage.unimportable)


def surprises(lane: LanePlan, record: CellRecord, watched: Watched, environment: Environment) -> Iterator[str]:
    """What a cell's run showed that the record did not foresee, so that the tests left out may be affected."""
    if moved := _other_packages(record.packages, environment):
        yield f"the package {moved[0]} moved with the upstream"
    yield from _other_imports(lane, record, watched)
    yield from _other_state(lane, watched.trace)
    unpassed = set(lane.unpassed)
    now = {result.id: result.outcome for result in record.results}
    for before in record.baseline:
        if Outcome.PASSED not in (before.outcome, now.get(before.id)) and parent_of(before.id) not in unpassed:
            yield f"`{before.id}` does not pass at either end, and may need a test that was left out"


def _other_packages(changes: Sequence[PackageChange], environment: Environment) -> list[str]:
    tops = {name.partition(".")[0] for name in environment.packages}
    own = {name for name, package in environment.installed.items() if not tops.isdisjoint(package.modules)}
    return [change.name for change in changes if change.name not in own]


def _other_imports(lane: LanePlan, record: CellRecord, watched: Watched) -> Iterator[str]:
    """No test need fail for it: code that catches an `ImportError` goes on in another way."""
    before = set(map(Place.parse, lane.unimportable))
    expected = set() if any(result.failed for result in record.results) else before
    for module in sorted(watched.unimportable - expected):
        yield f"{module.label} could not be imported"
    for module in sorted((before & watched.imported) - watched.unimportable):
        yield f"{module.label} can now be imported"


def _other_state(lane: LanePlan, seen: StoredRecord) -> Iterator[str]:
    """The tests that left something new, or did not leave the plain data that they did when they were recorded."""
    for name, test in seen.tests.items():
        old, new = set(lane.state.get(name, ())), set(test.left.split())
        missing = {text for text in old - new if State.parse(text).digest}
        for text in sorted(((new - old) | missing).difference(lane.unread_state)):
            yield f"`{name}` left {State.parse(text).label} otherwise than when it was recorded"
