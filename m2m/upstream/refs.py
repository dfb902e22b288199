"""What a SHA, tag or branch means, however it was typed."""

import difflib
import re

from m2m.git import Repo
from m2m.git.repo import FULL_SHA
from m2m.util.errors import InputError

_SHORT_SHA = re.compile(r"[0-9a-f]{4,}")


def checked(ref: str) -> str:
    """A ref without stray spaces, refused if git could take it for anything but a name."""
    ref = ref.strip()
    if not ref or ref.startswith("-") or not ref.isprintable() or " " in ref or len(ref) > 255:
        raise InputError(
            f"{ref[:80]!r} is not a valid ref.",
            "Give a SHA, a tag or a branch. None is empty, begins with `-` or holds a space.",
        )
    return ref


def find(repo: Repo, ref: str, where: str = "the upstream") -> str | None:
    """The commit that a ref names, or None. Where git would pick one of several meanings, this refuses."""
    if FULL_SHA.fullmatch(ref.lower()):
        return repo.find_commit(ref.lower())
    tag, branch, remote = f"refs/tags/{ref}", f"refs/heads/{ref}", f"refs/remotes/origin/{ref}"
    bare = ref[1:] if ref[0] in "vV" else ref
    respelled = [f"refs/tags/{prefix}{bare}" for prefix in ("v", "", "V")]
    objects = (
        repo.run("rev-parse", f"--disambiguate={ref.lower()}").split() if _SHORT_SHA.fullmatch(ref.lower()) else []
    )
    found = _commits(repo, [tag, branch, remote, *respelled, *objects])
    meanings = {name: found[name] for name in (tag, branch if branch in found else remote, *objects) if name in found}
    if len(set(meanings.values())) > 1:
        raise InputError(
            f"{ref!r} is ambiguous in {where}: it can mean {' or '.join(meanings)}.",
            "Give one of those in full.",
        )
    return next((found[name] for name in (*meanings, *respelled) if name in found), None) or repo.find_commit(ref)


def unknown(repo: Repo, ref: str) -> InputError:
    names = repo.run("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/tags").split()
    if nearest := difflib.get_close_matches(ref, names, n=1, cutoff=0.75):
        remedy = f"Did you mean {nearest[0]!r}?"
    elif _SHORT_SHA.fullmatch(ref.lower()):
        remedy = "Check its spelling. If the upstream was force-pushed and lost it, give a commit that it still has."
    else:
        remedy = "Check its spelling, and that the upstream is fetched if it is a path."
    return InputError(f"The upstream has no commit, tag or branch {ref!r}.", remedy)


def _commits(repo: Repo, names: list[str]) -> dict[str, str]:
    asked = "".join(f"{name}^{{commit}}\n" for name in names).encode()
    answers = repo.attempt("cat-file", "--batch-check=%(objectname)", stdin=asked).stdout.decode().splitlines()
    return {name: answer for name, answer in zip(names, answers, strict=False) if FULL_SHA.fullmatch(answer)}
