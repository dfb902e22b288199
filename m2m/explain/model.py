"""The edits of a branch, and the evidence that attributes an edit to an upstream commit."""

import ast
import re
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import groupby
from pathlib import PurePosixPath

from m2m.explain.code import Code, Phrase, phrases, words
from m2m.explain.facts import CodeFacts
from m2m.git.diff import Hunk
from m2m.model.changes import DiffLine
from m2m.model.findings import Finding
from m2m.project.pins.locks import is_lock
from m2m.report.model import Basis, FileStatus
from m2m.semantic.syntax.file_names import extent

_DOTTED = re.compile(r"\b[^\W\d]\w*+(?>\.[^\W\d]\w*+)++")
_TO_DO = re.compile(r"(TODO|FIXME|XXX)\b")


@dataclass(frozen=True, eq=False)
class ChangedFile:
    """A file of the diff, before and after."""

    path: str
    old_path: str
    status: FileStatus
    old: Code
    new: Code
    hunks: list[Hunk]

    @property
    def is_lock(self) -> bool:
        return is_lock(self.path, "\n".join(self.new.lines[:10]).encode(errors="replace"))

    @property
    def is_test(self) -> bool:
        return re.search(r"(^|/)(tests?/|testing/|test_[^/]*$|conftest\.py$|[^/]*_test\.py$)", self.path) is not None

    @property
    def module(self) -> str:
        """The last part of its import name."""
        path = PurePosixPath(self.path)
        return path.parent.name if path.stem == "__init__" else path.stem

    @cached_property
    def imported(self) -> set[str]:
        """The dotted names that either version imports. Any of them may be a module."""
        names = set()
        for node in self.old.imports + self.new.imports:
            origin = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names |= {origin[:-1], *(origin + alias.name for alias in node.names)}
        return names

    def line_now(self, old_line: int) -> int | None:
        """Where an old line has gone, unless it was changed."""
        shift = 0
        for hunk in self.hunks:
            if old_line in hunk.removed:
                return None
            if hunk.removed.stop <= old_line:
                shift = hunk.added.stop - hunk.removed.stop
        return old_line + shift


class Unit(Enum):
    """What an edit covers."""

    FILE = auto()
    LINES = auto()
    IMPORTS = auto()
    STATEMENTS = auto()
    CLASS = auto()
    FUNCTION = auto()


@dataclass(frozen=True, kw_only=True)
class Attribution:
    """One piece of evidence that an upstream commit caused an edit."""

    commit: str
    pr: int | None
    basis: Basis
    detail: str
    """What the commit did."""
    without: str = ""
    """What would happen without the edit, as a clause."""
    why: str = ""
    """A sentence that ties the edit to the commit, where that is not known."""
    names: frozenset[str] = frozenset()
    """The names of code that the commit's change is about."""
    place: DiffLine | None = None
    inherited: bool = False
    likely: bool = False
    finding: Finding | None = None
    leader: ChangedFile | None = None
    """The file of the edit that this one follows."""

    @property
    def cause(self) -> int | str:
        """The same for all the commits of one pull request."""
        return self.pr or self.commit


