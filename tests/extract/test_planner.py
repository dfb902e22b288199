import pytest

from m2m.extract.model import ExtractionState, Role
from m2m.util.errors import Exit, InputError
from tests.support.repos import GitRepo


def test_only_the_commits_whose_lines_are_edited_come_along(numbers):
    first = numbers.edit("First", "a.txt", "line 5.", "five")
    numbers.edit("Elsewhere in the file", "a.txt", "line 20.", "twenty")
    second = numbers.edit("Second (#7)", "a.txt", "five", "FIVE")
    numbers.edit("Another file", "b.txt", "line 5.", "five")
    feature = numbers.edit("Feature", "a.txt", "FIVE", "5")

    plan = numbers.plan(feature)

    assert [(pick.commit, pick.role) for pick in plan.commits] == [
        (first, Role.PREREQUISITE),
        (second, Role.PREREQUISITE),
        (feature, Role.REQUESTED),
    ]
    assert f"{second[:8]} (PR 7) builds on its lines" in plan.commits[0].reason
    assert "`a.txt`" in plan.commits[1].reason
    assert plan.exit_code is Exit.OK


def test_a_change_that_was_reverted_is_no_prerequisite(numbers):
    numbers.edit("Try", "a.txt", "line 5.", "five")
    numbers.edit("Undo", "a.txt", "five", "line 5.")
    needed = numbers.edit("Needed", "a.txt", "line 20.", "twenty")
    numbers.source.write({"a.txt": numbers.source.read("a.txt").replace("line 5.", "5").replace("twenty", "20")})
    feature = numbers.source.commit("Feature")
    assert numbers.planned(feature) == [needed, feature]


def test_a_deletion_a_new_file_and_a_binary_file_are_traced(numbers):
    deleted = numbers.edit("Delete", "a.txt", "line 5.\n", "")
    created = numbers.source.commit("Create", {"né w.txt": numbers.source.read("b.txt")})
    numbers.edit("Elsewhere", "né w.txt", "line 25.", "x")
    binary = numbers.source.commit("Binary", {"logo": b"\0one"})
    redrawn = numbers.source.commit("Redraw", {"logo": b"\0two"})
    numbers.source.write({"logo": b"\0three", "né w.txt": numbers.source.read("né w.txt").replace("line 1.", "one")})
    feature = numbers.edit("Feature", "a.txt", "line 4.\nline 6.", "four to six")
    assert numbers.planned(feature) == [deleted, created, binary, redrawn, feature]


def test_a_rename_is_followed_and_not_carried(numbers):
    needed = numbers.edit("Needed", "a.txt", "line 5.", "five")
    numbers.source.git("mv", "a.txt", "c.txt")
    numbers.source.commit("Rename")
    feature = numbers.edit("Feature", "c.txt", "five", "5")
    assert numbers.planned(feature) == [needed, feature]


@pytest.mark.parametrize("how", ["same patch", "says so", "squashed"])
def test_what_the_base_has_under_another_sha_is_skipped(numbers, how):
    old = numbers.edit("Old", "a.txt", "line 5.", "five")
    feature = numbers.edit("Feature", "b.txt", "line 5.", "five")
    if how == "squashed":
        numbers.down.write({"other.txt": "x"})
    message = f"Backport\n\n(cherry picked from commit {old})" if how == "says so" else "Backport"
    numbers.edit(message, "a.txt", "line 5.", "cinq" if how == "says so" else "five", numbers.down)
    if how == "same patch":
        numbers.edit("Later", "a.txt", "five", "FIVE", numbers.down)

    plan = numbers.plan(f"{numbers.base}..{feature}")

    assert [pick.commit for pick in plan.commits] == [feature]
    assert [(each.commit, "the base already has" in each.reason) for each in plan.skipped] == [(old, True)]


def test_a_run_that_the_base_has_as_one_commit_is_skipped(numbers):
    numbers.edit("Draft", "a.txt", "line 5.", "fiev")
    numbers.edit("Typo", "a.txt", "fiev", "five")
    numbers.edit("Squashed", "a.txt", "line 5.", "five", numbers.down)
    plan = numbers.plan(f"{numbers.base}..main")
    assert (plan.state, len(plan.skipped), plan.exit_code) == (ExtractionState.NOTHING_TO_DO, 2, Exit.OK)


def test_a_copy_that_the_base_reverted_does_not_count(numbers):
    feature = numbers.edit("Feature", "a.txt", "line 5.", "five")
    numbers.edit("Backport", "a.txt", "line 5.", "five", numbers.down)
    numbers.edit("Back out", "a.txt", "five", "line 5.", numbers.down)
    assert numbers.planned(feature) == [feature]


