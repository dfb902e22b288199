"""What to say of an edit for which no cause was found: whether it involves the upstream at all."""

import ast
from collections.abc import Sequence

from m2m.explain.code import words
from m2m.explain.model import ChangedFile, Edit, Unit
from m2m.report.model import Origin
from m2m.report.words import quote


def without_cause(edit: Edit, packages: Sequence[str]) -> tuple[Origin, str]:
    """The origin and the reason: unexplained if it involves the upstream, else downstream."""
    if edit.before == edit.after and not edit.gated and edit.file.old.has_gate(edit.removed):
        return Origin.DOWNSTREAM, "It changes what a release runs, and no upstream commit asks for that."
    if sign := _sign_of_upstream(edit, packages):
        return Origin.UNEXPLAINED, f"The cause is unknown. It may lie upstream, since this {sign}."
    return Origin.DOWNSTREAM, "No cause was found in the upstream."


def _sign_of_upstream(edit: Edit, packages: Sequence[str]) -> str:
    code, changed = edit.file.new if edit.file.new.body else edit.file.old, edit.removed_text + edit.added_text
    if not code.tree or edit.is_cosmetic:
        return ""
    if edit.gated or edit.file.old.has_gate(edit.removed):
        return "changes a version gate"
    if edit.differs_by_lane:
        return "changes what only one lane runs"
    if edit.drifts:
        return f"is in a stand-in for the upstream's {quote(edit.drifts[0].symbol.rpartition('.')[2])}"
    imported = _imported_names(edit.file, packages)
    if used := sorted(imported & edit.touched):
        return f"uses the upstream's {quote(used[0])}"
    for node in code.scopes.get(edit.scope.partition(".")[0], ()):
        if bases := sorted(imported & words(map(ast.unparse, getattr(node, "bases", ())))):
            return f"is in a subclass of {quote(bases[0])}"
    if used := sorted(imported & (edit.before.names | edit.after.names)):
        return f"is in code that uses {quote(used[0])}"
    if imported and edit.unit is Unit.STATEMENTS and any("." in target for target in edit.after.assigns):
        return "patches an object"
    if edit.file.is_test and edit.before.checks.keys() - edit.after.checks.keys() and edit.after.exists:
        return "changes what a test expects"
    if edit.file.is_test and imported and edit.file.old.strings(edit.removed) - edit.file.new.strings(edit.added):
        return "changes a test's data"
    mentioned = words(map(str.lower, changed))
    return "mentions the upstream" if mentioned & {"upstream", *map(str.lower, packages)} else ""


def _imported_names(file: ChangedFile, packages: Sequence[str]) -> set[str]:
    return {
        alias.asname or alias.name.partition(".")[0]
        for node in file.old.imports + file.new.imports
        for alias in node.names
        if (getattr(node, "module", None) or alias.name).partition(".")[0] in packages
    }
