"""What to call the place of an edit."""

from collections.abc import Sequence

from m2m.explain.excerpts import code
from m2m.explain.model import Edit, Unit
from m2m.explain.sections import section_of
from m2m.report.words import quote, series

_LONGEST_SCOPE = 48
_MODULE = "the module"


def place_of(edit: Edit, brief: bool = False) -> str:
    """If `brief`, or if the name is long, a method goes without its class."""
    if edit.unit is Unit.LINES:
        section = section_of(edit.file.path, edit.file.new.lines, edit.line)
        return code(section) if section else f"line {edit.line}"
    if not edit.scope:
        return "the imports" if edit.unit is Unit.IMPORTS else _MODULE
    is_whole = (not brief and len(edit.scope) <= _LONGEST_SCOPE) or edit.scope.endswith("__")
    return quote(edit.scope if is_whole else edit.scope.rpartition(".")[2])


def titled(title: str, edits: Sequence[Edit]) -> str:
    """The title with the edits' places added, if it needs them, as "Change the call in" does."""
    start, _, last = title.rpartition(" ")
    if start and last not in ("in", "of", "to", "from"):
        return title
    named = [edit for edit in edits if edit.scope or edit.unit is Unit.LINES]
    if not named and start.endswith(("`", " imports")):
        return start
    return f"{title} {series((place_of(edit, len(named) > 1) for edit in named or edits), 2)}"
