"""`m2m describe --pr N`."""

BRANCH = "m2m/advance"


def test_a_persons_pr_gets_the_table_and_nothing_else_changes(bot, github):
    tip = github.push("mine", "Bump", {"anchor.txt": bot.targets[2], "plugin/extra.py": "A = 1\n"})
    pull = github.open_pull("mine", "My title", "My text")
    ran = bot.m2m("describe", "--pr", 1)
    assert (ran.code, "Updated PR #1" in ran.stderr) == (0, True)
    assert pull.body.startswith("My text\n\n*Start of m2m's report (describe")
    assert "plugin/extra.py" in pull.body
    assert bot.checkout.git("status", "--short") == ""

    pull.body += "\n\nMore of mine"
    person = github.clone("mine")
    person.write({"private.env": "KEY=1"})
    assert "Nothing was sent" in bot.m2m("describe", "--pr", 1, checkout=person).stderr
    person.write({"plugin/__init__.py": "import lib\n\nSPEED = 2\n"})
    assert "does not hold all of it" in bot.m2m("describe", "--pr", 1, checkout=person).stderr
    assert "plugin/__init__.py" in pull.body
    assert (pull.body.count("Start of m2m"), pull.body.endswith("More of mine")) == (1, True)
    assert (pull.title, pull.draft, github.tip("mine")) == ("My title", False, tip)
    assert github.writes == ["PATCH /pulls/1"] * 2


def test_it_makes_no_pr_the_bots_and_takes_none_from_it(bot, github):
    github.push(BRANCH, "Mine", {"anchor.txt": bot.targets[1]})
    github.open_pull(BRANCH)
    assert bot.m2m("describe", "--pr", 1).code == 0
    bot.night(1, expect=3)
    github.close(bot.pull)
    bot.night(1)
    assert bot.m2m("describe", "--pr", 2).code == 0
    assert "Updated PR #2" in bot.night(2).stdout


def test_a_missing_or_closed_pr_is_bad_input(bot, github):
    github.push("mine", "Mine", {"a.txt": "a"})
    github.close(github.open_pull("mine"))
    for number, said in ((1, "is closed"), (2, "has no PR #2")):
        ran = bot.m2m("describe", "--pr", number)
        assert (ran.code, said in ran.stderr) == (2, True)
    assert github.writes == []
