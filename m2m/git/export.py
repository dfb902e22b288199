"""Writing a commit's files into a scratch folder, without changing the repository that holds them."""

import os
import shutil
from collections.abc import Callable, Collection
from pathlib import Path

from m2m.git import compose
from m2m.git.repo import Repo

_BATCH = 2000


def export(repo: Repo, commit: str, folder: Path, wanted: Callable[[str], bool]) -> list[str]:
    """Write the wanted files of a commit or tree, with their modes. Returns the paths that were left out."""
    entries, omitted = [], []
    for entry in filter(None, repo.run("ls-tree", "-r", "-z", commit).split("\0")):
        meta, _, path = entry.partition("\t")
        mode, kind, blob = meta.split()
        if kind == "blob" and wanted(path) and {"", "..", ".git"}.isdisjoint(path.lower().split("/")):
            entries.append((mode, blob, folder / path))
        else:
            omitted.append(path)
    # Folders come first, so that no file is written through a symbolic link.
    for parent in {file.parent for _, _, file in entries} | {folder}:
        parent.mkdir(parents=True, exist_ok=True)
    for start in range(0, len(entries), _BATCH):
        batch = entries[start : start + _BATCH]
        blobs = repo.read_blobs(blob for _, blob, _ in batch)
        for mode, blob, file in batch:
            _write(file, mode, blobs[blob])
    return omitted


def check_out(repo: Repo, commit: str, folder: Path, paths: Collection[str]) -> set[str]:
    """Write some files of a commit as a checkout would, through git's filters. Returns those that are submodules."""
    found = {path: entry for path, entry in compose.entries(repo, commit, paths).items() if entry}
    submodules = {path for path, entry in found.items() if entry.mode == "160000"}
    names = b"".join(os.fsencode(path) + b"\0" for path in found.keys() - submodules)
    with compose.scratch_index() as env:
        repo.run("read-tree", "--no-sparse-checkout", commit, env=env)
        repo.run("checkout-index", "--force", f"--prefix={folder}/", "-z", "--stdin", stdin=names, env=env)
    return submodules


def _write(file: Path, mode: str, data: bytes) -> None:
    if mode == "120000":
        file.symlink_to(os.fsdecode(data))
        return
    with file.open("xb") as output:
        output.write(data)
    if mode == "100755":
        file.chmod(0o755)


def borrow_history(repo: Repo, commit: str, folder: Path) -> None:
    """Make `folder` a checkout of `commit` that has the objects and tags of `repo`, for builds that ask git."""
    object_format = repo.run("rev-parse", "--show-object-format")
    source, target = repo.common_dir(), folder / ".git"
    copy = Repo(folder)
    copy.run("init", "-q", "--template=", f"--object-format={object_format}")
    (target / "objects/info/alternates").write_bytes(os.fsencode(source / "objects") + b"\n")
    if (source / "shallow").exists():
        shutil.copy(source / "shallow", target)
    (target / "packed-refs").write_bytes(repo.raw("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"))
    (target / "HEAD").write_text(f"{commit}\n")
    copy.run("read-tree", commit)
