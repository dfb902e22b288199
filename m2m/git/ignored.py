"""The ignored files of a working tree that its tests may need."""

import re
from pathlib import Path

from m2m.git.repo import Repo

_NOT_NEEDED = re.compile(r"(^|/)(\.[^/]*/|__pycache__/|\.coverage[^/]*$|[^/]*\.(egg-info/|py[co]$))|^(build|dist)/")


def built_files(repo: Repo, folder: Path) -> list[str]:
    """The ignored paths to bring into the copy at `folder`, such as compiled extensions and generated modules."""
    listing = repo.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    paths = [path for path in listing.split("\0") if path and not _NOT_NEEDED.search(path)]
    # git lists a folder with only ignored content, and that content too.
    parents = {parent for path in paths for parent in Path(path).parents}
    return [
        path
        for path in paths
        if Path(path) not in parents
        and not (folder / path).exists()
        and not folder.is_relative_to(repo.path / path)
        and not (repo.path / path / "pyvenv.cfg").exists()
    ]
