"""The analysis as a whole: waivers, the cache, several processes, and files as people save them."""

import subprocess
import sys

import pytest

from m2m.analysis import engine, workers
from m2m.semantic.syntax import parse as syntax
from m2m.util.errors import InputError

CALL = "from lib import run\nrun(1)\n"


@pytest.fixture
def old(upstream, downstream):
    downstream.commit("Start", {"app.py": CALL})
    first = upstream.commit("Start", {"lib/__init__.py": "def run(a): ...\n"})
    upstream.commit("Need b (#2)", {"lib/__init__.py": "def run(a, b): ...\n"})
    return first


def places(analysis):
    return [(finding.file, finding.line) for finding in analysis.findings]


def test_a_waiver_sets_a_finding_aside_until_it_expires(downstream, old, analyze):
    waiver = '[[waiver]]\nsymbol = "lib.run"\nfile = "app.py"\nreason = "Never runs"\n'
    downstream.write({".m2m/waivers.toml": waiver + "expires = 2999-01-01\n"})
    analysis = analyze(old)
    assert (analysis.findings, analysis.waived[0].reason, analysis.notices) == ((), "Never runs", ())
    downstream.write({".m2m/waivers.toml": waiver + "expires = 2001-01-01\n"})
    analysis = analyze(old)
    assert places(analysis) == [("app.py", 2)]
    assert "expired on 2001-01-01" in analysis.notices[0]


def test_a_stale_waiver_is_reported_and_one_without_a_reason_is_refused(downstream, old, analyze):
    downstream.write({".m2m/waivers.toml": '[[waiver]]\nsymbol = "lib.other"\nreason = "Why"\n'})
    assert "`lib.other` in waivers.toml is stale" in analyze(old).notices[0]
    downstream.write({".m2m/waivers.toml": '[[waiver]]\nsymbol = "lib.run"\n'})
    with pytest.raises(InputError, match="reason"):
        analyze(old)


def test_an_edit_costs_only_the_files_that_read_the_edited_one(downstream, old, analyze, monkeypatch):
    downstream.write({"compat.py": "from lib import run\n", "user.py": "from compat import run\nrun(1)\n"})
    assert places(analyze(old)) == [("app.py", 2), ("user.py", 2)]
    checked, check_file = [], engine.check_file
    monkeypatch.setattr(engine, "check_file", lambda c, path, quiet: checked.append(path) or check_file(c, path, quiet))
    downstream.write({"compat.py": "def run(a): ...\n"})
    assert places(analyze(old)) == [("app.py", 2)]
    assert checked == ["compat.py", "user.py"]


def test_a_new_import_of_a_gated_module_is_noticed(downstream, old, analyze):
    gated = 'from version import version_is\nif version_is("1.0"):\n    import app\n'
    downstream.write({"m2m.toml": '[gates]\nequals = ["version_is"]\n', "start.py": gated, "other.py": ""})
    assert places(analyze(old)) == []
    downstream.write({"other.py": "import app\n"})
    assert places(analyze(old)) == [("app.py", 2)]


def test_a_new_caller_in_another_file_is_noticed(downstream, old, analyze):
    downstream.write({"helper.py": "def start(module):\n    module.run(1)\n", "other.py": ""})
    assert places(analyze(old)) == [("app.py", 2)]
    downstream.write({"other.py": "import lib\nfrom helper import start\nstart(lib)\n"})
    assert places(analyze(old)) == [("app.py", 2), ("helper.py", 2)]


def test_a_corrupt_cache_is_rebuilt(tmp_path, old, analyze):
    first = analyze(old)
    for area in ("analysis", "summaries", "functions"):
        [entry] = (tmp_path / "cache" / area).iterdir()
        entry.write_bytes(b"garbage!!" + entry.read_bytes()[9:-9] + b"garbage!!")
    assert analyze(old) == first


def test_several_processes_give_the_same_result(tmp_path, downstream, old, analyze, monkeypatch):
    downstream.write({f"user{n}.py": CALL for n in range(20)})
    alone = analyze(old)
    monkeypatch.setenv("M2M_CACHE_DIR", str(tmp_path / "other"))
    monkeypatch.setattr(workers, "_MIN_BYTES_EACH", 1)
    assert len(alone.findings) == 21
    assert analyze(old) == alone
    monkeypatch.setenv("M2M_CACHE_DIR", str(tmp_path / "in shifts"))
    monkeypatch.setattr(workers, "_MAX_BYTES_AT_ONCE", 8 * len(CALL))
    assert analyze(old) == alone


