"""Which downstream files can reach a package at all, so that the analyses of many packages skip the others.

Each file is checked once against an upstream that is empty, which shows the files that inference reads for it. With a
real package in its place, inference goes the same way until it reads a file that names that package.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from m2m.analysis.check_file import check_file
from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.analysis.result_cache import ResultCache
from m2m.analysis.workers import without_collector
from m2m.semantic.trees import Tree
from m2m.semantic.workspace import Workspace
from m2m.util.progress import Step

_NOTHING = "m2m_no_upstream"

FilesRead = Mapping[str, Collection[str]]
"""For each downstream file, the files that its check depends on."""


def files_read(downstream: Tree, paths: Sequence[str], workspace: Workspace, cache: Path, step: Step) -> FilesRead:
    """It runs in this process, so that forked workers inherit the summaries."""
    empty, fresh = Tree.of_files({f"{_NOTHING}.py": b""}), {}
    with without_collector():
        comparison = Comparison(AnalysisOptions((_NOTHING,)), downstream, empty, empty, None, workspace)
        cached = ResultCache(cache, comparison)
        known = {path: result for path in paths if (result := cached.recall(path))}
        for path in (path for path in paths if path not in known):
            fresh[path] = check_file(comparison, path, None)
            step.update(len(known) + len(fresh), len(paths))
        cached.keep(None, fresh)
    return {path: result.read.keys() for path, result in (known | fresh).items()}


def reaching(read: FilesRead, naming: set[str]) -> frozenset[str]:
    """The files that can reach a package, given those that name it."""
    return frozenset(path for path, others in read.items() if path in naming or not naming.isdisjoint(others))