def test_histories_need_share_no_commit(numbers, tmp_path):
    numbers.edit("Before the import", "a.txt", "line 5.", "five")
    numbers.down = GitRepo(tmp_path / "import")
    numbers.down.commit("Import", {name: numbers.source.read(name) for name in ("a.txt", "b.txt")})
    needed = numbers.edit("Needed", "a.txt", "five", "FIVE")
    feature = numbers.edit("Feature", "a.txt", "FIVE", "5")
    assert numbers.planned(feature) == [needed, feature]


def test_a_merge_stands_for_its_commits_and_the_order_is_the_sources(numbers):
    numbers.source.git("switch", "-qc", "topic")
    one, two = (numbers.edit("Part", "a.txt", f"line {number}.", "x") for number in (5, 15))
    numbers.source.git("switch", "-q", "main")
    numbers.edit("Unrelated", "b.txt", "line 5.", "x")
    numbers.source.git("merge", "-q", "--no-ff", "-m", "Merge pull request #9 from a/topic", "topic")
    assert [(pick.commit, pick.pr) for pick in numbers.plan("main").commits] == [(one, 9), (two, 9)]
    assert numbers.planned(two.upper()[:10], one) == [one, two]


def test_a_limit_to_paths_drops_the_prerequisites_of_the_rest(numbers):
    other = numbers.edit("Other feature", "b.txt", "line 5.", "five")
    numbers.source.write({"a.txt": "new\n"})
    mixed = numbers.edit("Mixed", "b.txt", "five", "5")
    assert numbers.planned(mixed) == [other, mixed]
    for path in ("a.txt", f"{mixed[:9]}:a.*", ":!b.txt"):
        (pick,) = numbers.plan(mixed, paths=[path]).commits
        assert pick.omitted == ("b.txt",)


def test_an_excluded_prerequisite_is_named_as_the_missing_commit(numbers):
    needed = numbers.edit("Needed", "a.txt", "line 5.", "five")
    feature = numbers.edit("Feature", "a.txt", "five", "5")
    plan = numbers.plan(feature, exclude=[needed])
    (conflict,) = plan.conflicts
    assert (conflict.commit, conflict.files, conflict.missing[0].commit) == (feature, ("a.txt",), needed)
    assert ([each.commit for each in plan.skipped], plan.exit_code) == ([needed], Exit.BROKEN)


def test_a_conflict_of_the_bases_own_making_brings_nothing_along(numbers):
    numbers.edit("Elsewhere", "a.txt", "line 20.", "twenty")
    feature = numbers.edit("Feature", "a.txt", "line 5.", "five")
    own = numbers.edit("Own", "a.txt", "line 5.", "cinq", numbers.down)
    plan = numbers.plan(feature)
    assert [pick.commit for pick in plan.commits] == [feature]
    assert (plan.conflicts[0].missing, [each.commit for each in plan.conflicts[0].diverged]) == ((), [own])


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ({"commits": ["nowhere"]}, "The source has no commit"),
        ({"commits": ["--all"]}, "not a valid ref"),
        ({"commits": ["main..main"]}, "holds no commit"),
        ({"commits": ["main..."]}, "not a range"),
        ({"source": "/no/such/folder"}, "The source '/no/such/folder'"),
        ({"onto": "nowhere"}, "--onto"),
        ({"branch": "a..b"}, "not a valid name"),
        ({"branch": "main/x"}, "keeps git from making"),
        ({"paths": ["typo.txt"]}, "matches no file"),
        ({"paths": ["../a.txt"]}, "not inside"),
        ({"paths": [":(bogus)a.txt"]}, "--path"),
    ],
)
def test_bad_input_is_refused(numbers, asked, said):
    numbers.edit("Feature", "a.txt", "line 5.", "five")
    with pytest.raises(InputError, match=said):
        numbers.plan(**{"commits": ["main"]} | asked)


def test_a_plan_has_a_limit(numbers):
    numbers.down.write({"m2m.toml": "[extract]\nmax_commits = 1\n"})
    numbers.edit("Needed", "a.txt", "line 5.", "five")
    with pytest.raises(InputError, match="more than 1 commits"):
        numbers.plan(numbers.edit("Feature", "a.txt", "five", "5"))


def test_shallow_and_partial_clones(numbers, tmp_path):
    needed = numbers.edit("Needed", "a.txt", "line 5.", "five")
    feature = numbers.edit("Feature", "a.txt", "five", "5")
    numbers.source.git("config", "uploadpack.allowFilter", "true")
    url = numbers.source.path.as_uri()
    for name, option in (("shallow", "--depth=1"), ("partial", "--filter=blob:none")):
        numbers.source.git("clone", "-q", "--no-checkout", option, url, str(tmp_path / name))
        assert numbers.planned(feature, source=str(tmp_path / name)) == [needed, feature]
    numbers.source.git("-C", str(tmp_path / "shallow"), "remote", "remove", "origin")
    with pytest.raises(InputError, match="lacks the parent"):
        numbers.plan(feature, source=str(tmp_path / "shallow"))
