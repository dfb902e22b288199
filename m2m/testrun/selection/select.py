"""Choosing the tests that a bump may affect, the most directly hit first."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from m2m.model.findings import Finding, Severity
from m2m.semantic.layout import BUILD_FILES
from m2m.semantic.trees import Tree
from m2m.testrun.plan import Selection
from m2m.testrun.results import file_of, pattern
from m2m.testrun.selection.discovery import Suite
from m2m.testrun.selection.harmless import NOT_SHIPPED
from m2m.testrun.selection.reach import ANY_UPSTREAM, Graph, ModuleFile
from m2m.testrun.selection.traits import Traits

EVERYTHING = "every test was asked for"
_PROSE = re.compile(r"\.(md|rst|adoc)$|^\.github/|^(LICENSE|NOTICE|CODEOWNERS)|^(m2m\.toml|\.gitignore)$")


@dataclass(frozen=True)
class UpstreamChanges:
    tree: Tree = field(default_factory=lambda: Tree({}))
    """At the new end."""
    roots: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The folders that hold each package."""
    files: Sequence[str] = ()
    wholesale: str = ""
    """Why any of its modules may have changed."""

    @property
    def prefixes(self) -> tuple[str, ...]:
        """Those of the paths of its importable files."""
        tops = (root + package.partition(".")[0] for package, roots in self.roots.items() for root in roots)
        return tuple(top + ending for top in tops for ending in ("/", ".py"))


@dataclass(frozen=True)
class Impact:
    """Everything that may make a test behave otherwise than on the baseline."""

    findings: Sequence[Finding]
    edited: Sequence[str]
    upstream: UpstreamChanges


def select(suite: Suite, graph: Graph, impact: Impact, asked: Mapping[str, str], rest: str = "") -> Selection:
    """`asked` has the reason for each glob or id that must run. `rest`, if given, is a reason to run all others."""
    reasons: dict[str, str] = {}
    for tier in _tiers(graph, impact):
        for file in suite.files:
            if ModuleFile(file) in tier:
                reason = tier[ModuleFile(file)].replace(f"reaches `{file}`, which", "its file")
                reasons.setdefault(file, reason.replace(f"`{file}`", "its file"))
    for glob, reason in asked.items():
        for file in filter(pattern([file_of(glob)]).match, suite.files):
            reasons.setdefault(file, reason)
    if rest:
        reasons |= {file: rest for file in suite.files if file not in reasons}
    independent = rest != EVERYTHING and not _add_company(graph, suite, reasons)
    if rest == EVERYTHING:
        reasons = {file: reasons[file] for file in suite.files}
    required = tuple(name for name in asked if not re.search(r"[*?]", file_of(name)))
    return Selection(paths=suite.paths, known=suite.files, reasons=reasons, required=required, independent=independent)


def reason_for_all(suite: Suite, downstream: Tree, impact: Impact) -> str:
    """Why any test at all may be affected, if that is so."""
    among_tests = pattern(path for path in suite.paths if path != ".")
    for file in impact.edited:
        if file == "setup.py" or not (file.endswith(".py") or (_PROSE.search(file) and not among_tests.match(file))):
            return f"reach unknown: `{file}` was edited, and any test may depend on it"
    if impact.upstream.files and _is_plugin(impact.upstream.tree, _is_packaging):
        return "reach unknown: the upstream is a pytest plugin, which may act on any test"
    # The plugins that pyproject.toml names are followed one by one.
    if _is_plugin(downstream, BUILD_FILES[1:].__contains__):
        return "reach unknown: the project is a pytest plugin, which may act on any test"
    return ""


def _is_packaging(path: str) -> bool:
    return path.rpartition("/")[2] in BUILD_FILES and not NOT_SHIPPED.search(path)


def _is_plugin(tree: Tree, declares: Callable[[str], bool]) -> bool:
    return any(b"pytest11" in text for text in tree.read_many(filter(declares, tree.blobs)).values())


def _add_company(graph: Graph, suite: Suite, reasons: dict[str, str]) -> bool:
    """Select the files that may share state with a selected one. Returns whether any two selected files may."""
    groups = []
    for modules, what in ((graph.holding_state(), "a module's state"), (graph.using_outside(), "files or variables")):
        reached = graph.spread(dict.fromkeys([*modules, *graph.unknown, ANY_UPSTREAM], ""))
        groups.append(([file for file in suite.files if ModuleFile(file) in reached], what))
    for files, what in groups * 2:  # twice, since a file in both groups joins them
        if any(file in reasons for file in files):
            reasons |= {file: f"may share {what} with a selected test" for file in files if file not in reasons}
    return any(len(files) > 1 and files[0] in reasons for files, _ in groups)


def import_graph(suite: Suite, downstream: Tree, impact: Impact) -> Graph:
    upstream, prefixes = impact.upstream, impact.upstream.prefixes
    modules: dict[ModuleFile, Traits | None] = {}
    sides = ((False, downstream, impact.edited, ("",)), (True, upstream.tree, upstream.files, prefixes))
    for is_upstream, tree, changed, inside in sides:
        paths = sorted(path for path in {*tree.blobs, *changed} if path.endswith(".py") and path.startswith(inside))
        sources = tree.read_many(path for path in paths if path in tree.blobs)
        modules |= {
            ModuleFile(path, is_upstream): Traits(path, sources[path]) if path in sources else None for path in paths
        }
    return Graph(suite, modules, {root for roots in upstream.roots.values() for root in roots})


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
    if impact.edited:
        yield graph.spread({ANY_UPSTREAM: f"reach unknown: code that it reaches may load `{impact.edited[0]}`"})
    if prose := [file for file in impact.edited if not file.endswith(".py")]:
        yield graph.spread(dict.fromkeys(graph.using_outside(), f"may read `{prose[0]}`, which was edited"))


def _changed_modules(upstream: UpstreamChanges) -> dict[ModuleFile, str]:
    prefixes = upstream.prefixes
    inside = [path for path in upstream.files if path.startswith(prefixes)]
    seeds = {
        ModuleFile(path, True): f"reaches the upstream's `{path}`, which changed"
        for path in inside
        if path.endswith(".py")
    }
    # Data, compiled sources, build files and other packages: any module may depend on them.
    opaque = [
        path
        for path in upstream.files
        if (not path.endswith(".py") if path.startswith(prefixes) else not NOT_SHIPPED.search(path))
    ]
    if cause := upstream.wholesale or (f"its `{opaque[0]}` changed" if opaque else ""):
        modules = (ModuleFile(path, True) for path in upstream.tree.blobs if path.startswith(prefixes))
        seeds |= {module: f"reaches the upstream, and {cause}" for module in modules if module not in seeds}
    if seeds or upstream.files:
        seeds[ANY_UPSTREAM] = "reach unknown: the upstream changed, and some of it is loaded without an import"
    return seeds
