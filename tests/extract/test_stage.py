import os
import sys
from itertools import count
from pathlib import Path

import pytest

from m2m.commands import extract as stage
from m2m.extract.model import CheckResult, ExtractionState
from m2m.git import Repo
from m2m.util.errors import Exit, InputError
from tests.support.repos import run_m2m


def test_the_branch_keeps_authors_and_leaves_the_checkout_alone(numbers):
    needed = numbers.edit("Needed\n\nWhy.\n\nSigned-off-by: Test <test@example.invalid>", "a.txt", "line 5.", "five")
    numbers.source.write({"b.txt": None})
    numbers.edit("Feature", "a.txt", "five", "5")
    numbers.source.git("commit", "-q", "--amend", "--no-edit", "--author=Zoë Jr. <zoe@example.invalid>")
    feature = numbers.source.git("rev-parse", "HEAD")
    later = numbers.edit("Later", "a.txt", "line 20.", "twenty")
    numbers.down.write({"a.txt": "uncommitted", "untracked.txt": "x"})
    before = numbers.checkout_state()

    built = numbers.build(feature)

    assert numbers.checkout_state() == before
    authors = ("log", "-2", "--format=%an %ae %ad %s")
    assert numbers.down.git(*authors, "feature") == numbers.source.git(*authors, feature)
    assert numbers.down.git("log", "-1", "--format=%B", "feature^").endswith(
        f"invalid>\n(cherry picked from commit {needed})"
    )
    assert numbers.down.git("rev-parse", "feature^{tree}") == numbers.source.git("rev-parse", f"{feature}^{{tree}}")
    assert [(file.path, file.matches_tip) for file in built.files] == [("a.txt", False), ("b.txt", True)]
    assert (built.tip, [each.commit for each in built.later]) == (later, [later])
    numbers.down.git("fsck", "--strict")


def test_a_second_run_validates_the_same_branch_and_another_plan_is_refused(numbers):
    feature, other = (numbers.edit("Feature", name, "line 5.", "five") for name in ("a.txt", "b.txt"))
    head = numbers.build(feature).head
    assert numbers.build(feature).head == head
    numbers.down.git("switch", "-q", "feature")
    own = numbers.down.commit("Adapt", {"c.txt": "x\n"})
    assert [each.commit for each in numbers.build(feature, onto="main").added] == [own]
    with pytest.raises(InputError, match="exists"):
        numbers.build(other, onto="main")


def test_the_command_plans_in_a_bare_repository_and_changes_nothing(numbers, tmp_path):
    needed = numbers.edit("Needed", "a.txt", "line 5.", "five")
    feature = numbers.edit("Feature", "a.txt", "five", "5")
    numbers.down.git("clone", "-q", "--bare", ".", str(bare := tmp_path / "bare"))
    before = sorted(bare.rglob("*"))
    ran = run_m2m(bare, "extract", "--source", numbers.source.path.as_uri(), feature, "--dry-run", "--format", "json")
    assert (ran.code, ran.json["schema"]) == (0, 1)
    assert [(each["commit"], each["role"]) for each in ran.json["commits"]] == [
        (needed, "prerequisite"),
        (feature, "requested"),
    ]
    assert sorted(bare.rglob("*")) == before


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_the_project_may_be_a_shallow_or_partial_clone(numbers, tmp_path, option):
    numbers.edit("Own", "a.txt", "line 20.", "twenty", numbers.down)
    numbers.down.git("config", "uploadpack.allowFilter", "true")
    numbers.down.git("clone", "-q", "--no-checkout", option, numbers.down.path.as_uri(), str(tmp_path / "clone"))
    numbers.down.path = tmp_path / "clone"
    needed = numbers.edit("Needed", "a.txt", "line 5.", "five")
    feature = numbers.edit("Feature", "a.txt", "five", "FIVE")
    assert list(numbers.build(feature).chosen) == [needed, feature]
    assert {"FIVE", "twenty"} <= set(numbers.down.git("show", "feature:a.txt").split())


@pytest.fixture
def clashing(numbers):
    """Three commits, of which the first and the last conflict with the base's own work."""
    numbers.edit("One", "a.txt", "line 5.", "five")
    numbers.source.commit("Two", {"c.txt": "new\n"})
    numbers.edit("Three", "b.txt", "line 5.", "five")
    numbers.down.write({"b.txt": None})
    numbers.edit("Own", "a.txt", "line 5.", "cinq", numbers.down)
    numbers.feature = f"{numbers.base}..main"
    return numbers


def test_conflicts_are_resolved_one_after_another(clashing):
    before = clashing.checkout_state()
    ran = clashing.down.m2m("extract", "--source", "../source", clashing.feature, "--branch", "feature")
    assert ran.code == Exit.UNFINISHED
    assert "conflicts in 1 file\n  a.txt" in ran.stdout
    assert clashing.down.git("branch", "--list", "feature") == ""

    folder = Path(clashing.build(clashing.feature).folder)
    assert "UU a.txt" in Repo(folder).run("status", "--short")
    with pytest.raises(InputError, match=r"not resolved yet in a\.txt"):
        clashing.resume()
    (folder / "a.txt").write_text("both\n")
    (folder / "note.txt").write_text("mine\n")
    with pytest.raises(InputError, match=r"does not know: note\.txt"):
        clashing.resume()
    Repo(folder).run("add", "note.txt")
    assert clashing.build(clashing.feature).folder == str(folder)

    second = clashing.resume()
    assert (second.state, second.conflicts[0].files) == (ExtractionState.STOPPED, ("b.txt",))
    with pytest.raises(InputError, match=r"not resolved yet in b\.txt"):
        clashing.resume()
    Repo(Path(second.folder)).run("rm", "-q", "b.txt")
    built = clashing.resume("feature")

    assert (built.state, len(built.resolved)) == (ExtractionState.BUILT, 2)
    assert clashing.down.git("show", "feature:a.txt", "feature:note.txt", "feature:c.txt") == "both\nmine\nnew"
    assert clashing.checkout_state() == before
    assert clashing.build(clashing.feature).head == built.head
    with pytest.raises(InputError, match="No extraction"):
        clashing.resume()


