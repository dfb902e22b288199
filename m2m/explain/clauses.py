"""How the facts of two versions of some code differ, as clauses."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from itertools import product

from m2m.explain.code import words
from m2m.explain.excerpts import LONGEST, code, contrast
from m2m.explain.facts import CodeFacts
from m2m.report.words import count, quote, series

_MOST_NAMES = 3
_CALL = re.compile(r"[\w.]+\(")
_STRING = re.compile(r"""'(?>[^'\\]|\\.)*+'|"(?>[^"\\]|\\.)*+\"""")
# That code now calls `append` tells a reviewer nothing.
_EVERYDAY_CALLS = {"dict", *dir(list), *dir(dict), *dir(set), *dir(str)} - {"__init__"}
RELEASE = "\0"


class Weight(IntEnum):
    CONTRACT = auto()
    """Other code can see it."""
    DETAIL = auto()
    RESULT = auto()
    ABSENCE = auto()
    """A detail that is no longer there."""
    VARIABLE = auto()
    NAME = auto()
    """A variable whose value is too long to show."""


@dataclass(frozen=True)
class Clause:
    text: str
    by_lane: str
    """The same, where the old facts are the release's and the new ones main's. `RELEASE` stands for that lane."""
    title: str
    """What to call an edit whose main point this is. The edit's scope follows it."""
    weight: Weight = Weight.CONTRACT
    rank: int = 0
    """Its place among the clauses of one weight."""
    gated: bool = False
    """Whether `text` tells the lanes apart."""
    names: frozenset[str] = frozenset()
    """The names of code that it is about."""

    def about(self, *code: str) -> "Clause":
        """The clause, with the names in these pieces of code added to its own."""
        return replace(self, names=self.names | words(code))


@dataclass(frozen=True)
class _Titles:
    """The titles for something that came and something that went. `{}` stands for that thing."""

    came: str
    went: str = ""


def listed(texts: Iterable[str]) -> str:
    return series(map(code, texts), _MOST_NAMES)


def clauses(old: CodeFacts, new: CodeFacts, is_test: bool) -> Iterator[Clause]:
    was, now = ({name: f.spellings[name] for name in f.calls if name not in _EVERYDAY_CALLS} for f in (old, new))
    kinds = (
        _swap("derives from", old.bases, new.bases, _Titles("Change the base of")),
        _imports(old, new),
        _swap("takes", old.parameters, new.parameters, _Titles("Add {} to", "Drop {} from")),
        _sizes(old, new),
        _arguments(old, new),
        _swap("is decorated with", old.decorators, new.decorators, _Titles("Change the decorators of")),
        _checks(old, new, Weight.DETAIL if is_test else Weight.VARIABLE),
        _assignments(old, new),
        _swap("calls", was, now, _Titles("Call {} in", "Stop calling {} in"), Weight.DETAIL),
        _swap("reads", old.reads, new.reads, _Titles("Read {} in", "Stop reading {} in"), Weight.DETAIL),
        _swap("returns", old.results, new.results, _Titles("Change the result of"), Weight.RESULT),
    )
    return (replace(clause, rank=rank) for rank, kind in enumerate(kinds) for clause in kind)


def _swap(
    verb: str,
    old: Mapping[str, str | None],
    new: Mapping[str, str | None],
    titles: _Titles,
    weight: Weight = Weight.CONTRACT,
    tail: str = "",
) -> Iterator[Clause]:
    """What is in one mapping and not in the other. A value is shown in place of its key."""
    only_old = [value or key for key, value in old.items() if key not in new]
    only_new = [value or key for key, value in new.items() if key not in old]
    look_alike = [*map(code, only_old[:1])] == [*map(code, only_new[:1])]
    went, came = map(listed, contrast(only_old, only_new) if look_alike else (only_old, only_new))
    title = titles.came if came else titles.went or titles.came
    title = title.replace("{}", series(map(code, only_new or only_old), 1), 1)
    names = frozenset(words([*only_old[:_MOST_NAMES], *only_new[:_MOST_NAMES]]))
    if came and went:
        by_lane = f"{verb} {went}{tail} on {RELEASE}{',' if ' and ' in went + came else ''} and {came} on main"
        yield Clause(f"{verb} {came}{tail} instead of {went}", by_lane, title, weight, names=names)
    elif came:
        yield Clause(f"{verb} {came}{tail}", f"{verb} {came}{tail} on main only", title, weight, names=names)
    elif went:
        weight = Weight.ABSENCE if weight > Weight.CONTRACT else weight
        yield Clause(
            f"no longer {verb} {went}{tail}", f"{verb} {went}{tail} on {RELEASE} only", title, weight, names=names
        )


def _checks(old: CodeFacts, new: CodeFacts, weight: Weight) -> Iterator[Clause]:
    """Assertions that differ only in their strings, or only in what they read, are told by that."""
    titles = _Titles("Change the assertions in")
    went, came = ([check for check in a.checks if check not in b.checks] for a, b in ((old, new), (new, old)))
    if went and {_STRING.sub("''", check) for check in went} == {_STRING.sub("''", check) for check in came}:
        was, now = (dict.fromkeys(text for check in side for text in _STRING.findall(check)) for side in (went, came))
        if was.keys() != now.keys():
            return _swap("expects", was, now, titles, weight)
    gained, lost = (
        {"." + read.rpartition(".")[2] for read in a.reads.keys() - b.reads.keys()} for a, b in ((new, old), (old, new))
    )
    if came and any([check.replace(*swap) for check in went] == came for swap in product(lost, gained)):
        return iter(())
    return _swap("asserts", old.checks, new.checks, titles, weight)


