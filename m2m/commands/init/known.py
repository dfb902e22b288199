"""Telling the upstream's commits and tags from any other hash or version."""

import re
from collections import defaultdict
from collections.abc import Sequence

from m2m.commands.init.dependencies import has_word
from m2m.git.repo import FULL_SHA
from m2m.upstream import Upstream, refs
from m2m.util.errors import RunError


class Known:
    """Recognizes the names, commits and tags of an upstream whose repository could be read."""

    def __init__(self, names: list[str], upstream: Upstream, distributions: Sequence[str] = ()) -> None:
        self.names = names
        self.distributions = [*distributions, *names]
        """What it may be called in a lock file."""
        self._upstream = upstream
        # Asking git for each hash would make a partial clone try to fetch every one that is not the upstream's.
        self._commits = defaultdict(list)
        for commit in upstream.repo.run("rev-list", "--all").split():
            self._commits[commit[:7]].append(commit)

    def is_named_in(self, text: str) -> bool:
        return any(has_word(text, name) for name in (*self.names, "upstream"))

    def commit(self, value: str, context: str) -> str | None:
        """The commit of which `value` is the SHA. `context` is the text that leads up to it."""
        matches = [commit for commit in self._commits.get(value[:7].lower(), ()) if commit.startswith(value.lower())]
        # A few digits match one of many commits by chance.
        return matches[0] if len(matches) == 1 and (len(value) > 11 or self.is_named_in(context)) else None

    def has_tag(self, tag: str) -> bool:
        return refs.find(self._upstream.repo, tag) is not None

    def tags(self) -> list[str]:
        return self._upstream.repo.run("for-each-ref", "--format=%(refname:strip=2)", "refs/tags").split()

    def resolve(self, ref: str) -> str:
        return self._upstream.resolve(ref)

    def time(self, ref: str) -> int:
        """When the commit was made, in seconds since 1970."""
        return int(self._upstream.repo.run("rev-list", "-1", "--timestamp", self.resolve(ref), "--").split()[0])


class ByName(Known):
    """Goes by the upstream's name alone: any commit or tag that stands beside that name counts as the upstream's."""

    def __init__(self, names: list[str], error: RunError | None = None) -> None:
        self.names = self.distributions = names
        self._error = error

    def commit(self, value: str, context: str) -> str | None:
        return value.lower() if re.fullmatch("[0-9a-fA-F]{7,40}", value) and self.is_named_in(context) else None

    def has_tag(self, tag: str) -> bool:
        return True

    def tags(self) -> list[str]:
        return []

    def resolve(self, ref: str) -> str:
        if FULL_SHA.fullmatch(ref.lower()):
            return ref.lower()
        raise self._error or RunError(f"Cannot resolve {ref!r} without the upstream.")

    def time(self, ref: str) -> int:
        return 0