@dataclass(eq=False)
class Edit:
    """The changed lines of one function, class, statement or file."""

    file: ChangedFile
    unit: Unit
    scope: str = ""
    old_scope: str = ""
    line: int = 1
    removed: list[int] = field(default_factory=list)
    added: list[int] = field(default_factory=list)
    covers: set[int] = field(default_factory=set)
    """All the old lines of what it edits, changed or not."""
    before: CodeFacts = field(default_factory=CodeFacts)
    """What the old code does on the main lane. The next three are the new code there, and both on the release lane."""
    after: CodeFacts = field(default_factory=CodeFacts)
    release_before: CodeFacts = field(default_factory=CodeFacts)
    on_release: CodeFacts = field(default_factory=CodeFacts)
    attributions: list[Attribution] = field(default_factory=list)
    drifts: list[Finding] = field(default_factory=list)
    """The changes to the upstream function that it is known to stand in for."""
    messages: list[str] = field(default_factory=list)
    """The messages of the branch's commits that wrote its lines, starting with the one that wrote the most."""
    subject: str = ""
    """The subject of the first of them, unless that commit is the whole branch."""

    @property
    def removed_text(self) -> list[str]:
        """The code on the lines that it removes, without comments and docstrings."""
        return self.file.old.text(self.file.old.with_code(self.removed))

    @property
    def added_text(self) -> list[str]:
        """The same for the lines that it adds."""
        return self.file.new.text(self.file.new.with_code(self.added))

    @property
    def lines_as_written(self) -> tuple[list[str], list[str]]:
        """The removed and the added lines, with their comments."""
        return self.file.old.as_written(self.removed), self.file.new.as_written(self.added)

    @property
    def only_comments(self) -> bool:
        """Whether it changes nothing but the comments or docstrings of Python code."""
        old, new = self.file.old, self.file.new
        if self.unit is Unit.FILE or not (old.tree and new.tree):
            return False
        if self.unit is Unit.LINES:  # An empty line in a string is code too.
            return ast.dump(old.tree) == ast.dump(new.tree)
        # Hunk by hunk, since a line that moved is the same text in another place.
        removed, added = set(old.with_code(self.removed)), set(new.with_code(self.added))
        return all(
            old.text(n for n in hunk.removed if n in removed) == new.text(n for n in hunk.added if n in added)
            for hunk in self.file.hunks
        )

    @cached_property
    def added_phrases(self) -> set[Phrase]:
        return phrases("\n".join(self.added_text))

    @cached_property
    def removed_phrases(self) -> set[Phrase]:
        return phrases("\n".join(self.removed_text))

    @cached_property
    def swaps(self) -> set[tuple[str, str]]:
        """Each dotted name that it replaces with another, in a line that otherwise stays. Docs repeat these."""
        found = set()
        for old, new in zip(self.removed_text, self.added_text, strict=False):
            was, now = _DOTTED.findall(old), _DOTTED.findall(new)
            if _DOTTED.sub("", old) == _DOTTED.sub("", new):
                found |= {pair for pair in zip(was, now, strict=False) if pair[0] != pair[1]}
        return found

    @cached_property
    def gained(self) -> set[str]:
        """The names that it starts to use on the main lane."""
        return self.after.names - self.before.names

    @cached_property
    def lost(self) -> set[str]:
        """The names that it stops using on the main lane."""
        return self.before.names - self.after.names

    @cached_property
    def touched(self) -> set[str]:
        """The names in the statements that it changes."""
        sides = ((self.file.old, self.removed), (self.file.new, self.added))
        lines = (
            code.text({n for line in code.with_code(changed) for n in code.statements.get(line, [line])})
            for code, changed in sides
        )
        return words(text for side in lines for text in side)

    @cached_property
    def surroundings(self) -> set[str]:
        """The names in the outermost class or function that holds it; for a whole file, in that."""
        code = self.file.new
        if self.unit is Unit.FILE:
            return code.words
        return words(
            text for node in code.scopes.get(self.scope.partition(".")[0], ()) for text in code.text(extent(node))
        )

    @cached_property
    def is_cosmetic(self) -> bool:
        """Whether it changes nothing but the comments or the line breaks of Python code."""
        return self.only_comments or (self.keeps_its_code and not self.is_displaced)

    @cached_property
    def keeps_its_code(self) -> bool:
        """Whether it is to a function or a class whose syntax stays as it was."""
        old, new = self.file.old.shape(self.old_scope), self.file.new.shape(self.scope)
        return self.unit in (Unit.FUNCTION, Unit.CLASS) and old == new != []

    @property
    def is_displaced(self) -> bool:
        """Whether its function or class has another depth, or another place among the file's definitions."""
        old, new = self.file.old.scopes, self.file.new.scopes
        kept = [[scope for scope in one if scope in other] for one, other in ((old, new), (new, old))]
        if self.scope not in kept[0]:
            return False
        is_indented = old[self.scope][0].col_offset != new[self.scope][0].col_offset
        return is_indented or kept[0].index(self.scope) != kept[1].index(self.scope)

    @property
    def only_annotates(self) -> bool:
        old, new = self.file.old.shape(self.old_scope, bare=True), self.file.new.shape(self.scope, bare=True)
        return self.unit is Unit.FUNCTION and old == new != []

    @property
    def comment(self) -> str:
        """The first comment that it adds to Python code: its author's own reason."""
        if not self.file.old.tree or self.unit is Unit.FILE or self.is_cosmetic:
            return ""
        old, lines = {text.strip() for text in self.lines_as_written[0]}, enumerate(self.file.new.lines, 1)
        # A comment is taken whole, though the edit may write only some of its lines.
        runs = groupby(((n, text.strip()) for n, text in lines), key=lambda line: line[1].startswith("# "))
        blocks = (dict(run) for is_comment, run in runs if is_comment)
        written = (block for block in blocks if any(n in self.added and text not in old for n, text in block.items()))
        comments = (" ".join(text[2:] for text in block.values()) for block in written)
        return next((comment for comment in comments if len(comment.split()) > 3 and not _TO_DO.match(comment)), "")

    @property
    def retired(self) -> list[str]:
        """The versions whose gates it removes, if it adds none."""
        return [] if self.gated else [version for line, version in self.file.old.gate_calls if line in self.removed]

    @cached_property
    def gated(self) -> bool:
        """Whether it adds or changes a version gate."""
        return self.file.new.has_gate(self.added)

    @property
    def differs_by_lane(self) -> bool:
        """Whether it has a gate, or lies under one and so changes what only one lane runs."""
        on_one_lane = (self.before == self.after) != (self.release_before == self.on_release)
        return self.gated or (on_one_lane and self.after.exists == self.on_release.exists)


def is_distinctive(name: str) -> bool:
    """Whether a name has several words. Two pieces of code seldom share such a name by chance."""
    return len(name) > 6 and re.search(r"[^_]_[^_]|[a-z][A-Z]", name) is not None
