"""Setting up what a lane or its baseline runs in, inside an entry of the cache."""

import os
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from pathlib import Path

from m2m.config.tests import LaneSettings, TestSettings
from m2m.git import GitError, Repo
from m2m.model.lane import Lane
from m2m.testrun.environments.commands import BuildCommands
from m2m.testrun.environments.context import BuildContext
from m2m.testrun.environments.dates import commit_day, last_work_day
from m2m.testrun.environments.distributions import UpstreamDistribution, find_distributions
from m2m.testrun.environments.downstream import copy_downstream, keep_bytecode
from m2m.testrun.environments.environment import Environment
from m2m.testrun.environments.errors import BuildError
from m2m.testrun.environments.installed import SitePackages
from m2m.testrun.environments.installer import Installation, Installer, InstallRequest
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.overlay import hide_missing_modules, write_overlay
from m2m.testrun.environments.pythons import allowed_by, choose_python, installed_pythons, preferred_by
from m2m.testrun.plan import RunPlan, UpstreamVersion, digest
from m2m.testrun.runners.failures import last_error
from m2m.testrun.runners.process import Supervisor
from m2m.util.cache import mark_used
from m2m.util.errors import InputError
from m2m.util.variables import inherited_variables


def lane_settings(settings: TestSettings, lane: Lane) -> LaneSettings:
    return settings.main if lane is Lane.MAIN else settings.release


def given_python(settings: TestSettings, root: Path, lane: Lane) -> Path | None:
    """The interpreter that the settings name. Links are not followed, since that would leave a virtual environment."""
    name = lane_settings(settings, lane).python or settings.python
    if not name:
        return None
    found = shutil.which(root / os.path.expanduser(name) if "/" in name else name)  # noqa: PTH111
    if found is None:
        raise InputError(
            f"tests.python = {name!r} is not a program.", "Give the path of a Python, or remove it to have one built."
        )
    return Path(found).absolute()


@dataclass
class _Built:
    """What one builder has made so far."""

    installations: dict[str, Installation] = field(default_factory=dict)
    """By `current` or `baseline`."""
    unused_baseline: Environment | BuildError | GitError | None = None


