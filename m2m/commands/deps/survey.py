"""Asking the index about each dependency, and setting aside those that need no analysis."""

import dataclasses
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace
from packaging.version import Version

from m2m.analysis.dependencies import DroppedDependency
from m2m.analysis.named_modules import NamedModules, PackageUsage
from m2m.commands.deps.locks import Move, label
from m2m.commands.deps.model import Dependency
from m2m.commands.deps.upgrade import Checked, Upgrade, not_checked
from m2m.commands.rows.model import Result, named_only, not_analyzed, reason_of, too_large
from m2m.config import Overrides, Settings
from m2m.config.anchor import AnchorSettings
from m2m.config.load import read_settings
from m2m.config.overrides import overridden
from m2m.config.upstream import INDEX_PREFIX
from m2m.model.changes import Kind
from m2m.model.findings import Analysis, Finding, Severity, Use
from m2m.project import Project
from m2m.project.lockfiles import LockedPackage
from m2m.report.words import count, quote, series
from m2m.upstream.index_source import IndexSource
from m2m.util.errors import InputError, M2MError
from m2m.util.progress import Progress

DOWNLOADS = 12
"""How many packages are fetched at once."""
_STUBS = re.compile(r"types-.+|.+-stubs")


@dataclass(frozen=True)
class IndexSurvey:
    project: Project
    modules: NamedModules
    unseen: Sequence[str]
    """The Python files that cannot be read. With any, no package can be called unused or clear."""
    locks: Sequence[str]
    moves: Sequence[Move]
    proposed: bool
    """Whether each package goes to its newest release. The moves then have no new end."""

    def run(self, names: Sequence[str]) -> list[Upgrade | Checked]:
        """For each named package that has something to say: its row, or the upgrade that is still to be checked."""
        moves, found = [move for move in self.moves if move.name in names], []
        title = f"Asking the index about {count(len(moves), 'package')}"
        with self.project.progress.step(title) as step:
            pool = ThreadPoolExecutor(DOWNLOADS)
            try:
                for each in pool.map(self._look_at, moves):
                    found.append(each)
                    step.update(len(found), len(moves))
            finally:
                pool.shutdown(cancel_futures=True)
        return list(filter(None, found))

    def _look_at(self, move: Move) -> Upgrade | Checked | None:
        name, old, new = move.name, label(move.old), label(move.new)
        if move.old is None:
            return None
        try:
            if self.proposed:
                if (new := self._newest(move.old)) is None:
                    return None
            elif move.new is None:
                return self._removed(move.old)
            usage = self._usage(move.old, *filter(None, [move.new]))
            if not usage:
                return Checked(Dependency(name=name, old=old, new=new, result=Result.UNUSED))
            if not (usage.imports or usage.has_paths):
                return Checked(Dependency(name=name, old=old, new=new, result=Result.REVIEW, reason=named_only(usage)))
            usage = dataclasses.replace(usage, others=(*usage.others, *self.unseen))
            dependency = self._with_dependency(name)
            # pyproject.toml and its like hold the project's own limits, which an upgrade does not move.
            compiled = [path for path in self.locks if path.endswith(".txt")]
            return Upgrade(dependency, dependency.range(old, new, allow_backward=True), usage, self.proposed, compiled)
        except M2MError as error:
            return Checked(not_checked(name, old, new, reason_of(error)))

    def _newest(self, locked: LockedPackage) -> str | None:
        """The newest release, if it is newer than the locked one."""
        index = IndexSource(locked.name, self.project.releases)
        version = Version(index.listed(str(_version_of(locked))).version.public)
        newer = [each.version for each in index.steps()][-1:]
        return str(newer[0]) if newer and Version(newer[0].public) > version else None

    def _usage(self, *ends: LockedPackage) -> PackageUsage:
        name = ends[0].name
        names = {each for end in ends for each in self.project.releases.import_names(name, _version_of(end))}
        if not names and not _STUBS.fullmatch(name):
            raise InputError(f"{name} {ends[0].version} has no Python source to read.", "Only tests can check it.")
        usage = self.modules.usage(names)
        # In a source archive of an unusual layout, a folder such as `code/lib` passes for the namespace `code.lib`.
        inner = (each.rpartition(".") for each in names if not usage)
        for folder, _, module in inner:
            if folder and folder not in name and module in name and self.modules.usage([module]).imports:
                raise InputError(f"It may provide {quote(module)}, and only a build of its source archive can tell.")
        if not usage and usage.too_large:
            raise InputError(too_large(usage))
        if not usage and self.unseen:
            raise InputError(f"It may be imported in {series(map(quote, self.unseen), 2)}, which cannot be read.")
        return usage

    def _removed(self, old: LockedPackage) -> Checked | None:
        """A package that left the lock matters if the project imports it, and no new package took its place."""
        releases = self.project.releases
        names = set(releases.import_names(old.name, _version_of(old)))
        if (usage := self.modules.usage(names)).imports or not_analyzed(usage):
            for new in (move.new for move in self.moves if move.new):
                names -= set(releases.import_names(new.name, new.version) if new.version and not new.url else ())
        usage = self.modules.usage(names)
        findings = tuple(
            Finding(
                file=file,
                line=line,
                symbol=old.name,
                kind=Kind.DEPENDENCY,
                use=Use.IMPORT,
                severity=Severity.REVIEW,
                rule=DroppedDependency.rule,
                raises="ModuleNotFoundError",
                message="",
            ).worded(f"the lock no longer has `{old.name}`", "this import fails, unless something else installs it")
            for file, line in usage.imports
        )
        others = series(map(quote, not_analyzed(usage)), 2)
        reason = f"It left the lock, and is still named in {others}." if others else too_large(usage)
        row = Dependency(name=old.name, old=label(old), result=Result.REVIEW, reason=reason)
        return Checked(row, Analysis(findings=findings)) if findings or reason else None

    @cached_property
    def _written(self) -> Settings:
        return read_settings(self.project.repo.path)

    def _with_dependency(self, name: str) -> Project:
        """It shows no progress, since it may be used in another process. Naming its anchor saves a search for one."""
        project, settings = self.project, overridden(self._written, Overrides(f"{INDEX_PREFIX}{name}"))
        settings = replace(settings, anchor=AnchorSettings(file=self.locks[0]), release=None)
        return Project(project.repo, settings, project.cache, Progress(), project.workspace, parent=project)


def _version_of(package: LockedPackage) -> Version:
    if package.url or package.version is None:
        raise InputError(
            f"It comes from {'git' if package.commit else 'a URL'}, and not from a package index.",
            "To check it, give its repository to `m2m analyze --upstream URL`.",
        )
    return package.version
