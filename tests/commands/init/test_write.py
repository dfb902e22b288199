import json
from importlib import metadata

import pytest
import yaml

from m2m import api
from m2m.commands.init.anchors import AnchorChoices
from m2m.commands.init.install import own_source
from m2m.commands.init.render import WORKFLOW
from m2m.commands.init.write import Overwrite
from m2m.util.errors import InputError


def actions(setup):
    return {file.path: file.action for file in setup.files}


def test_the_command_needs_no_terminal(upstream, downstream, commits):
    downstream.commit("Start", {"plugin/a.py": "import lib", "lib.commit": commits[1], "tests/test_a.py": ""})
    ran = downstream.m2m("init", "--upstream", "../upstream", env={"COLUMNS": "80"})
    assert ran.code == 0, ran.stderr
    assert "Anchor    lib.commit\n" in ran.stdout
    assert max(map(len, ran.stdout.splitlines())) <= 80
    assert downstream.git("status", "--porcelain", "-uall").splitlines() == [f"?? {WORKFLOW}", "?? m2m.toml"]
    again = downstream.m2m("init", "--format", "json").json
    assert (again["schema"], again["settings"]["upstream"]["repo"]) == (1, "../upstream")
    assert [(file["path"], file["action"]) for file in again["files"]] == [(WORKFLOW, "unchanged")]


def test_settings_are_overwritten_only_when_asked(init, downstream):
    with pytest.raises(InputError, match=r"m2m\.toml already holds"):
        init({"m2m.toml": "not even TOML"})
    assert downstream.git("status", "--porcelain") == ""
    assert init(overwrite=Overwrite.EVERYTHING).settings.upstream.packages == ("lib",)


@pytest.mark.parametrize("overwrite", [Overwrite.NOTHING, Overwrite.EVERYTHING])
def test_settings_in_pyproject_get_no_rival(init, downstream, overwrite):
    with pytest.raises(InputError, match=r"pyproject\.toml (already )?holds"):
        init({"pyproject.toml": "[tool.m2m.tests]\ntimeout = 5\n"}, overwrite=overwrite)
    assert downstream.git("status", "--porcelain") == ""


def test_a_workflow_is_overwritten_only_when_asked(init, downstream):
    setup = init({WORKFLOW: "mine"})
    assert (actions(setup)[WORKFLOW], downstream.read(WORKFLOW)) == ("kept", "mine")
    assert "--update-workflow" in setup.notices[-1]

    edited = downstream.read("m2m.toml").replace("17 3 * * *", "5 4 * * 1-5")
    assert actions(init({"m2m.toml": edited}, Overwrite.WORKFLOW, upstream="")) == {WORKFLOW: "replaced"}
    assert yaml.safe_load(downstream.read(WORKFLOW))[True]["schedule"] == [{"cron": "5 4 * * 1-5"}]
    assert downstream.read("m2m.toml") == edited


def test_a_dry_run_writes_nothing(init, downstream):
    assert set(actions(init(dry_run=True)).values()) == {"created"}
    assert downstream.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({"upstream": "/no/such/folder"}, "neither a folder nor a URL"),
        ({"upstream": "http://me:secret@127.0.0.1:9/lib"}, "holds credentials"),
        ({"packages": ("libb",)}, "Did you mean lib"),
        ({"branch": "nowhere"}, "no commit, tag or branch"),
        ({"tests": ("missing",)}, "does not exist"),
        ({"schedule": "@daily"}, "not a schedule"),
        ({"schedule": "0 24 * * *"}, "not a schedule"),
        ({"install": "m2m"}, "not a git URL"),
        ({"install": "https://secret@h.invalid/m2m"}, "holds credentials"),
        ({"install": "https://h.invalid/${{github.token}}"}, "as an expression"),
    ],
)
def test_bad_input_writes_nothing(init, downstream, choices, expected):
    with pytest.raises(InputError, match=expected) as caught:
        init(**choices)
    assert "secret" not in str(caught.value)
    assert downstream.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"url": "https://me:pw@h.invalid/m2m.git", "vcs_info": {"commit_id": "abc"}}, "git+https://h.invalid/m2m@abc"),
        ({"url": "file:///home/me/m2m", "vcs_info": {"commit_id": "abc"}}, ""),
        ({"url": "file:///home/me/m2m", "dir_info": {}}, ""),
        ({}, ""),
    ],
)
def test_the_workflow_installs_what_is_installed_here(tmp_path, monkeypatch, record, expected):
    (tmp_path / "direct_url.json").write_text(json.dumps(record))
    monkeypatch.setattr(metadata, "distribution", lambda name: metadata.Distribution.at(tmp_path))
    assert own_source() == expected


def test_a_new_anchor_keeps_its_start_until_it_is_committed(init, downstream, commits):
    anchor = init(anchors=AnchorChoices(start=commits[0])).settings.anchor.file
    for target in commits[1], commits[2], commits[2]:
        report = api.advance(downstream.path, new=target, tests=False)
        assert (report.range.old, downstream.read(anchor).strip()) == (commits[0], target)
    downstream.write({anchor: commits[1][:10]})
    assert api.analyze(downstream.path).range.old == commits[1]
