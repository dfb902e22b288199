"""The commands, for a downstream whose Dockerfile builds on the upstream's image."""

import sys
from dataclasses import dataclass

import pytest

from m2m.cli import main
from tests.support.github import github, pauses  # noqa: F401
from tests.support.registry import SITE, Repository, layer, sha256, wheel
from tests.support.repos import GitRepo, Ran

BASE = layer(wheel("numpy", "2.0.0") | wheel("scipy", "1.14.0"))
NO_SCIPY = layer({f"{SITE}/.wh.scipy": "", f"{SITE}/.wh.scipy-1.14.0.dist-info": ""} | wheel("uvloop", "0.21"))
DOCKERFILE = "FROM python:3.12 AS build\nFROM {}\nCOPY . /app\n"


@dataclass
class World:
    images: Repository
    downstream: GitRepo
    commits: list
    """The second is harmless, and the third removes `engine.stop`."""
    monkeypatch: pytest.MonkeyPatch
    capfd: pytest.CaptureFixture

    def pin(self, image):
        self.downstream.commit("Pin the image", {"Dockerfile": DOCKERFILE.format(image)})
        return image

    def pinned(self):
        return self.downstream.read("Dockerfile").splitlines()[1].removeprefix("FROM ")

    def push(self, commit, *layers, tag="nightly"):
        return self.images.push(tag, BASE, *layers, revision=None if commit is None else self.commits[commit])

    def configure(self, lines):
        self.downstream.commit("Configure", {"m2m.toml": self.downstream.read("m2m.toml") + lines})

    def m2m(self, *args, expect=0, checkout=None):
        self.monkeypatch.chdir((checkout or self.downstream).path)
        self.monkeypatch.setattr(sys, "argv", ["m2m", *map(str, args)])
        with pytest.raises(SystemExit) as stopped:
            main()
        ran = Ran(stopped.value.code, *self.capfd.readouterr())
        assert ran.code == expect, ran.stdout + ran.stderr
        return ran

    def json(self, *args, **options):
        return self.m2m(*args, "--format", "json", **options).json

    def refused(self, *args, expect=2):
        """What a command says when it stops, having changed nothing."""
        ran = self.m2m(*args, expect=expect)
        assert self.downstream.git("status", "--porcelain") == ""
        return " ".join(ran.stderr.split())


@pytest.fixture
def world(images, upstream, downstream, monkeypatch, capfd):
    commits = [
        upstream.commit("Start", {"engine/__init__.py": "def start(): ...\ndef stop(): ...\n"}),
        upstream.commit("Add a readme (#1)", {"README": "text"}),
        upstream.commit("Remove stop (#2)", {"engine/__init__.py": "def start(): ...\n"}),
    ]
    downstream.write(
        {
            "m2m.toml": f"""
                [upstream]
                repo = {str(upstream.path)!r}
                packages = ["engine"]
                [anchor]
                file = "Dockerfile"
                [tests]
                paths = ["tests"]
                python = {sys.executable!r}
                [github]
                repo = "acme/plugin"
            """,
            "plugin/__init__.py": "from engine import start, stop\n",
            "plugin/audio.py": "import numpy\n\ndef resample():\n    from scipy import signal\n",
            "tests/test_plugin.py": "import plugin\n\ndef test_start():\n    assert plugin.start() is None\n",
        }
    )
    return World(images, downstream, commits, monkeypatch, capfd)


def found(report):
    return {(f["file"], f["line"], f["kind"], f["severity"], f["pr"]) for f in report["findings"]}


def ends(report):
    return [report["range"]["from"], report["range"]["to"]]


DROPPED = ("plugin/audio.py", 4, "dependency", "break", None)


def test_advance_pins_the_index_and_flags_both_kinds_of_break(world, tmp_path):
    old, new = world.pin(world.push(0)), world.push(2, NO_SCIPY)
    report = world.json("advance", "--no-tests", "--out", tmp_path / "out", expect=1)
    assert world.downstream.read("Dockerfile") == DOCKERFILE.format(new)
    assert ends(report) == world.commits[::2]
    assert found(report) == {DROPPED, ("plugin/__init__.py", 1, "removed", "break", 2)}
    assert report["image"] == {
        "from": old,
        "to": new,
        "platform": "linux/amd64",
        "not_compared": "",
        "packages": [
            {"name": "scipy", "before": "1.14.0", "after": None, "modules": ["scipy"]},
            {"name": "uvloop", "before": None, "after": "0.21", "modules": []},
        ],
    }
    for name in ("pr-body.md", "report.html"):
        assert "uvloop" in (tmp_path / "out" / name).read_text()


def test_a_rebuild_of_the_same_commit_is_a_move_and_installing_the_package_clears_it(world):
    world.pin(world.push(0))
    assert "up to date" in world.m2m("advance", "--no-tests").stdout
    new = world.push(0, NO_SCIPY)
    shown = world.m2m("advance", "--no-tests", expect=1).stdout
    assert "plugin/audio.py:4" in shown and "up to date" not in shown
    assert world.pinned() == new
    world.downstream.write({"Dockerfile": DOCKERFILE.format(new) + "RUN pip install scipy\n"})
    assert found(world.json("advance", "--no-tests")) == {("plugin/audio.py", 4, "dependency", "review", None)}


def test_layer_reading_can_be_switched_off(world, registry):
    unread = layer(wheel("never-read", "1"))
    world.pin(world.push(0))
    world.push(1, NO_SCIPY, unread)
    registry.stored(sha256(unread)).unlink()
    world.configure("[images]\nread_layers = false\n")
    assert "not compared: images.read_layers is off" in world.m2m("analyze").stdout


