"""A downstream function that was copied from an upstream one whose body then changed."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import chain

from m2m.analysis.case import Case
from m2m.analysis.changes.delta import distinctive_lines
from m2m.analysis.changes.differences import find
from m2m.analysis.draft import DraftFinding
from m2m.analysis.drift import drift
from m2m.analysis.site_check import checks
from m2m.model.findings import Use
from m2m.semantic.inference.values import Func, Member
from m2m.semantic.layout import is_test
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import FunctionSite

_MIN_SHARED_LINES = 4
_MAX_RIVALS = 12


@checks(FunctionSite)
def function(case: Case, site: FunctionSite) -> Iterator[DraftFinding]:
    own = Func(case.scope, site.function)
    lines = frozenset() if is_test(case.scope.module.path) else distinctive_lines(own.function.code)
    enough = max(_MIN_SHARED_LINES, len(lines) / 3)
    shared = list(filter(None, map(case.delta.old_lines.get, lines))) if len(lines) >= enough else []
    if len(shared) < enough:
        return
    homes = Counter(chain.from_iterable(shared))
    paths = sorted((path for path, count in homes.items() if count >= enough), key=lambda path: (-homes[path], path))
    originals = [Func(m.scope, f) for m in map(case.old.upstream_module, paths[:3]) for f in m.outline.functions]
    old = max(originals, key=lambda func: _overlap(lines, func), default=None)
    if old is None or _overlap(lines, old) < (0.35 if _named_alike(old, own) else 0.6):
        return
    now = find(case.new, Member(old.scope, old.name, t.Defined(old.function), old.function.line, old.owner))
    if isinstance(now, Member) and (new := case.new.classes.function_of(now)):
        drafts = list(drift(case, old, new, own, Use.COPY))
        yield from drafts if drafts and not _has_another_source(case, lines, old) else ()


def _has_another_source(case: Case, lines: frozenset[str], old: Func) -> bool:
    """Whether a file that the range leaves alone has a function which is closer, or several that are as close."""
    line = max(sorted(lines & distinctive_lines(old.function.code)), key=lambda each: '"' not in each and len(each))
    paths = [
        path for path in case.old.context.matching(case.old.files, line, re.escape(line)) if path not in case.delta.code
    ]
    funcs = (Func(m.scope, f) for m in map(case.old.upstream_module, paths[:_MAX_RIVALS]) for f in m.outline.functions)
    rivals = [_overlap(lines, func) for func in funcs if func.name == old.name]
    own_overlap = _overlap(lines, old)
    return any(each > own_overlap for each in rivals) or rivals.count(own_overlap) > 1


def _named_alike(old: Func, own: Func) -> bool:
    """Whether the names suggest a copy. A one-word method name counts only if the classes are named alike too."""
    name = old.name.strip("_")
    owners = [func.function.owner.name if func.function.owner else "" for func in (old, own)]
    return name in own.name and ("_" in name or SequenceMatcher(None, owners[0], owners[1]).ratio() > 0.6)


def _overlap(lines: frozenset[str], func: Func) -> float:
    """The share of distinctive lines that the function has in common with `lines`, from 0 to 1."""
    theirs = distinctive_lines(func.function.code)
    shared = len(lines & theirs)
    return 2 * shared / (len(lines) + len(theirs)) if shared >= _MIN_SHARED_LINES else 0
