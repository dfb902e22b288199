"""The upstream's version at each end of a range, and the first release that has a change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from packaging.version import Version

from m2m.analysis.analyzer import Analyzer
from m2m.git.history import Range
from m2m.model.findings import Finding
from m2m.semantic.gates.facts import AfterTag
from m2m.semantic.gates.versions import parse_version
from m2m.semantic.inference.view import View


@dataclass
class Versions:
    analyzer: Analyzer
    span: Range
    old_view: Callable[[], View | None]
    """The older lane, on which the code works as it is."""
    new_view: View
    _first: dict[str, Version | None] = field(default_factory=dict)

    @property
    def packages(self) -> tuple[str, ...]:
        return self.analyzer.packages

    @cached_property
    def old(self) -> Version | None:
        """Where only the last tag before it is known, that tag."""
        view = self.old_view()
        if self.span.package:
            return parse_version((view and view.context.version) or self.span.old)
        value = _stated(view, self.packages) if view else None
        return value.tag if isinstance(value, AfterTag) else value

    @cached_property
    def new(self) -> Version | None:
        if self.span.package:
            return parse_version(self.span.new)
        value = _stated(self.new_view, self.packages)
        return value if isinstance(value, Version) else None

    def first_with(self, finding: Finding) -> Version | None:
        """The first version that breaks a use: the earliest tag after its commit, or else the new end's."""
        if self.span.package:
            return parse_version(finding.version or self.span.new)
        commit = finding.commit or self.span.new
        if commit not in self._first:
            done = self.analyzer.upstream.repo.attempt("tag", "--contains", commit)
            tagged = filter(None, map(parse_version, done.stdout.decode(errors="replace").split()))
            later = [v for v in tagged if (not self.old or v > self.old) and (not self.new or v <= self.new)]
            self._first[commit] = min(later, default=self.new)
        return self._first[commit]


def _stated(view: View, packages: tuple[str, ...]) -> Version | AfterTag | None:
    fact = view.version.installed(packages[0], packages)
    if fact is None:
        return None
    return fact.value if isinstance(fact.value, AfterTag) else parse_version(fact.value)
