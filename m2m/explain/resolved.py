"""The strongest evidence: the findings on the base that an edit deals with."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from m2m.explain.code import words
from m2m.explain.model import Attribution, ChangedFile, Edit, Unit, is_distinctive
from m2m.model.changes import Kind
from m2m.model.findings import Finding, Severity, Use
from m2m.report.model import Basis
from m2m.report.words import quote, series


def resolved_findings(
    before: Sequence[Finding], after: Iterable[Finding], files: Iterable[ChangedFile]
) -> list[Finding]:
    """Those of `before` that have no counterpart in `after`, though lines may have moved and files been renamed."""
    changed = {file.old_path: file for file in files}
    left: dict[object, list[Finding]] = defaultdict(list)
    for finding in after:
        left[finding.file, finding.symbol, finding.kind, finding.use].append(finding)

    def take(finding: Finding, exactly: bool) -> bool:
        file = changed.get(finding.file)
        line = file.line_now(finding.line) if file else finding.line
        others = left[file.path if file else finding.file, finding.symbol, finding.kind, finding.use]
        for other in others:
            if other.line == line if exactly else other.scope == finding.scope:
                others.remove(other)
                return True
        return False

    moved = [finding for finding in before if not take(finding, exactly=True)]
    return [finding for finding in moved if not take(finding, exactly=False)]


def attribute_findings(edits: Sequence[Edit], before: Iterable[Finding], resolved: Iterable[Finding]) -> None:
    gone = set(resolved)
    by_file = defaultdict(list)
    for edit in edits:
        by_file[edit.file.old_path].append(edit)
    # Breaks come first, so that a row leads with them.
    for finding in sorted(before, key=lambda finding: finding.severity is not Severity.BREAK):
        if not (finding.commit or finding.version):
            continue
        nearby = by_file[finding.file]
        for edit in nearby:
            if finding.is_drift and (_holds(edit, finding) or edit.old_scope == _subject(finding)):
                edit.drifts.append(finding)
        if finding in gone and not finding.is_drift:
            answers = _resolvers(finding, nearby, edits)
        else:
            answers = [
                edit
                for edit in nearby
                if (_holds(edit, finding) and _answers(edit, finding)) or _stops_patching(edit, finding)
            ]
        for edit in answers:
            edit.attributions.append(attribution_of(finding, edit))


def taken_up(reviews: Iterable[Finding], edits: Sequence[Edit]) -> list[Finding]:
    """The reviews whose code has an edit with the same cause."""

    def answers(edit: Edit, attribution: Attribution, review: Finding) -> bool:
        is_same = attribution.finding is not None and attribution.finding.symbol == review.symbol
        is_its_cause = attribution.commit in (review.commit, review.version) and not attribution.likely
        return is_its_cause and (is_same or edit.scope == review.scope != "")

    return [
        review
        for review in reviews
        if any(
            answers(edit, attribution, review)
            for edit in edits
            if edit.file.path == review.file
            for attribution in edit.attributions
        )
    ]


def _stops_patching(edit: Edit, finding: Finding) -> bool:
    """Whether main no longer installs the stand-in whose original changed."""
    dropped = {value for target, value in edit.before.assigns.items() if target not in edit.after.assigns}
    return finding.is_drift and finding.scope in dropped


def _holds(edit: Edit, finding: Finding) -> bool:
    """A patch is reported at its assignment, and fixed in the function that it assigns."""
    if finding.use is Use.PATCH and edit.unit is Unit.FUNCTION and "." not in edit.old_scope:
        old = edit.file.old
        if edit.old_scope in words(old.text(old.statements.get(finding.line, ()))):
            return True
    return finding.line in edit.covers


def _subject(finding: Finding) -> str:
    return finding.symbol.removesuffix(".__init__").rpartition(".")[2]


def _resolvers(finding: Finding, nearby: Sequence[Edit], edits: Sequence[Edit]) -> list[Edit]:
    """The edits that made a finding go away: the one around it, or else those that touch its names."""
    found = [edit for edit in nearby if _holds(edit, finding)]
    gates = [edit for edit in nearby if edit.gated and edit.unit is Unit.STATEMENTS]
    if finding.use is Use.IMPORT:
        if gates and all(edit.before.imports.items() <= edit.after.imports.items() for edit in found):
            return gates  # the import is as it was, and main no longer gets to it
        # A failed import is reported once, but each use of the name had to change too.
        found += [edit for edit in nearby if _subject(finding) in edit.lost and edit not in found]
    if found:
        return found
    names = {_subject(finding), *filter(is_distinctive, finding.identifiers)}
    module = finding.file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    return (
        [edit for edit in nearby if names & (edit.gained if finding.use is Use.DUCK else edit.gained | edit.lost)]
        or gates
        or [edit for edit in edits if module in edit.lost]
    )


def _answers(edit: Edit, finding: Finding) -> bool:
    """Whether an edit takes up a finding that no edit can be proved to resolve, such as a changed body."""
    if edit.before.exists and not edit.after.exists:
        return True
    shared = set.union(*_shared_names(edit, finding))
    copied = {text.strip() for text in edit.added_text} - {text.strip() for text in edit.removed_text}
    mirrored = any(line.strip() in copied and len(words([line])) > 2 for line in _side(finding, "+"))
    return mirrored or len(shared) > 2 or any(map(is_distinctive, shared))


def _side(finding: Finding, mark: str) -> list[str]:
    return [line[1:] for line in finding.hunk.splitlines() if line.startswith(mark)]


def _changed_names(finding: Finding) -> tuple[set[str], set[str]]:
    came, went = words(_side(finding, "+")), words(_side(finding, "-"))
    return came - went, went - came


def _shared_names(edit: Edit, finding: Finding) -> tuple[set[str], set[str]]:
    """The names that both the edit and the upstream's hunk bring in, and those that both drop."""
    came, went = _changed_names(finding)
    return edit.gained & came, edit.lost & went