def _sizes(old: CodeFacts, new: CodeFacts) -> Iterator[Clause]:
    """How many values a function returns, and how many it takes from each call."""
    if old.returns and new.returns and (was := max(old.returns)) != (now := max(new.returns)):
        before, after = (count(size, "value") if size > 1 else "a single value" for size in (was, now))
        by_lane = f"returns {before} on {RELEASE} and {after} on main"
        yield Clause(f"returns {after} instead of {was if was > 1 else before}", by_lane, f"Return {after} from")
    for callee in filter(old.unpacks.get, new.unpacks):
        was, now, name = max(old.unpacks[callee]), max(new.unpacks[callee]), quote(callee)
        whole, title = f"takes the result of {name} whole", f"Unpack the result of {name} in"
        if min(was, now) > 1 and was != now:
            by_lane = f"unpacks {was} values from {name} on {RELEASE} and {now} on main"
            yield Clause(f"unpacks {now} values from {name} instead of {was}", by_lane, title).about(callee)
        elif now > was:
            text = f"unpacks {now} values from {name}"
            yield Clause(f"{text} instead of taking its result whole", f"{text} on main only", title).about(callee)
        elif was > now:
            by_lane = f"unpacks {was} values from {name} on {RELEASE} only"
            yield Clause(f"{whole} instead of unpacking {was} values", by_lane, f"Stop unpacking {name} in").about(
                callee
            )


def _imports(old: CodeFacts, new: CodeFacts) -> Iterator[Clause]:
    # A function imports a name in order to use it, and the use says more.
    weight = Weight.RESULT if new.exists else Weight.CONTRACT
    moved: dict[str, list[str]] = {}
    for name, module in new.imports.items():
        if old.imports.get(name, module) != module:
            moved.setdefault(module, []).append(name)
    for module, names in moved.items():
        text = f"imports {listed(names)} from {quote(module or 'the top level')}"
        by_lane = f"{text} on main, and from elsewhere on {RELEASE}"
        yield Clause(text, by_lane, "Change the imports of", weight).about(*names, module)
    was, now = dict.fromkeys(old.imports), dict.fromkeys(new.imports)
    yield from _swap("imports", was, now, _Titles("Change the imports of"), weight)


def _arguments(old: CodeFacts, new: CodeFacts) -> Iterator[Clause]:
    for callee, now in new.calls.items():
        if (was := old.calls.get(callee)) is None:
            continue
        name = quote(new.spellings[callee])
        titles, tail = _Titles(f"Change the call to {name} in"), f" to {name}"
        if callee == "dict":
            titles, tail = _Titles("Change a dict of keywords in"), " in a dict"
        changed = [key for key in now if "=" in now[key] and "=" in was.get(key, "") and now[key] != was[key]]
        before, after = ({arguments[key]: None for key in changed} for arguments in (was, now))
        other_arguments = _swap("passes", was, now, titles, tail=tail)
        other_values = _swap("passes", before, after, titles, Weight.DETAIL, tail)
        yield from (clause.about(new.spellings[callee]) for clause in (*other_arguments, *other_values))


def _same_callee(old: str, new: str) -> bool:
    """Whether two values are calls of one function. The clauses on its arguments then say how they differ."""
    callee = _CALL.match(old)
    return callee is not None and new.startswith(callee[0]) and old.endswith(")") and new.endswith(")")


def _assignments(old: CodeFacts, new: CodeFacts) -> Iterator[Clause]:
    """Attributes are seen by other code. A variable is worth a word only where nothing else changed."""

    def weight(target: str) -> Weight:
        return Weight.CONTRACT if "." in target or "['" in target else Weight.VARIABLE

    for target, value in new.assigns.items():
        was, title = old.assigns.get(target), f"Set {code(target)} in"
        if was is None:
            shown = f" to {quote(value)}" if len(value) <= LONGEST and not target.endswith(f".{value}") else ""
            text = f"sets {code(target)}{shown}"
            level = Weight.NAME if weight(target) is Weight.VARIABLE and not shown else weight(target)
            yield Clause(text, f"{text} on main only", title, level).about(target, value if shown else "")
        elif was != value and not _same_callee(was, value):
            level = max(weight(target), Weight.DETAIL)
            for clause in _swap(f"sets {code(target)} to", {was: None}, {value: None}, _Titles(""), level):
                yield replace(clause, title=title).about(target)
    for level in (Weight.CONTRACT, Weight.VARIABLE):
        if gone := [target for target in old.assigns if target not in new.assigns and weight(target) is level]:
            text = f"sets {listed(gone)}"
            title = f"Stop setting {code(gone[0])} in"
            yield Clause(f"no longer {text}", f"{text} on {RELEASE} only", title, level).about(*gone)
