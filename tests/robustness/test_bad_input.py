"""Bad input exits 2 with its cause and its remedy, and changes nothing."""

import pytest

from tests.robustness.world import SETTINGS, files_of

ADVANCE = ("advance", "--format", "json")


def settings(old, new):
    assert old in SETTINGS
    return {"m2m.toml": SETTINGS.replace(old, new)}


def assert_refused(world, m2m, args, cause, remedy):
    before = files_of(world.downstream.path)
    ran = m2m(*args)
    assert (ran.code, ran.stdout) == (2, ""), ran.stderr
    said, _, advised = ran.stderr.partition("error: ")[2].strip().rpartition("\n")
    assert cause in said
    assert remedy in advised
    assert files_of(world.downstream.path) == before


@pytest.mark.parametrize(
    ("files", "cause", "remedy"),
    [
        (settings("packages", "pakages"), "unknown key `upstream.pakages`", "`upstream.packages`"),
        (settings('["lib"]', '["lip"]'), "no package `lip`", "has: lib"),
        (settings("packages", "web = 'host/lib'\npackages"), "upstream.web", "https://"),
        (settings("packages", "branch = 'mian'\npackages"), "`upstream.branch`", "'main'?"),
        (settings("packages", "max_commits = 1\npackages"), "more than 1 commits", "upstream.max_commits"),
        (settings('"ci/anchor"', '"../anchor"'), "anchor.file", "inside the repository"),
        (settings('"ci/anchor"', '".git/HEAD"'), "anchor.file", "inside the repository"),
        (settings('"Dockerfile"', '"../*"'), "anchor.copies", "inside the repository"),
        (settings('"ci/release"', '"ci/../../release"'), "release.file", "inside the repository"),
        (settings('["tests"]', '["../upstream"]'), "tests.paths", "inside the repository"),
        (settings("[gates]", "[state]\ndir = '..'\n[gates]"), "state.dir", "inside the repository"),
        (settings("[gates]", "[report]\ntemplates = '..'\n[gates]"), "report.templates", "inside the repository"),
        ({"ci/anchor": " \n"}, "ci/anchor is empty", "Write an upstream commit"),
        ({"ci/anchor": "main\n"}, "pins nothing", "Commit the SHA"),
        ({"ci/anchor": "-x\n"}, "not a valid ref", "Give a SHA"),
        ({"ci/anchor": "f" * 40}, "the anchor, in ci/anchor", "force-pushed"),
        ({".m2m/notes.toml": "[[note]]\nfile = 'a'\nwhy = 'b'\nscop = 'c'"}, "notes.toml", "scope`?"),
        ({".m2m/waivers.toml": "[[waiver]]\nsymbol = 'a'\nreason = ' '"}, "reason` is empty", "a value"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_in_a_file(world, m2m, files, cause, remedy):
    world.downstream.commit("Make a mistake", files)
    assert_refused(world, m2m, ADVANCE, cause, remedy)


@pytest.mark.parametrize("command", [("analyze",), ("advance",), ("describe",), ("test", "plan")], ids=" ".join)
def test_on_the_command_line(world, m2m, command):
    world.upstream.git("branch", "twice", world.tip)
    world.upstream.git("tag", "twice", world.anchor)
    for option in ("--from", "--to"):
        assert_refused(world, m2m, (*command, option, "v1.11"), "no commit, tag or branch 'v1.11'", "'v1.1'?")
        assert_refused(world, m2m, (*command, option, "twice"), "refs/tags/twice or refs/heads/twice", "in full")
        assert_refused(world, m2m, (*command, f"{option}=--output=x"), "not a valid ref", "begins with `-`")


@pytest.mark.parametrize(("target", "cause"), [("../../upstream/.git/HEAD", "outside"), ("anchor", "loop of links")])
def test_an_anchor_that_is_a_link(world, m2m, target, cause):
    (world.downstream.path / "ci/anchor").unlink()
    (world.downstream.path / "ci/anchor").symlink_to(target)
    assert_refused(world, m2m, ADVANCE, cause, "a p")


def test_a_cache_that_is_a_file(world, m2m, tmp_path):
    (tmp_path / "cache").touch()
    assert_refused(world, m2m, ADVANCE, "is not a folder", "M2M_CACHE_DIR")


def test_a_base_branch_that_is_not_there_is_mentioned(world, m2m):
    world.downstream.write({"m2m.toml": SETTINGS + "base = 'trunk'\n"})
    assert "no branch trunk" in m2m("analyze").stderr
