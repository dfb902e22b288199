"""One rolling PR, night after night, with people working on it in between."""

import json
import sys

import pytest

BRANCH = "m2m/advance"
FIX = {"plugin/__init__.py": "import lib\n\nSPEED = 2\n"}


def test_the_first_run_opens_a_pr_and_the_same_inputs_change_nothing(bot, github):
    head = bot.checkout.git("rev-parse", "HEAD")
    assert "Opened PR #1" in bot.advance(1, "--pr").stdout
    assert (bot.pull.title, bot.pull.draft) == (f"Advance lib to {bot.targets[1][:10]}", False)
    assert "**Verified.**" in bot.pull.body
    assert "<!--" not in bot.pull.body
    assert github.git("diff", "--name-only", "main", BRANCH).split() == [".m2m/verified.json", "anchor.txt"]
    assert bot.read("anchor.txt") == bot.targets[1]
    assert github.git("log", "-1", "--format=%an %cn %P", BRANCH) == f"m2m m2m {head}"
    assert bot.checkout.git("status", "--short", "--branch") == "## main...origin/main\n M anchor.txt"
    tip = bot.tip
    bot.monkeypatch.setenv("GIT_COMMITTER_DATE", "2040-01-01T00:00:00Z")
    assert bot.m2m("publish", "--format", "json").json["action"] == "unchanged"
    bot.night(1)
    assert (bot.tip, github.writes) == (tip, ["POST /pulls"])


def test_a_newer_target_updates_the_pr_and_keeps_peoples_text(bot, github):
    bot.night(1, "--no-tests")
    assert bot.pull.draft
    # GitHub's editor saves with CRLF.
    bot.pull.body = f"Above, é.\n\n{bot.pull.body}\n<!-- bot -->\nBelow.".replace("\n", "\r\n")
    bot.pull.title = f"[WIP] {bot.pull.title}"
    bot.night(1, "--no-tests")
    assert github.writes == ["POST /pulls"]
    newer_base = github.push("main", "Other work", {"other.txt": "x"})
    bot.night(2)
    [pull] = github.pulls
    assert pull.body.startswith("Above, é.\r\n\r\n*Start of m2m")
    assert pull.body.endswith("report.*\r\n<!-- bot -->\r\nBelow.")
    assert (pull.title, pull.draft) == (f"[WIP] Advance lib to {bot.targets[2][:10]}", False)
    assert bot.targets[1] not in pull.body
    assert (len(bot.subjects()), bot.holds(newer_base), bot.read("anchor.txt")) == (1, True, bot.targets[2])


def test_peoples_fixes_are_kept_and_tested(bot, github):
    bot.night(1)
    bot.night(3, expect=1)
    assert bot.pull.draft
    fix = github.push(BRANCH, "Go faster", {**FIX, "plugin/new.py": "NEW = 1\n"})
    newer_base = github.push("main", "Other work", {"other.txt": "x"})
    checkout = github.clone()
    bot.advance(3, "--pr", checkout=checkout)
    assert (bot.holds(fix), bot.holds(newer_base), bot.pull.draft) == (True, True, False)
    changed = checkout.git("diff", "--name-only", bot.tested[-1], bot.tip)
    assert changed == ".m2m/verified.json"
    assert checkout.git("status", "--short") == "M anchor.txt"
    tip, writes = bot.tip, github.writes
    bot.night(3)
    assert (bot.tip, github.writes) == (tip, writes)


def test_a_run_that_did_not_see_peoples_commits_keeps_them_and_claims_nothing(bot, github):
    bot.night(1)
    fix = github.push(BRANCH, "Go faster", FIX)
    bot.advance(2)
    ran = bot.m2m("publish")
    assert (ran.code, bot.holds(fix), bot.pull.draft, bot.read("anchor.txt")) == (0, True, True, bot.targets[2])
    assert "SPEED = 2" in bot.read("plugin/__init__.py")
    assert "**Not verified" in bot.pull.body
    assert "differs from what this run checked, in `plugin/__init__.py`" in bot.pull.body
    assert json.loads(bot.read(".m2m/verified.json"))["last"]["result"] != "verified"


def test_a_fix_that_is_taken_back_during_the_tests_stays_taken_back(bot, github):
    bot.night(1)
    github.push(BRANCH, "Try this", {"try.txt": "x"})
    bot.during_tests = lambda root: github.push(BRANCH, "Take it back", {"try.txt": None})
    bot.night(2)
    assert (bot.read("try.txt"), bot.subjects()[1], bot.pull.draft) == (None, "Take it back", True)


def test_an_amended_commit_of_m2ms_is_work_too(bot, github):
    bot.night(1)
    person = github.clone(BRANCH)
    person.write(FIX)
    person.git("commit", "-qa", "--amend", "--no-edit")
    person.git("push", "-qf", "origin", BRANCH)
    bot.night(3)
    assert bot.holds(person.git("rev-parse", "HEAD"))


