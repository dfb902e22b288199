"""Builds the URLs in a report. Each is empty if the repository has no web address."""

import hashlib
import os
from dataclasses import dataclass
from urllib.parse import quote

from m2m.model.changes import DiffLine
from m2m.report.model import Report

_GITHUB = "https://github.com/"
_REDIRECT = "https://redirect.github.com/"


def commit_url(web: str, commit: str | None, place: DiffLine | None = None) -> str:
    """Return the URL of a commit, or of one line of its diff."""
    if not commit:
        return ""
    if place is None:
        return _under(web, f"commit/{commit}")
    digest = hashlib.sha256(os.fsencode(place.path)).hexdigest()
    return _under(web, f"commit/{commit}#diff-{digest}{'L' if place.removed else 'R'}{place.line}")


def pull_url(web: str, commit: str | None, pr: int | None) -> str:
    """Return a link to a pull request that leaves no backlink on it. Off github.com, return its commit's URL."""
    if pr and web.startswith(_GITHUB):
        return f"{_REDIRECT}{web.removeprefix(_GITHUB)}/pull/{pr}"
    return commit_url(web, commit)


def _under(web: str, path: str) -> str:
    return f"{web}/{path}" if web.startswith(("https://", "http://")) else ""


@dataclass(frozen=True)
class Links:
    report: Report

    def compare(self) -> str:
        if self.report.range.package:
            return ""
        return _under(self.report.upstream_web, f"compare/{self.report.range.old}...{self.report.range.new}")

    def commit(self, commit: str | None, place: DiffLine | None = None) -> str:
        if self.report.range.package and commit in (self.report.range.old, self.report.range.new):
            return ""
        return commit_url(self.report.upstream_web, commit, place)

    def pull(self, commit: str | None, pr: int | None) -> str:
        return pull_url(self.report.upstream_web, commit, pr)

    def line(self, path: str, line: int, end_line: int = 0, deleted: bool = False) -> str:
        """Return the URL of downstream lines. It names a commit if one has them, so a push cannot move them."""
        downstream = self.report.downstream
        current = downstream.branch if path in downstream.uncommitted else downstream.commit
        ref = self.report.base if deleted else current
        if not ref:
            return ""
        plain = "?plain=1" if path.endswith((".md", ".rst")) else ""
        lines = f"L{line}-L{end_line}" if end_line > line else f"L{line}"
        return _under(downstream.web, f"blob/{quote(ref)}/{quote(os.fsencode(path))}{plain}#{lines}")

    def head(self) -> str:
        return commit_url(self.report.downstream.web, self.report.downstream.commit)
