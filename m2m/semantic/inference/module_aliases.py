"""Modules that can be imported under a second name, because a package enters them in `sys.modules`."""

from __future__ import annotations

from collections.abc import Iterator

from m2m.semantic.modules import Module
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ItemStoreSite
from m2m.util.run_cache import run_cache


@run_cache(1024)
def aliases_in(package: Module) -> dict[str, str]:
    """Each name that the top of a module enters in `sys.modules`, with the name of the module that it stands for."""
    if b"sys.modules" not in package.data:
        return {}
    found = {}
    for key, value in _entries(package):
        if (alias := _text(package, key)) and isinstance(value, t.Imported) and alias != package.name:
            found[alias] = ".".join(filter(None, [package.absolute(value.module), value.name]))
    return found


def real_name(aliases: dict[str, str], name: str) -> str | None:
    """The module that a name stands for, if the name or a package above it is an alias."""
    alias = next((each for each in aliases if f"{name}.".startswith(f"{each}.")), None)
    return None if alias is None else aliases[alias] + name.removeprefix(alias)


def _entries(package: Module) -> Iterator[tuple[t.Term, t.Term]]:
    for site in package.outline.sites:
        match site:
            case (
                ItemStoreSite(target=t.Index(t.Attribute(t.Imported("sys"), "modules"), key), value=value)
                | CallSite(
                    term=t.Call(t.Attribute(t.Attribute(t.Imported("sys"), "modules"), "setdefault"), (key, value))
                )
            ):
                yield key, value


def _text(package: Module, term: t.Term) -> str | None:
    if isinstance(term, t.Operation) and term.operator in ("Add", "Join"):
        pieces = [_text(package, operand) for operand in term.operands]
        return "".join(filter(None, pieces)) if all(pieces) else None
    return package.name if isinstance(term, t.Global) and term.name in ("__name__", "__package__") else t.text_of(term)
