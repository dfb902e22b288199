"""Everything that runs git. No other package imports GitPython."""

from m2m.git.repo import GitError, Repo

__all__ = ["GitError", "Repo"]
