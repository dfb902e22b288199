"""For failures with no known cause: their frames in both repositories, and the commits that touched those functions."""

import ast
from collections.abc import Callable, Sequence
from functools import cache, cached_property

from msgspec.structs import replace

from m2m.git import Repo
from m2m.git.changes import line_history
from m2m.git.history import Range
from m2m.model.testing import FailureGroup, SourceLine, Suspect
from m2m.testrun.paths import RepositoryFiles
from m2m.testrun.record.parts import parse
from m2m.testrun.results import Frame
from m2m.upstream import Upstream
from m2m.util.errors import M2MError

MAX_FUNCTIONS = 200
"""How many functions' histories one report looks up. Each takes a git process."""

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class SuspectFinder:
    """Opens the upstream only when a group needs it."""

    def __init__(self, span: Range, downstream: Repo, upstream: Callable[[], Upstream]) -> None:
        self._span, self._downstream, self._upstream = span, downstream, upstream
        self._commits = {commit.sha: commit for commit in span.commits if len(commit.parents) < 2}
        self._histories: dict[tuple[str, range], list[str]] = {}
        self._module = cache(self._parse)
        self._unreadable = False
        self.notices: list[str] = []

    def add_to(self, group: FailureGroup, tracebacks: Sequence[Sequence[Frame]]) -> FailureGroup:
        """The group with the frames of the first of its tests' `tracebacks`, and the suspects of them all."""
        if self._unreadable or not any(tracebacks):
            return group
        try:
            located = [tuple(filter(None, map(self._locate, frames))) for frames in tracebacks]
            # Memory runs out at whichever allocation comes next, so those frames point to no commit.
            lines = () if group.out_of_memory else (line for each in located for line in reversed(each))
            suspects = self._suspects([line for line in dict.fromkeys(lines) if line.upstream])
        except M2MError as error:
            self._unreadable = True
            self.notices.append(f"No suspects were looked for. {error.cause}")
            return group
        return replace(group, frames=located[0], suspects=suspects)

    @cached_property
    def _ends(self) -> tuple[dict[str, str], dict[str, str]]:
        """The upstream's files at both ends. A range of releases has no history to search."""
        if self._span.package:
            return {}, {}
        repo = self._upstream().repo
        return repo.files_at(self._span.old), repo.files_at(self._span.new)

    @cached_property
    def _locate(self) -> Callable[[Frame], SourceLine | None]:
        return cache(RepositoryFiles(self._downstream.working_files(), self._ends[1]).locate)

    def _suspects(self, lines: list[SourceLine]) -> tuple[Suspect, ...]:
        """In the order of `lines`, and for one function the newest first."""
        old, new = self._ends
        found: dict[str, Suspect] = {}
        for line in (line for line in lines if old.get(line.file) != new[line.file]):
            name, span = _around(self._module(line.file), line.line)
            for sha in self._history(line.file, span):
                if commit := self._commits.get(sha):
                    found.setdefault(sha, Suspect(commit=sha, pr=commit.pr, file=line.file, function=name))
        return tuple(found.values())

    def _history(self, file: str, span: range) -> list[str]:
        if span and (file, span) not in self._histories:
            if len(self._histories) < MAX_FUNCTIONS:
                repo = self._upstream().repo
                self._histories[file, span] = line_history(repo, self._span.new, self._span.old, file, [span])
            elif not self.notices:
                self.notices.append(f"Suspects were looked for in the first {MAX_FUNCTIONS} functions only.")
        return self._histories.get((file, span), [])

    def _parse(self, file: str) -> list[ast.stmt]:
        try:
            return parse(self._upstream().repo.read_file(self._span.new, file) or b"").body
        except SyntaxError:
            return []


def _around(body: Sequence[ast.AST], line: int, owner: str = "") -> tuple[str, range]:
    """The name and the lines of the function that holds a line, or else of the statement. No lines if there is none."""
    for node in body:
        if not isinstance(node, ast.stmt | ast.ExceptHandler):
            continue
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        span = range(first, (node.end_lineno or first) + 1)
        if line not in span:
            continue
        if isinstance(node, _Function):
            return owner + node.name, span
        inside = f"{owner}{node.name}." if isinstance(node, ast.ClassDef) else owner
        name, inner = _around(list(ast.iter_child_nodes(node)), line, inside)
        return (name, inner) if inner else (inside.rstrip(".") or "<module>", span)
    return "", range(0)
