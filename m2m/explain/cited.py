"""Evidence from citations: the upstream pull request or commit that a comment or a commit message names.

A citation counts only if the upstream's history has it at or before the range's end.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from m2m.explain.code import words
from m2m.explain.model import Attribution, Edit
from m2m.git import Repo
from m2m.git.history import Commit, Range
from m2m.git.pulls import stated_number
from m2m.report.model import Basis, FileStatus
from m2m.report.words import clip, quote
from m2m.report.worklist import subject_of

_CITATION = re.compile(
    r"(?P<lead>[\w./-]*+[ :]*+)(?:(?:#|\bPR[ #]*+|\bpull request #?)(?P<number>\d{1,9})\b)"
    r"|(?P<site>[\w.-]++/[\w.-]++)/pull/(?P<linked>\d{1,9})\b"
    r"|\b(?P<sha>[0-9a-f]{7,40})\b",
    re.IGNORECASE,
)
_OWN_ISSUE = re.compile(r"(close[sd]?|fix(e[sd])?|resolve[sd]?|issue)[ :]*", re.IGNORECASE)
# A message that cites more than this is a list of everything on the branch, and says nothing about one edit.
_MOST_CITATIONS = 3


@dataclass
class Citations:
    upstream: Repo
    span: Range
    names: Sequence[str]
    """What the upstream is called: its packages and its repository."""
    _earlier: dict[str, Commit | None] = field(default_factory=dict)

    def attribute_comments(self, edits: Sequence[Edit]) -> None:
        """A citation in a new comment counts for its own edit, and for a new file that the comment names."""
        new_files = [edit for edit in edits if edit.file.status is FileStatus.ADDED]
        for edit in edits:
            removed, added = ({line.partition("#")[2].strip() for line in side} for side in edit.lines_as_written)
            text = "\n".join(sorted(added - removed))
            edit.attributions = edit.attributions or self._attributions(text, "The edit cites this change")
            for other in new_files:
                if not other.attributions and other.file.path.rpartition("/")[2] in re.findall(r"[\w.-]*\w", text):
                    other.attributions = self._attributions(
                        text, f"A comment on it in {quote(edit.file.path)} cites this change"
                    )

    def attribute_messages(self, edits: Sequence[Edit]) -> None:
        """An edit has the citations of the branch's commits that wrote its lines."""
        for edit in edits:
            for message in edit.messages:
                subject = clip(message.partition("\n")[0])
                edit.attributions = edit.attributions or self._attributions(
                    message, f"Its commit, “{subject}”, cites this change"
                )

    def _attributions(self, text: str, why: str) -> list[Attribution]:
        commits = {commit.pr or commit.sha: commit for commit in self._cited(text)}
        if len(commits) > _MOST_CITATIONS:
            return []
        return [
            Attribution(
                commit=commit.sha,
                pr=commit.pr,
                basis=Basis.CITED,
                detail=f"“{subject_of(commit.subject)}”",
                why=why,
                names=frozenset(words([subject_of(commit.subject)])),
                inherited=commit not in self.span.commits,
            )
            for commit in commits.values()
        ]

    def _cited(self, text: str) -> Iterator[Commit]:
        # A bare number may be the downstream's own. One from before the range counts only beside the upstream's name.
        is_named = any(name.lower() in text.lower() for name in ("upstream", *self.names))
        for match in _CITATION.finditer(text):
            if match["sha"]:
                commit = self._by_sha(match["sha"].lower())
            else:
                site = match["site"] or (match["lead"] if "/" in match["lead"] else "")
                is_foreign = site and not self._is_upstream(site.strip(" :").rpartition("/")[2])
                if is_foreign or _OWN_ISSUE.fullmatch(match["lead"] or ""):
                    continue
                commit = self._by_number(int(match["number"] or match["linked"]), is_named or "PR" in match[0])
            if commit:
                yield commit

    def _is_upstream(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.names)

    def _by_sha(self, prefix: str) -> Commit | None:
        # A message that bumps the anchor names the range's ends, and means neither as a cause.
        if self.span.old.startswith(prefix) or self.span.new.startswith(prefix):
            return None
        return next((commit for commit in self.span.commits if commit.sha.startswith(prefix)), None)

    def _by_number(self, number: int, look_back: bool) -> Commit | None:
        in_range = next((commit for commit in reversed(self.span.commits) if commit.pr == number), None)
        if in_range or not look_back:
            return in_range
        pattern = rf"[#!/ ]{number}([^0-9]|$)"
        if pattern not in self._earlier:
            log = self.upstream.run("log", "-z", "-E", f"--grep={pattern}", "--format=%H%n%s%n%b", self.span.old, "--")
            records = (record.split("\n", 2) for record in log.split("\0") if record)
            found = (
                Commit(sha, (), title, 0, number)
                for sha, title, body in records
                if stated_number(title, body) == number
            )
            self._earlier[pattern] = next(found, None)
        return self._earlier[pattern]
