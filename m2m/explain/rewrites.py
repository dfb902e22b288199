"""Which commits of the range added, changed or removed each function of the upstream."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from m2m.analysis.changes.bodies import difference, same_code
from m2m.explain.history import NameHistory
from m2m.explain.model import Attribution, ChangedFile
from m2m.git.diff import DiffEntry, commit_entries
from m2m.git.history import Range
from m2m.model.changes import DiffLine
from m2m.report.model import Basis
from m2m.report.words import quote
from m2m.semantic.modules import Module
from m2m.semantic.syntax.code import Function
from m2m.semantic.workspace import Workspace

_DEF = re.compile(rb"def (\w+)")
# A name that more files define does not say which function is meant.
_MOST_DEFINERS = 3


@dataclass(frozen=True, eq=False)
class Rewrite:
    """One function before and after one commit. None where it does not exist."""

    entry: DiffEntry
    pr: int | None
    before: Function | None
    after: Function | None

    @property
    def function(self) -> Function:
        function = self.after or self.before
        assert function
        return function

    @property
    def changes_what_runs(self) -> bool:
        """False for a change of layout or annotations alone."""
        return not (self.before and self.after) or any(difference(self.before.text, self.after.text))

    def attribution(self, basis: Basis, without: str, names: Iterable[str] = ()) -> Attribution:
        verb = "changes the body of" if self.before and self.after else "adds" if self.after else "removes"
        return Attribution(
            commit=self.entry.commit,
            pr=self.pr,
            basis=basis,
            detail=f"{verb} {quote(self.function.qualname)}",
            without=without,
            names=frozenset(names),
            place=DiffLine(self.entry.path, self.function.line, removed=not self.after),
            likely=basis is Basis.BEHAVIOUR,
        )


class Rewrites:
    """Reads an upstream file's history only when it is asked about that file."""

    def __init__(self, history: NameHistory, span: Range, workspace: Workspace) -> None:
        self.span, self._history, self._workspace = span, history, workspace
        self._numbers = {commit.sha: commit.pr for commit in span.commits}
        self._of_path: dict[str, list[Rewrite]] = {}
        self._modules: dict[str, Module] = {}

    def in_file(self, path: str) -> list[Rewrite]:
        """Oldest first."""
        if path not in self._of_path:
            entries = self._entries.get(path, [])
            self._read(blob for entry in entries for blob in (entry.old_blob, entry.new_blob))
            self._of_path[path] = [rewrite for entry in entries for rewrite in self._of_entry(entry)]
        return self._of_path[path]

    def named(self, name: str) -> list[Rewrite]:
        """The changes to what the functions of this name do, unless it is a common name."""
        paths = self.definers(name)
        found = (each for path in paths for each in self.in_file(path)) if len(paths) <= _MOST_DEFINERS else ()
        return [each for each in found if each.function.name == name and each.changes_what_runs]

    def changes(self, path: str, pattern: re.Pattern[str], what: str) -> Iterator[Attribution]:
        """The commits that put the first match into a file, or took the last one out. The caller adds the reason."""
        entries = self._entries.get(path, [])
        self._read(blob for entry in entries for blob in (entry.old_blob, entry.new_blob))
        for entry in entries:
            was, now = (_line_of(pattern, self.module(blob)) for blob in (entry.old_blob, entry.new_blob))
            if bool(was) != bool(now):
                yield Attribution(
                    commit=entry.commit,
                    pr=self._numbers[entry.commit],
                    basis=Basis.BEHAVIOUR,
                    detail=f"{'adds' if now else 'removes'} {what} {'to' if now else 'from'} {quote(path)}",
                    place=DiffLine(path, was or now, removed=not now),
                    likely=True,
                )

    def definers(self, name: str) -> list[str]:
        """The files that have a function of this name at the range's end."""
        return self._definers.get(name.encode(errors="replace"), [])

    def imported_by(self, file: ChangedFile) -> list[str]:
        """The files that the range changes and that a downstream file imports."""
        return [path for path in self._entries if self._history.module(path) in file.imported]

    @cached_property
    def sources(self) -> dict[str, bytes]:
        """The content of each file at the range's end."""
        contents = self._read(self._last.values())
        return {path: contents[blob] for path, blob in self._last.items()}

    def functions(self, path: str) -> Iterable[Function]:
        """Those of a file at the range's end."""
        return self.module(self._last[path]).outline.functions

    def module(self, blob: str) -> Module:
        if blob not in self._modules:
            data = self._read([blob]).get(blob, b"")
            self._modules[blob] = Module("", "", True, data, [], lambda text: self._workspace.outline(blob, text))
        return self._modules[blob]

    def _of_entry(self, entry: DiffEntry) -> Iterator[Rewrite]:
        old, new = (
            {function.qualname: function for function in self.module(blob).outline.functions if function.text}
            for blob in (entry.old_blob, entry.new_blob)
        )
        for name in old | new:
            if name not in old or name not in new or not same_code(old[name], new[name]):
                yield Rewrite(entry, self._numbers[entry.commit], old.get(name), new.get(name))

    def _read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        return self._workspace.read(set(filter(None, blobs)), self._history.repo.read_blobs)

    @cached_property
    def _entries(self) -> dict[str, list[DiffEntry]]:
        found = defaultdict(list)
        for entry in commit_entries(self._history.repo, self._numbers):
            if self._history.module(entry.path):
                found[entry.path].append(entry)
        return dict(found)

    @cached_property
    def _last(self) -> dict[str, str]:
        return self._history.files_at(self.span.new)

    @cached_property
    def _definers(self) -> dict[bytes, list[str]]:
        found = defaultdict(list)
        for path, data in self.sources.items():
            for name in set(_DEF.findall(data)):
                found[name].append(path)
        return found


def _line_of(pattern: re.Pattern[str], module: Module) -> int:
    """The line of the first match in a module's code, or else 0."""
    match = pattern.search(module.text) and pattern.search(module.code)
    return module.code.count("\n", 0, match.start()) + 1 if match else 0
