"""From edits with their evidence to the rows of the table: one for each cause in each file."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from m2m.explain.model import ChangedFile, Edit, Unit
from m2m.explain.origins import without_cause
from m2m.explain.pins import PinMove
from m2m.explain.places import place_of, titled
from m2m.explain.reasons import authors_reason, causes_of, evidence_for, ranked_evidence, reason_for
from m2m.explain.wording import describe_edit
from m2m.model.findings import Finding
from m2m.project.state.notes import Note
from m2m.report.model import FileRows, Origin, Row, RowEdit
from m2m.report.words import count, series

_MOST_PLAIN_EDITS = 4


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
        shown = [edit for edit in edits if not _is_incidental(edit, edits)]
        if all(edit.is_cosmetic for edit in shown):  # Then the others serve nothing, and they do change code.
            shown += [edit for edit in edits if edit not in shown and not edit.is_cosmetic][:1]
        shown = shown or [edits[0]]
        single = {edit: self._with_note(self._row(edit), edit) for edit in shown}
        # Beside a change to code, a tidied comment is not worth a reviewer's time.
        single = {edit: row for edit, row in single.items() if not (edit.is_cosmetic and _is_plain(row))} or single
        rows = (_joined({edit: single[edit] for edit in group}) for group in _groups(single))
        return FileRows(file.path, tuple(sorted(rows, key=lambda row: row.origin is Origin.ANCHOR)), file.status)

    def _row(self, edit: Edit) -> Row:
        """The row of one edit. Its title still lacks the edit's place."""
        for move in self.moves:
            if move.made_by(edit):
                return move.row(edit)
        title, adaptation = describe_edit(edit, self.release)
        if not (evidence := evidence_for(edit)):
            origin, why = without_cause(edit, self.packages)
            return Row(origin=origin, change=title, adaptation=adaptation, why=why + authors_reason(edit))
        findings = [attribution.finding for attribution in evidence if attribution.finding]
        return Row(
            origin=Origin.INHERITED if evidence[0].inherited else Origin.RANGE,
            causes=causes_of([edit]),
            change=title,
            adaptation=adaptation,
            why="",
            automatic=any(_is_same_use(finding, fixed) for finding in findings for fixed in self.automatic),
        )

    def _with_note(self, row: Row, edit: Edit) -> Row:
        fitting = [note for note in self.notes if _is_about(note, edit, row)]
        if not fitting:
            return row
        note = max(fitting, key=lambda note: (len(note.scope), note.pr is not None))
        self.used_notes.add(note)
        return replace(row, why=note.why, noted=True)


def _groups(rows: dict[Edit, Row]) -> list[list[Edit]]:
    """The edits that share a cause, in the order of their lines. The others are grouped by their reason."""
    groups: list[tuple[set[object], list[Edit]]] = []
    for edit, row in rows.items():
        is_unknown = row.origin is Origin.UNEXPLAINED and not row.noted
        kind = row.origin, row.automatic, authors_reason(edit) if is_unknown else row.why
        keys: set[object] = {(kind, cause.pr or cause.commit or cause.version) for cause in row.causes} or {kind}
        met = [group for group in groups if group[0] & keys]
        members = [*(each for _, others in met for each in others), edit]
        groups = [*(group for group in groups if group not in met), (keys.union(*(each for each, _ in met)), members)]
    order = list(rows).index
    return sorted((sorted(edits, key=order) for _, edits in groups), key=lambda edits: order(edits[0]))


def _joined(rows: dict[Edit, Row]) -> Row:
    edits, first = list(rows), next(iter(rows.values()))
    titles = {row.change for edit, row in rows.items() if edit.unit is not Unit.IMPORTS} or {first.change}
    title = titles.pop() if len(titles) == 1 else "Adapt" if first.causes else "Edit"
    parts = tuple(_part(edit, row) for edit, row in rows.items())
    row = replace(first, change=titled(title, edits), adaptation=_adaptation(rows), edits=parts)
    row = replace(row, line=parts[0].line, end_line=parts[0].end_line, scope=parts[0].scope)
    if len(edits) > _MOST_PLAIN_EDITS and _is_plain(row) and all(edit.unit is Unit.LINES for edit in edits):
        added, removed = sum(len(edit.added) for edit in edits), sum(len(edit.removed) for edit in edits)
        adaptation = f"Adds {count(added, 'line')} and removes {removed}, in {len(edits)} places."
        return replace(row, adaptation=adaptation, edits=(replace(parts[0], change=row.change, adaptation=adaptation),))
    if not first.causes:
        return row
    best = ranked_evidence(edits)[0][0]
    leader = best.leader if best.leader and edits[0].file.is_test and not best.leader.is_test else None
    why = first.why or reason_for(edits)
    return replace(row, causes=causes_of(edits), why=why, basis=best.basis, mirrors=leader.path if leader else "")


def _part(edit: Edit, row: Row) -> RowEdit:
    return RowEdit(
        scope=edit.scope,
        line=edit.line,
        end_line=max(edit.added, default=0) if edit.unit in (Unit.FUNCTION, Unit.LINES) else 0,
        change=titled(row.change, [edit]),
        adaptation=row.adaptation,
        likely=bool(row.causes) and all(cause.likely for cause in row.causes),
    )


def _adaptation(rows: dict[Edit, Row]) -> str:
    places: dict[str, list[str]] = {}
    for edit, row in rows.items():
        places.setdefault(row.adaptation, []).append(place_of(edit))
    if len(places) == 1:
        return next(iter(places))
    return " ".join(f"In {series(names, 2)}: {text}" for text, names in places.items())


def _is_plain(row: Row) -> bool:
    return row.origin is Origin.DOWNSTREAM and not row.noted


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
        aliases = (alias for node in edit.file.old.imports + edit.file.new.imports for alias in node.names)
        served |= {alias.name for alias in aliases if (alias.asname or alias.name.partition(".")[0]) in served}
        sides = ((old, new), (edit.release_before, edit.on_release))
        changed = {name for was, now in sides for name in was.imports.keys() ^ now.imports.keys()}
        return not moved and changed <= served
    guards = edit.gated or any(text.startswith("try:") for text in edit.added_text)
    return (
        edit.unit in (Unit.STATEMENTS, Unit.CLASS)
        and guards
        and old == new == edit.on_release
        and not edit.removed_text
    )


def _is_same_use(one: Finding, other: Finding) -> bool:
    """Whether two findings are one. Their lines may differ, since edits to the file move them."""
    return all(getattr(one, key) == getattr(other, key) for key in ("file", "scope", "symbol", "kind", "use"))
