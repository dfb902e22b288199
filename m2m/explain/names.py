"""Evidence from names: the upstream commit that added a name which an edit starts to use, or removed one it drops."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from m2m.explain.history import DefinedName, Event, NameHistory
from m2m.explain.model import Attribution, ChangedFile, Edit, Unit, is_distinctive
from m2m.git import Repo
from m2m.git.history import Range
from m2m.git.pulls import stated_number
from m2m.model.changes import DiffLine
from m2m.report.model import Basis
from m2m.report.words import quote

# A name in more files than this is part of the upstream's vocabulary, and one more use of it proves nothing.
_RARE = 8
_COMMITS_BEFORE_RANGE = 300


class NameEvidence:
    def __init__(self, repo: Repo, packages: Sequence[str], span: Range, edits: Sequence[Edit]) -> None:
        self.span = span
        self.edits = [edit for edit in edits if edit.gained or edit.lost]
        self.history = NameHistory(repo, packages, {name for edit in self.edits for name in edit.gained | edit.lost})
        self._numbers = {commit.sha: commit.pr for commit in span.commits}

    def attribute_in_range(self) -> None:
        if not self.edits:
            return
        events = self.history.events(self._numbers)
        for edit in self.edits:
            explained = {attribution.commit for attribution in edit.attributions}
            found = list(self._evidence(edit, events))
            # Beside a finding, or beside a name that is new to the whole upstream, weaker signs count for nothing.
            strong = [(event, defined) for event, defined, is_strong in found if is_strong]
            chosen = strong if strong or explained else [(event, defined) for event, defined, _ in found]
            chosen.sort(key=lambda pair: pair[0].name in edit.after.assigns)
            edit.attributions += [
                self._attribution(edit, *found) for found in chosen if found[0].entry.commit not in explained
            ]

    def attribute_inherited(self) -> None:
        """For the edits that nothing explains yet, look at the history of the files that they import."""
        pending = [edit for edit in self.edits if not edit.attributions and edit.unit is not Unit.FILE]
        paths = {path for edit in pending for path in self._imported(edit.file)}
        if not paths:
            return
        literal = [f":(literal){path}" for path in sorted(paths)]
        log = ("rev-list", "--reverse", f"--max-count={_COMMITS_BEFORE_RANGE}", self.span.old, "--", *literal)
        events = self.history.events(self.history.repo.run(*log).split(), paths)
        for edit in pending:
            # Starting to use an old name needs no upstream cause, unless a gate says that the release lacks it.
            names = sorted(edit.lost | (edit.gained - edit.on_release.names))
            for event in (event for name in names for event in events.get(name, ())):
                fits = event.added == (event.name in edit.gained) and event.entry.path in self._imported(edit.file)
                is_rare = is_distinctive(event.name) and self._at_old[event.name] <= _RARE
                if fits and (is_rare if event.added else not self._at_old[event.name]):
                    defined = self.history.definition(event)
                    if defined and not defined.is_variable and event.name not in edit.before.variables:
                        edit.attributions.append(self._attribution(edit, event, defined))

    @cached_property
    def _at_old(self) -> dict[str, int]:
        return self.history.file_counts(self.span.old)

    @cached_property
    def _at_new(self) -> dict[str, int]:
        return self.history.file_counts(self.span.new)

    @cached_property
    def _paths(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in {**self.history.files_at(self.span.old), **self.history.files_at(self.span.new)}:
            paths.setdefault(self.history.module(path) or "", []).append(path)
        return paths

    def _imported(self, file: ChangedFile) -> set[str]:
        return {path for module in file.imported for path in self._paths.get(module, ())}

    def _evidence(self, edit: Edit, events: dict[str, list[Event]]) -> Iterator[tuple[Event, DefinedName, bool]]:
        """At most one event for each name. It is strong if no other upstream file has the name."""
        imported = self._imported(edit.file)
        for name in sorted((edit.gained | edit.lost) & events.keys()):
            added = name in edit.gained
            is_variable = name in (edit.after if added else edit.before).variables
            elsewhere = (self._at_old if added else self._at_new)[name]
            if elsewhere > _RARE or (not is_distinctive(name) and (elsewhere or is_variable or not imported)):
                continue
            for event in events[name] if added else reversed(events[name]):
                is_near = event.entry.path in imported
                if event.added != added or ((elsewhere or is_variable) and not is_near):
                    continue
                defined = self.history.definition(event)
                if defined and (not defined.is_variable or (is_near and is_variable)):
                    yield event, defined, not (elsewhere or is_variable)
                    break

    def _attribution(self, edit: Edit, event: Event, defined: DefinedName) -> Attribution:
        commit, name = event.entry.commit, quote(event.name)
        inherited = commit not in self._numbers
        if defined.is_variable:
            without = f"this {'lacks' if event.added else 'keeps'} {name}, unlike the upstream's own code"
        elif event.added:
            without = f"this does not {_use(edit, event.name)} {name}, which came with that change"
        else:
            without = f"this still uses {name}, which went with that change"
        return Attribution(
            commit=commit,
            pr=self._number_before_range(commit) if inherited else self._numbers[commit],
            basis=Basis.NAMES,
            detail=f"{'adds' if event.added else 'removes'} {defined.phrase}",
            without=without,
            names=frozenset({event.name}),
            place=DiffLine(event.entry.path, defined.line, removed=not event.added),
            inherited=inherited,
        )

    def _number_before_range(self, commit: str) -> int | None:
        subject, _, body = self.history.repo.run("log", "-1", "--format=%s%n%b", commit).partition("\n")
        return stated_number(subject, body)


def _use(edit: Edit, name: str) -> str:
    """What an edit does with a name that it starts to use."""
    facts, defined = edit.after, edit.file.new.scopes if edit.unit is Unit.FILE else [edit.scope]
    ways = {
        "define its own": any(scope.rpartition(".")[2] == name for scope in defined),
        "set": any(target.rpartition(".")[2] == name for target in facts.assigns),
        "call": name in facts.calls,
        "take": name in facts.parameters,
        "pass": any(name in arguments for arguments in facts.calls.values()),
        "import": name in facts.imports,
    }
    return next((way for way, holds in ways.items() if holds), "use")
