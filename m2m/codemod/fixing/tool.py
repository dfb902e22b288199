"""`fix.command`: running a team's own tool, and the rules that its edits must keep like m2m's own."""

import ast
import os
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.source_file import SourceFile, UnsafeEdit
from m2m.codemod.fixing.document import is_assertion
from m2m.config.fix import FixSettings
from m2m.model.findings import Finding
from m2m.report.words import clip
from m2m.semantic.layout import DownstreamLayout
from m2m.semantic.syntax.file_names import last_name
from m2m.semantic.syntax.parse import UnreadableSource
from m2m.testrun.runners.process import Supervisor
from m2m.util.errors import InputError
from m2m.util.variables import inherited_variables

_FEED = ("sh", "-c", 'exec "$@" < "$M2M_WORKLIST"', "sh")
_SILENCERS = frozenset({"suppress", "skip", "skipif", "skipIf", "skipUnless", "importorskip", "xfail"})
_SHOWN = 300


@dataclass(frozen=True)
class Contribution:
    """Edited files that import one another, and so are kept or undone together."""

    sources: tuple[SourceFile, ...]
    findings: tuple[Finding, ...] = ()

    @property
    def paths(self) -> set[str]:
        return {source.path for source in self.sources}


def find_command(settings: FixSettings, root: Path) -> list[str]:
    """`fix.command` with its program's full path. A relative path starts at `root`, as a copy lacks ignored files."""
    program, *arguments = settings.command
    found = shutil.which(root / program if os.sep in program else program)
    if found is None:
        raise InputError(
            f"fix.command starts with {program!r}, which is no program here.",
            'Give the program and each argument as a string of its own, such as ["python", "tools/adapt.py"].',
        )
    return [found, *arguments]


def run_command(command: list[str], folder: Path, worklist: bytes, brief: str, timeout: float) -> str:
    """Run the command, and return what went wrong, if anything did."""
    with tempfile.TemporaryDirectory(prefix="m2m-fix-") as scratch:
        file, deadline = Path(scratch, "worklist.json"), time.monotonic() + timeout
        file.write_bytes(worklist)
        Path(scratch, "brief.md").write_bytes(brief.encode(errors="replace"))
        env = inherited_variables() | {"M2M_WORKLIST": str(file), "M2M_BRIEF": str(Path(scratch, "brief.md"))}
        with Supervisor().start([*_FEED, *command], folder, env, Path(scratch, "log")) as child:
            while (code := child.poll()) is None:
                if time.monotonic() > deadline:
                    return f"it ran for more than {timeout:g} seconds, which is `fix.timeout`"
            said = clip(child.output().strip()[-_SHOWN:], _SHOWN)
            return f"it exited with {code}{said and f': {said}'}" if code else ""


def contributions(edits: Edits, files: dict[str, bytes]) -> tuple[list[Contribution], dict[Contribution, str]]:
    """The groups of edited files that may be tried, and the reason for refusing each of the others."""
    sources = {path: SourceFile(path, data) for path, data in sorted(files.items())}
    layout = DownstreamLayout(edits.tree.with_files(files).blobs)
    groups = {path: {path} for path in sources}
    for path, source in sources.items():
        for other in sources.keys() & set(map(layout.path_of, _imported(source))):
            joined = groups[path] | groups[other]
            groups |= dict.fromkeys(joined, joined)
    found = [Contribution(tuple(sources[path] for path in sorted(group))) for group in groups.values()]
    reasons = {
        each: next(filter(None, (_reason_to_refuse(edits, source) for source in each.sources)), "") for each in found
    }
    return [each for each, reason in reasons.items() if not reason], {k: v for k, v in reasons.items() if v}


def _imported(source: SourceFile) -> Iterator[str]:
    try:
        names = [name for names in source.names.imports.values() for name in names]
        names += (a.name for node in source.names.nodes if isinstance(node, ast.Import) for a in node.names)
    except (SyntaxError, UnreadableSource):
        return
    yield from (name.rsplit(".", up)[0] for name in names for up in range(name.count(".") + 1))


def _reason_to_refuse(edits: Edits, source: SourceFile) -> str:
    before = edits[source.path] if source.path in edits else SourceFile(source.path, b"")
    try:
        source.checked_against(before)
        if _assertions(before) - _assertions(source):
            return f"they change an assertion in `{source.path}`"
        if _silencers(source) > _silencers(before):
            return f"they swallow an exception or skip a test in `{source.path}`"
    except (UnsafeEdit, SyntaxError, UnreadableSource):
        return f"`{source.path}` does not compile"
    return ""


def _assertions(source: SourceFile) -> Counter[str]:
    nodes = source.names.nodes
    calls = (node for node in nodes if isinstance(node, ast.Call) and is_assertion(last_name(node.func)))
    return Counter(map(ast.dump, (*calls, *(node.test for node in nodes if isinstance(node, ast.Assert)))))


def _silencers(source: SourceFile) -> int:
    nodes = source.names.nodes
    handlers = (node for node in nodes if isinstance(node, ast.ExceptHandler))
    swallowing = sum(not isinstance(handler.body[-1], ast.Raise) for handler in handlers)
    return swallowing + sum(
        last_name(node) in _SILENCERS for node in nodes if isinstance(node, ast.Name | ast.Attribute)
    )