def test_a_target_may_be_a_tag_a_digest_or_a_reference(world):
    world.pin(world.push(0))
    other = world.push(1, tag="v2")
    digest = other.partition("@")[2]
    for target in ("v2", other, other.partition("@")[0]):
        assert world.json("analyze", "--to", target)["image"]["to"] == other
    assert world.json("analyze", "--to", digest)["image"]["to"] == f"{world.images.name}:nightly@{digest}"
    assert "Nor is it a tag of" in world.refused("advance", "--to", "v3")


def test_a_commit_that_no_image_holds_can_be_analyzed_and_not_pinned(world):
    world.pin(world.push(0))
    assert world.json("analyze", "--to", world.commits[1])["image"] is None
    assert "was not built from" in world.refused("advance", "--to", world.commits[1])


def test_without_labels_it_asks_for_the_commits(world):
    world.pin(world.push(None))
    new = world.push(None, NO_SCIPY)
    message = world.refused("advance")
    assert "has no label org.opencontainers.image.revision" in message and "--from and --to" in message
    report = world.json("advance", "--no-tests", "--from", world.commits[0], "--to", world.commits[1], expect=1)
    assert (ends(report), found(report), world.pinned()) == (world.commits[:2], {DROPPED}, new)
    assert world.json("status")["image"]["state"] == "current"


@pytest.mark.parametrize(("label", "problem"), [("main", "not a commit id"), ("f" * 40, "has no such commit")])
def test_a_label_that_names_no_upstream_commit_is_not_trusted(world, label, problem):
    world.pin(world.push(0))
    world.images.push("nightly", revision=label)
    assert problem in world.refused("advance")


def test_status_says_that_the_tag_moved(world):
    old, new = world.pin(world.push(0)), world.push(1)
    shown = " ".join(world.m2m("status").stdout.split())
    assert f"has moved from its pin {old.partition('@')[2][:19]} to {new.partition('@')[2][:19]}" in shown
    status = world.json("status")
    assert (status["image"]["state"], status["lag"]["commits"]) == ("moved", 1)


def test_an_image_with_no_digest_is_reported_and_then_pinned(world):
    new = world.push(0)
    world.pin(new.partition("@")[0])
    assert "Set `images.name`" in world.refused("status")
    world.configure(f'[images]\nname = "{world.images.name}"\n')
    assert "has no digest" in " ".join(world.m2m("status").stdout.split())
    world.m2m("advance", "--no-tests")
    assert world.pinned() == new


@pytest.mark.parametrize("command", ["status", "advance"])
def test_a_wrong_digest_is_refused(world, command):
    world.push(0)
    world.pin(f"{world.images.name}:nightly@{sha256(b'other')}")
    assert f"with the digest {sha256(b'other')}" in world.refused(command)


def test_a_deleted_image_can_be_left_by_naming_its_commit(world):
    world.pin(f"{world.images.name}:nightly@{sha256(b'deleted')}")
    new = world.push(1)
    report = world.json("advance", "--no-tests", "--from", world.commits[0])
    assert (world.pinned(), report["image"]["not_compared"]) == (new, "the registry does not have the old image")


def test_a_refused_token_stops_the_run(world, registry, guarded):
    world.pin(world.push(0).replace(registry.host, guarded.host))
    message = world.refused("advance", expect=3)
    assert "refused the token" in message and f"docker login {guarded.host}" in message


def test_describe_and_check_read_the_image_from_the_working_tree(world):
    world.pin(world.push(0))
    new = world.push(1, NO_SCIPY)
    world.downstream.write({"Dockerfile": DOCKERFILE.format(new)})
    report = world.json("describe", expect=1)
    assert (ends(report), report["image"]["to"]) == (world.commits[:2], new)
    assert [row["origin"] for file in report["files"] for row in file["rows"]] == ["anchor"]
    assert world.json("check")["range"]["to"] == world.commits[1]


def test_a_second_image_of_one_commit_updates_the_pull_request(world, github):  # noqa: F811
    world.pin(world.push(0))
    github.host(world.downstream)
    for layers, code in (((), 0), ((NO_SCIPY,), 1)):
        new = world.push(1, *layers)
        world.m2m("advance", "--no-tests", "--pr", checkout=github.clone(), expect=code)
        assert new in github.read("m2m/advance", "Dockerfile")
    (pull,) = github.pulls
    assert new.partition("@")[2] in pull.body and "plugin/audio.py:4" in pull.body


def test_a_matrix_tests_and_publishes_the_planned_image_though_the_tag_moves_on(world, github, tmp_path):  # noqa: F811
    world.pin(world.push(0))
    github.host(world.downstream)
    new = world.push(1, layer(wheel("uvloop", "0.21")))
    plan, results, out = (tmp_path / name for name in ("plan", "results", "out"))
    world.m2m("test", "plan", "--all", "--out", plan, checkout=github.clone())
    world.push(2)
    world.m2m(
        "test", "run", "--plan", plan, "--cell", "main-1-ubuntu-latest", "--out", results, checkout=github.clone()
    )
    last = github.clone()
    report = world.json("test", "collect", "--plan", plan, "--out", out, results, checkout=last)
    assert (report["verified"], report["image"]["to"]) == (True, new)
    world.m2m("publish", "--out", out, checkout=last)
    assert new in github.read("m2m/advance", "Dockerfile")
    assert "does not run the image" in github.pulls[0].body
