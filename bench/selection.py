"""Measures selection by a record on a real project: how much it saves, and whether it loses a failure.

    python -m bench.selection DOWNSTREAM commits [--to REF] [--every N]
    python -m bench.selection DOWNSTREAM changes FIRST_SEED END_SEED
    python -m bench.selection DOWNSTREAM cost [--runs N]

DOWNSTREAM is a scratch clone with m2m's settings, a committed anchor, and `tests.python` naming an environment that
has its test dependencies. The upstream's clone gets loose commits, and the record is replaced.

`commits` takes the upstream one first-parent commit at a time, and prints the share of the tests that each selects. It
records again after each commit that needed a test, as a verified run would. To be quicker, `--every N` records after
every Nth of those, and in between takes the last record as if it had been made at the commit's parent.

`changes` makes one random change to a function or a constant of the upstream for each seed, and runs plain pytest on
the whole suite. Each test that newly fails must be among those selected. Exits 1 if one is not. Where the change breaks
an import, the plan cannot know that, so m2m runs it, and must then report each of those tests.

`cost` gives the CPU seconds of plain pytest, of `m2m test baseline` without a record, and of `m2m test record`.
"""

import argparse
import ast
import dataclasses
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from m2m.commands.inputs import stage_of
from m2m.commands.record import record
from m2m.git import compose
from m2m.git.history import Range
from m2m.project import Project
from m2m.project.state import store
from m2m.project.state.record import FILE, StoredRecord
from m2m.testrun.environments.overlay import write_overlay
from m2m.testrun.plan import RunPlan
from m2m.testrun.planning import plan_range
from m2m.testrun.record.usage import Usage
from m2m.testrun.results import file_of
from m2m.testrun.shards import lane_files
from m2m.testrun.stage import run_here
from m2m.util.errors import RunError

IDENTITY = ("-c", "user.name=Bench", "-c", "user.email=bench@example.invalid")
REPORTED = re.compile(r"^(PASSED|FAILED|ERROR|SUBFAIL\S*(?: ?[\[(].*?[\])])*) (\S+?\.py(?:::.*?)?)(?: - .*)?$", re.M)


def plan_for(project: Project, span: Range) -> tuple[RunPlan, set[str], set[str]]:
    """The plan, the recorded tests, and those of them that are selected."""
    # As if the anchor were committed at the start of the range.
    stage = dataclasses.replace(stage_of(project), anchor_commit=lambda _: span.old)
    plan = plan_range(stage, project.repo, span, (), everything=False)
    tests, [main, *_] = set(store.load(project.state_dir / FILE, StoredRecord).tests), plan.lanes
    files = set(() if main.not_needed else lane_files(plan, main))
    return plan, tests, {test for test in tests.difference(main.spared) if file_of(test) in files}


def by_commit(project: Project, target: str, every: int) -> int:
    upstream, start, shares, counts = project.upstream, project.anchor_commit(), [], Counter[str]()
    commits = upstream.repo.run(
        "rev-list", "--first-parent", "--reverse", f"{start}..{upstream.resolve(target)}"
    ).split()
    try:
        # An anchor on a branch that was merged later is not the first commit's parent.
        start = upstream.repo.run("rev-parse", f"{commits[0]}^")
        project.move_anchor(upstream.walk(commits[0], start))
        record(Project.open(project.root), (), None)
        for old, new in zip([start, *commits], commits, strict=False):
            plan, tests, selected = plan_for(project, span := upstream.walk(old, new))
            shares.append(len(selected) / len(tests))
            counts["none" if not selected else "all" if selected == tests else "some"] += 1
            print(f"{new[:8]} {len(selected):4} of {len(tests)} {_commonest_reason(plan)}", flush=True)
            if selected and (counts["some"] + counts["all"]) % every:
                path = project.state_dir / FILE
                store.save(path, replace(store.load(path, StoredRecord), upstream=new))
            elif selected:
                project.move_anchor(span)
                try:
                    record(Project.open(project.root), (), None)
                except RunError as error:
                    print(f"         the older record stays: {error.cause}")
    finally:
        project.repo.run("checkout", "--", project.settings.anchor.file)
    print(f"{len(shares)} commits, mean share {statistics.mean(shares):.1%}, selecting {dict(counts)}")
    return 0


def _commonest_reason(plan: RunPlan) -> str:
    return " ".join(plan.notices or (reason for reason, _ in Counter(plan.selection.tests.values()).most_common(2)))


def edits(tree: ast.Module) -> Iterator[tuple[str, str, ast.AST]]:
    """The kind, the name of the function or constant, and the node of each possible change."""
    for top in tree.body:
        for node in ast.walk(top):
            if isinstance(node, ast.FunctionDef):
                yield "raise", node.name, node
                inner = list(ast.walk(node))
                yield from (("negate", node.name, each) for each in inner if isinstance(each, ast.If))
                yield from (
                    ("return", node.name, each) for each in inner if isinstance(each, ast.Return) and each.value
                )
                yield from (
                    ("constant", node.name, each) for each in node.args.defaults if isinstance(each, ast.Constant)
                )
        for node in top.body if isinstance(top, ast.ClassDef) else [top]:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and "__all__" not in ast.unparse(node):
                yield from (("constant", "", each) for each in ast.walk(node.value) if isinstance(each, ast.Constant))


