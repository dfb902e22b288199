"""Today's m2m goes on from the files and the pull request that the release left. `released/stored.json` has them."""

import json
from contextlib import suppress

import msgspec
import pytest

from m2m.project.state import store
from m2m.report.files import load_report
from m2m.util.errors import InputError
from tests.compat.surface import document_types
from tests.compat.world import RELEASED

STORED = json.loads((RELEASED / "stored.json").read_text())
_FILES = [STORED["pull"]["files"], *(files for stage, files in STORED.items() if stage != "pull")]
DOCUMENTS = {name: text for files in _FILES for name, text in files.items() if name.endswith(".json")}


def restore(world, stage):
    for name, text in STORED[stage].items():
        (world.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (world.folder / name).write_text(text.replace("WORLD", str(world.folder)))


def holds(new, old):
    """Whether all of the JSON value `old` is in `new`, whatever its format's version has become."""
    if isinstance(old, dict) and isinstance(new, dict):
        keys = old.keys() - ({"version"} if isinstance(old.get("version"), int) else set())
        return all(key in new and holds(new[key], old[key]) for key in keys)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(holds, new, old))
    return new == old


def readings(path):
    for kind in document_types():
        with suppress(InputError):
            yield store.load(path, kind) if issubclass(kind, store.Stored) else load_report(path)


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_stored_file_opens_whole(name, tmp_path):
    (path := tmp_path / "stored.json").write_text(DOCUMENTS[name])
    assert any(holds(json.loads(msgspec.json.encode(each)), json.loads(DOCUMENTS[name])) for each in readings(path))


def test_the_state_a_plan_and_its_cells(world):
    restore(world, "workflow")
    [verdict] = world.m2m("status --format json").json["verdicts"]
    assert verdict["run"]["result"] == "broken"

    ran = world.m2m("test collect --plan ../temp/plan ../temp/results --format json")
    released = json.loads(DOCUMENTS["temp/report/report.json"])

    def verdicts(report):
        return {(test["id"], test["lane"], test["outcome"], test["verdict"], test["pr"]) for test in report["tests"]}

    assert verdicts(ran.json) == verdicts(released)
    assert [each["reason"] for each in ran.json["waived"]] == ["Unused."]


def test_the_pull_request_and_the_report(world, github):
    pull, app = STORED["pull"], world.app
    app.write({"lib.commit": f"{world.new}\n"})
    for files in ({}, pull["files"]):  # The tree that the report is about, and that of the bot's commit.
        app.write(files)
        app.git("add", "-A")
        app.git("write-tree")
    (world.folder / "commit").write_text(pull["commit"])
    commit = app.git("hash-object", "-w", "-t", "commit", "../commit")
    app.git("push", "-q", "origin", f"{commit}:refs/heads/m2m/advance")
    app.git("reset", "-q", "--hard")
    opened = github.open_pull("m2m/advance", pull["title"], f"Above.\n\n{pull['body']}\n\nBelow.", draft=True)
    restore(world, "workflow")

    for command in ("publish", "publish --out ../temp/report"):
        assert world.m2m(f"{command} --format json").json["pr"] == opened.number
    assert github.pulls == [opened]
    assert opened.body.startswith("Above.") and opened.body.endswith("Below.")
    assert opened.body.count("Start of m2m's report") == 1
    # A commit that m2m took for a person's would have been kept, with another on top.
    assert github.git("rev-list", "--count", "main..m2m/advance") == "1"


def test_a_stopped_extraction(world):
    world.stop_an_extraction()  # For its checkout, which is a git repository.
    assert all((world.folder / name).exists() for name in STORED["extract"])
    restore(world, "extract")
    world.resolve_the_conflict()
    assert world.m2m("extract --continue --no-tests --format json").json["resolved"] == [world.feature]
    assert world.app.git("show", "topic:limits.txt") == "4"


def test_the_record_of_fixes_and_a_note(world):
    restore(world, "fix")
    files = {file["path"]: file["rows"] for file in world.m2m("advance --no-tests --format json").json["files"]}
    assert {(row["automatic"], row["why"]) for row in files["app/loading.py"]} == {(True, "A note of our own.")}
