"""Removing the gates of one release, so that only the main lane's side of each stays."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec

from m2m.analysis.workers import without_collector
from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.imports import remove_unused_imports
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.gates.aliases import Alias, inline, new_aliases, remove_if_unused
from m2m.codemod.gates.branches import settle
from m2m.codemod.gates.lane_values import LaneValues
from m2m.codemod.gates.leftovers import Leftover, leftovers
from m2m.codemod.gates.references import How, references
from m2m.codemod.gates.survey import scan, settings_notices
from m2m.model.findings import Skipped
from m2m.project import Project
from m2m.semantic.gates.sites import GateForm, GateSite
from m2m.semantic.gates.versions import same_version
from m2m.semantic.syntax.file_names import Span
from m2m.semantic.trees import Tree
from m2m.util.errors import InputError


class Retirement(msgspec.Struct, frozen=True, kw_only=True):
    schema: int = 1
    version: str
    written: bool = False
    retired: tuple[Leftover, ...]
    """By their lines before the edit. The other lists give lines after it."""
    left: tuple[Leftover, ...]
    """The gates that could not be rewritten safely."""
    leftovers: tuple[Leftover, ...]
    """What the gates leave behind for a person to tidy."""
    files: tuple[str, ...]
    diff: str
    skipped: tuple[Skipped, ...]
    notices: tuple[str, ...] = ()


def retire_in_worktree(project: Project, version: str, dry_run: bool) -> Retirement:
    version = version.strip()
    if not re.fullmatch(r"\w[\w.+!/-]*", version) or not re.search(r"\d", version):
        raise InputError(f"{version!r} is not a version.", "Give the one that the gates name, such as --retire 1.2.0.")
    with project.exclusive():
        edits = Edits(Tree.of_worktree(project.repo))
        values = LaneValues(project, edits.tree, project.release_tag())
        result = retire(project, edits, version, values, lambda site: belongs(site, version, values))
        if not dry_run:
            edits.write(project.root)
    notices = settings_notices(project)
    if result.retired and values.release and same_version(version, values.release):
        notices += (f"{values.release} is still the release lane. `m2m advance --release TAG` moves it.",)
    return msgspec.structs.replace(result, written=not dry_run, notices=notices)


@without_collector()
def retire(
    project: Project, edits: Edits, version: str, values: LaneValues, wanted: Callable[[GateSite], bool]
) -> Retirement:
    """Give each wanted gate of `version` its value on main, and simplify. Nothing is written."""
    sites, skipped = scan(project, edits, values)
    aliases, retired = [], []
    reasons: dict[tuple[str, str, str], str] = {}
    for path in sites:
        chosen = list(filter(wanted, sites[path]))
        before = edits[path]
        refused = _settle_file(edits, path, chosen, values)
        aliases += new_aliases(before, edits[path]) if edits[path] != before else []
        retired += [Leftover(path, site.line, site.text) for site in chosen if site.span not in refused]
        reasons |= {(path, site.scope, site.text): refused[site.span] for site in chosen if site.span in refused}
    _tidy(edits, inline(edits, aliases))
    remaining = scan(project, (edits[path] for path in sorted({path for path, _, _ in reasons})), values)[0]
    left = [
        Leftover(path, site.line, site.text, reason)
        for path in remaining
        for site in remaining[path]
        if (reason := reasons.get((path, site.scope, site.text)))
    ]
    return Retirement(
        version=version,
        retired=tuple(retired),
        left=tuple(left),
        leftovers=tuple(leftovers(edits, version)),
        files=tuple(edits.paths),
        diff=edits.diff(),
        skipped=skipped,
    )


def belongs(site: GateSite, version: str, values: LaneValues) -> bool:
    """Whether a gate is there, or may be there, to tell `version` from main."""
    if site.form is GateForm.CALL:
        return site.version is None or same_version(site.version, version)
    pinned = values.release is not None and same_version(version, values.release)
    main = values.on_main(site)
    if site.form is GateForm.PROBE:
        return pinned and {main, values.on_release(site)} == {True, False}
    if main is not None and values.release and not pinned and main != values.on_release(site):
        return False
    named = site.version is not None and same_version(site.version, version)
    return named or main is None or values.at(site, version) is (not main)


def _settle_file(edits: Edits, path: str, sites: list[GateSite], values: LaneValues) -> dict[Span, str]:
    """Returns the reason for each gate that has to stay."""
    refused = {site.span: reason for site in sites if (reason := _obstacle(edits, path, site, values))}
    settled = {site.span: bool(values.on_main(site)) for site in sites if site.span not in refused}
    source, unsafe = settle(edits[path], settled)
    edits.put(source)
    return refused | unsafe


def _obstacle(edits: Edits, path: str, site: GateSite, values: LaneValues) -> str:
    if site.form is GateForm.PROBE:
        return "it names no version, and may serve other releases too"
    if site.version is None:
        return "the version that it names is known only at run time"
    if values.on_main(site) is None:
        return "its value on the main lane does not follow from the upstream's source"
    function = site.text.partition("(")[0]
    if site.form is GateForm.CALL and function.isidentifier():
        for mock in references(edits, path, function):
            if mock.how is How.REPLACES:
                return f"{mock.path}:{mock.line} replaces `{function}` in this module, and may need both sides"
    return ""


def _tidy(edits: Edits, aliases: list[Alias]) -> None:
    """Remove the aliases and imports left unused. One that goes may free another, in the file that it came from."""

    def exported(path: str, name: str) -> bool:
        return bool(references(edits, path, name))

    while True:
        before = [edits[path] for path in edits.paths]
        for path in edits.paths:
            with suppress(UnsafeEdit):
                edits.put(remove_unused_imports(edits.originals[path], edits[path], partial(exported, path)))
        for alias in reversed(aliases):
            with suppress(UnsafeEdit):
                remove_if_unused(edits, alias)
        if before == [edits[path] for path in edits.paths]:
            return
