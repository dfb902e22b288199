"""Writing a commit's files together with what its tree only points to: submodules and Git LFS files."""

import hashlib
import posixpath
import re
from collections.abc import Callable
from pathlib import Path

from m2m.git.export import export
from m2m.git.repo import GitError, Repo
from m2m.util.cache import mark_used
from m2m.util.locks import locked
from m2m.util.progress import Progress
from m2m.util.urls import Address, is_url, without_credentials

_POINTER = re.compile(rb"version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n")
_MAX_POINTER_BYTES = 1024
# No build needs these, and they may be very large.
_NOT_NEEDED = re.compile(r"(tests?|docs?|examples?|benchmarks?|\.github)(/|$)")
_OWN_ENVIRONMENT = "or name an environment that has the upstream in `tests.python`."


def export_in_full(
    repo: Repo, commit: str, folder: Path, wanted: Callable[[str], bool], store: Path, origin: str = ""
) -> list[str]:
    """Like `export`, with submodules, which are kept in `store`, and LFS files. It raises if one cannot be had.

    Returns the paths at which the folder differs from the commit's tree.
    """
    omitted = export(repo, commit, folder, wanted)
    entries = [entry.partition("\t") for entry in repo.run("ls-tree", "-r", "-z", commit).split("\0")]
    needed = [
        (meta.split(), path) for meta, _, path in entries if path and wanted(path) and not _NOT_NEEDED.match(path)
    ]
    attributes = [meta.split()[2] for meta, _, path in entries if posixpath.basename(path) == ".gitattributes"]
    if any(b"filter=lfs" in text for text in repo.read_blobs(attributes).values()):
        files = {path for (mode, _, _), path in needed if mode.startswith("100")}.difference(omitted)
        omitted += [path for path in sorted(files) if _replace_pointer(repo, folder / path, path)]
    links = {path: target for (_, kind, target), path in needed if kind == "commit"}
    for path, name, url in _submodules(repo, commit) if links else ():
        if path in links and (folder / path).resolve().is_relative_to(folder.resolve()):
            origin = origin or repo.remote_url() or str(repo.path)
            url = _absolute(url, origin)
            inner = _checked_out(repo, name, links[path]) or _fetched(url, links[path], store, path, origin)
            export_in_full(inner, links[path], folder / path, lambda _: True, store, url)
    return omitted


def _replace_pointer(repo: Repo, file: Path, path: str) -> bool:
    """Put an LFS file's content in place of its pointer. False if the file is no pointer."""
    pointer = _POINTER.fullmatch(file.read_bytes()) if file.stat().st_size < _MAX_POINTER_BYTES else None
    if pointer is None:
        return False
    digest = pointer[1].decode()
    stored = repo.common_dir() / "lfs/objects" / digest[:2] / digest[2:4] / digest
    content = (
        stored.read_bytes() if stored.is_file() else repo.attempt("lfs", "smudge", "--", path, stdin=pointer[0]).stdout
    )
    if hashlib.sha256(content).hexdigest() != digest:
        raise GitError(
            f"The upstream keeps {path} in Git LFS, and its content could not be fetched.",
            f"Install git-lfs and check that the upstream's remote can be reached, {_OWN_ENVIRONMENT}",
        )
    file.write_bytes(content)
    return True


def _submodules(repo: Repo, commit: str) -> list[tuple[str, str, str]]:
    """The path, name and URL of each."""
    listing = repo.attempt("config", "-z", "--list", "--blob", f"{commit}:.gitmodules").stdout.decode(errors="replace")
    values = {key: value for key, _, value in (entry.partition("\n") for entry in listing.split("\0"))}
    names = [key.removeprefix("submodule.").removesuffix(".path") for key in values if key.endswith(".path")]
    return [(values[f"submodule.{name}.path"], name, values.get(f"submodule.{name}.url", "")) for name in names]


def _absolute(url: str, origin: str) -> str:
    """A URL that starts with `./` or `../` is relative to the repository that names it."""
    if not url.startswith(("./", "../")):
        return url
    host = re.match(r"\w+://[^/]*|[^/:]+:|", origin)
    start = host.end() if host else 0
    return origin[:start] + posixpath.normpath(f"{origin[start:]}/{url}")


def _checked_out(repo: Repo, name: str, commit: str) -> Repo | None:
    """The submodule's repository in a clone of the user's, if it has the commit."""
    inner = Repo(repo.common_dir() / "modules" / name)
    return inner if ".." not in name and (inner.path / "HEAD").is_file() and inner.find_commit(commit) else None


def _fetched(url: str, commit: str, store: Path, path: str, origin: str) -> Repo:
    inner = Repo(store / hashlib.sha256(url.encode()).hexdigest()[:16])
    said = ""
    # As in git itself, a repository elsewhere may not have one on this machine read.
    if Address.of(origin) and not (is_url(url) and Address.of(url)):
        said = "it is a path on this machine"
    else:
        with locked(inner.path.with_suffix(".lock"), "a submodule of the upstream", Progress()):
            Repo(store).run("init", "-q", "--bare", "--template=", str(inner.path))
            inner.run("config", "--", "remote.origin.url", url)
            # A server may refuse to be asked for a commit.
            for refspec in (f"{commit}:refs/m2m/{commit}", "+refs/heads/*:refs/heads/*"):
                if not inner.find_commit(commit):
                    said = inner.attempt("fetch", "-q", "--no-tags", "origin", refspec).stderr
        mark_used(inner.path)
        if inner.find_commit(commit):
            return inner
    raise GitError(
        without_credentials(
            f"The upstream's submodule {path} could not be fetched from {url}: {said or 'no such commit'}"
        ),
        f"Check that it can be reached, {_OWN_ENVIRONMENT}",
    )
