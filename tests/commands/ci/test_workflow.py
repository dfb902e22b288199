"""The workflow that `init` writes and the Action, run step by step against the fake GitHub."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from m2m.commands.init.propose import Choices
from m2m.commands.init.render import WORKFLOW, render_workflow
from m2m.commands.init.write import Overwrite, set_up
from m2m.project import Project
from m2m.util.progress import Progress
from tests.support.actions import Runner, expand
from tests.support.repos import GitRepo

ROOT = Path(__file__).parents[3]
BRANCH = "m2m/advance"
PLUGIN = "from lib import greet\n\n\ndef hello():\n    return greet('a', loud=True)\n"
FIXED = "from lib import greet\n\n\ndef hello():\n    return greet('a')\n"


@pytest.fixture
def commits(upstream):
    return (
        upstream.commit("Start", {"lib/__init__.py": "def greet(name, loud=False):\n    return name\n"}),
        upstream.commit("Drop loud (#7)", {"lib/__init__.py": "def greet(name):\n    return name\n"}),
    )


@pytest.fixture
def workflow(upstream, downstream, commits, github):
    """The text of the workflow of a project that was set up by `m2m init` and pushed."""
    test = "from plugin import hello\n\n\ndef test_hello():\n    assert hello() == 'a'\n"
    downstream.commit("Start", {"plugin/__init__.py": PLUGIN, "tests/test_a.py": test, "lib.commit": f"{commits[0]}\n"})
    set_up(downstream.path, Choices(upstream=upstream.path.as_uri(), install=ROOT.as_uri()), Progress())
    settings = downstream.read("m2m.toml").replace("[tests]", f"[tests]\npython = {json.dumps(sys.executable)}")
    downstream.commit("Set up m2m", {"m2m.toml": settings.replace("[github]", f'[github]\nrepo = "{github.repo}"')})
    github.host(downstream)
    return downstream.read(WORKFLOW)


def logs(runner):
    return "\n".join(f"== {name}\n{job.log}" for name, job in runner.jobs.items())


def test_from_a_scheduled_run_to_a_verified_pull_request(tmp_path, workflow, upstream, commits, github):
    night = Runner(tmp_path / "night", github)
    jobs = night.run_workflow(workflow)
    assert [job["result"] for job in jobs.values()] == ["success", "success", "failure"], logs(night)
    [pull] = github.pulls
    assert pull.draft and "test_hello" in pull.body
    assert github.read(BRANCH, "lib.commit") == commits[1]
    assert jobs["publish"]["outputs"].items() >= {"result": "broken", "pr-number": "1"}.items()
    assert (
        "::error file=plugin/__init__.py,line=5," in night.jobs["publish"].log
        and "test_hello" in night.jobs["publish"].summary
    )
    assert (night.artifacts["m2m-report"] / "report.json").exists()
    assert github.token not in logs(night)
    [kept] = [folder for name, folder in night.artifacts.items() if name.startswith("m2m-logs-")]
    assert "unexpected keyword argument 'loud'" in (kept / "main-current-pytest.log").read_text()
    assert f"/acme/plugin/actions/runs/{night.jobs['publish'].env['GITHUB_RUN_ID']})" in pull.body
    assert len(night.caches) == 2

    def group(event, ref):
        return expand(yaml.safe_load(workflow)["concurrency"]["group"], night.event(event, ref))

    groups = [group("schedule", "main"), group("push", BRANCH)]
    own_push = Runner(tmp_path / "own", github).run_workflow(workflow, "push", BRANCH)
    assert {job["result"] for job in own_push.values()} == {"skipped"}

    # A person's fix is tested against the pull request's target, not against what the upstream has landed since.
    upstream.commit("Later", {"lib/__init__.py": ""})
    fix = github.push(BRANCH, "Adapt", {"plugin/__init__.py": FIXED})
    assert len({*groups, group("push", BRANCH)}) == 3, "A push must displace no run of another kind."
    day = Runner(tmp_path / "day", github)
    jobs = day.run_workflow(workflow, "push", BRANCH)
    assert {job["result"] for job in jobs.values()} == {"success"}, logs(day)
    assert jobs["publish"]["outputs"]["verified"] == "true"
    assert github.pulls == [pull] and not pull.draft and "plugin/__init__.py" in pull.body
    assert fix in github.git("rev-list", BRANCH)
    record = json.loads(github.read(BRANCH, ".m2m/verified.json"))["last"]
    assert (record["to"], record["result"]) == (commits[1], "verified")


def test_an_app_makes_the_mechanical_fixes_in_a_container(tmp_path, workflow, upstream, downstream, commits, github):
    """No build of Python, a checkout of another user's, a team to ask, and a rule that requires signatures."""
    upstream.git("reset", "-q", "--hard", commits[0])
    upstream.commit("Move greet (#8)", {"lib/__init__.py": "", "lib/words.py": upstream.read("lib/__init__.py")})
    settings = '[github]\nreviewers = ["acme/core"]\nsign_with_api = true'
    downstream.write({"m2m.toml": downstream.read("m2m.toml").replace("[github]", settings) + "fix = true\n"})
    set_up(downstream.path, Choices(), Progress(), overwrite=Overwrite.WORKFLOW)
    downstream.commit("Let the bot fix")
    downstream.git("push", "-q")
    github.require_signatures()
    runner = Runner(tmp_path / "run", github)
    runner.hosted, runner.python, runner.variables = False, None, {"M2M_APP_CLIENT_ID": "1"}
    runner.owner = 1234 if os.geteuid() == 0 else None  # Only root can give files away.
    jobs = runner.run_workflow(downstream.read(WORKFLOW))
    assert {job["result"] for job in jobs.values()} == {"success"}, logs(runner)
    assert github.read(BRANCH, "plugin/__init__.py").startswith("from lib.words import greet\n")
    assert not github.pulls[0].draft and "(automatic)" in github.pulls[0].body
    assert (github.pulls[0].reviewers, runner.caches) == (["team:core"], [])
    own_push = Runner(tmp_path / "own", github).run_workflow(downstream.read(WORKFLOW), "push", BRANCH)
    assert {job["result"] for job in own_push.values()} == {"skipped"}


