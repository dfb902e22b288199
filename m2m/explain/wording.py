"""An edit in words: a title, and a sentence or two on what it does on each lane."""

from collections.abc import Iterable
from dataclasses import replace

from m2m.explain.clauses import RELEASE, Clause, Weight, clauses, listed
from m2m.explain.excerpts import contrast
from m2m.explain.facts import by_lane
from m2m.explain.model import Edit, Unit
from m2m.explain.requirements import requirement_changes
from m2m.report.model import FileStatus
from m2m.report.words import count, quote, sentence, series

_MOST_CLAUSES = 3
_LONGEST_LINE = 100


def describe_edit(edit: Edit, release: str) -> tuple[str, str]:
    """The title, without its scope, and the adaptation. `release` is what people call that lane."""
    if edit.unit is Unit.FILE:
        return _whole_file(edit)
    if edit.scope and edit.before.exists != edit.after.exists:
        return _came_or_went(edit, release)
    if edit.is_cosmetic:
        return "Tidy", "Changes only comments, docstrings or layout."
    if edit.keeps_its_code and edit.release_before.exists and not edit.on_release.exists:
        return "Gate", "Keeps it on main only."
    if edit.keeps_its_code and not edit.differs_by_lane:
        return "Move", "Moves it within the file, and keeps its code."
    if edit.only_annotates and not edit.keeps_its_code:
        return "Annotate", "Changes only the annotations of parameters or results."
    chosen = _chosen(edit, _changes(edit, release))
    texts = [clause.text for clause in chosen]
    if edit.gated and not any(clause.gated for clause in chosen) and (gate := _gate(edit, release)):
        return chosen[0].title if chosen else "Add a gate to", sentence("; ".join([*texts, gate]))
    if (old_name := edit.old_scope.rpartition(".")[2]) != edit.scope.rpartition(".")[2]:
        return f"Rename {quote(edit.old_scope)} to", sentence("; ".join([f"renames it from {quote(old_name)}", *texts]))
    return (chosen[0].title, sentence("; ".join(texts))) if chosen else _by_lines(edit)


def _gate(edit: Edit, release: str) -> str:
    """Which lane the edit's gates serve, where no other clause says so."""
    served = edit.file.new.lanes_served(edit.added, release) if release else set()
    if len(served) > 1:
        return f"takes one branch on {release} and another on main"
    return f"has a branch that only {served.pop() or 'main'} takes" if served else ""


def _changes(edit: Edit, release: str) -> list[Clause]:
    if not edit.differs_by_lane:
        return list(clauses(edit.before, edit.after, edit.file.is_test))
    shared, apart = by_lane(edit.before, edit.after, edit.release_before, edit.on_release)
    gated = [
        replace(clause, text=clause.by_lane.replace(RELEASE, release), gated=True)
        for clause in clauses(apart, edit.after, edit.file.is_test)
    ]
    return [*gated, *clauses(edit.before, shared, edit.file.is_test)]


def _chosen(edit: Edit, changes: Iterable[Clause]) -> list[Clause]:
    """The few clauses that say the most. A detail is told if it names what the upstream changed, or if it is all."""
    named = {name for attribution in edit.attributions for name in attribution.names}
    ranked = sorted(changes, key=lambda clause: (clause.weight, clause.rank))
    chosen: list[Clause] = []
    told: set[str] = set()
    for clause in ranked:
        is_best = clause.weight is ranked[0].weight and (clause.weight is Weight.CONTRACT or len(chosen) < 2)
        if clause.weight is Weight.ABSENCE and clause.names <= told:
            continue
        if is_best or (clause.weight is Weight.DETAIL and named & clause.names - told):
            chosen.append(clause)
            told |= clause.names
    chosen = chosen[:_MOST_CLAUSES]
    gated = [clause for clause in ranked if clause.gated]
    # A reader must not take a gated edit for one that holds on both lanes.
    return chosen if any(clause.gated for clause in chosen) else chosen + gated[:1]


