"""`m2m demo`: running `deps` on a small application, and `advance` on a small upstream and downstream."""

import tempfile
from dataclasses import replace
from pathlib import Path

from m2m.commands.advance import AdvanceRequest, advance
from m2m.commands.demo.example import build_example
from m2m.commands.demo.shop import build_shop
from m2m.commands.deps.model import DepsReport
from m2m.commands.deps.run import DepsRequest, check_dependencies
from m2m.project import Project
from m2m.report.model import Report
from m2m.util.errors import InputError
from m2m.util.progress import Progress


def run_demo(folder: Path | None, progress: Progress) -> tuple[Report, Path]:
    """Returns the report and its folder. All that is written lies under `folder`, by default a new temporary one."""
    folder = (folder or Path(tempfile.mkdtemp(prefix="m2m-demo-"))).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder.", "Give --out a new folder, or leave it out.")
    with progress.step("Building an upstream, engine, and its downstream, plugin"):
        downstream = build_example(folder)
    project = replace(Project.open(downstream, progress=progress), cache=folder / "cache")
    return advance(project, AdvanceRequest(out=folder / "out"))


def run_deps_demo(folder: Path, progress: Progress) -> DepsReport:
    """`folder` is the one that `run_demo` has worked in."""
    with progress.step("Building an application, shop, and the releases of its dependencies"):
        shop = build_shop(folder)
    return check_dependencies(replace(Project.open(shop, progress=progress), cache=folder / "cache"), DepsRequest())
