"""What goes into the commit, the settings, and bad input."""

import pytest

from m2m.project.state import durations, store

BRANCH = "m2m/advance"


def test_the_settings_shape_the_commit_and_the_pr(bot, github):
    bot.configure(
        'branch = "bots/lib"\ntitle_prefix = "[Misc]"\nlabels = ["ready"]\nreviewers = ["octocat", "acme/core"]\n'
        'author = "Plugin Bot <bot@example.invalid>"\nsign_off = true\n'
    )
    bot.night(1)
    pull = bot.pull
    assert (pull.branch, pull.labels, pull.reviewers) == ("bots/lib", ["ready"], ["octocat", "team:core"])
    assert pull.title.startswith("[Misc] Advance lib")
    facts = github.git("log", "-1", "--format=%an%n%s%n%(trailers:key=Signed-off-by)", "bots/lib").splitlines()
    assert facts == ["Plugin Bot", pull.title, "Signed-off-by: Plugin Bot <bot@example.invalid>"]
    pull.labels.clear()
    bot.night(2)
    assert pull.labels == []


def test_a_fork_takes_the_push(bot, github):
    github.add_repository("bot/plugin")
    bot.configure('fork = "bot/plugin"\n')
    bot.checkout.git("remote", "set-url", "origin", f"{github.url}/acme/plugin.git")
    bot.advance(1, "--pr")
    bot.advance(2, "--pr")
    [pull] = github.pulls
    assert (pull.source, bot.tip) == ("bot/plugin", None)
    assert github.git("show", f"{BRANCH}:anchor.txt", repo="bot/plugin") == bot.targets[2]


def test_a_shallow_checkout_finds_peoples_commits(bot, github, tmp_path):
    bot.night(1)
    fix = github.push(BRANCH, "Fix", {"fix.txt": "x"})
    github.push("main", "Other work", {"other.txt": "x"})
    bot.checkout.git("clone", "-q", "--depth=1", github.bare.as_uri(), str(tmp_path / "shallow"))
    bot.checkout.path = tmp_path / "shallow"
    bot.advance(2, "--pr")
    assert (bot.holds(fix), bot.read("other.txt")) == (True, "x")


def test_a_dry_run_shows_what_would_be_sent_and_needs_no_token(bot, github):
    shown = bot.advance(1, "--pr", "--dry-run").stdout
    assert "Would open a PR against main in acme/plugin" in shown
    assert bot.checkout.git("status", "--short") == ""
    assert bot.m2m("publish").code == 2
    bot.advance(1, "--no-tests")
    bot.monkeypatch.delenv("GITHUB_TOKEN")
    planned = bot.m2m("publish", "--dry-run", "--format", "json").json
    assert (planned["action"], planned["draft"], planned["pr"]) == ("created", True, None)
    assert bot.targets[1] in planned["body"]
    assert bot.checkout.git("show", f"{planned['commit']}:anchor.txt") == bot.targets[1]
    assert (bot.tip, github.writes) == (None, [])


def test_only_what_the_run_saw_and_git_knows_is_published(bot, github):
    bot.checkout.write({"private.env": "KEY=1", "plugin/added.py": "A = 1\n"})
    bot.checkout.git("add", "plugin/added.py")
    bot.advance(1)
    bot.checkout.write({"plugin/__init__.py": "edited after the run"})
    before = bot.checkout.git("status", "--short")
    ran = bot.m2m("publish")
    assert "Untracked files are not published: private.env" in ran.stderr
    changed = github.git("diff", "--name-only", "main", BRANCH).split()
    assert changed == [".m2m/verified.json", "anchor.txt", "plugin/added.py"]
    assert ("private.env" in bot.pull.body, bot.pull.draft) == (False, False)
    assert bot.checkout.git("status", "--short") == before


def test_tests_that_saw_an_untracked_module_verify_nothing(bot):
    bot.checkout.write({"plugin/forgotten.py": "A = 1\n"})
    bot.advance(1)
    bot.m2m("publish")
    assert (bot.read("plugin/forgotten.py"), bot.pull.draft) == (None, True)
    bot.advance(1, "--pr")
    assert "forgotten" not in bot.checkout.git("ls-tree", "-r", bot.tested[-1])
    assert not bot.pull.draft


