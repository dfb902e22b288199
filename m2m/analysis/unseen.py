"""The downstream's Python files that git tracks, and that the analysis cannot read from the working tree."""

import os

from m2m.git import Repo

_LEFT_OUT = "S"


def unseen_files(repo: Repo) -> dict[str, str]:
    """Why each such file cannot be read. A file that was deleted is not among them."""
    reasons = {}
    for entry in filter(None, repo.run("ls-files", "-z", "-t", "--", "*.py").split("\0")):
        tag, _, path = entry.partition(" ")
        file = repo.path / path
        if tag == _LEFT_OUT and not os.path.lexists(file):
            reasons[path] = "it is outside the sparse checkout"
        elif file.is_file() and not os.access(file, os.R_OK):
            reasons[path] = "m2m has no permission to read it"
    return reasons
