"""The pull requests of several upstreams, one of them from the package index."""

from tests.support.index import serve_index
from tests.support.packages import publish


def test_each_upstream_has_its_own_pull_request(bot, github, monkeypatch):
    bot.checkout.write({"requirements.txt": "oil==1.0\n"})
    bot.configure('[upstreams.oil]\nrepo = "pypi:oil"\n')

    def night(*args):
        done = bot.m2m("advance", "--pr", "--no-tests", "--name", "oil", *args, checkout=github.clone())
        assert done.code == 0, done.stderr

    bot.night(1)
    with serve_index(monkeypatch) as index:
        for version in ("1.0", "1.9", "1.10"):
            publish(index, "oil", version, {"oil.py": ""})
        night("--to", "1.9")
        night()
        plain, oil = github.pulls
        assert (plain.branch, oil.branch, oil.title) == ("m2m/advance", "m2m/advance-oil", "Advance oil to 1.10")
        assert oil.body.count("Start of m2m's report") == 1
        assert github.git("diff", "--name-only", "main", oil.branch).split() == [
            ".m2m/oil/verified.json",
            "requirements.txt",
        ]
        github.push("main", "Bump by hand", {"requirements.txt": "oil==1.10\n"})
        night()
    assert (plain.state, oil.state) == ("open", "closed")
