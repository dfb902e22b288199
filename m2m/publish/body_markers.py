"""Finds and replaces m2m's part of a PR's body, which stands between two visible marker lines.

The markers are not HTML comments, because other bots delete those, along with everything between two of them.
"""

import os
import re
from dataclasses import dataclass
from enum import StrEnum

BODY_BUDGET = 60_000
"""UTF-8 bytes. GitHub's limit is 65,536, in a unit that differs between its endpoints."""

# A person may type on a mark's line. One that they quote, after `>`, is no mark.
_START = re.compile(r"(?m)^(?!>).*?([*_]?Start of m2m's report \((advance|extract|describe) `([\w.!+]+)`\)[^*\n]*\*?)")
_END = re.compile(r"(?m)^(?!>).*?End of m2m's report\.[*_]?")
_RUN_LINK = re.compile(r"\n+\[Workflow run and artifacts\]\(\S+\)")


class PullKind(StrEnum):
    ADVANCE = "advance"
    EXTRACT = "extract"
    DESCRIBE = "describe"


@dataclass(frozen=True)
class BodyMarker:
    """What the start marker says: which command wrote the part, and for which target."""

    job: PullKind
    target: str
    """What the PR is about, as a commit, a digest or a version."""

    def around(self, text: str) -> str:
        """Return `text` between a start marker and an end marker."""
        # Quoted text must not pass for a mark.
        quoted = re.sub(r"(?<=Start of m2m)'|(?<=End of m2m)'", "\N{RIGHT SINGLE QUOTATION MARK}", plain(text))
        start = f"*Start of m2m's report ({self.job} `{self.target}`). m2m rewrites it: write above or below.*"
        return f"{start}\n\n{quoted}\n\n*End of m2m's report.*"


@dataclass(frozen=True)
class Body:
    """A PR's body, split into m2m's part and the text that people wrote before and after it."""

    mark: BodyMarker | None = None
    before: str = ""
    part: str = ""
    after: str = ""

    @classmethod
    def parse(cls, body: str | None) -> "Body":
        text = body or ""
        starts = list(_START.finditer(text))
        if not starts:
            return cls(before=f"{text}\n\n" if text.strip() else "")
        end = _END.search(text, starts[0].end())
        start = [start for start in starts if end is None or start.start() < end.start()][-1]
        # With the end mark gone, nothing shows where people's text begins, so all that follows is kept as theirs.
        begin, stop = start.start(1), (end or start).end()
        return cls(BodyMarker(PullKind(start[2]), start[3]), text[:begin], text[begin:stop], text[stop:])

    @property
    def room(self) -> int:
        """The bytes that are left for m2m's text."""
        marks = BodyMarker(PullKind.DESCRIBE, "0" * 64).around("")
        return BODY_BUDGET - len((self.before + marks + self.after).encode())

    def holds(self, part: str) -> bool:
        """Whether m2m's part says the same as `part`. A link to another workflow run is not worth an edit."""
        return _RUN_LINK.sub("", plain(self.part)) == _RUN_LINK.sub("", plain(part))

    def with_part(self, part: str) -> str:
        return self.before + part + self.after


def run_link() -> str:
    """A closing paragraph that links to the GitHub Actions run that m2m is in. Empty outside Actions."""
    site, repo, run = (os.environ.get(f"GITHUB_{name}") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID"))
    if not (site and repo and run):
        return ""
    return f"\n\n[Workflow run and artifacts]({site}/{repo}/actions/runs/{run})"


def plain(text: str) -> str:
    """Normalize what GitHub and its editor change in a body: line ends, and whitespace at either end."""
    return text.replace("\r\n", "\n").strip()
