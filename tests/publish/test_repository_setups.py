"""Publishing where the checkout or the repository on GitHub is not the plain one."""

import subprocess

import pytest

from m2m.project import Project

BRANCH = "m2m/advance"
MARKED = "<<<<<<< ours\na: 1\n=======\na: 2\n>>>>>>> theirs\n"


def test_a_conflict_in_the_index_is_never_published(bot, github):
    bot.checkout.commit("Add data", {"data.bin": b"\0a"})
    bot.checkout.git("checkout", "-qb", "side")
    bot.checkout.commit("Theirs", {"data.bin": b"\0b"})
    bot.checkout.git("checkout", "-q", "main")
    bot.checkout.commit("Ours", {"data.bin": b"\0c"})
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.invalid"]
    subprocess.run(["git", *identity, "merge", "side"], cwd=bot.checkout.path, capture_output=True)
    assert "unresolved conflict in data.bin" in bot.advance(1, "--pr", expect=2).stderr
    assert bot.tested == []
    bot.advance(1)
    assert (bot.m2m("publish").code, bot.tip) == (2, None)


def test_conflict_markers_that_a_run_saw_are_never_published(bot, github):
    bot.checkout.commit("Add files", {"deploy.yml": "a: 0\n", "sample.txt": MARKED})
    bot.checkout.write({"deploy.yml": MARKED, "sample.txt": f"{MARKED}more\n"})
    assert "conflict markers in deploy.yml." in bot.advance(1, "--pr", expect=2).stderr
    bot.advance(1)
    bot.checkout.write({"deploy.yml": "a: 3\n"})
    assert (bot.m2m("publish").code, bot.tip) == (2, None)
    bot.advance(1, "--pr")
    assert bot.read("deploy.yml") == "a: 3"


@pytest.mark.parametrize("name", ["acme/addon", "foundation/plugin"])
def test_a_renamed_or_transferred_repository_keeps_its_pull_request(bot, github, name):
    bot.night(1)
    github.rename(name)
    assert f"is now {name}" in bot.night(2).stderr
    assert len(github.pulls) == 1 and bot.targets[2] in bot.pull.body
    assert bot.m2m("describe", "--pr", "1").code == 0


def test_the_base_is_the_remotes_default_branch_though_there_is_a_main(bot, github):
    github.push("develop", "Develop", {"more.txt": ""})
    github.git("symbolic-ref", "HEAD", "refs/heads/develop")
    checkout = github.clone("develop")
    checkout.git("update-ref", "--no-deref", "-d", "refs/remotes/origin/HEAD")  # A recent git's fetch writes it.
    assert Project.open(checkout.path).base_branch == "develop"
    # With only `main` fetched, nothing in the checkout casts doubt on it.
    checkout.git("update-ref", "-d", "refs/remotes/origin/develop")
    bot.advance(1, "--pr", checkout=checkout)
    assert bot.pull.base == "develop"


def test_commits_are_signed_if_git_is_set_up_to(bot, github, tmp_path):
    github.require_signatures()
    assert "sign_with_api" in bot.advance(1, "--pr", expect=3).stderr
    bot.checkout.git("config", "commit.gpgSign", "true")
    bot.checkout.git("config", "gpg.program", "false")
    assert "signing key" in bot.m2m("publish").stderr
    gpg = tmp_path / "gpg"
    gpg.write_text("#!/bin/sh\ncat > /dev/null\nprintf '\\n[GNUPG:] SIG_CREATED D\\n' >&2\necho signature\n")
    gpg.chmod(0o755)
    bot.checkout.git("config", "gpg.program", str(gpg))
    assert bot.m2m("publish").code == 0
    assert "gpgsig signature" in github.git("cat-file", "commit", BRANCH)


def test_github_signs_the_commits_of_a_bot(bot, github):
    bot.configure("sign_with_api = true\n")
    github.is_bot = False
    assert "did not sign" in bot.night(1).stderr
    github.is_bot = True
    bot.night(1)
    assert "gpgsig" in github.git("cat-file", "commit", BRANCH)
    fix = github.push(BRANCH, "A fix", {"fix.txt": ""})
    github.push("main", "Other work", {"other.txt": ""})
    github.require_signatures()
    bot.night(2)
    assert bot.holds(fix) and bot.holds("main") and bot.read("anchor.txt") == bot.targets[2]
    assert github.git("for-each-ref", "refs/m2m") == ""


def test_the_link_to_a_workflow_run_alone_is_not_worth_an_edit(bot, github, monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://github.example.invalid")
    monkeypatch.setenv("GITHUB_REPOSITORY", github.repo)
    for run, target, linked in [(7, 1, 7), (8, 1, 7), (9, 2, 9)]:
        monkeypatch.setenv("GITHUB_RUN_ID", str(run))
        bot.night(target)
        assert f"(https://github.example.invalid/acme/plugin/actions/runs/{linked})" in bot.pull.body
