"""Which findings `--port` takes on, and what it remembers of them from one round of fixes to the next."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from m2m.analysis.drift import BodyDrift
from m2m.analysis.replacement_details import ReplacementResult
from m2m.analysis.rules.calls import RefusedArguments
from m2m.analysis.rules.imports import MissingImport
from m2m.analysis.rules.skipped_init import SkippedInit
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.model import Fix, identity
from m2m.codemod.fixing.results import PortConflict
from m2m.codemod.fixing.task import Task
from m2m.codemod.porting.bodies import BodyPort, MergeConflict
from m2m.codemod.porting.originals import copied_body
from m2m.codemod.porting.removed import keep_copy
from m2m.model.findings import Finding, Use


@dataclass
class Porter:
    conflicts: dict[Finding, tuple[PortConflict, ...]] = field(default_factory=dict)
    undone: dict[Hashable, str] = field(default_factory=dict)
    """Why a port failed its check. It is not offered again, so the plain fixes that it held back get their turn."""

    def before_plain(self, task: Task) -> Fix | None:
        """The merge of a whole body. It goes first, since a plain fix inside the body would then conflict."""
        is_body = task.finding.rule in (BodyDrift.rule, ReplacementResult.rule) and task.finding.use is not Use.DUCK
        return self._of_body(task, BodyPort.whole) if is_body else None

    def after_plain(self, task: Task) -> Fix | None:
        """A smaller port, for a break that no plain fix takes."""
        finding = task.finding
        if finding.rule == SkippedInit.rule:
            return self._of_body(task, lambda port: port.attribute(finding.details["attribute"]))
        if finding.rule == RefusedArguments.rule:
            return self._of_body(task, BodyPort.call)
        return self._unless_undone(keep_copy(task)) if finding.rule == MissingImport.rule else None

    def _of_body(self, task: Task, make: Callable[[BodyPort], Fix | None]) -> Fix | None:
        body = copied_body(task)
        try:
            return self._unless_undone(make(BodyPort(task.finding, body))) if body else None
        except MergeConflict as error:
            self.conflicts[task.finding] = error.conflicts
            raise

    def _unless_undone(self, fix: Fix | None) -> Fix | None:
        if fix and (reason := self.undone.get(identity(fix.findings[0]))):
            raise UnsafeEdit(reason)
        return fix
