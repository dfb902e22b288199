"""`test plan --pr`, `run`, `collect` and `publish`, each in a checkout of its own, as the workflow runs them."""

BRANCH = "m2m/advance"


def test_a_matrix_tests_and_publishes_peoples_fixes_without_checking_them_out_beside_the_token(bot, github, tmp_path):
    bot.night(3, expect=1)
    fix = github.push(BRANCH, "Go faster", {"plugin/__init__.py": "import lib\n\nSPEED = 2\n"})
    plan, results, last = tmp_path / "plan", tmp_path / "results", github.clone()

    steps = [
        bot.m2m("test", "plan", "--pr", "--out", plan, checkout=github.clone()),
        bot.m2m("test", "run", "--plan", plan, "--out", results, checkout=github.clone()),
        bot.m2m("test", "collect", "--plan", plan, results, checkout=last),
        bot.m2m("publish", checkout=last),
    ]

    assert [step.code for step in steps] == [0, 0, 0, 0], steps
    assert (bot.holds(fix), bot.pull.draft) == (True, False)
    assert "SPEED = 1" in last.read("plugin/__init__.py")


def test_publishing_an_old_run_again_does_not_move_the_pull_request_back(bot, github):
    old, newer = github.clone(), github.clone()
    for target, checkout in ((1, old), (3, newer)):
        assert bot.m2m("test", "plan", "--pr", "--to", bot.targets[target], checkout=checkout).code == 0
        bot.m2m("test", "collect", checkout=checkout)
    bot.night(2)
    tip, body = bot.tip, bot.pull.body

    again = bot.m2m("publish", "--format", "json", checkout=old)
    assert (again.json["action"], bot.tip, bot.pull.body) == ("superseded", tip, body)
    assert f"moved the PR to {bot.targets[2][:10]}" in again.stderr

    assert bot.m2m("publish", "--format", "json", checkout=newer).json["action"] == "updated"
    bot.night(1)  # A new run may go back on purpose.
    assert bot.read("anchor.txt") == bot.targets[1]
