"""The requirements that an edit changes, and the upstream commit that changed the same one."""

import re
from collections.abc import Iterable, Sequence

from packaging.utils import canonicalize_name

from m2m.explain.code import words
from m2m.explain.model import Attribution, Edit
from m2m.git import Repo
from m2m.git.diff import DiffEntry, commit_entries
from m2m.git.history import Range
from m2m.model.changes import DiffLine
from m2m.report.model import Basis
from m2m.report.words import quote
from m2m.report.worklist import subject_of
from m2m.semantic.syntax.blanking import code_of
from m2m.semantic.trees import is_source
from m2m.util.files import decode_text

_COMMENT = re.compile(r"(?:^|\s)#.*")
_VERSIONS = r"(?:\[[\w, -]*+\])? *+(?:[<>=!~]=?=? *+\d[\w.*+!]*+(?: *+,(?= *[<>=!~]))? *+)"
_LINE = re.compile(rf"^ *+(([A-Za-z0-9][\w.-]*+)(?:\[[\w, -]*+\])?(?>{_VERSIONS})*+)(?= *(?:$|[;#@\\]))")
_QUOTED = re.compile(rf"""["'](([A-Za-z0-9][\w.-]*+)(?>{_VERSIONS})++)(?=[;"'])|^ *+["'](([A-Za-z0-9][\w.-]*+))["'],""")


def declares_requirements(path: str) -> bool:
    is_code = path.endswith((".py", ".pyi"))
    return path.rpartition("/")[2] in ("pyproject.toml", "setup.py") or (is_source(path) and not is_code)


def requirements_in(path: str, lines: Iterable[str]) -> dict[str, str]:
    """Each requirement on some lines of a file, without spaces, by its distribution's name."""
    pattern = _QUOTED if path.endswith((".toml", ".py")) else _LINE
    matches = (match for line in lines for match in pattern.finditer(_COMMENT.sub("", line)))
    pairs = ([group for group in match.groups() if group] for match in matches)
    return {canonicalize_name(name): whole.replace(" ", "") for whole, name in pairs}


def requirement_changes(edit: Edit) -> dict[str, tuple[str | None, str | None]]:
    """The old and the new form of each requirement that an edit changes."""
    if not declares_requirements(edit.file.path):
        return {}
    old, new = (requirements_in(edit.file.path, lines) for lines in (edit.removed_text, edit.added_text))
    return {name: (old.get(name), new.get(name)) for name in {**old, **new} if old.get(name) != new.get(name)}


def attribute_requirements(edits: Sequence[Edit], repo: Repo, span: Range) -> None:
    pending = [edit for edit in edits if not edit.attributions and requirement_changes(edit)]
    if not pending:
        return
    numbers = {commit.sha: commit.pr for commit in span.commits}
    entries = [entry for entry in commit_entries(repo, numbers) if declares_requirements(entry.path)]
    blobs = repo.read_blobs(blob for entry in entries for blob in (entry.old_blob, entry.new_blob) if blob)
    changes = [
        (entry, _listed(entry, blobs.get(entry.old_blob)), _listed(entry, blobs.get(entry.new_blob)))
        for entry in entries
    ]
    for edit in pending:
        for name, (was, now) in requirement_changes(edit).items():
            for entry, old, new in changes:
                before, after = old.get(name, ("", 0))[0], new.get(name, ("", 0))[0]
                # The same version on both sides, or a requirement that one side drops and the other takes on.
                if before != after and (_versions(after) & _versions(now or "") if after else was is None):
                    edit.attributions.append(
                        _attribution(entry, numbers[entry.commit], name, old.get(name), new.get(name))
                    )
                    break
            else:
                edit.attributions += _announced(span, name, now or "")


def _announced(span: Range, name: str, requirement: str) -> list[Attribution]:
    """The last commit whose subject names this very version, as "Support alpha 2.1" does."""
    for commit in reversed(span.commits):
        named = re.search(rf"\b{re.escape(name)}\W+(?:to\W+)?v?(\d+\.[\d.]*\d)", commit.subject, re.IGNORECASE)
        if named and _versions(f"={named[1]}") & _versions(requirement):
            detail, why = f"“{subject_of(commit.subject)}”", f"The upstream moved to that version of {quote(name)}"
            return [Attribution(commit=commit.sha, pr=commit.pr, basis=Basis.NAMES, detail=detail, why=why)]
    return []


def _listed(entry: DiffEntry, data: bytes | None) -> dict[str, tuple[str, int]]:
    text = decode_text(data or b"")
    lines = enumerate((code_of(text) if entry.path.endswith(".py") else text).split("\n"), 1)
    return {name: (text, n) for n, line in lines for name, text in requirements_in(entry.path, [line]).items()}


def _versions(requirement: str) -> set[str]:
    return {re.sub(r"(\.0)+$", "", version) for version in re.findall(r"(?<=[=>])\d[\w.]*", requirement)}


def _attribution(
    entry: DiffEntry, pr: int | None, name: str, old: tuple[str, int] | None, new: tuple[str, int] | None
) -> Attribution:
    text, line = new or old or (name, 1)
    return Attribution(
        commit=entry.commit,
        pr=pr,
        basis=Basis.NAMES,
        detail=f"{'requires' if new else 'drops'} {quote(text)} in {quote(entry.path)}",
        why=f"The upstream now asks for that version of {quote(name)}"
        if new
        else f"{quote(name)} no longer comes with the upstream",
        names=frozenset(words([name])),
        place=DiffLine(entry.path, line, removed=new is None),
    )
