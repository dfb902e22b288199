"""Building a lane's virtual environment with uv, and keeping it for as long as nothing that it depends on changes."""

import importlib.metadata
import os
import re
import shutil
import sys
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from uv import find_uv_bin

from m2m.config.tests import TestSettings
from m2m.git import Repo
from m2m.git.export import borrow_history, export
from m2m.project import Project
from m2m.testrun.environments.environment import InstalledPackage, expand
from m2m.testrun.environments.requirements import declaring_files, requirement_lines
from m2m.testrun.plan import UpstreamVersion, digest
from m2m.testrun.runners.process import Supervisor, inherited_variables
from m2m.util.ansi import strip_ansi
from m2m.util.cache import mark_used
from m2m.util.errors import RunError
from m2m.util.files import write_atomic
from m2m.util.locks import locked
from m2m.util.urls import without_credentials

_PIP_VARIABLES = {
    "PIP_INDEX_URL": "UV_INDEX_URL",
    "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL",
    "PIP_CERT": "SSL_CERT_FILE",
}
_MEDIA = re.compile(r"^docs?/.*\.(png|jpe?g|gif|svg|webp|mp4|pdf)$")


class BuildError(RunError):
    """An environment could not be made."""


@dataclass(frozen=True)
class Installer:
    project: Project
    supervisor: Supervisor
    slot: Path
    """The cache entry that holds the environment."""
    folder: Path
    """The copy of the downstream."""
    extra_variables: Mapping[str, str]

    @property
    def python(self) -> Path:
        return self.slot / "venv/bin/python"

    @property
    def lock(self) -> Path:
        return self.slot / "requirements.lock"

    @property
    def _settings(self) -> TestSettings:
        return self.project.settings.tests

    def install(
        self, source: UpstreamVersion, buildable: bool, dependencies: tuple[str, ...], like: Path | None
    ) -> None:
        """Versions are kept as in the lock file `like`, wherever the requirements allow."""
        lines = requirement_lines(self.folder, self._settings, dependencies)
        preferred = like.read_text() if like and like.exists() else ""
        declared = [file.read_bytes() for file in declaring_files(self.folder, self._settings)]
        key = digest(
            source, lines, declared, preferred, self._settings.install, self._interpreter, self.extra_variables
        )
        stamp = self.slot / "key"
        if stamp.exists() and stamp.read_bytes() == self._state(key).encode():
            try:
                self._fill(source)
                write_atomic(stamp, self._state(key))
                return
            except BuildError:
                pass  # the entry is damaged, so it is made again
        stamp.unlink(missing_ok=True)
        for stale in ("venv", "source"):
            shutil.rmtree(self.slot / stale, ignore_errors=True)
        self._uv("venv", "--no-project", "--python", self._interpreter, str(self.slot / "venv"))
        self.lock.write_text(preferred)
        self._resolve(lines, self._upstream_lines(source, buildable))
        self._fill(source)
        write_atomic(stamp, self._state(key))

    def install_beside(self, source: UpstreamVersion, python: Path, target: Path) -> None:
        """Put a release in a folder of its own, leaving the environment of `python` as it is."""
        self._uv("pip", "install", "--no-deps", "--python", str(python), "--target", str(target), _pinned(source))

    def installed(self) -> dict[str, InstalledPackage]:
        folders = [str(folder) for folder in self.slot.glob("venv/lib/*/site-packages")]
        return {
            canonicalize_name(each.name): InstalledPackage(each.version, frozenset(_modules(each)))
            for each in importlib.metadata.distributions(path=folders)
            if "Name" in each.metadata
        }

    def _state(self, key: str) -> str:
        """What was asked for, and the size of each installed file. uv would take a damaged package for a whole one."""
        sizes = []
        for folder, folders, names in os.walk(self.slot / "venv/lib"):
            folders[:] = sorted(name for name in folders if name != "__pycache__")
            files = (Path(folder, name) for name in sorted(names))
            sizes += [(os.fsencode(file), file.lstat().st_size) for file in files]
        return digest(key, sizes)

    @property
    def _interpreter(self) -> str:
        return self._settings.python_version or sys.executable

    def _upstream_lines(self, source: UpstreamVersion, buildable: bool) -> list[str]:
        """Requirements that override whatever the downstream asks of the upstream."""
        if source.package:
            return [_pinned(source)]
        if not source.commit:
            return []
        if self._settings.install:
            self._check_out(source)
        elif buildable:
            wheel = self._wheel(source)
            return [f"{wheel.name.partition('-')[0]} @ {wheel.as_uri()}"]
        return [f"{name.strip('_')} ; sys_platform == 'none'" for name in self.project.settings.upstream.packages]

    def _resolve(self, lines: list[str], upstream: list[str]) -> None:
        overrides, wanted = self.slot / "overrides.txt", self.folder / ".m2m-requirements.in"
        overrides.write_text("".join(f"{line}\n" for line in upstream))
        wanted.write_text("".join(f"{line}\n" for line in (*lines, *upstream)))
        options = ("--python", str(self.python), "--override", str(overrides), "--no-header", "--no-annotate")
        self._uv("pip", "compile", *options, "--emit-index-url", "--emit-find-links", "-o", str(self.lock), wanted.name)
        wanted.unlink()
        # The cache may be uploaded. An index that needs a password is named by a variable anyway.
        self.lock.write_text(re.sub(r"(?m)^--\S+ \S+://[^/\s$]+@.*\n", "", self.lock.read_text()))

    def _fill(self, source: UpstreamVersion) -> None:
        """Done on every run, since building the downstream may generate files in its copy, which is new."""
        self._uv("pip", "install", "--python", str(self.python), "--no-deps", "-r", str(self.lock))
        upstream = _pinned(source) if source.package else str(self.slot / "source")
        for command in self._settings.install:
            self._run(command[0], [word.replace("{upstream}", upstream) for word in command])

    def _wheel(self, source: UpstreamVersion) -> Path:
        entry = self.project.cache / "wheels" / f"{source.commit}-{digest(self._interpreter, self._settings.env)}"
        with locked(entry.with_suffix(".lock"), "a build of the upstream", self.project.progress):
            if not any(map(zipfile.is_zipfile, entry.glob("*.whl"))):
                shutil.rmtree(entry, ignore_errors=True)
                self._check_out(source)
                self._uv("build", "--wheel", "--python", str(self.python), "-o", str(entry), str(self.slot / "source"))
                shutil.rmtree(self.slot / "source", ignore_errors=True)
        mark_used(entry)
        return next(entry.glob("*.whl"))

    def _check_out(self, source: UpstreamVersion) -> None:
        """With its history and tags, from which many builds take their version."""
        repo, folder = self.project.upstream.repo, self.slot / "source"
        omitted = export(repo, source.commit, folder, lambda path: not _MEDIA.match(path))
        borrow_history(repo, source.commit, folder)
        names = "".join(f"{path}\0" for path in omitted).encode(errors="surrogateescape")
        Repo(folder).run("update-index", "--skip-worktree", "-z", "--stdin", stdin=names)

    def _uv(self, *args: str) -> None:
        self._run(f"uv {' '.join(args[: 1 + (args[0] == 'pip')])}", [find_uv_bin(), "--quiet", *args])

    def _run(self, title: str, command: list[str]) -> None:
        code, output = self.supervisor.run(command, self.folder, self._variables(), self.slot / "run/install.log")
        if code:
            said = " ".join(without_credentials(strip_ansi(output)).replace(f"{self.slot}/", "").split())
            raise BuildError(f"`{title}` failed: {said if len(said) < 700 else f'{said[:350]} ... {said[-350:]}'}")

    def _variables(self) -> dict[str, str]:
        variables = inherited_variables()
        variables.pop("PYTHONPATH", None)
        variables = {new: variables[old] for old, new in _PIP_VARIABLES.items() if old in variables} | variables
        variables["VIRTUAL_ENV"] = str(self.slot / "venv")
        variables["PATH"] = f"{self.python.parent}:{variables.get('PATH', '')}:{Path(find_uv_bin()).parent}"
        return variables | expand(self.extra_variables, variables)


def _pinned(source: UpstreamVersion) -> str:
    return f"{source.package}=={source.version}"


def _modules(distribution: importlib.metadata.Distribution) -> set[str]:
    tops = {line.partition(",")[0].partition("/")[0] for line in (distribution.read_text("RECORD") or "").splitlines()}
    return {top.partition(".")[0] for top in tops if not top.endswith((".dist-info", ".pth", ".", "__pycache__"))}
