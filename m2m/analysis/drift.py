"""An upstream body that changed while the downstream keeps its own version of it."""

import re
from collections.abc import Iterator, Sequence
from keyword import iskeyword

from m2m.analysis.case import Case, DraftFinding
from m2m.analysis.changes import wording
from m2m.analysis.changes.bodies import difference, is_placeholder, statements
from m2m.analysis.replacements import delegates
from m2m.model.changes import Kind
from m2m.model.findings import Severity, Use
from m2m.semantic.inference.classes import is_receiver
from m2m.semantic.inference.values import Func
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite

_NAME = re.compile(r"\b[A-Za-z_]\w{2,}")
_STRING = re.compile(r"""'[^'\n]*'|"[^"\n]*\"""")
_NAMES_SHOWN = 2
_DOTTED_CALL = re.compile(r"\b\w+(?:\.\w+)+\(")
_GATE = r"\(?(?P<not>not )?(?P<name>\w+)(?:\('(?P<version>[^']*)'\))?(?(not)\)?)"
_GATE_OPERANDS = (re.compile(rf"(?<=if ){_GATE} (?P<joint>and|or) "), re.compile(rf" (?P<joint>and|or) {_GATE}(?=:$)"))


def drift(case: Case, old: Func, new: Func, own: Func, use: Use) -> Iterator[DraftFinding]:
    if old.function.text == new.function.text or delegates(own, old, case.old):
        return
    removed, added = difference(old.function.text, new.function.text)
    if not (removed or added) or is_placeholder(old.function.text) or is_placeholder(own.function.text):
        return
    present = {_without_gates(case, own, line.strip()) for line in statements(own.function.text)}
    if present.issuperset(added) and present.isdisjoint(set(removed) - set(added)) and added:
        return
    verb = "is a copy of" if use is Use.COPY else "replaces"
    helpers: Sequence[Func | None] = _helpers_with(own, removed, added) if use is Use.OVERRIDE else []
    for helper in helpers or [None]:
        yield DraftFinding(
            symbol=old.symbol,
            kind=Kind.BEHAVIOUR,
            use=Use.COPY if helper else use,
            severity=Severity.REVIEW,
            change=f"the body of `{old.function.qualname}` {_summary(old, new, removed, added)}",
            effect=f"this {'has code from' if helper else verb} the old body, and does not get the change",
            lines=(helper.function.line, helper.function.end_line) if helper else None,
            size=len(removed) + len(added),
            assumes_old_is_right=True,
        )


def _without_gates(case: Case, own: Func, line: str) -> str:
    """A condition as this lane runs it: `if not IS_OLD and x:` is the upstream's `if x:`."""

    def idle(match: re.Match[str]) -> str:
        name = t.Global(match["name"])
        gate = t.Call(name, (t.Literal(match["version"]),)) if match["version"] else name
        value = case.new.conditions.truth(own.scope, gate)
        return "" if value is not None and (value != bool(match["not"])) == (match["joint"] == "and") else match[0]

    for operand in _GATE_OPERANDS if " and " in line or " or " in line else ():
        line = operand.sub(idle, line)
    return line


def _summary(old: Func, new: Func, removed: tuple[str, ...], added: tuple[str, ...]) -> str:
    """The names that came and went say more than a count does."""
    parts = []
    for verb, lines, other in (("now uses", added, old), ("no longer uses", removed, new)):
        known = set(_NAME.findall("\n".join(statements(other.function.text))))
        used = _NAME.findall(_STRING.sub("", "\n".join(lines)))
        names = [name for name in dict.fromkeys(used) if name not in known and not iskeyword(name)]
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        shown = ", ".join(f"`{name}`" for name in names[:_NAMES_SHOWN]) if more else wording.listed(names)
        parts += [f"{verb} {shown}{more}"] if names else []
    return ", and ".join(parts) or f"changed in {wording.counted(max(len(removed), len(added)), 'statement')}"


def _helpers_with(own: Func, removed: tuple[str, ...], added: tuple[str, ...]) -> list[Func]:
    """Where an override hands its work to sibling methods: those that make a call which the upstream dropped."""
    dropped = set(_DOTTED_CALL.findall("\n".join(removed))) - set(_DOTTED_CALL.findall("\n".join(added)))
    if not own.function.owner or not own.function.text or any(call in own.function.text for call in dropped):
        return []
    callees = (site.term.callee for site in own.sites if isinstance(site, CallSite))
    names = {callee.name for callee in callees if isinstance(callee, t.Attribute) and is_receiver(callee.base)}
    siblings = (method for method in own.function.owner.methods if method.name in names)
    return [Func(own.scope, method) for method in siblings if any(call in method.text for call in dropped)]
