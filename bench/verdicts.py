"""Checks m2m's verdicts against plain pytest, on small projects that are made from seeds.

    python -m bench.verdicts 0 2000

Plain pytest runs at both ends of each bump. m2m then gives three verdicts: from a run of its own, from pytest's logs,
and from pytest's JUnit files. For each odd seed, its own run selects by a record that it made at the old end.
None may verify a bump that pytest shows to be worse. Where pytest passes with the same
results at both ends, each must verify it. Prints a line for each counterexample, and exits 1 if there is one.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

from msgspec.structs import replace

from bench.verdict_projects import PLUGIN, Example, example
from bench.warm_pytest import WarmPytest
from m2m.commands.inputs import stage_of
from m2m.commands.record import record
from m2m.git import Repo
from m2m.model.findings import Analysis
from m2m.model.lane import Lane
from m2m.project import Project
from m2m.report.build import new_report, with_tests
from m2m.testrun.conclusion import conclude
from m2m.testrun.imported import with_imported
from m2m.testrun.planning import plan_range
from m2m.testrun.runners.process import Supervisor
from m2m.testrun.shards import whole_lanes
from m2m.testrun.stage import run_cells
from m2m.util.errors import RunError

_SELECTED = ("not narrowed", "narrowed", "narrowed, then widened", "needed no test")

Results = dict[str, str]
"""What plain pytest said of each phase of each test, and of each subtest."""

# The authority shares no code with m2m: it is a plugin that writes down every report.
WITNESS = """
import collections, json, os

seen, counts = {}, collections.Counter()

def pytest_runtest_logreport(report):
    name = f"{report.nodeid} {getattr(report, 'when', '')} {hasattr(report, 'context')}"
    counts[name] += 1
    crash = getattr(report.longrepr, "reprcrash", None) if report.failed else None
    error = f" {crash.lineno} {crash.message.splitlines()[0]}" if crash else ""
    seen[f"{name} {counts[name]}"] = report.outcome + error

def pytest_collectreport(report):
    report.passed or pytest_runtest_logreport(report)

def pytest_unconfigure():
    with open(os.environ["WITNESS"], "w") as file:
        json.dump(seen, file)
