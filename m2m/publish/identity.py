"""Chooses the author of m2m's commits."""

import re

from m2m.config.github import GitHubSettings
from m2m.git import Repo
from m2m.git.compose import Person
from m2m.util.errors import InputError

_DEFAULT_AUTHOR = Person("m2m", "m2m@noreply.invalid")
_PERSON = re.compile(r"([^<>\n\0]*[^<>\s\0])\s*<([^<>\s\0]+)>")


def author(repo: Repo, settings: GitHubSettings) -> Person:
    """Return `github.author`, or else git's identity, or else a default: a fresh CI runner has neither."""
    if configured := settings.author.strip():
        match = _PERSON.fullmatch(configured)
        if match is None:
            raise InputError(f"github.author = {configured!r} is not a git identity.", 'Write it as "Name <address>".')
        return Person(match[1], match[2])
    known = repo.attempt("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
    match = _PERSON.match(known.stdout.decode(errors="replace"))
    return Person(match[1], match[2]) if match else _DEFAULT_AUTHOR
