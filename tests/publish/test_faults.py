"""Refusals, races and kills. Retries of single requests are in tests/forge."""

import subprocess
import sys

import pytest

from tests.support.github import TOKEN

BRANCH = "m2m/advance"


def test_a_run_that_pushed_and_could_not_open_the_pr_is_finished_by_the_next(bot, github, tmp_path):
    github.fail("POST", 403, "GitHub Actions is not permitted to create or approve pull requests.")
    ran = bot.night(1, "--out", tmp_path / "out", "--format", "json", expect=3)
    assert "Settings > Actions > General" in ran.stderr
    assert ran.json["verified"]
    assert (tmp_path / "out/pr-body.md").exists()
    pushed = bot.tip
    bot.monkeypatch.setenv("GIT_COMMITTER_DATE", "2040-01-01T00:00:00Z")
    bot.night(1)
    assert (github.head_of(bot.pull), len(github.pulls)) == (pushed, 1)


def test_a_refusal_before_the_run_does_not_cost_its_report(bot, github):
    github.fail("GET", 401, "Bad credentials")
    assert "GITHUB_TOKEN is wrong" in bot.advance(1, "--pr", expect=3).stderr
    assert bot.tip is None
    assert bot.m2m("publish").code == 0
    assert not bot.pull.draft


def test_a_lost_race_for_the_branch_stops_cleanly(bot, github):
    bot.night(1)
    bot.advance(2, "--no-tests")
    body = bot.pull.body
    github.after("POST /graphql", lambda: github.push(BRANCH, "Just in time", {"mine.txt": "x"}))
    ran = bot.m2m("publish")
    assert (ran.code, bot.subjects()[0], bot.pull.body) == (3, "Just in time", body)
    assert "Someone else pushed" in ran.stderr
    assert bot.m2m("publish").code == 0
    assert (bot.read("mine.txt"), bot.read("anchor.txt")) == ("x", bot.targets[2])


def test_text_that_is_written_during_the_run_is_kept(bot, github):
    bot.night(1)
    bot.advance(2, "--no-tests")
    github.after("POST /graphql", lambda: setattr(bot.pull, "body", bot.pull.body + "\n\nJust in time"))
    assert bot.m2m("publish").code == 0
    assert bot.pull.body.endswith("Just in time")
    assert bot.targets[2] in bot.pull.body


@pytest.mark.parametrize(
    ("said", "remedy"),
    [
        ("refusing to allow a GitHub App to update workflow ci.yml without `workflows` permission", "personal token"),
        ("error: GH006: Protected branch update failed", "github.branch"),
    ],
)
def test_a_refused_push_names_its_remedy(bot, github, said, remedy):
    hook = github.bare / "hooks/pre-receive"
    hook.parent.mkdir()
    hook.write_text(f"#!/bin/sh\necho '{said}' >&2\nexit 1\n")
    hook.chmod(0o755)
    assert remedy in bot.advance(1, "--pr", expect=3).stderr
    assert github.writes == []


def test_a_body_that_github_did_not_keep_is_an_error(bot, github):
    bot.night(1)
    bot.pull.body += "\n" + "x" * 65_536
    assert "did not keep the new body" in bot.night(2, expect=3).stderr


def test_optional_requests_that_fail_are_notices(bot, github):
    bot.configure('labels = ["a"]\nreviewers = ["octocat"]\n')
    github.fail("/labels|/requested_reviewers|/graphql", 404, "Not Found", times=9)
    notices = bot.night(1, "--no-tests").stderr + bot.night(2).stderr
    for what in ("add the labels", "ask for reviews", "mark PR #1 as ready"):
        assert f"could not {what}" in notices
    writes = github.writes
    bot.night(2)
    assert (github.writes, bot.read("anchor.txt")) == (writes, bot.targets[2])


def test_the_token_reaches_git_and_is_left_nowhere(bot, github, tmp_path):
    # actions/checkout leaves a header of its own behind.
    checkout = github.clone()
    url = f"{github.url}/{github.repo}.git"
    checkout.git("remote", "set-url", "origin", url)
    checkout.git("config", f"http.{github.url}/.extraheader", "Authorization: Basic c3RhbGU=")
    for name in ("GIT_TRACE", "GIT_TRACE_CURL"):
        bot.monkeypatch.setenv(name, str(tmp_path / "trace"))
    ran = bot.advance(1, "--pr", checkout=checkout)
    assert bot.read("anchor.txt") == bot.targets[1]
    assert "git push" in (tmp_path / "trace").read_text()
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    for secret in (TOKEN, "eC1hY2Nlc3MtdG9rZW46"):  # The second is how git's header begins.
        assert not any(secret.encode() in data for data in [*written, (ran.stdout + ran.stderr).encode()])


def kill_publish(bot, request):
    """Run `m2m publish`, and kill it once GitHub has carried out the request and before it answers."""
    process = subprocess.Popen([sys.executable, "-P", "-m", "m2m", "publish"], cwd=bot.checkout.path)
    bot.github.after(request, process.kill)
    assert process.wait() < 0


def test_a_kill_after_the_creation_loses_no_label(bot, github):
    bot.configure('labels = ["a"]\nreviewers = ["octocat"]\n')
    bot.advance(1)
    kill_publish(bot, "POST .*/pulls")
    assert bot.m2m("publish").code == 0
    [pull] = github.pulls
    assert (pull.labels, pull.reviewers, "yet to add" in pull.body) == (["a"], ["octocat"], False)


def test_a_kill_never_leaves_unverified_code_in_a_ready_pr(bot, github):
    bot.night(1)
    bot.advance(3, expect=1)
    kill_publish(bot, r"GET .*/pulls/1")
    assert (bot.read("anchor.txt"), bot.pull.draft) == (bot.targets[3], True)
    assert bot.m2m("publish").code == 1
    assert bot.targets[3] in bot.pull.body