@dataclass(frozen=True)
class EnvironmentBuilder:
    """Makes the environments of one lane: its own, its baseline's, and those of a bisection."""

    context: BuildContext
    repo: Repo
    """The working tree under test."""
    plan: RunPlan
    lane: Lane
    supervisor: Supervisor
    replaces: "EnvironmentBuilder | None" = None
    """The builder whose newest versions gave no sound baseline, if this one takes those of the last commit's day."""
    _built: _Built = field(default_factory=_Built)

    @property
    def slot(self) -> Path:
        """The same for every run of this lane, so that its environment can be kept."""
        return self.context.cache / "lanes" / f"{digest(os.fsencode(self.context.root))}-{self.lane}"

    def current(self) -> Environment:
        """The lane. Its baseline is installed first, since the lane is to differ from it only as far as it must."""
        if self._differs and not self._given_python and "baseline" not in self._built.installations:
            try:
                self._built.unused_baseline = self.baseline()
            except (BuildError, GitError) as error:
                if self.replaces:
                    raise
                self._built.unused_baseline = error
        return self._build("current", self.plan.lane(self.lane).source, None)

    def baseline(self) -> Environment:
        built, self._built.unused_baseline = self._built.unused_baseline, None
        if isinstance(built, Exception):
            raise built
        return built or self._build("baseline", self.plan.lane(self.lane).baseline, self.plan.base)

    def as_of_last_commit(self) -> "EnvironmentBuilder | None":
        """A builder that takes the versions of the day of the project's last commit, if that may give others."""
        if self._given_python or self.day:
            return None
        builder = replace(self, replaces=self, _built=_Built())
        return builder if builder.day and builder.day < date.today() else None

    def at_commit(self, environment: Environment, commit: str) -> Environment:
        """An environment with the upstream's source at another commit or release. It replaces the one made before."""
        home = _emptied(environment.scratch / "probe")
        if package := self.plan.lane(self.lane).source.package:
            slot, variables = environment.scratch.parent, environment.extra_variables
            commands = BuildCommands(self.supervisor, slot, environment.folder, variables)
            target = ("--target", str(home), f"{package}=={commit}")
            commands.pip("install", *target, alone=package, python=environment.python)
            return replace(environment, upstream_home=home, upstream_path=(home,), log_name="bisection.log")
        return replace(self._with_source(environment, commit, home), log_name="bisection.log")

    @property
    def _differs(self) -> bool:
        """Whether the lane has other files or another upstream than its baseline."""
        versions = self.plan.lane(self.lane)
        return versions.source != versions.baseline or bool(self.plan.edited)

    @property
    def _given_python(self) -> Path | None:
        return given_python(self.context.settings, self.context.root, self.lane)

    @cached_property
    def day(self) -> date | None:
        """The day as of which versions are chosen. None for the newest."""
        if self.replaces:
            return last_work_day(self.repo, self.plan.base, self.context.own_paths)
        return self.context.settings.as_of

    def _build(self, role: str, source: UpstreamVersion, base: str | None) -> Environment:
        slot = self.slot / (f"dated-{role}" if self.replaces else role)
        scratch = slot / "run"
        folder = self._fresh_copy(scratch, base)
        mark_used(self.slot)
        settings, src = self.context.settings, folder / "src"
        variables = {"M2M_LANE": self.lane.value, **settings.env, **lane_settings(settings, self.lane).env}
        commands = BuildCommands(self.supervisor, slot, folder, variables)
        environment = Environment(
            python=self._given_python or commands.python,
            folder=folder,
            scratch=scratch,
            packages=self.context.packages if source != UpstreamVersion() else (),
            upstream_home=scratch / "upstream",
            upstream_path=(),
            downstream_path=(src, folder) if src.is_dir() and not (src / "__init__.py").exists() else (folder,),
            extra_variables=variables,
        )
        environment.prepare()
        if self._given_python:
            return self._with_given_python(environment, source, commands)
        return self._installed(environment, source, commands, role)

    def _fresh_copy(self, scratch: Path, base: str | None) -> Path:
        """Empty `scratch`, and copy the downstream into it. Only bytecode is kept of the run before."""
        folder, aside = scratch / "downstream" / self.context.root.name, _emptied(scratch.with_name("earlier"))
        with suppress(OSError):
            folder.rename(aside / "copy")
        _emptied(scratch)
        copy_downstream(self.repo, self.plan.tree, folder, base)
        keep_bytecode(aside / "copy", folder)
        _emptied(aside)
        return folder

    def _with_source(self, environment: Environment, commit: str, home: Path) -> Environment:
        """The environment with the upstream's source first on its import path."""
        repo, packages = self.context.upstream(), self.context.packages
        try:
            path = write_overlay(repo, commit, packages, home, self.context.cache / "submodules")
        except GitError as error:
            raise BuildError(error.cause, error.remedy) from error
        if not path:
            raise BuildError(f"The upstream has no package {', '.join(packages)} at {commit[:12]}.")
        hide_missing_modules(repo, commit, self._ends, packages, path[0])
        return replace(environment, upstream_home=home, upstream_path=tuple(path))

    @property
    def _ends(self) -> list[str]:
        """The upstream commits of the lane and its baseline."""
        versions = self.plan.lane(self.lane)
        return list(dict.fromkeys(filter(None, (versions.baseline.commit, versions.source.commit))))

    def _with_given_python(
        self, environment: Environment, source: UpstreamVersion, commands: BuildCommands
    ) -> Environment:
        """The user's interpreter, which is not changed, and which keeps the import path that it was given."""
        if source.commit:
            environment = self._with_source(environment, source.commit, environment.upstream_home)
        elif source.package:
            target = ("--target", str(environment.upstream_home), f"{source.package}=={source.version}")
            commands.pip("install", *target, alone=source.package, python=environment.python)
            environment = replace(environment, upstream_path=(environment.upstream_home,))
        roots = [environment.folder / root for root in self._editable_roots(environment.python, environment.scratch)]
        inherited = {"PYTHONPATH": "$PYTHONPATH"} if inherited_variables().get("PYTHONPATH") else {}
        return replace(
            environment,
            downstream_path=(*roots, *environment.downstream_path),
            extra_variables={**inherited, **environment.extra_variables},
        )

    def _installed(
        self, environment: Environment, source: UpstreamVersion, commands: BuildCommands, role: str
    ) -> Environment:
        """A virtual environment. An upstream that has no packaging goes on the import path, as source."""
        distributions = self._distributions.get(source.commit, [])
        if source.commit and not distributions:
            environment = self._with_source(environment, source.commit, environment.upstream_home)
        else:
            environment = replace(environment, upstream_home=commands.slot)
        # Where the two are the same, the lane comes first, and a baseline is built only for a failure.
        first = "baseline" if self._differs else "current"
        like = None if role == first else self._built.installations.get(first)
        request = InstallRequest(
            source,
            distributions,
            self._python(commands),
            lane_settings(self.context.settings, self.lane).dependencies,
            self._dates(source, may_be_newest=like is not None),
            like,
        )
        installation = self._built.installations[role] = Installer(self.context, commands, request).install()
        newest = self.replaces._built.installations.get(role) if self.replaces and role == first else None
        if newest and (newest.interpreter, newest.pins) == (installation.interpreter, installation.pins):
            raise BuildError(f"The versions of {self.day} are the same.")
        return replace(
            environment,
            installed=SitePackages(commands.venv).packages(),
            extra_variables={**installation.variables, **environment.extra_variables},
            notes=(*self._date_notes(installation), *installation.notes),
        )

    @cached_property
    def _distributions(self) -> dict[str, list[UpstreamDistribution]]:
        return {end: find_distributions(self.context.upstream(), end, self.context.packages) for end in self._ends}

    def _python(self, commands: BuildCommands) -> str:
        if self.context.settings.python_version:
            return self.context.settings.python_version
        files = ProjectFiles(commands.folder)
        limits = {"the project": allowed_by(files)}
        for end, distributions in self._distributions.items():
            limits |= {
                f"{each.name or 'the upstream'} at {end[:10]}": each.python for each in distributions if each.provides
            }
        return choose_python(limits, preferred_by(files, self.day is not None), partial(installed_pythons, commands))

    def _dates(self, source: UpstreamVersion, may_be_newest: bool) -> tuple[str, ...]:
        """An upstream that is younger than the project's last commit may need younger packages."""
        if self.day is None:
            return ("",)
        upstream_day = commit_day(self.context.upstream(), source.commit) if source.commit else self.day
        days = {self.day, max(self.day, upstream_day)}
        return (*map(str, sorted(days)), *([""] if may_be_newest or source.package else []))

    def _date_notes(self, installation: Installation) -> tuple[str, ...]:
        if self.replaces is None:
            return ()
        return (
            f"With the newest packages, the tests fail even before the upstream moves. So it has the "
            f"versions of {self.day}, the day of the project's last commit, on Python "
            f"{installation.interpreter.minor}. To save the first try, commit a lock file or set "
            f"`tests.as_of = {self.day}`.",
        )

    def _editable_roots(self, python: Path, scratch: Path) -> list[str]:
        """Where an interpreter imports from the user's working tree. The same folders of the copy go in front."""
        command = [str(python), "-c", "import sys; print('', *sys.path, sep='\\n')"]
        code, output = self.supervisor.run(command, scratch, inherited_variables(), scratch / "python.log")
        if code:
            raise BuildError(f"{python} exited with code {code}: {last_error(output)}", "Check `tests.python`.")
        root = self.context.root
        entries = [Path(line).resolve() for line in output.splitlines() if line.startswith("/")]
        inner = [entry.relative_to(root).as_posix() for entry in entries if root in entry.parents]
        return [path for path in inner if self.repo.attempt("cat-file", "-e", f"{self.plan.tree}:{path}").code == 0]


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        # A test left a folder that its owner may not write to.
        for parent, names, _ in os.walk(folder):
            for inner in (Path(parent, name) for name in names):
                if not inner.is_symlink():
                    inner.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder
