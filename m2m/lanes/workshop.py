"""Setting up what a lane or its baseline runs in, inside an entry of the cache."""

import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

from m2m.cache import mark_used
from m2m.config.tests import LaneSettings
from m2m.errors import InputError
from m2m.git import Repo
from m2m.lanes.downstream import copy_downstream
from m2m.lanes.environment import Environment, Installed
from m2m.lanes.failures import last_error
from m2m.lanes.installer import BuildError, Installer
from m2m.lanes.overlay import write_overlay
from m2m.lanes.plan import Plan, Source, digest
from m2m.lanes.process import Supervisor, inherited_variables
from m2m.lanes.requirements import is_installable
from m2m.project import Project
from m2m.source.lane import Lane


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
class Workshop:
    project: Project
    repo: Repo
    """The working tree under test."""
    plan: Plan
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
        path = write_overlay(self.project.upstream.repo, commit, environment.packages, home)
        if not path:
            raise BuildError(f"The upstream has none of its packages at {commit[:12]}.")
        return environment.with_upstream(home, path)

    def _build(self, slot: Path, source: Source, base: str | None) -> Environment:
        scratch = _emptied(slot / "run")
        mark_used(self.slot)
        folder = scratch / "downstream" / self.project.root.name
        copy_downstream(self.repo, self.plan.tree, folder, base)
        own = lane_settings(self.project, self.lane)
        variables = {"M2M_LANE": self.lane.value, **self.project.settings.tests.env, **own.env}
        installer = Installer(self.project, self.supervisor, slot, folder, variables)
        packages = self.project.settings.upstream.packages if source != Source() else ()
        home, installed = scratch / "upstream", dict[str, Installed]()
        path = write_overlay(self.project.upstream.repo, source.commit, packages, home) if source.commit else []
        if source.commit and not path:
            raise BuildError(f"The upstream has no package {', '.join(packages)} at {source.commit[:12]}.")
        if python := given_python(self.project, self.lane):
            if source.package:
                installer.install_beside(source, python, home)
                path = [home]
            variables = {"PYTHONPATH": "$PYTHONPATH"} | variables if os.environ.get("PYTHONPATH") else variables
            roots = self._editable_roots(python, scratch)
        else:
            buildable = is_installable(home) or self._has_setup(source)
            like = self.slot / "current" / installer.lock.name if base else None
            installer.install(source, buildable, own.dependencies, like)
            python, installed, roots = installer.python, installer.installed(), []
            if buildable or source.package:
                home, path = slot, []
        roots += ["src"] if (folder / "src").is_dir() and not (folder / "src/__init__.py").exists() else []
        downstream = tuple(dict.fromkeys(folder / root for root in (*roots, "")))
        environment = Environment(
            python, folder, scratch, packages, home, tuple(path), downstream, variables, installed
        )
        environment.prepare()
        return environment

    def _has_setup(self, source: Source) -> bool:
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