"""


def is_worse(old: Results, new: Results) -> bool:
    """Whether something that passed no longer does, or something fails that did not fail in that way."""
    lost = any(new.get(name) != "passed" for name, outcome in old.items() if outcome == "passed")
    return lost or any(old.get(name) != outcome for name, outcome in new.items() if outcome.startswith("failed"))


class Checker:
    def __init__(self, pytest: WarmPytest) -> None:
        self.pytest = pytest
        self.totals: Counter[str] = Counter()

    def check(self, seed: int) -> list[str]:
        """A line for each wrong verdict on one example."""
        case = example(seed)
        with tempfile.TemporaryDirectory(prefix="m2m-verdicts-") as scratch:
            folder = Path(scratch).resolve()
            old, new = (
                self._plain(case, folder / "old", case.old),
                self._plain(case, folder / "new", case.old | case.change),
            )
            with mock.patch.dict(os.environ, M2M_CACHE_DIR=str(folder / "cache")):
                verified, selected = _verdicts(case, folder, everything=seed % 4 == 0, recorded=seed % 2 == 1)
        passing = not any(outcome.startswith("failed") for outcome in old.values())
        kind = "worse" if is_worse(old, new) else "clean" if passing and old == new else "no worse"
        self.totals.update([kind, *(f"{kind}, {route}" for route, answer in verified.items() if answer)])
        self.totals.update([selected, f"{selected}, {kind}"])
        wrong = [route for route, answer in verified.items() if kind == ("worse" if answer else "clean")]
        self.totals["counterexamples"] += bool(wrong)
        said = "verified a worse" if kind == "worse" else "refused a clean"
        return [f"seed {seed}: m2m {said} bump, from {route}: {', '.join(case.story)}" for route in wrong]

    def summary(self) -> str:
        totals = self.totals
        parts = []
        for kind in ("worse", "clean", "no worse"):
            verified = "/".join(str(totals[f"{kind}, {route}"]) for route in ("run", "log", "xml"))
            parts.append(f"{totals[kind]} {kind} (verified {verified})")
        parts += [f"{totals[how]} {how} ({totals[f'{how}, worse']} worse)" for how in _SELECTED]
        return f"{'; '.join(parts)}; {totals['counterexamples']} counterexamples"

    def _plain(self, case: Example, folder: Path, upstream: dict[str, str]) -> Results:
        _write(folder / "upstream", upstream | {"witness.py": WITNESS})
        _write(folder / "work", case.downstream)
        env = {"PYTHONPATH": str(folder / "upstream"), "WITNESS": str(folder / "seen"), **_variables(case)}
        options = ["-v", "-rfEs", "--tb=short", "--continue-on-collection-errors", f"--junitxml={folder}/tests.xml"]
        self.pytest.run(["-p", "witness", *options, "tests"], folder / "work", env, folder / "tests.log")
        return json.loads((folder / "seen").read_text())


def _verdicts(case: Example, folder: Path, everything: bool, recorded: bool) -> tuple[dict[str, bool], str]:
    """Whether m2m verifies the bump, by each route, and how it selected. With no analysis, the tests alone decide."""
    _commit(folder / "upstream", case.old, case.change)
    variables = "".join(f'env.{name} = "{value}"\n' for name, value in _variables(case).items())
    settings = (
        f'[upstream]\nrepo = "{folder}/upstream"\nbranch = "main"\npackages = ["lib"]\n[anchor]\nfile = "anchor"\n'
        f'[tests]\npaths = ["tests"]\npython = "{sys.executable}"\nbisect_budget = 0\nfixed_budget = 0\n{variables}'
    )
    _commit(folder / "downstream", case.downstream | {"m2m.toml": settings, "anchor": "v0\n"})
    project = Project.open(folder / "downstream")
    if recorded:
        with suppress(RunError):  # where no test passes
            record(project, (), None)
    span = project.range(None, None)
    report = new_report("advance", span, Analysis(), "", None)
    plan = plan_range(stage_of(project), project.repo, span, (), everything)
    plan = replace(plan, cells=whole_lanes(plan))
    records = {"run": run_cells(stage_of(project), project.repo, plan, plan.cells)}
    [lane], widened = plan.lanes, any(each.widened for each in records["run"])
    for kind in ("log", "xml"):
        records[kind] = with_imported(
            plan, Lane.MAIN, [], [folder / f"new/tests.{kind}"], [folder / f"old/tests.{kind}"]
        )
    tests = project.settings.tests
    verified = {route: with_tests(report, conclude(plan, each, tests)).verified for route, each in records.items()}
    return verified, _SELECTED[3 if lane.not_needed else 2 if widened else bool(lane.spared)]


def _variables(case: Example) -> dict[str, str]:
    # Not `PYTEST_PLUGINS=lib.fixtures`: as with an installed plugin, nothing in the project names the module.
    return {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTEST_ADDOPTS": "--assert=plain " * (not case.rewrites) + f"-p{PLUGIN}" * case.has_plugin,
    }


def _write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def _commit(folder: Path, *commits: dict[str, str]) -> None:
    """Make a repository in which commit N has the tag `vN`."""
    script = ""
    for number, files in enumerate(commits):
        script += f"commit refs/heads/main\ncommitter Bench <bench@example.invalid> {number + 1} +0000\ndata 1\nx\n"
        script += "".join(f"M 644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items())
        script += f"reset refs/tags/v{number}\nfrom refs/heads/main\n"
    folder.mkdir()
    for command in (["init", "-q", "--template=", "-b", "main"], ["fast-import", "--quiet"], ["reset", "-q", "--hard"]):
        subprocess.run(["git", *command], cwd=folder, input=script.encode(), check=True)


@contextmanager
def checker() -> Iterator[Checker]:
    """A checker, for as long as m2m's own pytest processes are forks of a warm one too."""
    start, run, answers = Supervisor.start, Supervisor.run, {}

    def ask_once(supervisor: Supervisor, command: list[str], *more: Any) -> tuple[int, str]:
        """m2m asks the interpreter about itself, and it is always the same one."""
        if tuple(command) not in answers:
            answers[tuple(command)] = run(supervisor, command, *more)
        return answers[tuple(command)]

    attempt, listed = Repo.attempt, {}

    def list_once(repo: Repo, *words: str, **more: Any) -> Any:
        """No ref of an example's repositories moves once they are made."""
        if words[0] not in ("ls-tree", "cat-file", "diff-tree", "rev-parse", "for-each-ref") or more.get("env"):
            return attempt(repo, *words, **more)
        if (key := (repo.path, words, more.get("stdin"))) not in listed:
            listed[key] = attempt(repo, *words, **more)
        return listed[key]

    with closing(WarmPytest()) as pytest:

        @contextmanager
        def warm(
            supervisor: Supervisor, command: list[str], cwd: Path, env: Any, log: Path, **more: Any
        ) -> Iterator[Any]:
            if command[1:3] == ["-m", "pytest"]:
                code = pytest.run(command[3:], cwd, env, log)
                yield SimpleNamespace(poll=lambda: code, output=log.read_text)
            else:
                with start(supervisor, command, cwd, env, log, **more) as child:
                    yield child

        with mock.patch.multiple(Supervisor, start=warm, run=ask_once), mock.patch.object(Repo, "attempt", list_once):
            yield Checker(pytest)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("end", type=int, help="the seed after the last")
    args = parser.parse_args()
    with checker() as checks:
        for seed in range(args.first, args.end):
            for line in checks.check(seed):
                print(line, flush=True)
            if (seed + 1) % 25 == 0 or seed + 1 == args.end:
                print(f"up to seed {seed}, verified from run/log/JUnit: {checks.summary()}", flush=True)
    seconds = sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(f"{seconds / max(args.end - args.first, 1):.2f} s of CPU for each example")
    return int(checks.totals["counterexamples"] > 0)


if __name__ == "__main__":
    sys.exit(main())