def changed(sources: dict[str, bytes], ran: set[str], seed: int) -> tuple[str, bytes, str]:
    """A file, its new text, and what was done. Of the functions, only those that some test runs are changed."""
    chance = random.Random(seed)
    kind = chance.choice(["raise", "negate", "return", "constant"])
    trees = {path: ast.parse(source) for path, source in sorted(sources.items())}
    possible = [(path, *edit) for path, tree in trees.items() for edit in edits(tree) if edit[0] == kind]
    path, _, name, node = chance.choice([each for each in possible if not each[2] or f"{each[0]} {each[2]}" in ran])
    match node:
        case ast.FunctionDef():
            node.body.insert(bool(ast.get_docstring(node)), ast.parse("raise RuntimeError('changed')").body[0])
        case ast.If():
            node.test = ast.UnaryOp(ast.Not(), node.test)
        case ast.Return():
            node.value = None
        case ast.Constant(value=value):
            node.value = value + "x" if isinstance(value, str) else value + 1 if type(value) is int else not value
    return path, ast.unparse(trees[path]).encode(), f"{kind} in {path}:{node.lineno} {name}"


def plain_pytest(project: Project, commit: str) -> dict[str, bool]:
    """Whether each test passes with the upstream at a commit. One that is missing did not run."""
    with tempfile.TemporaryDirectory() as folder:
        entries = write_overlay(
            project.upstream.repo, commit, project.sources.packages, Path(folder), Path(folder, "s")
        )
        path = os.pathsep.join(map(str, [*entries, project.root / "src", project.root]))
        command = [project.settings.tests.python, "-m", "pytest", "-q", "-rpfE", "--tb=no", "-p", "no:cacheprovider"]
        command.append("--continue-on-collection-errors")  # or else every test would count as failing
        env = os.environ | {"PYTHONPATH": path, "PYTHONHASHSEED": "1", "COLUMNS": "400"}
        done = subprocess.run(
            [*command, *project.settings.tests.paths], cwd=project.root, env=env, capture_output=True, timeout=900
        )
    found = REPORTED.findall(done.stdout.decode(errors="replace"))
    return {test: True for _, test in found} | {test: False for outcome, test in found if outcome != "PASSED"}


def by_change(project: Project, seeds: range) -> int:
    repo, anchor, counts, shares = project.upstream.repo, project.anchor_commit(), Counter[str](), []
    record(project, (), None)
    places = [each for each in Usage.of(store.load(project.state_dir / FILE, StoredRecord)).places if each.upstream]
    ran = {f"{place.path} {place.key.rpartition('.')[2]}" for place in places}
    sources = {
        path: text for path in {each.path for each in places if each.key} if (text := repo.read_file(anchor, path))
    }
    passing = {test for test, passed in plain_pytest(project, anchor).items() if passed}
    for seed in seeds:
        path, text, story = changed(sources, ran, seed)
        tree = compose.overlay(repo, anchor, {path: compose.store(repo, text)})
        commit = repo.run(*IDENTITY, "commit-tree", tree, "-p", anchor, "-m", story)
        plan, tests, selected = plan_for(project, project.upstream.walk(anchor, commit))
        shares.append(len(selected) / len(tests))
        if selected == tests:
            result = "everything selected"
        else:
            after = plain_pytest(project, commit)
            failing = {test for test in passing if not after.get(test)}
            result = "lost a failure" if failing - selected else "failures selected" if failing else "no failure"
            if failing - selected and _is_reported(project, plan, failing):
                result = "selected once an import failed"
            story += f"; {len(failing)} fail {sorted(failing - selected)[:2] or ''}"
        counts[result] += 1
        print(f"seed {seed}: {result}; {len(selected)} of {len(tests)} selected; {story}", flush=True)
    print(f"{len(seeds)} changes, mean share {statistics.mean(shares):.1%}: {dict(counts)}")
    return int(counts["lost a failure"] > 0)


def _is_reported(project: Project, plan: RunPlan, failing: set[str]) -> bool:
    """Whether m2m's run notices that a module no longer imports, and reports them all."""
    quick = replace(project.settings.tests, retries=0, bisect_budget=0, fixed_budget=0)
    testing, [cell] = run_here(dataclasses.replace(stage_of(project), settings=quick), project.repo, plan)
    reported = {test.id for test in testing.tests if test.verdict in ("new", "not-run")}
    # Where a conftest imports the module, no test starts, and the ones left out are reported with the rest.
    noticed = cell.widened.endswith("could not be imported") or len(reported) == len(testing.tests)
    return noticed and all(test in reported or file_of(test) in reported for test in failing)


def cost(project: Project, runs: int) -> int:
    def m2m(command: str) -> None:
        (project.state_dir / FILE).unlink(missing_ok=True)  # with a record, every run is recorded
        subprocess.run(
            [sys.executable, "-m", "m2m", "test", command], cwd=project.root, capture_output=True, check=True
        )

    jobs = {
        "pytest": partial(plain_pytest, project, project.anchor_commit()),
        "m2m test baseline": partial(m2m, "baseline"),
        "m2m test record": partial(m2m, "record"),
    }
    seconds = defaultdict(list)
    for name, job in list(jobs.items()) * (runs + 1):
        start = os.times()
        job()
        end = os.times()
        seconds[name].append(end.children_user + end.children_system - start.children_user - start.children_system)
    for name, (_, *warm) in seconds.items():
        print(f"{name}: {statistics.median(warm):.2f} s, from {min(warm):.2f} to {max(warm):.2f}")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("downstream", type=Path)
    parser.add_argument("job", choices=["commits", "changes", "cost"])
    parser.add_argument("seeds", type=int, nargs="*", default=[0, 50])
    parser.add_argument("--to", default="main")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    project = Project.open(args.downstream.resolve())
    if args.job == "cost":
        return cost(project, args.runs)
    return by_commit(project, args.to, args.every) if args.job == "commits" else by_change(project, range(*args.seeds))


if __name__ == "__main__":
    sys.exit(main())
