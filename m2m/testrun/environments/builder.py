"""Setting up what a lane or its baseline runs in, inside an entry of the cache."""

import os
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from m2m.config.tests import LaneSettings
from m2m.git import Repo
from m2m.model.lane import Lane
from m2m.project import Project
from m2m.testrun.environments.downstream import copy_downstream, keep_bytecode
from m2m.testrun.environments.environment import Environment
from m2m.testrun.environments.installer import BuildError, Installer
from m2m.testrun.environments.overlay import write_overlay
from m2m.testrun.environments.requirements import is_installable
from m2m.testrun.plan import RunPlan, UpstreamVersion, digest
from m2m.testrun.runners.failures import last_error
from m2m.testrun.runners.process import Supervisor, inherited_variables
from m2m.util.cache import mark_used
from m2m.util.errors import InputError


def lane_settings(project: Project, lane: Lane) -> LaneSettings:
    return project.settings.tests.main if lane is Lane.MAIN else project.settings.tests.release


def given_python(project: Project, lane: Lane) -> Path | None:
    """The interpreter that the settings name. Links are not followed, since that would leave a virtual environment."""
    name = lane_settings(project, lane).python or project.settings.tests.python
    if not name:
        return None
    found = shutil.which(project.root / os.path.expanduser(name) if "/" in name else name)  # noqa: PTH111
    if found is None:
        raise InputError(
            f"tests.python = {name!r} is not a program.", "Give the path of a Python, or remove it to have one built."
        )
    return Path(found).absolute()


@dataclass(frozen=True)
class EnvironmentBuilder:
    project: Project
    repo: Repo
    """The working tree under test."""
    plan: RunPlan
    lane: Lane
    supervisor: Supervisor

    @property
    def slot(self) -> Path:
        """The same for every run of this lane, so that its environment can be kept."""
        return self.project.cache / "lanes" / f"{digest(os.fsencode(self.project.root))}-{self.lane}"

    def current(self) -> Environment:
        return self._build(self.slot / "current", self.plan.lane(self.lane).source, None)

    def baseline(self) -> Environment:
        return self._build(self.slot / "baseline", self.plan.lane(self.lane).baseline, self.plan.base)

    def at_commit(self, environment: Environment, commit: str) -> Environment:
        """An environment with the upstream's source at another commit. It replaces the one made before."""
        home = _emptied(environment.scratch / "probe")
        return replace(
            environment, upstream_home=home, upstream_path=self._overlay(commit, home), log_name="bisection.log"
        )

    def _build(self, slot: Path, source: UpstreamVersion, base: str | None) -> Environment:
        scratch = slot / "run"
        folder = self._fresh_copy(scratch, base)
        mark_used(self.slot)
        own = lane_settings(self.project, self.lane)
        variables = {"M2M_LANE": self.lane.value, **self.project.settings.tests.env, **own.env}
        installer = Installer(self.project, self.supervisor, slot, folder, variables)
        packages = self.project.settings.upstream.packages if source != UpstreamVersion() else ()
        python, src = given_python(self.project, self.lane), folder / "src"
        environment = Environment(
            python=python or installer.python,
            folder=folder,
            scratch=scratch,
            packages=packages,
            upstream_home=scratch / "upstream",
            upstream_path=self._overlay(source.commit, scratch / "upstream") if source.commit else (),
            downstream_path=(src, folder) if src.is_dir() and not (src / "__init__.py").exists() else (folder,),
            extra_variables=variables,
        )
        environment.prepare()
        if python:
            return self._borrowed(environment, source, installer)
        return self._installed(environment, source, installer, is_baseline=base is not None)

    def _fresh_copy(self, scratch: Path, base: str | None) -> Path:
        """Empty `scratch`, and copy the downstream into it. Only bytecode is kept of the run before."""
        folder, aside = scratch / "downstream" / self.project.root.name, _emptied(scratch.with_name("earlier"))
        with suppress(OSError):
            folder.rename(aside / "copy")
        _emptied(scratch)
        copy_downstream(self.repo, self.plan.tree, folder, base)
        keep_bytecode(aside / "copy", folder)
        _emptied(aside)
        return folder

    def _overlay(self, commit: str, home: Path) -> tuple[Path, ...]:
        packages = self.project.settings.upstream.packages
        if path := write_overlay(self.project.upstream.repo, commit, packages, home):
            return tuple(path)
        raise BuildError(f"The upstream has no package {', '.join(packages)} at {commit[:12]}.")

    def _borrowed(self, environment: Environment, source: UpstreamVersion, installer: Installer) -> Environment:
        """The user's interpreter, which is not changed, and which keeps the import path that it was given."""
        if source.package:
            installer.install_beside(source, environment.python, environment.upstream_home)
            environment = replace(environment, upstream_path=(environment.upstream_home,))
        roots = [environment.folder / root for root in self._editable_roots(environment.python, environment.scratch)]
        inherited = {"PYTHONPATH": "$PYTHONPATH"} if inherited_variables().get("PYTHONPATH") else {}
        return replace(
            environment,
            downstream_path=(*roots, *environment.downstream_path),
            extra_variables={**inherited, **environment.extra_variables},
        )

    def _installed(
        self, environment: Environment, source: UpstreamVersion, installer: Installer, is_baseline: bool
    ) -> Environment:
        """An upstream that has no packaging stays on the import path, as source."""
        buildable = is_installable(environment.upstream_home) or self._has_setup(source)
        like = self.slot / "current" / installer.lock.name if is_baseline else None
        installer.install(source, buildable, lane_settings(self.project, self.lane).dependencies, like)
        if buildable or source.package:
            environment = replace(environment, upstream_home=installer.slot, upstream_path=())
        return replace(environment, installed=installer.installed())

    def _has_setup(self, source: UpstreamVersion) -> bool:
        return bool(source.commit) and "setup.py" in self.project.upstream.repo.files_at(source.commit)

    def _editable_roots(self, python: Path, scratch: Path) -> list[str]:
        """Where an interpreter imports from the user's working tree. The same folders of the copy go in front."""
        command = [str(python), "-c", "import sys; print('', *sys.path, sep='\\n')"]
        code, output = self.supervisor.run(command, scratch, inherited_variables(), scratch / "python.log")
        if code:
            raise BuildError(f"{python} exited with code {code}: {last_error(output)}")
        entries = [Path(line).resolve() for line in output.splitlines() if line.startswith("/")]
        inner = [
            entry.relative_to(self.project.root).as_posix() for entry in entries if self.project.root in entry.parents
        ]
        return [root for root in inner if self.repo.attempt("cat-file", "-e", f"{self.plan.tree}:{root}").code == 0]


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
