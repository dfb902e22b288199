"""Checking that the tests imported the lane's own upstream, from the notes that `sitecustomize.py` takes."""

import os
from pathlib import Path

from m2m.testrun.environments.environment import Environment
from m2m.testrun.results import Run

_FAILED = "-"


def check_imports(notes: Path, environment: Environment, run: Run) -> None:
    """Set `run.upstream_imported`, and `run.problem` if a module came from another copy of the upstream."""
    if not environment.packages:
        return
    lines = (line.split("\t", 2) for line in os.fsdecode(notes.read_bytes()).split("\n"))
    imports = [(line[0], line[1], line[2]) for line in lines if len(line) == 3]
    failed = {process for process, _, file in imports if file == _FAILED}
    home, copy = environment.upstream_home.resolve(), environment.folder.resolve()
    paths = {file: (copy / file).resolve() for file in {file for _, _, file in imports} - {_FAILED}}
    own = {file for file, path in paths.items() if path.is_relative_to(home) and not path.is_relative_to(copy)}
    run.upstream_imported = any(file in own and process not in failed for process, _, file in imports)
    # A namespace package has no file, and other distributions may add their modules to it.
    regular = tuple(f"{name}." for _, name, file in imports if file in own or name in environment.packages)
    for _, name, file in imports:
        if file in paths and file not in own and (f"{name}.".startswith(regular) or _provides(environment, name)):
            run.problem = (
                f"The tests imported {environment.shorten(file)}, which is not this lane's upstream. "
                "Uninstall that copy, or take it off the import path."
            )
            return


def _provides(environment: Environment, module: str) -> bool:
    stem = module.replace(".", "/")
    return any(
        (root / file).exists() for root in environment.upstream_path for file in (f"{stem}.py", f"{stem}/__init__.py")
    )
