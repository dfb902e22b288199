"""From edits with their evidence to the rows of the table."""

import ast
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from m2m.explain.code import words
from m2m.explain.model import Attribution, ChangedFile, Edit, Unit
from m2m.explain.pins import PinMove
from m2m.explain.sections import section_of
from m2m.explain.wording import describe_edit
from m2m.model.changes import Kind
from m2m.model.findings import Finding
from m2m.project.state.notes import Note
from m2m.report.model import Cause, FileRows, Origin, Row
from m2m.report.words import clip, count, quote, sentence, series

_DETAILS_OF_A_CAUSE = 2
_REASONS = 2
_MOST_PLAIN_ROWS = 4
_LONGEST_SCOPE = 48
_MODULE = "the module"


@dataclass
class Table:
    """Builds the rows, file by file, and records which of the user's notes it used."""

    packages: Sequence[str]
    release: str
    moves: Sequence[PinMove]
    notes: Sequence[Note]
    automatic: Collection[Finding] = ()
    used_notes: set[Note] = field(default_factory=set)

    def rows_of(self, file: ChangedFile, edits: Sequence[Edit]) -> FileRows:
        """The rows of one file. Edits that would read alike share a row."""
        shown = [edit for edit in edits if not _is_incidental(edit, edits)] or edits[:1]
        single = {edit: self._with_note(self._row(edit), edit) for edit in shown}
        alike: dict[Row, list[Edit]] = {}
        for edit, row in (single | _summed_up(single)).items():
            alike.setdefault(replace(row, line=0), []).append(edit)
        rows = (
            replace(
                row, change=_title(row.change, group), line=group[0].line, scope=group[0].scope, end_line=_end(group[0])
            )
            for row, group in alike.items()
        )
        return FileRows(file.path, tuple(rows), file.status)

    def _row(self, edit: Edit) -> Row:
        for move in self.moves:
            if move.made_by(edit):
                return move.row(edit)
        title, adaptation = describe_edit(edit, self.release)
        attributions = [
            attribution for attribution in edit.attributions if not attribution.inherited
        ] or edit.attributions
        if not attributions:
            origin, why = self._without_cause(edit)
            return Row(origin=origin, change=title, adaptation=adaptation, why=why + _authors_reason(edit, True))
        by_cause: dict[int | str, list[Attribution]] = {}
        for attribution in attributions:
            by_cause.setdefault(attribution.pr or attribution.commit, []).append(attribution)
        first, *others = dict.fromkeys(
            attribution.why for attribution, *_ in by_cause.values() if attribution.basis is attributions[0].basis
        )
        reasons = [first, *(other.replace("Otherwise ", "Also, ", 1) for other in others)][:_REASONS]
        return Row(
            origin=Origin.INHERITED if attributions[0].inherited else Origin.RANGE,
            causes=tuple(map(_cause, by_cause.values())),
            change=title,
            adaptation=adaptation,
            why=" ".join(map(sentence, reasons)) + ("" if attributions[0].finding else _authors_reason(edit)),
            basis=attributions[0].basis,
            automatic=any(
                _is_same_use(attribution.finding, fixed)
                for attribution in attributions
                if attribution.finding
                for fixed in self.automatic
            ),
        )

    def _without_cause(self, edit: Edit) -> tuple[Origin, str]:
        """The origin and reason of an edit with no cause: unexplained if it involves the upstream, else downstream."""
        if edit.retired and edit.before == edit.after:
            return Origin.DOWNSTREAM, "It changes what a release runs, and no upstream commit asks for that."
        if sign := self._sign_of_upstream(edit):
            return Origin.UNEXPLAINED, f"It {sign}, but no upstream commit was found that asks for it."
        return Origin.DOWNSTREAM, "It touches no upstream name and resolves no finding."

    def _sign_of_upstream(self, edit: Edit) -> str:
        code, changed = edit.file.new if edit.file.new.body else edit.file.old, edit.removed_text + edit.added_text
        if not code.tree or edit.is_cosmetic:
            return ""
        if edit.gated or edit.file.old.has_gate(edit.removed):
            return "changes a version gate"
        if edit.replaces:
            return f"stands in for the upstream's {quote(edit.replaces)}"
        imported = self._imported_names(edit.file)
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
        mentioned = words(map(str.lower, changed))
        return "mentions the upstream" if mentioned & {"upstream", *map(str.lower, self.packages)} else ""

    def _imported_names(self, file: ChangedFile) -> set[str]:
        return {
            alias.asname or alias.name.partition(".")[0]
            for node in file.old.imports + file.new.imports
            for alias in node.names
            if (getattr(node, "module", None) or alias.name).partition(".")[0] in self.packages
        }

    def _with_note(self, row: Row, edit: Edit) -> Row:
        fitting = [note for note in self.notes if _is_about(note, edit, row)]
        if not fitting:
            return row
        note = max(fitting, key=lambda note: (len(note.scope), note.pr is not None))
        self.used_notes.add(note)
        return replace(row, why=note.why, noted=True)


