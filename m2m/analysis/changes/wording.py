"""Saying in one clause what changed."""

from collections.abc import Iterable, Sequence

from m2m.semantic.inference.signatures import Signature
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Parameter, Passing

_MAX_SIGNATURE_WIDTH = 60


def listed(names: Iterable[str]) -> str:
    return joined([f"`{name}`" for name in names])


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def outline(signature: Signature) -> tuple[tuple[str, Passing, bool], ...]:
    """What a caller can tell about a signature."""
    named = [(p.name if not p.is_rest else "", p.passing, p.required) for p in signature.parameters]
    return (*(p for p in named if p[1] is not Passing.KEYWORD), *sorted(p for p in named if p[1] is Passing.KEYWORD))


def renamed_parameters(old: Signature, new: Signature) -> dict[str, str]:
    """Parameters that kept their place and changed their name."""
    return {
        before.name: after.name
        for before, after in zip(old.parameters, new.parameters, strict=False)
        if before.name not in new.names and after.name not in old.names and not (before.is_rest or after.is_rest)
    }


def signature_change(old: Signature, new: Signature) -> str:
    noun = "parameter" if new.func else "field"
    renamed = renamed_parameters(old, new)
    before, after = ({_spelled(p): p for p in side.parameters} for side in (old, new))
    added = [p for name, p in after.items() if name not in before and name not in renamed.values()]
    kept = [(before[name], p) for name, p in after.items() if name in before]
    parts = [f"takes `{now}` in place of `{was}`" for was, now in renamed.items()]
    for names, phrase in (
        ([name for name in before if name not in after and name not in renamed], "no longer takes {}"),
        ([p.name for p in added if p.required], f"has the new required {noun}{{s}} {{}}"),
        ([_spelled(p) for p in added if not p.required], f"has the new optional {noun}{{s}} {{}}"),
        ([now.name for was, now in kept if now.required and not was.required], "now requires {}"),
        ([now.name for was, now in kept if was.required and not now.required], "no longer requires {}"),
        (
            [now.name for was, now in kept if now.passing is Passing.KEYWORD is not was.passing],
            "takes {} by keyword only",
        ),
        (
            [now.name for was, now in kept if now.passing is Passing.POSITION is not was.passing],
            "takes {} by position only",
        ),
    ):
        parts += [phrase.format(listed(names), s="s" * (len(names) > 1))] if names else []
    clause = f"`{new.title}` {joined(parts or [f'takes its {noun}s in another order'])}"
    forms = [_form(old), _form(new)]
    return f"{clause} (was `{forms[0]}`, now `{forms[1]}`)" if max(map(len, forms)) <= _MAX_SIGNATURE_WIDTH else clause


def layout_change(title: str, old: list[str], new: list[str]) -> str:
    added, removed = [name for name in new if name not in old], [name for name in old if name not in new]
    kept = [name for name in new if name in old]
    tail = new[new.index(kept[-1]) + 1 :] if kept else new
    parts = [f"had {listed(removed)} removed"] if removed else []
    for name in (name for name in added if name not in tail):
        parts.append(f"had `{name}` inserted before `{next(n for n in new[new.index(name) :] if n in old)}`")
    parts += [f"had {listed(tail)} appended"] if tail else []
    if kept != [name for name in old if name in new]:
        parts.append(f"had its fields reordered to {listed(kept)}")
    return f"`{title}`, which is laid out by position, {joined(parts)}"


def _spelled(parameter: Parameter) -> str:
    return {Passing.REST: "*args", Passing.REST_KEYWORDS: "**kwargs"}.get(parameter.passing, parameter.name)


def _form(signature: Signature) -> str:
    parts: list[str] = []
    for parameter in signature.parameters:
        if parameter.passing is Passing.KEYWORD and not any(part.startswith("*") for part in parts):
            parts.append("*")
        default = parameter.default
        shown = repr(default.value) if isinstance(default, t.Literal) and not t.text_of(default) else "..."
        parts.append(_spelled(parameter) + (f"={shown}" if default else ""))
    by_position = sum(parameter.passing is Passing.POSITION for parameter in signature.parameters)
    parts[by_position:by_position] = ["/"] if by_position else []
    return f"({', '.join(parts)})"