def test_a_report_can_be_published_from_another_checkout(bot, github, tmp_path):
    bot.advance(1, "--out", tmp_path / "plain")
    assert bot.m2m("publish", "--out", tmp_path / "plain", checkout=github.clone()).code == 0
    assert bot.read("anchor.txt") == bot.targets[1]
    bot.checkout.write({"plugin/__init__.py": "SPEED = 9\n"})
    bot.advance(2, "--out", tmp_path / "edited")
    ran = bot.m2m("publish", "--out", tmp_path / "edited", checkout=github.clone())
    assert (ran.code, "does not have the files" in ran.stderr) == (2, True)


def test_tests_of_the_branch_see_ignored_files_and_submodules(bot, github, upstream):
    bot.checkout.git("clone", "-q", str(upstream.path), "vendored")
    bot.checkout.commit("Vendor", {".gitignore": "*.so\ndata/\n", "plugin/fast.so": "x", "data/deep/a.bin": "x"})
    bot.checkout.git("push", "-q", "origin", "main")
    github.push(BRANCH, "Fix", {"fix.txt": "x"})
    wanted, seen = ["fix.txt", "plugin/fast.so", "data/deep/a.bin", "vendored/lib/__init__.py"], []
    bot.during_tests = lambda root: seen.extend(path for path in wanted if (root / path).is_file())
    bot.advance(1, "--pr")
    assert (seen, bot.pull.draft) == (wanted, False)
    assert github.git("diff", "--name-only", "main", BRANCH).split() == [".m2m/verified.json", "anchor.txt", "fix.txt"]
    assert (bot.checkout.path / "data/deep/a.bin").exists()


def test_durations_go_along_and_cause_no_push_of_their_own(bot):
    for seconds in (1, 2):
        bot.advance(1)
        measured = durations.Durations(seconds={"tests/test_plugin.py": seconds})
        store.save(bot.checkout.path / ".m2m" / durations.FILE, measured)
        assert bot.m2m("publish", "--format", "json").json["pushed"] == (seconds == 1)
    assert '"tests/test_plugin.py": 1' in bot.read(".m2m/durations.json")
    assert not bot.pull.draft


def test_no_hook_of_the_checkout_runs(bot):
    log, hooks = bot.checkout.path / ".git/hooks.log", bot.checkout.path / ".git/hooks"
    events = ("pre-commit", "pre-push", "commit-msg", "post-checkout", "post-index-change", "reference-transaction")
    for name in (*events, "monitor", "named"):
        bot.checkout.write({f".git/hooks/{name}": f"#!/bin/sh\necho {name} >> {log}\nexit 1\n"})
        (hooks / name).chmod(0o755)
    bot.checkout.git("config", "core.fsmonitor", str(hooks / "monitor"))
    bot.checkout.git("config", "hook.named.command", str(hooks / "named"))  # Only a recent git knows these.
    for event in events:
        bot.checkout.git("config", "--add", "hook.named.event", event)
    bot.checkout.git("config", "user.name", "Local")
    bot.checkout.git("config", "user.email", "local@example.invalid")
    bot.advance(1, "--pr")
    assert bot.github.git("log", "-1", "--format=%an", BRANCH) == "Local"
    assert not log.exists(), log.read_text()


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ('branch = "main"', "github.branch"),
        ('branch = "a..b"', "github.branch"),
        ('base = "gone"', "github.base"),
        ('author = "nobody"', "github.author"),
        ('fork = "bot/plugin"', "github.push_remote"),
        ('push_remote = "--all"', "github.push_remote"),
        ("", "GITHUB_TOKEN"),
    ],
)
def test_bad_settings_are_refused_before_anything_changes(bot, github, setting, named):
    bot.checkout.commit("Configure", {"m2m.toml": bot.checkout.read("m2m.toml") + setting})
    if not setting:
        bot.monkeypatch.delenv("GITHUB_TOKEN")
    assert named in bot.advance(1, "--pr", expect=2).stderr
    assert (bot.checkout.git("status", "--short"), bot.tip, github.writes) == ("", None, [])


def test_the_json_of_advance_names_the_pull_request(bot):
    assert bot.advance(1, "--format", "json").json["pr"] is None
    report = bot.night(1, "--format", "json").json
    assert report["pr"] == bot.pull.number and report["url"].endswith("/acme/plugin/pull/1")