def test_local_edits_are_published_can_be_edited_again_and_outlive_the_night(bot):
    for speed in (2, 3):
        bot.checkout.write({"plugin/__init__.py": f"import lib\n\nSPEED = {speed}\n"})
        bot.advance(1, "--pr")
    bot.checkout.write({"plugin/__init__.py": "import lib\n\nSPEED = 4\n"})
    bot.advance(1)
    with bot.monkeypatch.context() as patch:
        patch.setattr("m2m.git.remote.Remote.push", lambda *args: sys.exit(9))
        assert bot.m2m("publish").code == 9
    assert bot.m2m("publish").code == 0
    assert not bot.pull.draft
    bot.night(3)
    assert "SPEED = 4" in bot.read("plugin/__init__.py")


def test_a_person_can_run_it_on_the_bots_branch(bot, github):
    bot.night(3, expect=1)
    person = github.clone(BRANCH)
    fix = person.commit("Go faster", FIX)
    assert "includes 1 commit that only this checkout had" in bot.advance(3, "--pr", checkout=person).stderr
    assert (bot.holds(fix), bot.pull.draft, len(github.pulls)) == (True, False, 1)


def test_an_edit_beside_the_anchor_is_no_conflict(bot, github):
    settings = bot.checkout.read("m2m.toml").replace('"anchor.txt"', "'Dockerfile'\npattern = 'LIB=(\\w+)'")
    github.push("main", "Pin", {"m2m.toml": settings, "Dockerfile": f"FROM a\nARG LIB={bot.targets[0]}\nRUN b\n"})
    bot.night(1)
    github.push(BRANCH, "Edit", {"Dockerfile": f"FROM a\nARG LIB={bot.targets[1]}\nRUN c\n"})
    github.push("main", "Other work", {"other.txt": "x"})
    bot.night(2)
    assert bot.read("Dockerfile") == f"FROM a\nARG LIB={bot.targets[2]}\nRUN c"


@pytest.mark.parametrize("path", ["plugin/__init__.py", "anchor.txt"])
def test_a_conflict_stops_the_run_and_saves_its_report(bot, github, tmp_path, path):
    bot.night(1)
    theirs = github.push(BRANCH, "Theirs", {path: FIX.get(path, bot.targets[3])})
    github.push("main", "Ours", {"plugin/__init__.py": "import lib\n\nSPEED = 5\n"})
    ran = bot.night(2, "--out", tmp_path / "out", expect=3)
    assert "conflict" in ran.stderr
    assert path in ran.stderr
    assert (bot.tip, github.writes) == (theirs, ["POST /pulls"])
    assert (tmp_path / "out/report.json").exists()


@pytest.mark.parametrize("squash", [True, False])
def test_after_a_merge_it_starts_afresh(bot, github, squash):
    bot.night(1)
    github.push(BRANCH, "Go faster", FIX)
    github.merge(bot.pull, squash=squash)
    github.push("main", "Faster still", {"plugin/__init__.py": "import lib\n\nSPEED = 3\n"})
    bot.night(2)
    assert ([pull.state for pull in github.pulls], len(bot.subjects())) == (["closed", "open"], 1)


def test_a_commit_pushed_after_the_merge_is_kept(bot, github):
    bot.night(1)
    github.merge(bot.pull)
    late = github.push(BRANCH, "Too late for that PR", FIX)
    bot.night(3)
    assert (bot.holds(late), bot.pull.number, bot.read("anchor.txt")) == (True, 2, bot.targets[3])


def test_a_checkout_from_before_the_merge_publishes_nothing(bot, github):
    bot.advance(1, "--pr")
    github.merge(bot.pull)
    assert bot.m2m("publish", "--format", "json").json["action"] == "up-to-date"
    assert "Pull main" in bot.advance(2, "--pr", expect=3).stderr
    assert github.writes == ["POST /pulls"]


def test_a_closed_pr_is_not_opened_again_for_its_target(bot, github):
    bot.night(1)
    fix = github.push(BRANCH, "Go faster", FIX)
    github.close(bot.pull)
    assert "closed unmerged" in bot.night(1).stdout
    assert (bot.tip, github.writes) == (fix, ["POST /pulls"])
    bot.night(2)
    assert ([pull.state for pull in github.pulls], bot.holds(fix)) == (["closed", "open"], True)


def test_a_pr_that_the_base_has_overtaken_is_closed(bot, github):
    bot.night(1)
    bot.night(0)
    assert bot.pull.state == "open"
    github.push("main", "Bump by hand", {"anchor.txt": bot.targets[2]})
    assert "Closed PR #1" in bot.night(2).stdout
    assert bot.pull.state == "closed"


def test_a_persons_pr_on_the_bots_branch_is_left_alone(bot, github):
    theirs = github.push(BRANCH, "Mine", FIX)
    github.open_pull(BRANCH, body="My own bump")
    assert "PR #1" in bot.night(1, expect=3).stderr
    assert (bot.tip, github.writes) == (theirs, [])


def test_a_marked_pr_from_another_repository_or_branch_is_not_taken_for_m2ms(bot, github):
    bot.night(1)
    marked = bot.pull.body
    github.close(bot.pull)
    for name in ("stranger/plugin", "acme/copy"):
        github.git("push", str(github.add_repository(name)), BRANCH)
        github.open_pull(BRANCH, body=marked, source=name)
    github.push("other", "Mine", FIX)
    github.open_pull("other", body=marked)
    bot.night(2)
    assert (bot.pull.number, github.writes) == (5, ["POST /pulls"] * 2)
