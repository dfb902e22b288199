"""An entry point whose target in the upstream is gone, or whose group the upstream no longer reads."""

import configparser
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

import msgspec

from m2m.analysis.blame import blamed_commit, cause_in
from m2m.analysis.changes.losses import Loss
from m2m.analysis.check_file import to_finding
from m2m.analysis.comparison import Comparison
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.rules.named_in_strings import MissingDottedPath, lost_on_path
from m2m.model.changes import Kind
from m2m.model.findings import Finding, Use
from m2m.semantic.inference.view import View
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite
from m2m.util.files import decode_text
from m2m.util.toml import read_toml

Groups = dict[str, list[str]]
"""The targets of the entry points in each group."""

_TARGET = re.compile(r"[\w.]+(?::[\w.]+)?")


class UnreadEntryPoint(Details, frozen=True):
    """The downstream declares entry points in a group that the upstream no longer names."""

    rule: ClassVar[str] = "unread-entry-point"
    group: str

    def change(self) -> str:
        return f"the upstream no longer names the entry point group `{self.group}`"

    def effect(self, raises: str) -> str:
        return "it may no longer load these entry points, with no error"


def findings(comparison: Comparison) -> Iterator[Finding]:
    """The findings on the entry points of the downstream's packaging files."""
    for path, data in comparison.packaging(comparison.own.blobs).items():
        text = ""
        with suppress(ValueError):
            text = decode_text(data)
        for group, targets in _groups(comparison, path, text).items():
            checks = {group: partial(_unread, comparison, group)}
            checks |= {target: partial(_missing, comparison, target) for target in targets}
            for word, check in checks.items():
                if draft := check(comparison.new):
                    yield _finding(comparison, draft, check, path, text[: max(text.find(word), 0)].count("\n") + 1)


def _finding(
    comparison: Comparison, draft: DraftFinding, check: Callable[[View], DraftFinding | None], path: str, line: int
) -> Finding:
    commit, paths = blamed_commit(comparison, lambda view: check(view) is not None)
    cause = cause_in(comparison, commit, paths, draft.symbol, draft.names)
    return to_finding(draft, cause, comparison.options.lane, path, (line, line))


def _missing(comparison: Comparison, target: str, view: View) -> DraftFinding | None:
    gone = lost_on_path(comparison.old, view, target)
    return MissingDottedPath(Loss.of(gone, comparison.successors), target).draft(Use.IMPORT) if gone else None


def _unread(comparison: Comparison, group: str, view: View) -> DraftFinding | None:
    pattern = rf"""["']{re.escape(group)}["']"""
    readers = comparison.old.search_upstream(group, pattern)
    if not readers or view.search_upstream(group, pattern):
        return None
    draft = DraftFinding(
        details=UnreadEntryPoint(group), symbol=readers[0].name, kind=Kind.PROTOCOL, use=Use.REQUIREMENT
    )
    return review(msgspec.structs.replace(draft, names=(group,), assumes_old_is_right=True))


def _groups(comparison: Comparison, path: str, text: str) -> Groups:
    """The entry points of a packaging file. One that cannot be read has none."""
    with suppress(configparser.Error, AttributeError):
        if path == "pyproject.toml":
            return _of_toml(read_toml(text))
        if path == "setup.cfg" and "entry_points" in text:
            parser = configparser.RawConfigParser(strict=False)
            parser.read_string(text)
            return {group: _targets(lines.split("\n")) for group, lines in parser.items("options.entry_points")}
    return _of_setup(comparison) if path == "setup.py" and "entry_points" in text else {}


def _of_toml(tables: dict[str, Any]) -> Groups:
    project, poetry = tables.get("project", {}), tables.get("tool", {}).get("poetry", {})
    groups = [*project.get("entry-points", {}).items(), *poetry.get("plugins", {}).items()]
    groups += [("console_scripts", owner.get("scripts", {})) for owner in (project, poetry) if "scripts" in owner]
    return {group: _targets([str(target) for target in entries.values()]) for group, entries in groups}


def _of_setup(comparison: Comparison) -> Groups:
    """The groups in `setup.py`. Its targets are checked as the strings of any Python file are."""
    sites = comparison.context.downstream_module("setup.py").outline.sites
    tables = (t.keyword_of(site.term, "entry_points") for site in sites if isinstance(site, CallSite))
    keys = (key for table in tables if isinstance(table, t.DictOf) for key, _ in table.entries)
    return {group: [] for key in keys if (group := t.text_of(key))}


def _targets(entries: list[str]) -> list[str]:
    """`module:object` of each `name = module:object [extras]`, with or without the name."""
    return [match[0] for entry in entries if (match := _TARGET.match(entry.rpartition("=")[2].strip()))]