def _authors_reason(edit: Edit, from_commit: bool = False) -> str:
    if edit.comment:
        return f" Its comment: “{clip(edit.comment, 240)}”"
    return f" Its commit: “{clip(edit.subject, 120)}”" if from_commit and edit.subject else ""


def _summed_up(rows: dict[Edit, Row]) -> dict[Edit, Row]:
    """One shared row for the edits without a cause in a file that is not Python, where there are many."""
    plain = [e for e, row in rows.items() if e.unit is Unit.LINES and row.origin is Origin.DOWNSTREAM and not row.noted]
    if len(plain) <= _MOST_PLAIN_ROWS:
        return {}
    added, removed = sum(len(edit.added) for edit in plain), sum(len(edit.removed) for edit in plain)
    adaptation = f"Adds {count(added, 'line')} and removes {removed}, in {len(plain)} places."
    return dict.fromkeys(plain, replace(rows[plain[0]], change="Edit", adaptation=adaptation))


def _is_about(note: Note, edit: Edit, row: Row) -> bool:
    in_scope = not note.scope or any(f".{note.scope}." in f".{scope}." for scope in (edit.scope, edit.old_scope))
    of_cause = note.pr is None or any(cause.pr == note.pr for cause in row.causes)
    return note.file in (edit.file.path, edit.file.old_path) and in_scope and of_cause


def _is_incidental(edit: Edit, edits: Sequence[Edit]) -> bool:
    """Whether an edit only serves the file's others, as the imports that they need and the lines that guard them do."""
    if any(attribution.finding for attribution in edit.attributions):
        return False
    old, new = edit.before, edit.after
    if edit.unit is Unit.IMPORTS:
        served = {name for other in edits if other is not edit for name in other.touched}
        moved = any(old.imports.get(name, module) != module for name, module in new.imports.items())
        bound = words(edit.added_text + edit.removed_text) & served
        changed = old.imports.keys() ^ new.imports.keys()
        return not moved and all(name in served or ("." in name and bound) for name in changed)
    guards = edit.gated or any(text.startswith("try:") for text in edit.added_text)
    return (
        edit.unit in (Unit.STATEMENTS, Unit.CLASS)
        and guards
        and old == new == edit.on_release
        and not edit.removed_text
    )


def _cause(attributions: list[Attribution]) -> Cause:
    # A changed body adds little to a changed contract.
    attributions = [
        attribution
        for attribution in attributions
        if not attribution.finding or attribution.finding.kind is not Kind.BEHAVIOUR
    ] or attributions
    details = list(
        dict.fromkeys(
            attribution.detail for attribution in attributions if attribution.commit == attributions[0].commit
        )
    )
    more = len(details) - _DETAILS_OF_A_CAUSE
    detail = "; ".join(details[:_DETAILS_OF_A_CAUSE]) + (f"; and {more} more" if more > 0 else "")
    first = attributions[0]
    version = first.finding.version if first.finding else None
    return Cause(None if first.commit == version else first.commit, first.pr, detail, first.place, version)


def _title(title: str, edits: Iterable[Edit]) -> str:
    """The title with the edits' places added, if it needs them, as "Change the call in" does."""
    start, _, last = title.rpartition(" ")
    if start and last not in ("in", "of", "to", "from"):
        return title
    places = series(map(_place, edits), 2)
    return start if places == _MODULE and start.endswith(("`", " imports")) else f"{title} {places}"


def _brief(scope: str) -> str:
    return scope if len(scope) <= _LONGEST_SCOPE or scope.endswith("__") else scope.rpartition(".")[2]


def _place(edit: Edit) -> str:
    if edit.unit is not Unit.LINES:
        return quote(_brief(edit.scope)) if edit.scope else _MODULE
    section = section_of(edit.file.path, edit.file.new.lines, edit.line)
    return quote(clip(section, _LONGEST_SCOPE)) if section else f"line {edit.line}"


def _end(edit: Edit) -> int:
    return max(edit.added, default=0) if edit.unit in (Unit.FUNCTION, Unit.LINES) else 0


def _is_same_use(one: Finding, other: Finding) -> bool:
    """Whether two findings are one. Their lines may differ, since edits to the file move them."""
    return all(getattr(one, key) == getattr(other, key) for key in ("file", "scope", "symbol", "kind", "use"))
