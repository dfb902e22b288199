"""How the parameters of a function, or the fields of a generated constructor, differ between two versions."""

import msgspec

from m2m.analysis.changes.wording import joined, listed
from m2m.semantic.frameworks.base import Extra
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Parameter, Passing

_MAX_SIGNATURE_WIDTH = 60


def outline(signature: Signature) -> tuple[tuple[str, Passing, bool], ...]:
    """The name, way of passing and need of each parameter: all of a signature that matters to a caller."""
    named = [(p.name if not p.is_rest else "", p.passing, p.required) for p in signature.parameters]
    return (*(p for p in named if p[1] is not Passing.KEYWORD), *sorted(p for p in named if p[1] is Passing.KEYWORD))


def renamed_parameters(old: Signature, new: Signature) -> dict[str, str]:
    """Parameters that kept their place and changed their name."""
    return {
        before.name: after.name
        for before, after in zip(old.parameters, new.parameters, strict=False)
        if before.name not in new.names and after.name not in old.names and not (before.is_rest or after.is_rest)
    }


class SignatureChange(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The difference between two signatures. With no parameter listed, only their order changed."""

    function: str
    old: str
    """The old signature in short, such as `(a, b=1)`."""
    new: str
    of_fields: bool = False
    """Whether it is a constructor that is generated from a class's fields."""
    renamed: tuple[tuple[str, str], ...] = ()
    removed: tuple[str, ...] = ()
    new_required: tuple[str, ...] = ()
    new_optional: tuple[str, ...] = ()
    now_required: tuple[str, ...] = ()
    now_optional: tuple[str, ...] = ()
    now_by_keyword: tuple[str, ...] = ()
    now_by_position: tuple[str, ...] = ()
    extra: Extra | None = None
    """What it now does with an unknown keyword, if that changed."""
    lost_decorators: tuple[str, ...] = ()
    """Set only where the parameters stayed, so that a decorator must have made the difference."""

    @classmethod
    def between(cls, old: Signature, new: Signature) -> "SignatureChange":
        renamed = renamed_parameters(old, new)
        before, after = ({_spelled(p): p for p in side.parameters} for side in (old, new))
        added = [p for name, p in after.items() if name not in before and name not in renamed.values()]
        kept = [(before[name], p) for name, p in after.items() if name in before]
        return cls(
            function=new.title,
            old=_form(old),
            new=_form(new),
            of_fields=not new.func,
            renamed=tuple(renamed.items()),
            removed=tuple(name for name in _keywords(old) if name not in _keywords(new) and name not in renamed),
            new_required=tuple(p.name for p in added if p.required),
            new_optional=tuple(_spelled(p) for p in added if not p.required),
            now_required=tuple(now.name for was, now in kept if now.required and not was.required),
            now_optional=tuple(now.name for was, now in kept if was.required and not now.required),
            now_by_keyword=tuple(now.name for was, now in kept if now.passing is Passing.KEYWORD is not was.passing),
            now_by_position=tuple(now.name for was, now in kept if now.passing is Passing.POSITION is not was.passing),
            extra=new.rules.extra if new.rules.extra is not old.rules.extra else None,
            lost_decorators=_lost_decorators(old, new) if outline(old) == outline(new) else (),
        )

    def clause(self) -> str:
        noun = "field" if self.of_fields else "parameter"
        parts = [f"takes `{now}` in place of `{was}`" for was, now in self.renamed]
        for names, phrase in (
            (self.removed, "no longer takes {}"),
            (self.new_required, "has the new required {noun} {}"),
            (self.new_optional, "has the new optional {noun} {}"),
            (self.now_required, "now requires {}"),
            (self.now_optional, "no longer requires {}"),
            (self.now_by_keyword, "takes {} by keyword only"),
            (self.now_by_position, "takes {} by position only"),
        ):
            parts += [phrase.format(listed(names), noun=noun + "s" * (len(names) > 1))] if names else []
        parts += [f"now {self.extra.value}s unknown keywords"] if self.extra else []
        parts += [f"lost or changed the decorator {listed(self.lost_decorators)}"] if self.lost_decorators else []
        clause = f"`{self.function}` {joined(parts or [f'takes its {noun}s in another order'])}"
        is_short = self.old != self.new and max(len(self.old), len(self.new)) <= _MAX_SIGNATURE_WIDTH
        return f"{clause} (was `{self.old}`, now `{self.new}`)" if is_short else clause


def _lost_decorators(old: Signature, new: Signature) -> tuple[str, ...]:
    if not (old.func and new.func) or old.func.function.decoration == new.func.function.decoration:
        return ()
    before, after = old.func.function.decorator_names, new.func.function.decorator_names
    return tuple(sorted(before - after or before))


def _keywords(signature: Signature) -> list[str]:
    return [name for parameter in signature.parameters for name in (_spelled(parameter), *parameter.aliases)]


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
