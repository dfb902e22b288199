"""The tests that depend on each other through the state that one leaves and another reads."""

import ast
from collections import Counter, defaultdict
from collections.abc import Set

from m2m.testrun.record.effects import last_name
from m2m.testrun.record.parts import Part
from m2m.testrun.record.sources import Sources
from m2m.testrun.record.usage import ANYTHING, Place, State, TestUsage, Usage

_PURE_BUILTINS = (
    "bool",
    "bytes",
    "dict",
    "float",
    "int",
    "len",
    "list",
    "max",
    "min",
    "range",
    "sorted",
    "str",
    "tuple",
)


class Company:
    def __init__(self, usage: Usage, sources: Sources) -> None:
        self._usage, self._sources = usage, sources
        self._parts = {place: part for place in usage.places if (part := sources.part(place))}
        self._states = states = {
            text: State.parse(text)
            for texts in (usage.prepared, *(each.left for each in usage.tests.values()))
            for text in texts
        }
        read = _read_by(self._parts, states)
        values = Counter(state.name for state in states.values())
        self._caches = {text for text, state in states.items() if state.is_cached and values[state.name] == 1}
        pure = {part.name for part in self._parts.values() if _is_pure_cache(part)}
        pure -= {part.name for part in self._parts.values() if not _is_pure_cache(part)}
        self._caches |= pure.intersection(states)
        """What always has one value, which a test that runs alone computes for itself."""
        self._readers = defaultdict(set, {ANYTHING: set(usage.tests)})
        for name, test in usage.tests.items():
            for text in set().union(*(read.get(place, ()) for place in test.used)):
                self._readers[text].add(name)

    def add_readers(self, reasons: dict[str, str], affected: Set[Place]) -> None:
        """What an affected test or fixture leaves behind, as in a cache, affects the tests that read it.

        Plain data that a test leaves is not followed here, since the run shows whether it is the same as before.
        """
        prepared = (text for text, used in self._usage.prepared.items() if not affected.isdisjoint(used))
        queue = [(text, "a shared fixture") for text in sorted(prepared)]
        queue += [pair for name in reasons for pair in self._opaque(name, affected)]
        done = set()
        for text, writer in queue:
            for reader in () if text in done else sorted(self._readers[text] - reasons.keys()):
                reasons[reader] = f"may read {State.parse(text).label}, as left by {writer}"
                queue += self._opaque(reader, affected)
            done.add(text)

    def add_writers(self, reasons: dict[str, str]) -> None:
        """A selected test runs after those whose leftovers it may read, as it would in the whole suite."""
        size = -1
        while size != (size := len(reasons)):
            wanted = {text for text, readers in self._readers.items() if not readers.isdisjoint(reasons)} - self._caches
            for name, test in self._usage.tests.items():
                if not wanted.isdisjoint(test.left):
                    reasons.setdefault(name, "leaves state that a selected test may read")
            for text in sorted(wanted.intersection(self._usage.prepared)):
                users = [name for name, test in self._usage.tests.items() if self._usage.prepared[text] <= test.used]
                if users and reasons.keys().isdisjoint(users):
                    reasons[min(users)] = "has a fixture that sets state which a selected test may read"

    def unread(self, spared: Set[str]) -> list[str]:
        """The recorded state that any selected test may leave, since it cannot matter to a spared one."""
        return sorted(text for text in self._states if text in self._caches or self._readers[text].isdisjoint(spared))

    def _opaque(self, test: str, affected: Set[Place]) -> list[tuple[str, str]]:
        own = self._usage.tests[test]
        left = (text for text in sorted(own.left) if not self._states[text].digest)
        return [(text, f"`{test}`") for text in left if not self._is_own_work(text, own, affected)]

    def _outer_names(self, place: Place) -> set[str]:
        """What a function mentions, less its own variables."""
        mentions, parts = self._parts[place].call_mentions, self._sources.parts(place)
        return mentions.attributes | mentions.variables.intersection(parts.by_key if parts else ())

    def _is_own_work(self, name: str, test: TestUsage, affected: Set[Place]) -> bool:
        """Whether state is the cache of a function that calls nothing affected, and reads nothing that tests leave."""
        ran = {place: self._parts[place] for place in test.used if place in self._parts}
        reached = {place for place, part in ran.items() if part.name == name and part.is_decorated}
        if not reached or test.unseen or any(place not in ran for place in affected & test.used):
            return False
        names, size = set[str](), -1
        while size != (size := len(reached)):
            names = {word for place in reached for word in self._outer_names(place)}
            reached |= {place for place, part in ran.items() if part.name in names or part.owner in names}
        # An operator calls a special method without naming it.
        implicit = {place for place, part in ran.items() if part.name.startswith("__") and part.name != "__init__"}
        others = {state.name for state in self._states.values()} - {name}
        return affected.isdisjoint(reached | implicit) and names.isdisjoint(others)


def _is_pure_cache(part: Part) -> bool:
    """Whether a function has only a standard cache around it, and computes its result from its arguments alone."""
    decorators = [getattr(each, "func", each) for function in part.functions for each in function.decorator_list]
    if part.owner or len(decorators) != 1 or last_name(decorators[0]) not in ("cache", "lru_cache"):
        return False
    nodes = list(ast.walk(part.functions[-1]))
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    reaches_out = any(isinstance(node, ast.Global | ast.Import | ast.ImportFrom) for node in nodes)
    return not reaches_out and part.call_mentions.variables <= {*local, part.name, *_PURE_BUILTINS}


def _read_by(parts: dict[Place, Part], states: dict[str, State]) -> dict[Place, list[str]]:
    """The states that each part may read. Only those whose names it has are tried, since both grow with the suite."""
    named = defaultdict(list)
    for text, state in states.items():
        named[state.name].append(text)
    return {
        place: [
            text
            for name in {part.name, *part.call_mentions.every}
            for text in named.get(name, ())
            if _may_read(place, part, states[text])
        ]
        for place, part in (parts.items() if states else ())
    }


def _may_read(place: Place, part: Part, state: State) -> bool:
    """`from module import name` keeps the value that it got, whatever is assigned to the module's variable later."""
    is_at_home = state.module in ("", place.stem)
    return is_at_home or state.name in part.call_mentions.attributes
