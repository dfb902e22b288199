"""A three-way merge of the upstream's old body, its new body and the downstream's copy.

It works on statements and not on lines, so that a copy with other formatting or comments still merges.
"""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from m2m.codemod.porting.steps import MergeStep, same

Block = Sequence[MergeStep]

_ALIKE = 0.5
"""The share of their inner statements by which two compound statements with other heads are taken for one."""


@dataclass(frozen=True)
class Swap:
    """Some of the copy's statements give way to some of the upstream's."""

    own: Block
    new: Block


@dataclass(frozen=True)
class Insert:
    beside: MergeStep
    new: Block
    after: bool


@dataclass(frozen=True)
class Retest:
    """An `if` or a `while` of the copy gets the upstream's new test."""

    own: MergeStep
    new: MergeStep


@dataclass(frozen=True)
class Clash:
    """A place that the upstream changed, and where the copy does not have the old code."""

    old: Block
    new: Block
    own: Block
    near: MergeStep | None
    """The copy's last statement before it that the upstream has too."""


Hunk = Swap | Insert | Retest
Outcome = Hunk | Clash


def merge(old: Block, new: Block, own: Block, near: MergeStep | None = None) -> Iterator[Outcome]:
    """What to do to `own` for each difference between `old` and `new`."""
    if same(old, new) or same(own, new):
        return
    theirs, ours = paired(old, new), paired(old, own)
    stable = [(n, theirs[n], ours[n]) for n in range(len(old)) if n in theirs and n in ours]
    start = (0, 0, 0)
    for end in (*stable, (len(old), len(new), len(own))):
        before = own[start[2] - 1] if start[2] else None
        after = own[end[2]] if end[2] < len(own) else None
        parts = (block[first:last] for block, first, last in zip((old, new, own), start, end, strict=True))
        yield from _between(*parts, before=before, after=after, near=before or near)
        if after:
            yield from _inside(old[end[0]], new[end[1]], after)
        start = (end[0] + 1, end[1] + 1, end[2] + 1)


def paired(one: Block, other: Block) -> dict[int, int]:
    """For each step of one block that the other has too, its index there."""
    pairs: dict[int, int] = {}
    _pair(one, other, range(len(one)), range(len(other)), pairs, ("whole", "head"))
    return dict(sorted(pairs.items()))


def _pair(one: Block, other: Block, left: range, right: range, pairs: dict[int, int], keys: tuple[str, ...]) -> None:
    """Pair equal steps first, then in each gap those with equal heads, and then those with much the same content."""
    if not left or not right:
        return
    if not keys:
        for n in left:
            if (found := next((m for m in right if _are_alike(one[n], other[m])), None)) is not None:
                pairs[n], right = found, range(found + 1, right.stop)
        return
    texts = [getattr(one[n], keys[0]) for n in left], [getattr(other[m], keys[0]) for m in right]
    for tag, first, last, start, end in SequenceMatcher(None, *texts, autojunk=False).get_opcodes():
        if tag == "equal":
            pairs.update(zip(left[first:last], right[start:end], strict=True))
        else:
            _pair(one, other, left[first:last], right[start:end], pairs, keys[1:])


def _are_alike(one: MergeStep, other: MergeStep) -> bool:
    shared = len(one.heads & other.heads)
    return (
        type(one.node) is type(other.node) and shared > 0 and shared >= _ALIKE * max(map(len, (one.heads, other.heads)))
    )


def _between(
    old: Block, new: Block, own: Block, *, before: MergeStep | None, after: MergeStep | None, near: MergeStep | None
) -> Iterator[Outcome]:
    """The outcomes for a stretch between two statements that all three have."""
    if same(old, new) or same(own, new):
        return
    if own and same(own, old):
        yield Swap(own, new)
    elif not own and not old and (beside := before or after):
        yield Insert(beside, new, beside is before)
    elif swaps := _apart(old, new, own):
        yield from swaps
    else:
        yield Clash(old, new, own, near)


def _apart(old: Block, new: Block, own: Block) -> Sequence[Swap]:
    """The upstream's changes, if each replaces statements that the copy has as they were, beside its own edits."""
    ours, swaps = paired(old, own), []
    texts = [step.whole for step in old], [step.whole for step in new]
    for tag, first, last, start, end in SequenceMatcher(None, *texts, autojunk=False).get_opcodes():
        if tag != "equal":
            mine = own[ours[first] : ours[first] + last - first] if first in ours else ()
            if not mine or not same(mine, old[first:last]) or _has_any(own, new[start:end], old):
                return ()
            swaps.append(Swap(mine, new[start:end]))
    return swaps


def _has_any(own: Block, added: Block, old: Block) -> bool:
    """Whether the copy has one of the new statements already, which it would then run twice."""
    return bool({step.whole for step in own} & {step.whole for step in added} - {step.whole for step in old})


def _inside(old: MergeStep, new: MergeStep, own: MergeStep) -> Iterator[Outcome]:
    """The outcomes for one statement that all three have."""
    if new.whole in (old.whole, own.whole):
        return
    outcomes: list[Outcome] = []
    fits = True
    if new.head not in (old.head, own.head):
        fits = own.head == old.head and isinstance(own.node, ast.If | ast.While)
        outcomes.append(Retest(own, new))
    for blocks in zip(old.blocks, new.blocks, own.blocks, strict=True):
        found = list(merge(*blocks, near=own))
        fits = fits and (not found or all(blocks)) and not any(_edits_a_clause(each, own, new) for each in found)
        outcomes += found
    if fits:
        yield from outcomes
    else:
        yield Swap([own], [new]) if own.whole == old.whole else Clash([old], [new], [own], own)


def _edits_a_clause(outcome: Outcome, *parents: MergeStep) -> bool:
    """Whether it adds or removes an `elif`, an `except` or a `case`, which cannot stand behind a gate alone."""
    match outcome:
        case Swap(own=own, new=new):
            steps = [*own, *new]
        case Insert(beside=beside, new=new):
            steps = [beside, *new]
        case _:
            return False
    held = {step for parent in parents for block in parent.blocks for step in block}
    chained = [_elif_of(parent.node) for parent in parents]
    return any(step in held and (not isinstance(step.node, ast.stmt) or step.node in chained) for step in steps)


def _elif_of(node: ast.AST) -> ast.stmt | None:
    clauses = node.orelse if isinstance(node, ast.If) else []
    return next((each for each in clauses if each.col_offset == getattr(node, "col_offset", None)), None)
