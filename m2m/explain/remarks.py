"""Compatibility notes: the gates, the requirements and the weakened tests in a diff."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from m2m.explain.code import Code, Function, leaf
from m2m.explain.model import ChangedFile, Edit
from m2m.explain.requirements import requirement_changes
from m2m.explain.wording import requirement_clause
from m2m.report.model import FileStatus, Remark, Topic
from m2m.report.words import clip, count, quote, series

_SKIPS = {"skip", "skipif", "skipIf", "skipUnless", "skipTest", "importorskip", "xfail", "expectedFailure"}
_TOLERANCES = re.compile(r"[ar]?tol|rel|abs|delta|\w*tolerance|(rel|abs)_tol")


def remarks(file: ChangedFile, edits: Sequence[Edit]) -> Iterator[Remark]:
    yield from _gates(file)
    for edit in edits:
        for old, new in requirement_changes(edit).values():
            yield Remark(Topic.DEPENDENCY, file.path, _line(file, edit.line), requirement_clause(old, new))
    if file.is_test and file.old.tree and file.new.tree and file.status is not FileStatus.ADDED:
        for line, text in _weakened_tests(file, edits):
            yield Remark(Topic.TEST, file.path, _line(file, line), text)


def _line(file: ChangedFile, line: int) -> int:
    return 0 if file.status is FileStatus.DELETED else line


def _gates(file: ChangedFile) -> Iterator[Remark]:
    if not (file.old.tree and file.new.tree):
        return
    sites = file.old.gate_sites, file.new.gate_sites
    old, new = (Counter(site.version or site.text for site in side) for side in sites)
    clauses = [
        f"{verb} {count(number, 'gate')} on {quote(clip(subject, 100))}"
        for verb, difference in (("adds", new - old), ("removes", old - new))
        for subject, number in difference.items()
    ]
    if clauses:
        added = (site.line for site in sites[1] if any(site.line in hunk.added for hunk in file.hunks))
        yield Remark(Topic.GATE, file.path, next(added, 0), series(clauses))


def _weakened_tests(file: ChangedFile, edits: Sequence[Edit]) -> Iterator[tuple[int, str]]:
    renamed = {edit.old_scope: edit.scope for edit in edits if edit.old_scope}
    deleted = []
    for name, (old, *_) in file.old.scopes.items():
        if not (isinstance(old, Function) and old.name.startswith("test")):
            continue
        owner, dot, method = name.rpartition(".")
        now = renamed.get(name, renamed.get(owner, owner) + dot + method)
        new = file.new.scopes.get(now, [None])[0]
        if new is None or not new.name.startswith("test"):
            deleted.append(quote(name))
        elif isinstance(new, Function) and (ways := list(_loosened(old, new))):
            yield new.lineno, f"loosens {quote(now)}: it {series(ways)}"
    if deleted:
        yield 0, f"deletes {series(deleted, 5)}"
    known = {(renamed.get(scope, scope), text) for scope, _, text in _skips(file.old)}
    for scope, line, text in _skips(file.new):
        is_new_test = scope and scope not in file.old.scopes and scope not in renamed.values()
        if (scope, text) not in known and not is_new_test:
            yield line, f"skips {quote(scope) if scope else 'the module'} with {quote(clip(text, 160))}"


def _skips(code: Code) -> Iterator[tuple[str, int, str]]:
    for node in code.nodes:
        found: list[ast.expr] = [node] if isinstance(node, ast.Call) else getattr(node, "decorator_list", [])
        for each in found:
            if leaf(each) in _SKIPS and (each is node or not isinstance(each, ast.Call)):
                yield code.owners.get(each.lineno, ""), each.lineno, ast.unparse(each)


def _loosened(old: Function, new: Function) -> Iterator[str]:
    was, now = _checks(old), _checks(new)
    if len(now) < len(was):
        yield f"has {count(len(now), 'assertion')} instead of {len(was)}"
    elif sum(map(_is_exact, now)) < sum(map(_is_exact, was)):
        yield "replaces an exact comparison with a weaker one"
    before = _tolerances(old)
    for name, value in _tolerances(new).items():
        if value > before.get(name, value):
            yield f"raises {quote(name)} from {before[name]} to {value}"


def _checks(function: Function) -> list[ast.AST]:
    def is_check(node: ast.AST) -> bool:
        return isinstance(node, ast.Call) and (leaf(node).startswith("assert") or leaf(node) in ("raises", "warns"))

    return [node for node in ast.walk(function) if isinstance(node, ast.Assert) or is_check(node)]


def _is_exact(check: ast.AST) -> bool:
    match check:
        case ast.Assert(test=ast.Compare(ops=[ast.Eq() | ast.Is()], left=left, comparators=[right])):
            return "approx" not in (leaf(left), leaf(right))
    return leaf(check) in ("assertEqual", "assertIs", "assert_equal")


def _tolerances(function: Function) -> dict[str, float]:
    found: dict[str, float] = {}
    for node in ast.walk(function):
        match node:
            case ast.keyword(arg=str(name), value=ast.Constant(value=int(value) | float(value))):
                if _TOLERANCES.fullmatch(name):
                    found[name] = max(value, found.get(name, value))
    return found
