"""The public Python API. Every other module is private, and may change in any version."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from m2m.analysis import check as _check
from m2m.commands import advance as _advance
from m2m.commands.inputs import analyzer_of
from m2m.commands.safe import analyze_to
from m2m.config import Overrides
from m2m.model.findings import Finding
from m2m.project import Project
from m2m.report.model import Report, to_json
from m2m.util.cache import in_use
from m2m.util.errors import InputError, M2MError, RunError

__all__ = ["Finding", "InputError", "M2MError", "Report", "RunError", "advance", "analyze", "check", "to_json"]

_Folder = str | os.PathLike[str]


def analyze(
    folder: _Folder = ".",
    *,
    old: str | None = None,
    new: str | None = None,
    upstream: str | None = None,
    packages: Sequence[str] = (),
    gates: Sequence[str] = (),
    name: str | None = None,
) -> Report:
    """`m2m analyze` for the repository that holds `folder`. The last four arguments are its options."""
    with _opened(folder, Overrides(upstream, _names(packages), _names(gates), name)) as project:
        return analyze_to(project, old, new)


def check(folder: _Folder = ".", *, base: str | None = None, name: str | None = None) -> Report:
    """`m2m check`."""
    with _opened(folder, Overrides(name=name)) as project:
        return _check.check(analyzer_of(project), base)


def advance(
    folder: _Folder = ".",
    *,
    new: str | None = None,
    fix: bool = False,
    tests: bool = True,
    dry_run: bool = False,
    name: str | None = None,
) -> Report:
    """`m2m advance`. It moves the anchor and writes the PR body, and publishes nothing."""
    with _opened(folder, Overrides(name=name)) as project:
        return _advance.advance(project, _advance.AdvanceRequest(new=new, fix=fix, tests=tests, dry_run=dry_run))[0]


@contextmanager
def _opened(folder: _Folder, overrides: Overrides | None = None) -> Iterator[Project]:
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder.", "Give a folder of the downstream repository.")
    project = Project.open(Path(folder), overrides)
    with in_use(project.cache, project.settings.cache.max_gb * 1e9), closing(project.workspace):
        yield project


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
