"""Small helpers for the clauses of findings and changes."""

from collections.abc import Iterable, Sequence


def listed(names: Iterable[str]) -> str:
    """The names in backticks, as "`a`, `b` and `c`"."""
    return joined([f"`{name}`" for name in names])


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def layout_change(title: str, old: Sequence[str], new: Sequence[str]) -> str:
    """A clause on how the fields of a positional struct changed."""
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