def test_abandoning_keeps_a_persons_work_and_nothing_else(clashing):
    untouched = Path(clashing.build(clashing.feature).folder)
    with pytest.raises(InputError, match="Another extraction"):
        clashing.build("main")
    assert stage.abandon(clashing.project, None).extraction.folder is None
    assert not untouched.exists()

    Path(clashing.build(clashing.feature).folder, "a.txt").write_text("half done\n")
    kept = Path(stage.abandon(clashing.project, None).extraction.folder)
    assert (kept / "a.txt").read_text() == "half done\n"
    assert clashing.down.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_path_that_is_not_utf8_can_conflict(forks):
    name = os.fsdecode(b"caf\xe9.txt")
    repos = forks({name: "old\n"})
    repos.down.commit("Own", {name: "ours\n"})
    file = Path(repos.build(repos.source.commit("Feature", {name: "theirs\n"})).folder, name)
    assert file.read_text().startswith("<<<<<<< ours (the new branch)\nours\n")
    with pytest.raises(InputError, match="not resolved"):
        repos.resume()
    file.write_text("both\n")
    assert repos.resume().state is ExtractionState.BUILT


class Killed(BaseException):
    pass


def test_dying_before_any_write_loses_no_resolution(clashing, monkeypatch):
    """Each run dies one writing git command later than the last, until one gets through."""
    Path(clashing.build("main~2").folder, "a.txt").write_text("both\n")
    attempt = Repo.attempt
    for allowed in count():
        writes = count()

        def dying(repo, *args, allowed=allowed, writes=writes, **options):
            if {"add", "index-pack", "update-ref", "--check"} & set(args) and next(writes) == allowed:
                raise Killed
            return attempt(repo, *args, **options)

        monkeypatch.setattr(Repo, "attempt", dying)
        try:
            clashing.resume()
            break
        except Killed:
            continue
    assert allowed >= 3
    assert clashing.down.git("show", "feature:a.txt") == "both"


def test_each_check_is_passed_failed_or_not_run(forks, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "a-secret-token")
    repos = forks({"a.py": "x = 1\n"})
    script = "import os, sys; assert 'GITHUB_TOKEN' not in os.environ; assert open(sys.argv[1]).read() == 'x = 2 \\n'"
    checks = [
        ["sh", "-c", "echo spoiled > a.py; echo it is bad; exit 4"],
        [sys.executable, "-c", script, "{python_files}"],
        "no-such-linter --strict",
        [sys.executable, "-m", "no_such_module"],
        "sleep 60",
    ]
    repos.down.write({"m2m.toml": f"[extract]\ncheck_timeout = 3\nchecks = {checks!r}\n"})

    built = repos.build(repos.source.commit("Feature", {"a.py": "x = 2 \n"}))

    assert [(check.result, check.detail) for check in built.validation] == [
        (CheckResult.FAILED, "1 problem"),
        (CheckResult.PASSED, "none was found missing"),
        (CheckResult.FAILED, "exit code 4"),
        (CheckResult.PASSED, ""),
        (CheckResult.NOT_RUN, "`no-such-linter` is not installed"),
        (CheckResult.NOT_RUN, "`no_such_module` is not installed"),
        (CheckResult.FAILED, "stopped after 3 seconds"),
        (CheckResult.NOT_RUN, "`--no-tests` was given"),
    ]
    assert (built.validation[2].output, built.exit_code) == (("it is bad",), Exit.BROKEN)


def test_the_tests_that_reach_the_feature_run_on_the_branch(forks):
    repos = forks({"lib.py": "x = 1\n", "tests/test_other.py": "def test_unrelated(): assert 0\n"})
    repos.down.write({"m2m.toml": f"[tests]\npython = {sys.executable!r}\nretries = 0\n"})
    files = {
        "lib.py": "x = 2\n",
        "docs/accelerator/notes.py": "",
        "tests/test_lib.py": "import lib\ndef test_new(): assert lib.x == 2\ndef test_old(): assert lib.x == 1\n",
        "tests/test_device.py": "import lib, accelerator\ndef test_device(): ...\n",
    }
    built = repos.extract(repos.source.commit("Feature", files), options=stage.ExtractOptions()).extraction
    assert [(check.name, check.result, check.detail) for check in built.validation[2:]] == [
        ("1 selected test", CheckResult.PASSED, "in `tests/test_lib.py`"),
        ("1 selected test", CheckResult.FAILED, "in `tests/test_lib.py`"),
        ("1 selected test file", CheckResult.NOT_RUN, "the dependency `accelerator` is missing"),
    ]
