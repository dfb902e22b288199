import pytest

from m2m.commands.demo import run_demo, run_deps_demo
from m2m.util.errors import InputError
from m2m.util.progress import Progress
from tests.support.repos import run_m2m


def test_the_demo_finds_each_kind_of_break_and_its_cause(tmp_path, installed_plugins):
    ran = run_m2m(tmp_path, "demo", "--out", "demo", "--format", "json")
    assert ran.code == 0, ran.stderr
    breaks = {(f["pr"], f["file"], f["use"]) for f in ran.json["findings"] if f["severity"] == "break"}
    assert breaks == {
        (102, "plugin/batching.py", "import"),
        (103, "plugin/scheduler.py", "call"),
        (104, "plugin/scheduler.py", "call"),
        (105, "plugin/worker.py", "override"),
        (106, "plugin/patches.py", "patch"),
        (107, "plugin/launch.py", "call"),
    }
    failed = {(test["lane"], test["pr"]) for test in ran.json["tests"] if test["verdict"] != "ok"}
    assert failed == {("main", pr) for pr in range(102, 109)}
    body = tmp_path / "demo/out/pr-body.md"
    assert "demo/out/pr-body.md" in ran.stderr
    assert "Keep the end of a long prompt" in body.read_text()


def test_the_demo_writes_into_no_folder_that_holds_something(tmp_path):
    (tmp_path / "mine").touch()
    with pytest.raises(InputError, match="not an empty folder"):
        run_demo(tmp_path, Progress())


def test_the_demo_has_a_dependency_with_each_result(tmp_path):
    rows = [(row.name, row.result, row.furthest_clear) for row in run_deps_demo(tmp_path, Progress()).dependencies]
    assert rows == [
        ("ledger", "broken", "1.5"),
        ("courier", "review", None),
        ("slugs", "clear", "3.1"),
        ("tidy", "unused", None),
    ]
