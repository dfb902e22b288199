"""Failures in real worker processes, from pytest's output to the rows of the report."""

import shutil
import subprocess
import sys

from m2m.commands.advance import AdvanceRequest
from m2m.commands.matrix import jobs
from m2m.commands.matrix.records import Results
from m2m.report.body import render_body
from m2m.report.templates import Templates
from m2m.report.terminal import lay_out, worklist
from tests.support.reports import Rendered

ENGINE = """
    import multiprocessing, os, time, traceback
    from concurrent.futures import ProcessPoolExecutor

    FORK = multiprocessing.get_context("fork")

    def _serve(work, turn):
        try:
            work()
        except Exception:
            for line in traceback.format_exc().splitlines():
                turn.wait(20)
                os.write(1, f"(Worker pid={os.getpid()}) ERROR {time.strftime('%m-%d %X')} [a.py:1] {line}\\n".encode())
            os._exit(1)

    def start(work):
        turn = FORK.Barrier(2)
        ranks = [FORK.Process(target=_serve, args=(work, turn)) for _ in range(2)]
        [rank.start() for rank in ranks]
        [rank.join() for rank in ranks]
        if any(rank.exitcode for rank in ranks):
            raise RuntimeError("Start-up failed.")

    def submit(work):
        with ProcessPoolExecutor(1, FORK) as pool:
            pool.submit(work).result()

    def apply(work):
        with FORK.Pool(1) as pool:
            pool.apply(work)
"""
CORE = """
    def lookup():
        return 1, 2

    class Cache:
        def fill(self):
            return int("1")

    def allocate():
        return "memory"

    def other():
        return "old"
"""
APP = """
    from lib import core

    def find():
        key, count = core.lookup()

    def fill():
        core.Cache().fill()

    def big():
        core.allocate()

    def worse():
        raise OSError(core.other())
"""
TESTS = """
    import pytest
    from app import work
    from lib import engine

    @pytest.fixture(scope="module")
    def server(): engine.start(work.find)
    def test_first(server): pass
    def test_second(server): pass
    def test_future(): engine.submit(work.find)
    def test_pool(): engine.apply(work.find)
    def test_chain():
        try: work.find()
        except Exception as error: raise RuntimeError("Start-up failed.") from error
    def test_group():
        try: work.fill()
        except Exception as error: raise ExceptionGroup("Tasks failed", [error]) from None
    def test_fill(): engine.start(work.fill)
    def test_big(): engine.start(work.big)
    def test_worse(): engine.start(work.worse)
"""


def test_each_root_is_one_row_with_its_commit_or_its_suspects(pair, tmp_path):
    def elsewhere(name, *options):
        """Both projects are installed, so no path is that of a repository."""
        site = tmp_path / name / "site-packages"
        for package in (pair.upstream.path / "lib", pair.downstream.path / "src/app"):
            shutil.copytree(package, site / package.name)
        env = {"PYTHONPATH": str(site), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        with (tmp_path / f"{name}.log").open("w") as log:
            subprocess.run([sys.executable, "-m", "pytest", *options], cwd=pair.downstream.path, env=env, stdout=log)
        return log.name

    def change(subject, old, new):
        return pair.change(subject, {"lib/core.py": pair.upstream.read("lib/core.py").replace(old, new)})

    pair.start(
        {"lib/__init__.py": "", "lib/core.py": CORE, "lib/engine.py": ENGINE},
        {"src/app/__init__.py": "", "src/app/work.py": APP, "tests/test_a.py": TESTS},
        'retries = 0\nbisect_budget = 0\nenv = {PYTHONPATH = "src", PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1"}',
    )
    before = elsewhere("before", "-v")
    three = change("Return three (#1)", "1, 2", "1, 2, 3")
    parse = change("Parse more (#2)", '"1"', '"one"')
    change("Take more (#3)", 'return "memory"', "return [0] * 2**60")
    change("Say new (#4)", '"old"', '"new"')
    junit = ("-o", "junit_logging=all", f"--junitxml={tmp_path}/after.xml")
    files = [elsewhere("captured", "-v", *junit), elsewhere("live", "-sv", "--tb=native"), f"{tmp_path}/after.xml"]
    reports = [
        jobs.collect(pair.project, None, Results([file], [before]), AdvanceRequest(new="main"))[0] for file in files
    ]

    for report in (*reports, pair.advance()):
        rows = {
            " ".join(test.rpartition("_")[2] for test in group.tests): (
                group.error.partition(":")[0],
                group.finding or (group.frames[-1].file, group.frames[-1].upstream),
                group.commit or [(each.commit, each.function) for each in group.suspects],
                group.out_of_memory,
            )
            for group in report.groups
        }
        assert rows == {
            "chain first future pool second": ("ValueError", "src/app/work.py:4", three, False),
            "fill group": ("ValueError", ("lib/core.py", True), [(parse, "Cache.fill")], False),
            "big": ("MemoryError", ("lib/core.py", True), [], True),
            "worse": ("OSError", ("src/app/work.py", False), [], False),
        }
    body = Rendered(render_body(reports[0], Templates())).text
    terminal = "\n".join(line.text for line in lay_out(worklist(reports[0]), 120))
    page = (pair.downstream.path / ".m2m/out/report.html").read_text()
    assert "in upstream lib/core.py:6" in body
    for text in (body, terminal, page):
        assert all(
            said in text for said in ("Suspect, not proved: ", "out of memory", "Start-up failed.", "OSError: old")
        )
