"""Which members of a class may differ between two views. It compares text, and serves only to skip work."""

from m2m.semantic.inference.classes import field_names
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Class
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import Function


@remembered(frozenset())
def changed_members(new: View, old: View, before: Class, after: Class) -> frozenset[str]:
    """The names, inherited ones included, that may differ. Any other is the same at both ends."""
    olds, news = old.classes.mro(before).classes, new.classes.mro(after).classes
    if olds == news:
        return frozenset()
    return frozenset(name for name, *_ in _members(olds, news) ^ _members(news, olds))


def _members(classes: tuple[Class, ...], others: tuple[Class, ...]) -> set[tuple[str, str, object]]:
    members: set[tuple[str, str, object]] = set()
    for cls in (cls for cls in classes if cls not in others):
        frozen = any(t.keyword_of(decorator, "frozen") for decorator in cls.definition.decorators)
        members.update((name, cls.name, (_fingerprint(term), frozen)) for name, term in cls.definition.members.items())
        members.update((name, cls.name, "field") for name in field_names(cls))
    return members


def _fingerprint(term: t.Term) -> object:
    definition = term.definition if isinstance(term, t.Defined) else None
    is_declared = isinstance(term, t.Typed) and term.value is t.UNBOUND and "declared"
    return (definition.text, definition.decorator_names) if isinstance(definition, Function) else is_declared
