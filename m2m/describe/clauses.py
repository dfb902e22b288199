"""How the facts of two versions of some code differ, as clauses."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import zip_longest

from m2m.describe.facts import Facts
from m2m.report.words import clip, count, quote, series

_MOST_NAMES = 3
_LONGEST_CODE = 60


class Weight(IntEnum):
    CONTRACT = auto()
    """Other code can see it."""
    DETAIL = auto()
    RESULT = auto()
    ABSENCE = auto()
    """A detail that is no longer there."""
    VARIABLE = auto()


@dataclass(frozen=True)
class Clause:
    text: str
    title: str
    """What to call an edit whose main point this is. The edit's scope follows it."""
    weight: Weight = Weight.CONTRACT
    by_lane: str = ""
    """The same for a gated edit that leaves the release as it was, with `{release}` standing for that lane."""


def code(text: str) -> str:
    return quote(clip(text, _LONGEST_CODE))


def listed(texts: Iterable[str]) -> str:
    return series(map(code, texts), _MOST_NAMES)


def contrast(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """The same texts, with the first of each side cut to where they differ if clipping would hide that."""
    same = next((n for n, (a, b) in enumerate(zip_longest(old[0], new[0])) if a != b), 0) if old and new else 0
    if same < _LONGEST_CODE * 2 // 3 or max(len(old[0]), len(new[0])) <= _LONGEST_CODE:
        return old, new
    start = same - _LONGEST_CODE // 3
    return [f"…{old[0][start:]}", *old[1:]], [f"…{new[0][start:]}", *new[1:]]


def clauses(old: Facts, new: Facts) -> Iterator[Clause]:
    """Within one weight, in the order of their importance."""
    yield from _swap("derives from", old.bases, new.bases, "Change the base of")
    yield from _imports(old, new)
    yield from _swap("takes", old.parameters, new.parameters, "Change the parameters of")
    if old.returns and new.returns:
        yield from _sizes("returns", max(old.returns), max(new.returns), "", "Change the result of")
    for callee, sizes in new.unpacks.items():
        if before := old.unpacks.get(callee):
            name = quote(callee)
            yield from _sizes("unpacks", max(before), max(sizes), f" from {name}", f"Unpack the result of {name} in")
    yield from _arguments(old, new)
    yield from _swap("is decorated with", old.decorators, new.decorators, "Change the decorators of")
    yield from _assignments(old, new)
    yield from _swap("asserts", old.checks, new.checks, "Change the assertions in", Weight.DETAIL)
    was, now = ({name: facts.spellings[name] for name in facts.calls if name != "dict"} for facts in (old, new))
    yield from _swap("calls", was, now, "Change the calls in", Weight.DETAIL)
    yield from _swap("reads", old.reads, new.reads, "Change what is read in", Weight.DETAIL)
    yield from _swap("returns", old.results, new.results, "Change the result of", Weight.RESULT)


def _swap(
    verb: str,
    old: Mapping[str, str | None],
    new: Mapping[str, str | None],
    title: str,
    weight: Weight = Weight.CONTRACT,
    tail: str = "",
) -> Iterator[Clause]:
    """What is in one mapping and not in the other. A value is shown in place of its key."""
    only_old = [value or key for key, value in old.items() if key not in new]
    only_new = [value or key for key, value in new.items() if key not in old]
    went, came = map(listed, contrast(only_old, only_new))
    if came and went:
        yield Clause(
            f"{verb} {came}{tail} instead of {went}",
            title,
            weight,
            f"{verb} {went}{tail} on {{release}} and {came} on main",
        )
    elif came:
        yield Clause(f"{verb} {came}{tail}", title, weight)
    elif went:
        yield Clause(f"no longer {verb} {went}{tail}", title, Weight.ABSENCE if weight > Weight.CONTRACT else weight)


def _sizes(verb: str, old: int, new: int, tail: str, title: str) -> Iterator[Clause]:
    if old != new:
        by_lane = f"{verb} {count(old, 'value')}{tail} on {{release}} and {new} on main"
        yield Clause(f"{verb} {count(new, 'value')}{tail} instead of {old}", title, by_lane=by_lane)


def _imports(old: Facts, new: Facts) -> Iterator[Clause]:
    moved: dict[str, list[str]] = {}
    for name, module in new.imports.items():
        if old.imports.get(name, module) != module:
            moved.setdefault(module, []).append(name)
    for module, names in moved.items():
        yield Clause(f"imports {listed(names)} from {quote(module or 'the top level')}", "Change the imports of")
    yield from _swap("imports", dict.fromkeys(old.imports), dict.fromkeys(new.imports), "Change the imports of")


def _arguments(old: Facts, new: Facts) -> Iterator[Clause]:
    for callee, now in new.calls.items():
        if (was := old.calls.get(callee)) is None:
            continue
        name = quote(new.spellings[callee])
        title, tail = f"Change the call to {name} in", f" to {name}"
        if callee == "dict":
            title, tail = "Change a dict of keywords in", " in a dict"
        yield from _swap("passes", was, now, title, tail=tail)
        changed = [key for key in now if "=" in now[key] and "=" in was.get(key, "") and now[key] != was[key]]
        before, after = ({arguments[key]: None for key in changed} for arguments in (was, now))
        yield from _swap("passes", before, after, title, Weight.DETAIL, tail)


def _assignments(old: Facts, new: Facts) -> Iterator[Clause]:
    """Attributes are seen by other code. A variable is worth a word only where nothing else changed."""

    def weight(target: str) -> Weight:
        return Weight.CONTRACT if "." in target or "['" in target else Weight.VARIABLE

    for target, value in new.assigns.items():
        was, title = old.assigns.get(target), f"Set {code(target)} in"
        if was is None:
            shown = f" to {quote(value)}" if len(value) <= _LONGEST_CODE and not target.endswith(f".{value}") else ""
            yield Clause(f"sets {code(target)}{shown}", title, weight(target))
        elif was != value:
            yield from _swap(
                f"sets {code(target)} to", {was: None}, {value: None}, title, max(weight(target), Weight.DETAIL)
            )
    for level in (Weight.CONTRACT, Weight.VARIABLE):
        if gone := [target for target in old.assigns if target not in new.assigns and weight(target) is level]:
            yield Clause(f"no longer sets {listed(gone)}", f"Stop setting {code(gone[0])} in", level)
