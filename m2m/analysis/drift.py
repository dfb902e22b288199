"""An upstream body that changed while the downstream keeps its own version of it."""

import re
from collections.abc import Iterator, Sequence
from keyword import iskeyword
from typing import ClassVar, Literal

from m2m.analysis.case import Case
from m2m.analysis.changes import wording
from m2m.analysis.changes.bodies import difference, is_placeholder, statements
from m2m.analysis.changes.edits import Version, edits_for
from m2m.analysis.draft import Details, DraftFinding
from m2m.analysis.replacements import delegates
from m2m.model.changes import Kind
from m2m.model.findings import Severity, Use
from m2m.semantic.inference.values import Func
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, is_receiver

_NAME = re.compile(r"\b[A-Za-z_]\w{2,}")
_STRING = re.compile(r"""'[^'\n]*'|"[^"\n]*\"""")
_NAMES_SHOWN = 2
_DOTTED_CALL = re.compile(r"\b\w+(?:\.\w+)+\(")
_GATE = r"\(?(?P<not>not )?(?P<name>\w+)(?:\('(?P<version>[^']*)'\))?(?(not)\)?)"
_GATE_OPERANDS = (re.compile(rf"(?<=if ){_GATE} (?P<joint>and|or) "), re.compile(rf" (?P<joint>and|or) {_GATE}(?=:$)"))


class BodyDrift(Details, frozen=True):
    """The upstream changed a body that the downstream replaces or has copied."""

    rule: ClassVar[str] = "body-drift"
    function: str
    relation: Literal["replaces", "copy", "partial-copy"]
    removed: int
    """How many statements went."""
    added: int
    now_uses: tuple[str, ...]
    no_longer_uses: tuple[str, ...]

    @property
    def size(self) -> int:
        return self.removed + self.added

    def change(self) -> str:
        # The names that came and went say more than a count does.
        uses = (("now uses", self.now_uses), ("no longer uses", self.no_longer_uses))
        summary = ", and ".join(f"{verb} {_first_of(names)}" for verb, names in uses if names)
        count = wording.counted(max(self.removed, self.added), "statement")
        return f"the body of `{self.function}` {summary or f'changed in {count}'}"

    def effect(self, raises: str) -> str:
        verb = {"replaces": "replaces", "copy": "is a copy of", "partial-copy": "has code from"}[self.relation]
        return f"this {verb} the old body, and does not get the change"


def _first_of(names: Sequence[str]) -> str:
    if len(names) <= _NAMES_SHOWN:
        return wording.listed(names)
    return ", ".join(f"`{name}`" for name in names[:_NAMES_SHOWN]) + f" and {len(names) - _NAMES_SHOWN} more"


def drift(case: Case, old: Func, new: Func, own: Func, use: Use) -> Iterator[DraftFinding]:
    """A review if the body changed from `old` to `new`, and `own` neither calls it nor has the change already."""
    if old.function.text == new.function.text or delegates(own, old, case.old):
        return
    removed, added = difference(old.function.text, new.function.text)
    if not (removed or added) or is_placeholder(old.function.text) or is_placeholder(own.function.text):
        return
    present = _lines_of(case, own)
    if present.issuperset(added) and present.isdisjoint(set(removed) - set(added)) and added:
        return
    helpers: Sequence[Func | None] = _helpers_with(own, removed, added) if use is Use.OVERRIDE else []
    extracted = _new_functions(case, new, added)
    for helper in helpers or [None]:
        version = Version(_lines_of(case, helper) if helper else present, case.downstream.names)
        edits = edits_for(old.function.text, new.function.text, version, extracted)
        if not (edits.removed or edits.added):
            continue
        details = BodyDrift(
            old.function.qualname,
            "partial-copy" if helper else "copy" if use is Use.COPY else "replaces",
            len(edits.removed),
            len(edits.added),
            _names_not_in(old, edits.added),
            _names_not_in(new, edits.removed),
        )
        yield DraftFinding(
            details=details,
            symbol=old.symbol,
            kind=Kind.BEHAVIOUR,
            use=Use.COPY if helper else use,
            severity=Severity.REVIEW,
            lines=(helper.function.line, helper.function.end_line) if helper else None,
            # A new call belongs to the commit that brought it, whichever changed its arguments later.
            parts=(*edits.removed, *(line.partition("(")[0] for line in edits.added)),
            assumes_old_is_right=True,
        )


def _lines_of(case: Case, own: Func) -> frozenset[str]:
    return frozenset(_without_gates(case, own, line.strip()) for line in statements(own.function.text))


def _new_functions(case: Case, func: Func, added: tuple[str, ...]) -> dict[str, str]:
    """The text of each function beside this one that the range brings, and that the added statements name."""
    names = set(_NAME.findall("\n".join(added))) & case.delta.gained_definitions.keys()
    before = case.old.module(func.module.name) if names else None
    names -= {each.name for each in before.outline.functions} if before else set()
    return {each.name: each.text for each in func.module.outline.functions if each.name in names}


def _without_gates(case: Case, own: Func, line: str) -> str:
    """A statement without the gates that decide nothing on this lane: `if not IS_OLD and x:` gives `if x:`."""

    def drop_if_neutral(match: re.Match[str]) -> str:
        name = t.Global(match["name"])
        gate = t.Call(name, (t.Literal(match["version"]),)) if match["version"] else name
        value = case.new.conditions.truth(own.scope, gate)
        return "" if value is not None and (value != bool(match["not"])) == (match["joint"] == "and") else match[0]

    for operand in _GATE_OPERANDS if " and " in line or " or " in line else ():
        line = operand.sub(drop_if_neutral, line)
    return line


def _names_not_in(func: Func, lines: tuple[str, ...]) -> tuple[str, ...]:
    """The names on these lines that a function's body does not have."""
    known = set(_NAME.findall("\n".join(statements(func.function.text))))
    used = _NAME.findall(_STRING.sub("", "\n".join(lines)))
    return tuple(name for name in dict.fromkeys(used) if name not in known and not iskeyword(name))


def _helpers_with(own: Func, removed: tuple[str, ...], added: tuple[str, ...]) -> list[Func]:
    """The methods that an override calls on `self`, and that make a call which the upstream's body dropped."""
    dropped = set(_DOTTED_CALL.findall("\n".join(removed))) - set(_DOTTED_CALL.findall("\n".join(added)))
    if not own.function.owner or not own.function.text or any(call in own.function.bare_code for call in dropped):
        return []
    callees = (site.term.callee for site in own.sites if isinstance(site, CallSite))
    names = {callee.name for callee in callees if isinstance(callee, t.Attribute) and is_receiver(callee.base)}
    siblings = (method for method in own.function.owner.methods if method.name in names)
    return [Func(own.scope, method) for method in siblings if any(call in method.bare_code for call in dropped)]
