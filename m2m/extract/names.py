"""Finds the names that a carried commit uses and the branch lacks, and the source commits that define them."""

import re
import sys
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from itertools import pairwise

from m2m.extract.applier import AppliedCommit, CommitApplier
from m2m.extract.model import Undefined
from m2m.extract.needs import MissingName, NameChecker
from m2m.git.changes import changed_files, file_history
from m2m.model.findings import Skipped
from m2m.semantic.inference.context import AnalysisContext
from m2m.semantic.inference.memo import FOLDERS, Reads
from m2m.semantic.inference.view import View
from m2m.semantic.layout import DownstreamLayout, UpstreamLayout, is_test
from m2m.semantic.modules import Module
from m2m.semantic.syntax.code import Function
from m2m.semantic.workspace import Workspace


class MissingNames:
    def __init__(self, applier: CommitApplier) -> None:
        self.applier = applier
        self._contents: dict[str, bytes] = {}
        self._unread: dict[str, str] = {}
        self._files = lru_cache(maxsize=64)(self._read)
        workspace = Workspace()
        self._library = cache(lambda roots: workspace.library(self._contents))
        self._context = cache(self._new_context)
        self.missing = cache(self._missing)
        self.definer = cache(self._definer)

    def unread(self) -> tuple[Skipped, ...]:
        return tuple(Skipped(file=path, reason=why, upstream=False) for path, why in sorted(self._unread.items()))

    def undefined(self, step: AppliedCommit) -> Iterator[Undefined]:
        for need in self.missing(step):
            definer = self.definer(step, need)
            yield Undefined(commit=step.commit, file=need.file, line=need.line, name=need.name, defined_by=definer)

    def _missing(self, step: AppliedCommit) -> tuple[MissingName, ...]:
        """Return the names that a commit's changes use, which the source has at that commit and the branch lacks."""
        changed = changed_files(self.applier.repo, step.start, step.tree)
        paths = [file.path for file in changed if file.path.endswith(".py") and file.path in self._files(step.tree)]
        views = cache(lambda context, tree: View(context, self._files(tree)))
        needs: dict[MissingName, None] = {}
        for path in paths:
            context = self._context_of(step, path)
            before, after, source = (views(context, tree) for tree in (step.start, step.tree, step.commit))
            needs |= dict.fromkeys(_new_needs(path, before, after, source))
            if problem := after.upstream_module(path).problem:
                self._unread[path] = problem
        return tuple(need for need in needs if not need.guessed or self.definer(step, need))

    def _definer(self, step: AppliedCommit, need: MissingName) -> str | None:
        """Return the earlier source commit that defined a missing name, or None if the base has all such commits."""
        context, commits = self._context_of(step, need.file), self.applier.commits
        source = View(context, self._files(step.commit))
        with context.reads.track_reads(keep=False):
            need.is_met(source)
            read = [path for path in context.reads.upstream_paths() if path != FOLDERS]
        history = file_history(self.applier.repo, [step.commit, f"^{self.applier.base}"], read or [need.file])

        @cache
        def is_met(commit: str) -> bool:
            return need.is_met(View(context, self._files(commit)))

        def meets(commit: str) -> bool:
            return is_met(commit) and not any(map(is_met, commits[commit].parents))

        # Bisection finds it at once in a straight history. Where branches interleave, every commit is tried.
        likely = bisect_left(history, True, key=lambda commit: not is_met(commit)) - 1
        return next(filter(meets, [*history[likely : likely + 1], *history]), None)

    def _read(self, tree: str) -> Mapping[str, str]:
        repo = self.applier.repo
        files = {path: blob for path, blob in repo.files_at(tree).items() if path.endswith(".py")}
        new = set(files.values()) - self._contents.keys()
        self._contents |= repo.read_blobs(new.difference(repo.absent(new)) if new else ())
        return {path: blob for path, blob in files.items() if blob in self._contents}

    def _context_of(self, step: AppliedCommit, path: str) -> AnalysisContext:
        return self._context(step.commit, _root_of(path, self._files(step.tree)))

    def _new_context(self, commit: str, root: str) -> AnalysisContext:
        """The whole project is the upstream here, as a file under `root` would import it."""
        paths = {*self._files(commit), *self._files(self.applier.base_tree)}
        packages = (path for path in paths if path.endswith("/__init__.py") and path.count("/") <= 2)
        roots = {root, "", "src/", *(_root_of(path, paths) for path in packages if not is_test(path))}
        tops = {re.split("[/.]", path.removeprefix(top))[0] for top in roots for path in paths if path.startswith(top)}
        ordered = tuple(sorted(roots, key=lambda top: (-len(top), top)))
        layout = UpstreamLayout(tuple(sorted(tops - sys.stdlib_module_names)), ordered)
        return AnalysisContext(
            self._library(ordered), layout, DownstreamLayout({}), frozenset(), None, Reads(sorted(paths))
        )


def _root_of(path: str, paths: Iterable[str]) -> str:
    """The folder above a file's topmost package, or its own folder if it is in none."""
    *folders, _ = path.split("/")
    prefixes = ["".join(f"{folder}/" for folder in folders[:depth]) for depth in range(len(folders) + 1)]
    tops = (above for above, own in pairwise(prefixes) if f"{own}__init__.py" in paths)
    return next(tops, prefixes[-1])


def _new_needs(path: str, before: View, after: View, source: View) -> Iterator[MissingName]:
    module = after.upstream_module(path)
    old = before.upstream_module(path) if path in before.files else None
    functions = _affected(old, module)
    needs = dict.fromkeys(NameChecker(after, module, source).needs(functions))
    if needs and old:
        names = {function.qualname for function in functions}
        earlier = (function for function in old.outline.functions if function.qualname in names)
        for need in NameChecker(before, old, source).needs(earlier):
            needs.pop(need, None)
    for need in needs:
        if need.guessed and (_is_read(before, need.name) or need.is_met(after)):
            continue
        if need.is_met(source):
            yield need


def _is_read(view: View, name: str) -> bool:
    """Return whether the project reads this attribute already. If so it exists, or belongs to a library."""
    needle, pattern = f".{name}".encode(), re.compile(rf"\.{name}\b".encode())
    contents = (view.context.modules.contents[blob] for blob in view.files.values())
    return any(needle in data and pattern.search(data) for data in contents)


def _affected(old: Module | None, new: Module) -> list[Function]:
    """The outermost functions that changed, or that mention a name which the module has lost."""
    texts = {function.text for function in old.outline.functions} if old else set()
    lost = old.outline.names.keys() - new.outline.names.keys() if old else set()
    outermost = (function for function in new.outline.functions if function.text)
    return [each for each in outermost if each.text not in texts or any(name in each.text for name in lost)]