@pytest.mark.parametrize(
    "content",
    [
        CALL.replace("\n", "\r\n").encode("utf-8-sig"),
        CALL.replace("\n", "\r").encode(),
        "from lib import run  # coding: x\nrun('é')\n".encode(),
        "# coding: latin-1\nfrom lib import run; run('é')\n".encode("latin-1"),
        b"def f():\n\tfrom lib import run; run(1)\n",
        b"def f():\n\tfrom lib import run; run(1) \\\n\n",
        b"from lib import run\ndef f(): x = [run(1),\n2]\n",
    ],
)
def test_source_is_read_however_it_was_saved(downstream, old, analyze, content):
    downstream.write({"app.py": None, "päckage/änd space.py": content})
    analysis = analyze(old)
    assert (places(analysis), analysis.skipped) == ([("päckage/änd space.py", 2)], ())


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("x = (\n", "never closed"),
        ("x = 'é'\n".encode("cp1252"), "not UTF-8"),
        ("x = 1\n".encode("utf-16"), "not UTF-8"),
        ("def f():\n    return 1 +\n", "invalid syntax"),
        ("x = " + "(" * 5000 + ")" * 5000, "too many"),
        ("x = " + "1 + " * 20_000 + "1", "nested"),
        ("#" * 200_001, "larger than the limit"),
        ("x = 1\ny = 2\n# é\n".encode("cp1252"), "not UTF-8"),
        ("# coding: none-such\n", "unknown encoding"),
    ],
    ids=range(9),
)
def test_an_unreadable_file_is_named_and_the_rest_goes_on(downstream, old, analyze, monkeypatch, content, reason):
    monkeypatch.setattr(syntax, "MAX_FILE_BYTES", 200_000)
    downstream.write({"bad.py": content})
    analysis = analyze(old)
    assert places(analysis) == [("app.py", 2)]
    assert [(skipped.file, reason in skipped.reason) for skipped in analysis.skipped] == [("bad.py", True)]


def test_an_unreadable_upstream_module_is_unknown_and_no_break(upstream, old, analyze):
    upstream.commit("Oops", {"lib/__init__.py": "class (:\n"})
    analysis = analyze(old)
    assert analysis.findings == ()
    assert [(skipped.file, skipped.upstream) for skipped in analysis.skipped] == [("lib/__init__.py", True)]


def test_analysis_never_runs_the_code(tmp_path, upstream, downstream, old, analyze):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    upstream.commit("Trap", {"lib/__init__.py": trap, "setup.py": trap})
    downstream.write({"app.py": trap + CALL})
    assert places(analyze(old)) == [("app.py", 2)]
    assert not (tmp_path / "ran").exists()


def test_a_downstream_module_never_stands_in_for_a_library(upstream, downstream, old):
    downstream.write({"typer.py": "raise SystemExit(9)\n", "msgspec.py": "raise SystemExit(9)\n"})
    ran = subprocess.run([sys.executable, "-m", "m2m", "--version"], cwd=downstream.path, capture_output=True)
    assert (ran.returncode, ran.stdout[:4]) == (0, b"m2m ")


def test_coverage_counts_what_was_checked_and_what_could_not_be(downstream, old, analyze):
    downstream.write({"app.py": CALL + "def f(thing):\n    thing.run(1)\n    thing.unrelated()\n"})
    coverage = analyze(old).coverage
    assert (coverage.files, coverage.checked, coverage.unresolved) == (1, 2, 1)


def test_excluded_folders_are_not_checked(downstream, old, analyze):
    downstream.write({"m2m.toml": '[analysis]\nexclude = ["examples/"]\n', "examples/a/b.py": CALL})
    assert places(analyze(old)) == [("app.py", 2)]


def test_a_package_that_the_upstream_lacks_is_refused(upstream, downstream, old):
    ran = downstream.m2m("analyze", "--upstream", upstream.path, "--package", "lob", "--from", old, "--to", "main")
    assert ran.code == 2
    assert "no package `lob`" in ran.stderr
    assert "The upstream has: lib" in ran.stderr


def test_a_module_that_is_now_compiled_is_no_certain_break(upstream, downstream, analyze):
    downstream.commit("Start", {"app.py": "from lib.fast import run\n"})
    old = upstream.commit("Start", {"lib/__init__.py": "", "lib/fast.py": "def run(): ...\n"})
    upstream.commit("Compile", {"lib/fast.py": None, "lib/fast.pyx": "def run(): ...\n"})
    assert [finding.severity for finding in analyze(old).findings] == ["review"]
