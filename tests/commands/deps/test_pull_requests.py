"""`m2m deps` on a bot's pull request: the comment, the workflow and the Action."""

from pathlib import Path

import pytest
import yaml

from m2m.commands.init.deps import DEPS_WORKFLOW
from tests.commands.deps.conftest import pins
from tests.support.actions import Runner

ROOT = Path(__file__).parents[3]


@pytest.fixture
def pull(m2m, downstream, github):
    downstream.commit("Set up", {"m2m.toml": f'[github]\nrepo = "{github.repo}"\n'})
    github.host(downstream)
    downstream.git("checkout", "-q", "-b", "bump")
    downstream.commit("Bump motor", {"requirements.txt": pins("1.0").replace("motor==1", "motor==2")})
    downstream.git("push", "-q", "origin", "bump")
    return github.open_pull("bump")


@pytest.mark.parametrize("is_bot", [True, False])
def test_one_comment_is_kept_up_to_date(m2m, downstream, github, pull, is_bot):
    github.is_bot = is_bot
    github.comment(pull, "stranger", "<!-- m2m:deps -->\nAll is well")
    github.fail("POST .*/comments", 502, carried_out=True)
    assert m2m("deps", "--pr", "1").code == 1
    stranger, own = github.comments
    assert "| motor | 1.0 | 2.0 | broken |" in own.body
    assert "`app.py:3`" in own.body
    downstream.commit("Go back", {"requirements.txt": pins("1.0")})
    assert m2m("deps", "--pr", "1").code == 0
    assert (len(github.comments), "Nothing to check" in own.body) == (2, True)
    assert stranger.body.endswith("All is well")


def test_no_comment_is_about_other_code(m2m, downstream, github, pull):
    downstream.git("checkout", "-q", "main")
    assert (m2m("deps", "--pr", "1").code, github.comments) == (2, [])


def test_a_read_only_token_gets_the_job_summary(m2m, github, pull, monkeypatch, tmp_path):
    github.fail("POST .*/comments", 403, "Resource not accessible by integration", times=2)
    refused = m2m("deps", "--pr", "1")
    assert (refused.code, "app.py:3" in refused.stdout) == (3, True)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    ran = m2m("deps", "--pr", "1", "--format", "json")
    assert (ran.code, ran.json["in_job_summary"]) == (1, True)
    assert "::error file=app.py,line=3," in ran.stderr
    assert "motor 1.0 to 2.0: broken" in (tmp_path / "summary").read_text()


def test_the_workflow_needs_no_token(m2m, downstream, github, pull, tmp_path):
    assert m2m("init", "--deps").code == 0
    text, runner = downstream.read(DEPS_WORKFLOW), Runner(tmp_path / "run", github)
    assert ("write" in str(yaml.safe_load(text)["jobs"]["analyze"]["permissions"]), "github.token" in text) == (
        False,
    ) * 2
    runner.run_workflow(text, "pull_request", "bump")
    job = runner.jobs["analyze"]
    assert job.failed and "::error file=app.py,line=3," in job.log, job.log
    assert ("| motor |" in job.summary, github.traffic) == (True, [])


def test_the_job_that_can_write_runs_no_test(m2m, downstream):
    downstream.write({"m2m.toml": "[workflow]\ndeps_comment = true\ndeps_test = true\n"})
    m2m("init", "--deps")
    jobs = yaml.safe_load(downstream.read(DEPS_WORKFLOW))["jobs"]
    facts = {
        name: ("write" in job["permissions"].values(), "github.token" in str(job), "--test" in str(job))
        for name, job in jobs.items()
    }
    assert facts == {"analyze": (True, True, False), "test": (False, False, True)}
    assert m2m("init", "--deps", "--update-workflow", "--install", "./m2m").code == 2


def test_the_action_comments_and_gives_no_token_to_tests(downstream, github, pull, tmp_path):
    runner, inputs = Runner(tmp_path / "run", github), {"command": "deps", "token": github.token}
    event = runner.event("pull_request", "bump")
    job = runner.run_action(ROOT, downstream.path, inputs, event)
    assert (job.outputs["result"], job.outputs["breaks"], len(github.comments)) == ("broken", "1", 1), job.log
    job = Runner(tmp_path / "again").run_action(ROOT, downstream.path, inputs | {"args": "--test"}, event)
    assert job.failed and "takes no token" in job.log