def _function(drift: Finding) -> str:
    return str(drift.details.get("function") or _subject(drift))


def _detail(edit: Edit, finding: Finding) -> str:
    """For a changed body, the part of the change that the edit takes up says more than its size."""
    if not finding.is_drift:
        return finding.change or finding.message
    function = quote(_function(finding))
    # The details cover the whole range, and the hunk only this commit.
    for came, went in (_shared_names(edit, finding), _changed_names(finding)):
        for verb, key, changed in (("now uses", "now_uses", came), ("no longer uses", "no_longer_uses", went)):
            if names := [name for name in finding.details.get(key, ()) if name in changed and is_distinctive(name)]:
                return f"{function} {verb} {series(map(quote, names[:2]))}"
    return f"changes the body of {function}"


def _without(edit: Edit, finding: Finding) -> str:
    subject = quote(_subject(finding))
    if finding.use is Use.IMPORT and not _holds(edit, finding):
        return f"this uses {subject}, which can no longer be imported"
    if _stops_patching(edit, finding):
        return f"the patch hides that change to {subject}"
    if finding.is_drift:
        how = "copy of" if finding.use is Use.COPY else "replacement for"
        return f"this {how} the upstream's {quote(_function(finding))} does not get that change"
    if finding.kind is Kind.DEPRECATED:
        return f"this uses {subject}, which the upstream may remove"
    return finding.effect or f"this depends on the old {subject}"


def attribution_of(finding: Finding, edit: Edit) -> Attribution:
    return Attribution(
        commit=finding.commit or finding.version or "",
        pr=finding.pr,
        basis=Basis.FINDING,
        detail=_detail(edit, finding),
        without=_without(edit, finding),
        names=frozenset(finding.identifiers.union(*_shared_names(edit, finding))),
        place=finding.place,
        finding=finding,
    )
