"""A class that is made by calling `namedtuple` or `NamedTuple`, as if it had a `class` statement."""

from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassDef

_BASE = t.Imported("typing", "NamedTuple")


def named_tuple(name: str, call: t.Call, line: int) -> ClassDef | None:
    if len(call.args) != 2 or t.leaf(call.callee) not in ("namedtuple", "NamedTuple"):
        return None
    fields, defaults = _field_names(call.args[1]), t.keyword_of(call, "defaults") or t.TupleOf(())
    if not fields or not isinstance(defaults, t.TupleOf | t.ListOf):
        return None
    values = [*[t.UNBOUND] * len(fields), *defaults.items][-len(fields) :]
    members: dict[str, t.Term] = {field: t.Typed(t.OPAQUE, value) for field, value in zip(fields, values, strict=True)}
    return ClassDef(name, line, line, (_BASE,), {}, (), None, members, dict.fromkeys(members, line))


def _field_names(term: t.Term) -> list[str]:
    if not isinstance(term, t.TupleOf | t.ListOf):
        return (t.text_of(term) or "").replace(",", " ").split()
    names = [t.text_of(item.items[0] if isinstance(item, t.TupleOf) and item.items else item) for item in term.items]
    return list(filter(None, names)) if all(names) else []