def _came_or_went(edit: Edit, release: str) -> tuple[str, str]:
    kind = "class" if edit.unit is Unit.CLASS else "method" if "." in edit.scope else "function"
    if edit.before.exists:
        if edit.on_release.exists:
            return "Gate", f"Keeps the {kind} on {release} only."
        return "Remove", f"Removes the {kind} ({count(len(edit.removed), 'line')})."
    facts, other = edit.after, edit.on_release
    points = [f"derives from {listed(list(facts.bases))}"] if facts.bases else []
    calls, other_calls = ([each.spellings[name] for name in each.calls] for each in (facts, other))
    for verb, own, others in (("takes", facts.parameters, other.parameters), ("calls", calls, other_calls)):
        if other.exists and own != others:
            points.append(f"{verb} {listed(others) or 'nothing'} on {release} and {listed(own) or 'nothing'} on main")
        elif own and verb == "calls":
            points.append(f"calls {listed(own)}")
    if not points and facts.results:
        points.append(f"returns {listed(facts.results)}")
    lane = "" if other.exists else ", on main only,"
    return (
        "Add",
        f"Adds a {kind}{lane} that {', and '.join(points)}." if points else f"Adds the {kind}{lane.rstrip(',')}.",
    )


def _whole_file(edit: Edit) -> tuple[str, str]:
    file = edit.file
    if file.status is FileStatus.RENAMED:
        return "Rename the file", f"Moves {quote(file.old_path)} here."
    if file.status is FileStatus.MODIFIED:
        return "Change the file", "Changes its mode, its line ends or its binary content."
    verb, code = ("Add", file.new) if file.status is FileStatus.ADDED else ("Delete", file.old)
    defined = [scope for scope in code.scopes if "." not in scope]
    contents = f" with {listed(sorted(defined, key=lambda name: name.startswith('_')))}" if defined else ""
    return f"{verb} the file", f"{verb}s {count(len(edit.added or edit.removed), 'line')}{contents}."


def _by_lines(edit: Edit) -> tuple[str, str]:
    """For a file that is not Python, and for an edit that changes no fact."""
    if changes := requirement_changes(edit):
        texts = [requirement_clause(old, new) for old, new in changes.values()]
        return f"Change the requirement on {listed(list(changes))}", sentence(series(texts, _MOST_CLAUSES))
    if edit.retired:
        return "Retire the gate in", f"Removes the test for {listed(edit.retired)}, and keeps what main ran."
    old, new = ([text.strip() for text in side if text.strip()] for side in (edit.removed_text, edit.added_text))
    went, came = [text for text in old if text not in new], [text for text in new if text not in old]
    if went and came == [f"# {text}" for text in went]:
        return "Edit", f"Comments out {_lines(went)}."
    went, came = ([text for text in side if not text.startswith("#")] or side for side in (went, came))
    if max(map(len, went[:1] + came[:1]), default=0) > _LONGEST_LINE:
        cut = contrast(went, came)
        went, came = cut if max(len(side[0]) for side in cut if side) <= _LONGEST_LINE // 2 else (went, came)
    if went and came:
        return "Edit", f"Replaces {_lines(went)} with {_lines(came)}."
    if went or came:
        return "Edit", f"{'Adds' if came else 'Removes'} {_lines(came or went)}."
    return "Edit", "Changes the order, the indentation or the spacing of lines."


def _lines(texts: list[str]) -> str:
    if len(texts[0]) > _LONGEST_LINE:
        return count(len(texts), "line")
    return quote(texts[0]) + (f" and {count(len(texts) - 1, 'more line')}" if texts[1:] else "")


def requirement_clause(old: str | None, new: str | None) -> str:
    if old and new:
        return f"requires {quote(new)} instead of {quote(old)}"
    return f"requires {quote(new)}" if new else f"no longer requires {quote(old or '')}"
