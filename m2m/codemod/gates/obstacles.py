"""The reasons for which a gate cannot be retired safely."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field

from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.source_file import SourceFile
from m2m.codemod.editing.undefined_names import new_undefined_names
from m2m.codemod.gates.lane_values import LaneValues
from m2m.codemod.gates.references import How, references
from m2m.semantic.gates.sites import GateForm, GateSite
from m2m.semantic.syntax.file_names import Span, binds


@dataclass
class GateObstacles:
    """What speaks against a gate before any edit is tried."""

    edits: Edits
    values: LaneValues
    _mocks: dict[tuple[str, str], str] = field(default_factory=dict)

    def reason(self, site: GateSite) -> str:
        """Empty if there is none."""
        if site.form is GateForm.PROBE:
            return "it names no version, and may serve other releases too"
        if site.version is None:
            return "the version that it names is known only at run time"
        if self.values.on_main(site) is None:
            return "its value on the main lane does not follow from the upstream's source"
        if site.form is not GateForm.CALL:
            return ""
        function = site.text.partition("(")[0]
        if self.values.by_definition(site):
            return f"the `{function}` that it calls returns true on the main lane"
        if not function.isidentifier():
            return ""
        if (site.path, function) not in self._mocks:
            self._mocks[site.path, function] = self._replaced(site.path, function)
        return self._mocks[site.path, function]

    def _replaced(self, path: str, function: str) -> str:
        for mock in references(self.edits, path, function):
            if mock.how is How.REPLACES:
                return f"{mock.path}:{mock.line} replaces `{function}` in this module, and may need both sides"
        names = self.edits[path].names
        rebound = (node for node in names.nodes if isinstance(node, ast.arg | ast.Name) and function in binds(node))
        if other := next(rebound, None):
            return f"`{function}` is also a variable in this file, on line {other.lineno}"
        return ""


@dataclass
class NeededNames:
    """The names that an attempt to retire left undefined. The next attempt keeps the gates that define them."""

    _names: dict[str, set[str]] = field(default_factory=dict)
    _whole_files: set[str] = field(default_factory=set)

    def learn_from(self, attempt: Edits) -> bool:
        """Note what an attempt broke. Returns whether there is anything new to avoid."""
        broken = defaultdict(set, new_undefined_names(attempt))
        for path in attempt.paths:
            broken[path] |= _lost_variables(attempt.originals[path], attempt[path])
        news = {path: names for path, names in broken.items() if names and path not in self._whole_files}
        for path, names in news.items():
            # The same name again means that no single `if` defines it.
            if not names.isdisjoint(self._names.get(path, ())):
                self._whole_files.add(path)
            self._names.setdefault(path, set()).update(names)
        return bool(news)

    def reasons(self, source: SourceFile, spans: list[Span]) -> dict[Span, str]:
        """The reason for each of these conditions that has to stay."""
        names = self._names.get(source.path)
        if not names:
            return {}
        if source.path in self._whole_files:
            return dict.fromkeys(spans, f"retiring this file's gates would leave `{min(names)}` undefined")
        defining: dict[Span, str] = {}
        for node in source.names.nodes:
            if isinstance(node, ast.If) and (bound := names & {n for part in ast.walk(node) for n in binds(part)}):
                reason = f"other code reads `{min(bound)}`, which would be left undefined"
                defining |= {Span.of(part): reason for part in ast.walk(node.test) if isinstance(part, ast.expr)}
        return {span: defining[span] for span in spans if span in defining}


def _lost_variables(before: SourceFile, after: SourceFile) -> set[str]:
    """The local variables that a function still reads and no longer assigns. It would get the global of that name."""
    old, new = ({(s, name) for s, _, node in each.names.places for name in binds(node)} for each in (before, after))
    return {name for scope, name in old - new if scope in after.names.functions and after.names.may_read(scope, name)}
