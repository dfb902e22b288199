"""Everything that talks to GitHub's API. No other package imports PyGithub."""

from m2m.forge.access import Access
from m2m.forge.github import GitHub
from m2m.forge.model import ForgeError, NewPull, Pull, RepoName

__all__ = ["Access", "ForgeError", "GitHub", "NewPull", "Pull", "RepoName"]