def test_a_push_that_amends_m2ms_commit_starts_a_run(tmp_path, workflow, downstream, github):
    assert downstream.m2m("advance", "--no-tests", "--pr").code == 1
    person = github.clone(BRANCH)
    person.write({"plugin/__init__.py": FIXED})
    person.git("commit", "-qa", "--amend", "--no-edit")
    person.git("push", "-qf", "origin", BRANCH)
    runner = Runner(tmp_path / "run", github)
    runner.lost = lambda name: True
    assert runner.run_workflow(workflow, "push", BRANCH)["plan"]["result"] != "skipped"


def test_a_lost_runner_still_ends_in_a_draft(tmp_path, workflow, upstream, commits, github):
    upstream.git("checkout", "-q", "-b", "calm", commits[0])
    target = upstream.commit("Add a module", {"lib/more.py": ""})
    upstream.git("checkout", "-q", "main")
    runner = Runner(tmp_path / "run", github)
    runner.lost = lambda name: name.startswith("test")
    jobs = runner.run_workflow(workflow, "workflow_dispatch", inputs={"target": "calm", "all": True})
    assert (jobs["test"]["result"], jobs["publish"]["result"]) == ("failure", "failure"), logs(runner)
    assert jobs["publish"]["outputs"]["result"] == "unfinished", logs(runner)
    assert github.pulls[0].draft and github.read(BRANCH, "lib.commit") == target


