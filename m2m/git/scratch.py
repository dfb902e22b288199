"""A temporary repository that reads the objects of others, so that merges can be tried without touching them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from m2m.git.compose import TreeEntry
from m2m.git.merge import Merge
from m2m.git.repo import Repo
from m2m.util.files import write_atomic

_GITLINK = "160000"


@dataclass(frozen=True)
class Scratch(Repo):
    """The temporary repository. Its "lenders" are the repositories whose objects it reads, as git alternates."""

    @classmethod
    def create(cls, folder: Path, lenders: Iterable[Repo]) -> "Scratch":
        homes = {lender.common_dir(): lender for lender in lenders}
        folder.mkdir(parents=True, exist_ok=True)
        scratch = cls(folder)
        hashes = next(iter(homes.values())).run("rev-parse", "--show-object-format")
        scratch.run("init", "--quiet", "--template=", f"--object-format={hashes}")
        alternates = b"".join(os.fsencode(home / "objects") + b"\n" for home in homes)
        write_atomic(folder / ".git/objects/info/alternates", alternates)
        scratch._inherit_boundaries(home / "shallow" for home in homes)
        return scratch

    @property
    def boundaries(self) -> list[str]:
        """The commits at which history is cut off, because the lenders are shallow clones."""
        file = self.path / ".git/shallow"
        return file.read_text().split() if file.exists() else []

    def _inherit_boundaries(self, lists: Iterable[Path]) -> None:
        """Cut history off where a shallow lender does, unless another lender has the older commits."""
        ends = sorted({commit for file in lists if file.exists() for commit in file.read_text().split()})
        if cut := [commit for commit in ends if self.absent(self._recorded_parents(commit))]:
            write_atomic(self.path / ".git/shallow", "\n".join(cut) + "\n")

    def _recorded_parents(self, commit: str) -> list[str]:
        header = self.run("cat-file", "commit", commit).partition("\n\n")[0]
        return [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]

    def absent(self, objects: Iterable[str]) -> list[str]:
        """The ids, among these, of the objects that no lender holds. Nothing is fetched."""
        answers = self.run("cat-file", "--batch-check", stdin="".join(f"{name}\n" for name in objects).encode())
        return [line.split()[0] for line in answers.splitlines() if line.endswith(" missing")]

    def lacking(self, commits: Iterable[str]) -> list[str]:
        """The ids of the commits' blobs and trees that no lender holds, as happens with a partial clone."""
        options = ("--objects", "--no-walk", "--quiet", "--missing=print", "--stdin")
        listing = self.run("rev-list", *options, stdin="".join(f"{commit}\n" for commit in commits).encode())
        return [line.removeprefix("?") for line in listing.splitlines()]

    def check_out(self, head: str, merge: Merge | None = None) -> None:
        """Check out `head`, or the result of a merge into it. Files that no lender holds are left out."""
        tree = merge.tree if merge else head
        self.run("update-ref", "--no-deref", "HEAD", head)
        self.run("read-tree", "--reset", tree)
        files = self.files_at(tree)
        absent = set(self.absent(files.values()))
        lacking = [path for path, blob in files.items() if blob in absent]
        self.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=b"".join(map(_terminated, lacking)))
        self.run("checkout-index", "--all", "--force", "--index")
        self.run("clean", "--quiet", "-ffdx")
        lines = []
        for file in merge.unmerged if merge else ():
            lines.append(_terminated(f"0 {'0' * len(head)}\t{file.path}"))
            sides = enumerate((file.before, file.ours, file.theirs), 1)
            lines += [_terminated(f"{side.mode} {side.id} {stage}\t{file.path}") for stage, side in sides if side]
        self.run("update-index", "-z", "--index-info", stdin=b"".join(lines))

    def send(self, objects: Iterable[str], base: str, target: Repo) -> None:
        """Copy objects, and all that they refer to, into a repository that already has the commit `base`."""
        wanted = "".join(f"{name}\n" for name in (*objects, f"^{base}", f"^{base}^{{tree}}"))
        pack = self.raw("pack-objects", "--quiet", "--revs", "--stdout", stdin=wanted.encode())
        # unpack-objects would pass over what the target merely borrows, and ask a partial clone's remote for the rest.
        target.run("index-pack", "--stdin", stdin=pack)


def has_content(entry: TreeEntry | None) -> bool:
    """Whether an entry names a blob, which a submodule's does not."""
    return entry is not None and entry.mode != _GITLINK


def _terminated(text: str) -> bytes:
    return os.fsencode(text) + b"\0"
