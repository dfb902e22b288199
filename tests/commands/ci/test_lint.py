"""actionlint and zizmor, on this repository's workflows and action and on those that `init` writes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from m2m.commands.init.deps import render_deps_workflow
from m2m.commands.init.render import WORKFLOW, render_workflow
from m2m.project import Project
from tests.support.actions import should_run

ROOT = Path(__file__).parents[3]
VARIANTS = {
    "plain": "",
    "set": """
        [anchor]
        file = ".github/workflows/ci.yml"
        [github]
        base = "dev/1.x"
        [workflow]
        install = "https://h.invalid/m2m@abc"
        target = "safe"
        fix = true
        deps_comment = true
        deps_test = true
        runner = "self-hosted"
    """,
    "locked": """
        [anchor]
        file = "pdm.lock"
    """,
    "staged": """
        [tests]
        routes = [{paths = ["tests/gpu"], runner = "gpu"}]
    """,
    "container": f"""
        [github]
        reviewers = ["acme/core"]
        [workflow]
        python = ""
        container = "registry.invalid/ci@sha256:{"0" * 64}"
        container_options = "--device /dev/accel0"
        edit_workflows = true
    """,
}


def lint(tool, *args):
    path = os.pathsep.join([str(ROOT / ".tools/bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    if not shutil.which(tool, path=path):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is missing. See .ci/setup/.")
    done = subprocess.run([tool, *args], cwd=ROOT, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture
def workflows(downstream):
    for name, settings in VARIANTS.items():
        downstream.write({"m2m.toml": settings, "pdm.lock": ""})
        downstream.write({f".github/workflows/{name}.yml": render_workflow(Project.open(downstream.path))})
        downstream.write({f".github/workflows/{name}.deps.yml": render_deps_workflow(Project.open(downstream.path))})
    return [*ROOT.glob(".github/workflows/*.y*ml"), *downstream.path.glob(".github/workflows/*")]


def test_actionlint(workflows):
    assert lint("actionlint", *workflows) == (0, "")


def test_zizmor(workflows):
    code, said = lint("zizmor", "--offline", "--strict-collection", ROOT / "action.yml", *workflows)
    assert code == 0, said


def test_only_the_last_job_can_write_or_sees_a_secret(downstream):
    workflow = yaml.safe_load(render_workflow(Project.open(downstream.path)))
    *earlier, last = workflow["jobs"].values()
    assert workflow["permissions"] == {}
    assert {level for job in earlier for level in job["permissions"].values()} == {"read"}
    assert "secrets." not in str([earlier, workflow["env"]])
    assert "github.token" not in str(workflow["jobs"]["test"])
    assert workflow["jobs"]["test"]["strategy"]["fail-fast"] is False
    assert "actions/cache" not in str(last)


def test_m2m_own_workflow_is_what_init_writes():
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    assert (ROOT / WORKFLOW).read_text() == render_workflow(Project.open(ROOT))


@pytest.mark.parametrize(
    ("settings", "more"),
    [
        ('[github]\nreviewers = ["octocat"]', set()),
        ('[github]\nreviewers = ["acme/core"]', {"members"}),
        ("[workflow]\nedit_workflows = true", {"workflows"}),
        ("copies = [{ file = '.github/**/ci.yml', pattern = 'lib: (.+)' }]", {"workflows"}),
        ("copies = [{ file = '**/*.yml', pattern = 'other: (.+)' }]", set()),
    ],
)
def test_the_apps_token_has_the_permissions_that_the_settings_need(downstream, settings, more):
    files = {".github/workflows/ci.yml": "lib: abc\n", "other.yml": "other: abc\n", "pin": "abc\n"}
    downstream.write({**files, "m2m.toml": f'[anchor]\nfile = "pin"\n{settings}\n'})
    steps = yaml.safe_load(render_workflow(Project.open(downstream.path)))["jobs"]["publish"]["steps"]
    [app] = [step["with"] for step in steps if step.get("id") == "app"]
    assert {key[11:] for key in app if key.startswith("permission-")} == {"contents", "pull-requests", *more}


@pytest.mark.parametrize(
    ("cheap", "smoke", "keep_going", "started"),
    [
        ("success", "success", False, ["smoke", "rest"]),
        ("success", "failure", False, ["smoke"]),
        ("failure", "skipped", False, []),
        ("failure", "failure", True, ["smoke", "rest"]),
    ],
)
def test_a_costly_stage_starts_only_after_no_new_failure(downstream, cheap, smoke, keep_going, started):
    downstream.write({"m2m.toml": VARIANTS["staged"]})
    jobs = yaml.safe_load(render_workflow(Project.open(downstream.path)))["jobs"]
    needs = {"plan": {"result": "success"}, "test": {"result": cheap}, "smoke": {"result": smoke}}
    context = {"needs": needs, "inputs": {"keep_going": keep_going}}
    assert [name for name in ("smoke", "rest") if should_run(jobs[name]["if"], context, True)] == started
    assert [name for name, job in jobs.items() if "--check" in str(job)] == ["test", "smoke"]