def test_nothing_new_is_a_green_run_and_no_pull_request(tmp_path, workflow, commits, github):
    runner = Runner(tmp_path / "run", github)
    jobs = runner.run_workflow(workflow, "workflow_dispatch", inputs={"target": commits[0], "all": False})
    assert [job["result"] for job in jobs.values()] == ["success", "skipped", "success"], logs(runner)
    assert not github.writes
    again = Runner(tmp_path / "again", github)
    again.caches, again.lost = list(runner.caches), lambda name: name == "publish"
    again.run_workflow(workflow, "workflow_dispatch", inputs={"target": commits[0], "all": False})
    assert again.caches == runner.caches != [], "An unchanged cache is not saved again."


def stand_in_python(path, condition):
    """It runs only under the shell's `condition`. The m2m that it installs prints its name and its library path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    m2m = f'#!/bin/sh\necho "{path.name} [$LD_LIBRARY_PATH] $1"\n'
    install = f"""mkdir -p "$4/bin"; echo '#!/bin/sh' > "$4/bin/pip"; echo '{m2m}' > "$4/bin/m2m" """
    path.write_text(f'#!/bin/sh\n{condition} || exit 127\n[ "$3" = venv ] || exit 0\n{install}\nchmod +x "$4"/bin/*\n')
    path.chmod(0o755)


@pytest.mark.parametrize("where", ["workflow", "action"])
@pytest.mark.parametrize(
    ("set_up_runs", "own", "said"),
    [
        ("true", "python3.12", "python [] a b"),
        ("false", "python3.12", "python3.12 [] a b"),
        ('[ -n "$LD_LIBRARY_PATH" ]', "python3", "python [TOOLS/lib] a b"),
        (None, "python3", "python3 [] a b"),
        (None, "python2", "m2m needs Python 3.11 or later"),
    ],
)
def test_the_python_that_runs_m2m(tmp_path, downstream, where, set_up_runs, own, said):
    runner, machine, tools = Runner(tmp_path / "run", install=True), tmp_path / "machine", tmp_path / "tool cache"
    stand_in_python(machine / own, "true")
    stand_in_python(tools / "bin/python", set_up_runs)
    for name in ("bash", "env", "mkdir", "chmod"):
        (machine / name).symlink_to(shutil.which(name))
    runner.python = set_up_runs and tools / "bin/python"
    if where == "workflow":
        steps = yaml.safe_load(render_workflow(Project.open(downstream.path)))["jobs"]["test"]["steps"]
    else:
        steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    steps = [step for step in steps if "setup-python" in step.get("uses", "") or step.get("name") == "Install m2m"]
    env = {"PATH": str(machine), "M2M_INSTALL": ".", "LD_LIBRARY_PATH": ""}
    job = runner.new_job("job", {"github": {}, "inputs": {"python-version": "3.12"}}, env)
    runner.run_steps(job, [*steps, {"run": '"$RUNNER_TEMP/m2m/path/m2m" "a b"'}], {})
    assert said.replace("TOOLS", str(tools)) in job.log
    assert str(tools) not in job.env["PATH"]


@pytest.mark.parametrize(
    ("file", "text", "program", "requirement"),
    [
        (
            "poetry.lock",
            "# This file is @generated by Poetry 1.8.3 and should not be changed.",
            "poetry",
            "poetry==1.8.3",
        ),
        ("pdm.lock", "", "pdm", "pdm"),
        ("Pipfile.lock", "{}", "pipenv", "pipenv"),
        ("requirements.txt", "#    pip-compile", "pip-compile", "pip-tools"),
    ],
)
def test_only_the_plan_job_installs_the_tool_of_the_anchors_lock(
    tmp_path, downstream, file, text, program, requirement
):
    downstream.write({"m2m.toml": f'[upstream]\nrepo = "pypi:lib"\n[anchor]\nfile = "{file}"\n', file: text})
    jobs = yaml.safe_load(render_workflow(Project.open(downstream.path)))["jobs"]
    assert [name for name, job in jobs.items() if f"--quiet {requirement}" in str(job)] == ["plan"]
    runner, machine = Runner(tmp_path / "run", install=True), tmp_path / "machine"
    stand_in_python(machine / "python3", "true")
    for name in ("bash", "env", "mkdir", "chmod", "ln"):
        (machine / name).symlink_to(shutil.which(name))
    job = runner.new_job("job", {"github": {}}, {"PATH": str(machine), "M2M_INSTALL": "."})
    job.context["steps"]["python"] = {"outputs": {"python-path": ""}}
    runner.run_steps(job, [step for step in jobs["plan"]["steps"] if step.get("name") == "Install m2m"], {})
    assert not job.failed, job.log
    assert (job.folder / "temp/m2m/path" / program).readlink() == job.folder / "temp" / program / "bin" / program


def test_the_install_step_takes_m2m_from_the_git_url(tmp_path, workflow):
    """A stand-in with its own build backend and no dependencies, so that no package index is needed."""
    source = GitRepo(tmp_path / "source")
    backend = """
        import zipfile

        def build_wheel(folder, config_settings=None, metadata_directory=None):
            with zipfile.ZipFile(f"{folder}/m2m-1-py3-none-any.whl", "w") as wheel:
                wheel.writestr("stand_in.py", "def main(): print('the stand-in')")
                wheel.writestr("m2m-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: m2m\\nVersion: 1")
                wheel.writestr("m2m-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
                wheel.writestr("m2m-1.dist-info/entry_points.txt", "[console_scripts]\\nm2m = stand_in:main")
                wheel.writestr("m2m-1.dist-info/RECORD", "")
            return "m2m-1-py3-none-any.whl"
    """
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    commit = source.commit("Start", {"pyproject.toml": project, "backend.py": backend})
    parsed = yaml.safe_load(workflow)
    assert parsed["env"]["M2M_INSTALL"] == f"git+{ROOT.as_uri()}"
    runner = Runner(tmp_path / "run", install=True)
    env = {"M2M_INSTALL": f"git+{source.path.as_uri()}@{commit}", "PIP_NO_INDEX": "1"}
    job = runner.new_job("job", {"github": {}}, env)
    (job.workspace / "venv.py").write_text("raise SystemExit('code of the repository was run')")
    [install] = [step for step in parsed["jobs"]["publish"]["steps"] if step.get("name") == "Install m2m"]
    job.context["steps"]["python"] = {"outputs": {"python-path": sys.executable}}
    runner.run_steps(job, [install, {"run": "m2m"}], {})
    assert not job.failed and job.log.endswith("the stand-in\n"), job.log


def test_the_action_reports_breaks(tmp_path, workflow, downstream, commits):
    if os.geteuid() == 0:
        os.chown(downstream.path, 1234, -1)  # as in a container
        assert "add it to git's `safe.directory`" in " ".join(downstream.m2m("analyze").stderr.split())
    job = Runner(tmp_path / "run").run_action(ROOT, downstream.path, {})
    assert job.failed, job.log
    assert job.outputs.items() >= {"result": "broken", "breaks": "1", "to": commits[1], "commits": "1"}.items()
    assert "::error file=plugin/__init__.py,line=5," in job.log
    assert json.loads(Path(job.outputs["report"]).read_text())["command"] == "analyze"


def test_the_action_opens_a_pull_request_and_may_pass_with_breaks(tmp_path, workflow, downstream, github):
    inputs = {"command": "advance", "args": "--no-tests\n--pr", "token": github.token, "fail-on-break": "false"}
    job = Runner(tmp_path / "run").run_action(ROOT, downstream.path, inputs)
    assert (job.failed, job.outputs["pr-number"], len(github.pulls)) == (False, "1", 1), job.log


def test_the_action_fails_on_bad_input_whatever_it_is_told(tmp_path, workflow, downstream):
    job = Runner(tmp_path / "run").run_action(ROOT, downstream.path, {"to": "a; true", "fail-on-break": "false"})
    assert job.failed and "not a valid ref" in job.log
