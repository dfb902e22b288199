"""The days as of which a project's packages can be chosen."""

from collections.abc import Sequence
from datetime import UTC, date, datetime

from m2m.git import Repo


def commit_day(repo: Repo, commit: str) -> date:
    return _day(repo.run("rev-list", "-1", "--timestamp", commit, "--"))


def last_work_day(repo: Repo, commit: str, own_paths: Sequence[str]) -> date | None:
    """The day of the last commit that changed more than m2m's own files. Setting m2m up says nothing of packages."""
    excluded = (f":(exclude,literal){path}" for path in own_paths)
    found = repo.run("rev-list", "-1", "--timestamp", "--first-parent", commit, "--", ".", *excluded)
    return _day(found) if found else None


def _day(line: str) -> date:
    return datetime.fromtimestamp(int(line.split()[0]), UTC).date()
