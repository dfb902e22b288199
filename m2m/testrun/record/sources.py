"""The files of both projects at one point, cut into parts on demand."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from m2m.git import Repo
from m2m.testrun.record.parts import Part, Parts
from m2m.testrun.record.usage import LOADED, Place


@dataclass(frozen=True)
class Sources:
    upstream: Repo
    downstream: Repo
    blobs: Mapping[Place, str]
    """The blob id of each file."""
    parsed: dict[str, Parts | None] = field(default_factory=dict)
    """By blob id, and shared among versions."""

    @classmethod
    def at(cls, upstream: Repo, commit: str, downstream: Repo, tree: str) -> "Sources":
        return cls(upstream, downstream, {}).with_files(upstream.files_at(commit), downstream.files_at(tree))

    def with_files(self, upstream: Mapping[str, str], downstream: Mapping[str, str]) -> "Sources":
        sides = ((True, upstream), (False, downstream))
        blobs = {Place(side, path): blob for side, files in sides for path, blob in files.items()}
        return Sources(self.upstream, self.downstream, blobs, self.parsed)

    def load(self, files: Iterable[Place]) -> None:
        """Read many modules at once, which is quicker than one by one."""
        wanted = [file for file in files if file.path.endswith(".py") and file in self.blobs]
        for side, repo in ((True, self.upstream), (False, self.downstream)):
            ids = {self.blobs[file] for file in wanted if file.upstream is side}.difference(self.parsed)
            self.parsed.update(dict.fromkeys(ids))
            for blob, source in repo.read_blobs(ids if side else _present(repo, ids)).items() if ids else ():
                with suppress(SyntaxError):
                    self.parsed[blob] = Parts(source)

    def parts(self, place: Place) -> Parts | None:
        """None for a file that is missing or cannot be parsed."""
        if self.blobs.get(place.file) not in self.parsed:
            self.load([place.file])
        return self.parsed.get(self.blobs.get(place.file, ""))

    def part(self, place: Place) -> Part | None:
        parts = self.parts(place) if place.key and place.key != LOADED else None
        return parts.by_key.get(place.key) if parts else None

    def at_line(self, file: Place, line: int) -> list[Place]:
        """The parts that hold a line, or else the whole file."""
        parts = self.parts(file)
        return [file.with_key(key) for key in (parts.at(line) if parts else ())] or [file]


def _present(repo: Repo, ids: set[str]) -> list[str]:
    """A record may name a file that was never committed."""
    lines = repo.run("cat-file", "--batch-check=%(objectname)", stdin="".join(f"{blob}\n" for blob in ids).encode())
    return [line for line in lines.split("\n") if line in ids]
