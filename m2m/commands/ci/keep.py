"""What a job keeps before its runner is discarded: the lanes' logs, and the cache."""

import os
from pathlib import Path

from m2m.commands.ci.runner import set_outputs
from m2m.project import Project
from m2m.testrun.plan import digest
from m2m.util.cache import trim_now
from m2m.util.errors import InputError
from m2m.util.files import write_atomic


def copy_logs(project: Project, folder: Path, since: Path | None) -> list[Path]:
    """Copy the pytest, install and bisection logs of this checkout's lanes, if they are newer than the file `since`."""
    if since and not since.exists():
        raise InputError(f"--since {since} does not exist.", "Give a file or folder that was made before the tests.")
    start, checkout = since.stat().st_mtime if since else 0, digest(os.fsencode(project.root))
    copies = []
    for log in sorted(project.cache.glob(f"lanes/{checkout}-*/*/run/*.log")):
        if log.is_file() and not log.is_symlink() and log.stat().st_mtime >= start:
            lane, role = log.parts[-4].removeprefix(f"{checkout}-"), log.parts[-3]
            copies.append(folder / f"{lane}-{role}-{log.name}")
            write_atomic(copies[-1], log.read_bytes())
    return copies


def prepare_cache(project: Project) -> None:
    """Trim the cache to `workflow.cache_gb`, and set the output `content`, which changes when it is worth saving."""
    cache = project.cache
    trim_now(cache, project.settings.workflow.cache_gb * 1e9)
    # Times and the files inside a lane change in every run. New entries and newly fetched commits do not.
    paths = [*cache.glob("*/*"), *cache.glob("upstreams/*/objects/pack/*.pack")]
    set_outputs({"content": digest(sorted(path.relative_to(cache).as_posix() for path in paths))})
