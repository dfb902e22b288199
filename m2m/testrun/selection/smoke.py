"""The smoke set: few tests that between them reach each finding and each edit."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from m2m.model.findings import Finding, Severity
from m2m.testrun.record.choice import RecordedBump
from m2m.testrun.record.usage import Place
from m2m.testrun.selection.reach import Graph, ModuleFile


@dataclass(frozen=True, order=True)
class SmokeTarget:
    text: str
    file: str
    line: int = 0
    """0 for an edit."""
    scope: str = ""
    is_review: bool = False


def smoke_targets(findings: Sequence[Finding], edited: Sequence[str]) -> list[SmokeTarget]:
    targets = [SmokeTarget(f"`{file}`, which was edited", file) for file in edited if file.endswith(".py")]
    for each in findings:
        review = each.severity is not Severity.BREAK
        text = f"the {'finding' if review else 'break'} at `{each.file}:{each.line}`"
        targets.append(SmokeTarget(text, each.file, each.line, each.scope, review))
    return targets


def smoke_set(
    targets: Sequence[SmokeTarget], graph: Graph, files: Sequence[str], recorded: RecordedBump | None
) -> tuple[dict[str, str], list[SmokeTarget]]:
    """The reason for each chosen test or file, and the targets that none of `files` reaches."""
    reaching, tests = {}, set(files)
    for target in targets:
        seen = _recorded_tests(target, recorded) if recorded else set()
        seen = {test for test in seen if test.partition("::")[0] in tests}
        reaching[target] = seen or _nearest_files(target, graph, tests)
    unreached = [target for target in targets if not reaching[target]]
    return _cover({target: tests for target, tests in reaching.items() if tests}), unreached


def _recorded_tests(target: SmokeTarget, recorded: RecordedBump) -> set[str]:
    file = Place(False, target.file)
    wanted = set(recorded.now.at_line(file, target.line))
    if not target.line and (new := recorded.now.parts(file)):
        old = parts.by_key if (parts := recorded.earlier[0].parts(file)) else {}
        wanted = {
            file.with_key(key) for key, part in new.by_key.items() if key not in old or old[key].text != part.text
        }
    return {name for name, test in recorded.usage.tests.items() if not wanted.isdisjoint(test.used)}


def _nearest_files(target: SmokeTarget, graph: Graph, tests: set[str]) -> set[str]:
    """The test files that are the fewest imports away. For a break, those that name its function or class first."""
    layer, seen = {ModuleFile(target.file)}, set[ModuleFile]()
    while layer and not (near := {module.path for module in layer if not module.upstream} & tests):
        seen |= layer
        layer = {importer for module in layer for importer in graph.importers(module)} - seen
    for name in reversed(target.scope.split(".")) if layer and not target.is_review else ():
        word = re.compile(rb"\b%b\b" % re.escape(name.encode()))
        if (
            name
            and not name.startswith("__")
            and (naming := {file for file in near if word.search(graph.source(file))})
        ):
            return naming
    return near if layer else set()


def _cover(reaching: Mapping[SmokeTarget, set[str]]) -> dict[str, str]:
    """Greedy, which is within a small factor of the smallest set. A choice that later ones made needless is dropped."""
    reached = defaultdict(set)
    for target, tests in reaching.items():
        for test in tests:
            reached[test].add(target)
    chosen, left = [], set(reaching)
    while left:
        chosen.append(min(reached, key=lambda test: (-len(reached[test] & left), test)))
        left -= reached[chosen[-1]]
    for test in chosen[::-1]:
        if reached[test] <= set().union(*(reached[other] for other in chosen if other != test)):
            chosen.remove(test)
    return {test: f"smoke: reaches {min(reached[test]).text}" for test in chosen}
