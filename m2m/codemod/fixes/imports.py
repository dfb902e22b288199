"""An import of a name or a module that moved or was renamed."""

from collections.abc import Iterator
from dataclasses import replace

import libcst as cst

from m2m.analysis.rules.imports import MissingImport
from m2m.codemod.editing.imports import ImportSpec
from m2m.codemod.fixing.document import Document, dotted
from m2m.codemod.fixing.homes import has, public_names
from m2m.codemod.fixing.model import AddImport, Change, Fix, Reimport
from m2m.codemod.fixing.modules import alias_at, free_name, is_outside
from m2m.codemod.fixing.task import FixSite, Task, fixes
from m2m.codemod.gates.references import references
from m2m.semantic.inference.values import Member
from m2m.semantic.syntax.code import ImportSite


@fixes(MissingImport)
def follow(task: Task) -> Fix | None:
    if not (successor := task.successor()):
        return None
    place = next((place for place in task.places(ImportSite) if _is_meant(task, place)), None)
    if place is None:
        return None
    alias = alias_at(task.document, place)
    symbol, gated = _choose(task, place, successor)
    if gated:
        task.need_gated_import(alias)
    changes = _dotted_module(task, alias, symbol, gated) if "." in _local(alias) else _name(task, alias, symbol, gated)
    if gated and place.release and has(place.release.view, symbol) and not _same_on_release(task, place, symbol):
        changes = (replace(each, old_first=True) if isinstance(each, Reimport) else each for each in changes)
    return task.fix(f"imports `{symbol}`", list(changes))


def _is_meant(task: Task, place: FixSite[ImportSite]) -> bool:
    term = place.old.site.term
    if term.name == "*":
        return False
    before = task.old.names.lookup(term.module, term.name) if term.name else task.old.names.submodule(term.module)
    return isinstance(before, Member) and task.finding.symbol in (before.symbol, task.old.names.origin(before).symbol)


def _choose(task: Task, place: FixSite[ImportSite], successor: str) -> tuple[str, bool]:
    """What to import, and whether that needs a gate. Type checkers read only main."""
    if is_outside(task, successor):
        return successor, False
    symbols = public_names(task.new, successor)
    if place.old.site.term.typing_only or place.release is None:
        return symbols[0], False
    shared = [each for each in symbols if has(place.release.view, each) and _same_on_release(task, place, each)]
    return (shared[0], False) if shared and not task.work.supports_unseen else (symbols[0], True)


def _same_on_release(task: Task, place: FixSite[ImportSite], symbol: str) -> bool:
    """Whether the old name and the new one serve alike on the release, if it has both."""
    assert place.release is not None
    names, term = place.release.view.names, place.release.site.term
    old = names.lookup(term.module, term.name) if term.name else names.submodule(term.module)
    new = names.lookup(*symbol.rsplit(".", 1)) if "." in symbol else None
    if not isinstance(old, Member) or not isinstance(new, Member) or (task.loss and task.loss.named):
        return True
    types = place.release.view.types
    return names.origin(old) == names.origin(new) or types.of(old.scope, old.term) == types.of(new.scope, new.term)


def _local(alias: cst.ImportAlias) -> str:
    return alias.evaluated_alias or alias.evaluated_name


def _name(task: Task, alias: cst.ImportAlias, symbol: str, gated: bool) -> Iterator[Change]:
    """The edits for an imported name. Its uses are renamed too, if nothing else depends on the old name."""
    document, local, name = task.document, _local(alias), symbol.rpartition(".")[2]
    if not gated and not alias.asname and name != local and _can_rename(task, local, symbol):
        yield from (task.replace(use, lambda n: n.with_changes(value=name), False) for use in document.variables(local))
        local = name
    yield Reimport(document.path, alias, ImportSpec.of(symbol, local), gated)


def _can_rename(task: Task, old: str, symbol: str) -> bool:
    document, new = task.document, symbol.rpartition(".")[2]
    names, uses = document.source.names, document.variables(old)
    if not uses or old in document.quoted_words or old not in names.once or any(map(document.in_assertion, uses)):
        return False
    if any(map(document.shows_its_name, uses)) or references(task.work.files, document.path, old):
        return False
    return task.work.claim(document.path, new, symbol)


def _dotted_module(task: Task, alias: cst.ImportAlias, symbol: str, gated: bool) -> Iterator[Change]:
    """The edits for `import a.b` and each use of `a.b`. With a gate, both lanes bind the module to one name."""
    document, old = task.document, alias.evaluated_name
    top, local = old.partition(".")[0], symbol.rpartition(".")[2] if gated else symbol
    mentions = (node for node in document.nodes(cst.Attribute) if dotted(node) == old)
    uses = [node for node in mentions if not document.nearest(node, cst.Import) and not _in_from(document, node)]
    if gated:
        local = free_name(task, symbol)
    yield from (task.replace(use, lambda _: cst.parse_expression(local), False) for use in uses)
    if not gated or not uses:
        yield Reimport(document.path, alias, ImportSpec(symbol), gated)
        return
    yield Reimport(document.path, alias, ImportSpec.of(symbol, local), True, ImportSpec.of(old, local))
    if len(document.variables(top)) > len(uses):
        yield AddImport(document.path, ImportSpec(top))


def _in_from(document: Document, node: cst.CSTNode) -> bool:
    return document.nearest(node, cst.ImportFrom) is not None
