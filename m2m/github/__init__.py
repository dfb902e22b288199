"""Everything that talks to GitHub's API. No other package imports PyGithub."""

from m2m.github.access import Access
from m2m.github.client import GitHub
from m2m.github.model import GitHubError, NewPull, Pull, RepoName

__all__ = ["Access", "GitHub", "GitHubError", "NewPull", "Pull", "RepoName"]
