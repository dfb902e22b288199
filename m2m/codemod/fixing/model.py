"""A fix, as data: what it changes is described here, and `rewrite` carries it out."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import libcst as cst

from m2m.codemod.editing.imports import ImportSpec
from m2m.model.findings import Finding


@dataclass(frozen=True)
class ReplaceNode:
    """Another node in the place of one."""

    path: str
    node: cst.CSTNode
    make: Callable[[Any], cst.CSTNode]
    """Given the node with the changes inside it made, gives what main needs."""
    host: cst.CSTNode | None = None
    """Where the lanes differ: the expression, statement or function that is written once for each lane."""
    condition: str = ""
    """The test that is true where the old code must run. Without a host, `make` writes that gate itself."""
    covers: bool = False
    """Whether `make` ignores the changes inside the node, so that no other fix may make one."""


@dataclass(frozen=True)
class Reimport:
    """One name of an import statement, taken from somewhere else."""

    path: str
    node: cst.ImportAlias
    new: ImportSpec
    gated: bool
    old: ImportSpec | None = None
    """What the release lane imports, if not the name as it stands."""
    old_first: bool = False
    """For a `try` in place of a gate: whether the old end has the new name too, for something else."""


@dataclass(frozen=True)
class AddImport:
    path: str
    new: ImportSpec
    gated: bool = False
    old: ImportSpec | None = None
    """Where the project has no gate function: what to import if `new` fails."""


@dataclass(frozen=True)
class AddGate:
    """A gate after a statement, with a line of code for one lane or for each."""

    path: str
    node: cst.CSTNode
    condition: str
    on_release: str
    on_main: str = ""


@dataclass(frozen=True)
class Define:
    """A definition, or a gated import, after the imports that open a file, in place of one imported name."""

    path: str
    node: cst.ImportAlias
    definition: cst.SimpleStatementLine | cst.BaseCompoundStatement
    gated: bool = False


Change = ReplaceNode | Reimport | AddImport | AddGate | Define


@dataclass(frozen=True)
class ReviewNote:
    """What a person must still look at, once a fix is made."""

    path: str
    line: int
    """Before the edit."""
    marker: str
    """Text by which to find the line after the edit."""
    effect: str


@dataclass(frozen=True, eq=False)
class Fix:
    """Changes that are made, and undone, together."""

    summary: str
    """What it does, as a clause with code in backticks."""
    findings: tuple[Finding, ...]
    changes: tuple[Change, ...]
    notes: tuple[ReviewNote, ...] = ()
    ported: bool = False
    """Whether it brings code of the upstream's into the downstream."""

    @cached_property
    def paths(self) -> set[str]:
        return {change.path for change in self.changes}

    @cached_property
    def nodes(self) -> set[cst.CSTNode]:
        return {change.node for change in self.changes if not isinstance(change, AddImport)}

    @property
    def gated(self) -> bool:
        return any(map(is_gated, self.changes))


def is_gated(change: Change) -> bool:
    if isinstance(change, ReplaceNode):
        return change.host is not None or bool(change.condition)
    return isinstance(change, AddGate) or change.gated


def identity(finding: Finding) -> Hashable:
    """What tells a finding from others after edits have moved its line."""
    return finding.file, finding.scope, finding.problem
