"""Choosing the tests that a bump may affect, the most directly hit first."""

import re
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from m2m.config.tests import TestSettings
from m2m.model.findings import Finding, Severity
from m2m.semantic.syntax.imports import Scan, scan_tree
from m2m.semantic.trees import Tree
from m2m.testrun.environments.environment import expand
from m2m.testrun.plan import Selection
from m2m.testrun.results import file_of, pattern
from m2m.testrun.runners.failures import last_error
from m2m.testrun.runners.process import Supervisor, inherited_variables
from m2m.testrun.selection.discovery import Suite
from m2m.testrun.selection.reach import ANY_UPSTREAM, Graph, ModuleFile
from m2m.util.errors import RunError
from m2m.util.files import read_text

EVERYTHING = "every test was asked for"
_PROSE = re.compile(r"\.(md|rst|adoc)$|^\.github/|^(LICENSE|NOTICE|CODEOWNERS)|^(m2m\.toml|\.gitignore)$")
_BUILD_INPUT = re.compile(
    r"^(pyproject\.toml|setup\.(py|cfg))$|^requirements.*\.(txt|in)$|(^|/)(CMakeLists\.txt|meson\.build|Cargo\.\w+)$"
    r"|\.(c|cc|cpp|cu|cuh|h|hpp|rs|pyx|pxd|cmake)$"
)


@dataclass(frozen=True)
class UpstreamChanges:
    tree: Tree = field(default_factory=lambda: Tree({}))
    """At the new end."""
    roots: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[str] = ()
    wholesale: str = ""
    """Why any of its modules may have changed."""

    @property
    def prefixes(self) -> tuple[str, ...]:
        """Those of the paths of its importable files."""
        tops = (root + package.partition(".")[0] for package, root in self.roots.items())
        return tuple(top + ending for top in tops for ending in ("/", ".py"))


@dataclass(frozen=True)
class Impact:
    """Everything that may make a test behave otherwise than on the baseline."""

    findings: Sequence[Finding]
    edited: Sequence[str]
    upstream: UpstreamChanges


def select(suite: Suite, downstream: Tree, impact: Impact, asked: Mapping[str, str], rest: str = "") -> Selection:
    """`asked` has the reason for each glob or id that must run. `rest`, if given, is a reason to run all others."""
    reasons: dict[str, str] = {}
    for tier in _tiers(_graph(suite, downstream, impact), impact):
        for file in suite.files:
            if ModuleFile(file) in tier:
                reason = tier[ModuleFile(file)].replace(f"reaches `{file}`, which", "its file")
                reasons.setdefault(file, reason.replace(f"`{file}`", "its file"))
    for glob, reason in asked.items():
        for file in filter(pattern([file_of(glob)]).match, suite.files):
            reasons.setdefault(file, reason)
    among_tests = pattern(path for path in suite.paths if path != ".")
    opaque = [
        file
        for file in impact.edited
        if file == "setup.py" or not (file.endswith(".py") or (_PROSE.search(file) and not among_tests.match(file)))
    ]
    if rest := rest or (f"reach unknown: `{opaque[0]}` was edited, and any test may depend on it" if opaque else ""):
        reasons |= {file: rest for file in suite.files if file not in reasons}
    if rest == EVERYTHING:
        # pytest's own order gives the results of the project's own CI, where tests affect each other.
        reasons = {file: reasons[file] for file in suite.files}
    required = tuple(name for name in asked if not re.search(r"[*?]", file_of(name)))
    return Selection(paths=suite.paths, known=suite.files, reasons=reasons, required=required)


def _graph(suite: Suite, downstream: Tree, impact: Impact) -> Graph:
    upstream = impact.upstream
    prefixes = upstream.prefixes
    scans: dict[ModuleFile, Scan | None] = {ModuleFile(path): None for path in impact.edited if path.endswith(".py")}
    scans |= {
        ModuleFile(path, True): None for path in upstream.files if path.startswith(prefixes) and path.endswith(".py")
    }
    scans |= {ModuleFile(path): scan for path, scan in scan_tree(downstream).items()}
    inside = [path for path in upstream.tree.blobs if path.startswith(prefixes)]
    scans |= {ModuleFile(path, True): scan for path, scan in scan_tree(upstream.tree, inside).items()}
    return Graph(suite, scans, upstream.roots)


def _tiers(graph: Graph, impact: Impact) -> Iterator[dict[ModuleFile, str]]:
    """The modules that are hit and why, from the most direct kind of hit to the least."""
    hits: dict[Severity, dict[ModuleFile, str]] = {severity: {} for severity in Severity}
    for finding in impact.findings:
        what = "break" if finding.severity is Severity.BREAK else "finding"
        hits[finding.severity].setdefault(
            ModuleFile(finding.file), f"reaches the {what} at `{finding.file}:{finding.line}`"
        )
    edits = {ModuleFile(file): f"reaches `{file}`, which was edited" for file in impact.edited}
    for seeds in (hits[Severity.BREAK], edits, hits[Severity.REVIEW], _changed_modules(impact.upstream)):
        yield {importer: reason for seed, reason in seeds.items() for importer in graph.importers(seed)} | seeds
        yield graph.spread(seeds)
    yield graph.spread({module: f"reach unknown: `{module.path}` {how}" for module, how in graph.unknown.items()})


def _changed_modules(upstream: UpstreamChanges) -> dict[ModuleFile, str]:
    prefixes = upstream.prefixes
    inside = [path for path in upstream.files if path.startswith(prefixes) and not path.endswith((".pyi", ".md"))]
    seeds = {
        ModuleFile(path, True): f"reaches the upstream's `{path}`, which changed"
        for path in inside
        if path.endswith(".py")
    }
    opaque = [*(path for path in inside if not path.endswith(".py")), *filter(_BUILD_INPUT.search, upstream.files)]
    if cause := upstream.wholesale or (f"its `{opaque[0]}` changed" if opaque else ""):
        modules = (ModuleFile(path, True) for path in upstream.tree.blobs if path.startswith(prefixes))
        seeds |= {module: f"reaches the upstream, and {cause}" for module in modules if module not in seeds}
    if seeds:
        seeds[ANY_UPSTREAM] = "reach unknown: the upstream changed, and loads modules by computed names"
    return seeds


def ask_selector(settings: TestSettings, root: Path, impact: Impact) -> list[str]:
    """The paths and ids that the project's own selector prints. `M2M_IMPACT` names a JSON file for it to read."""
    document = {"schema": 1, "edited": impact.edited, "upstream": impact.upstream.files, "findings": impact.findings}
    inherited = inherited_variables()
    with tempfile.TemporaryDirectory(prefix="m2m-selector-") as scratch:
        question, answer, log = (Path(scratch, name) for name in ("impact.json", "answer", "log"))
        question.write_bytes(msgspec.json.encode(document))
        variables = inherited | expand(settings.env, inherited) | {"M2M_IMPACT": str(question)}
        deadline = time.monotonic() + settings.timeout
        with Supervisor().start(settings.selector, root, variables, log, stdout=answer) as child:
            while (code := child.poll()) is None and time.monotonic() < deadline:
                pass
            if code != 0:
                ending = "took too long" if code is None else f"exited with code {code}"
                raise RunError(f"`tests.selector` {ending}: {last_error(child.output())}".rstrip(": "))
        return [line.strip().removeprefix("./") for line in read_text(answer).splitlines() if line.strip()]
