import os
import shutil

import pytest

from m2m.config.upstream import UpstreamSettings
from m2m.git.history import Relation
from m2m.semantic.trees import Tree
from m2m.upstream import Upstream
from m2m.util.errors import InputError, RunError
from m2m.util.progress import Progress
from m2m.util.urls import web_address


class Notices(Progress):
    def __init__(self):
        self.said = []

    def notice(self, text):
        self.said.append(text)


@pytest.fixture
def commits(upstream):
    upstream.git("config", "uploadpack.allowFilter", "true")
    upstream.git("config", "uploadpack.allowAnySHA1InWant", "true")
    return [
        upstream.commit(f"Step (#{n})", {f"lib/m{n}.py": f"x = {n}", "lib/all.py": f"n = {n}"}) for n in range(1, 5)
    ]


@pytest.fixture
def opened(tmp_path):
    def opened(repo, progress=None, **settings):
        return Upstream.open(
            UpstreamSettings(str(repo), **settings), tmp_path, tmp_path / "cache", progress or Progress()
        )

    return opened


@pytest.fixture
def cloned(upstream, tmp_path):
    def cloned(*options):
        upstream.git("clone", "-q", *options, upstream.path.as_uri(), str(tmp_path / "clone"))
        return tmp_path / "clone"

    return cloned


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_refs_as_people_type_them(upstream, commits, opened):
    upstream.git("tag", "-a", "-m", "Release", "v1.0", commits[0])
    upstream.git("tag", "2.0", commits[1])
    upstream.git("checkout", "-qb", "experiment", commits[2])
    resolve = opened("upstream").resolve
    assert {resolve(ref) for ref in ("v1.0", "1.0", "V1.0", commits[0].upper(), commits[0][:7].upper(), "main~3")} == {
        commits[0]
    }
    assert {resolve(ref) for ref in ("2.0", "v2.0", " 2.0\n")} == {commits[1]}
    assert resolve("latest") == commits[3]
    assert opened("upstream", branch="experiment").resolve("latest") == commits[2]


def test_bad_refs_are_refused(upstream, commits, opened):
    upstream.git("tag", "twice", commits[0])
    upstream.git("branch", "twice", commits[1])
    upstream.git("tag", commits[2][:8], commits[0])
    refused = {
        "twice": "ambiguous",
        commits[2][:8]: "ambiguous",
        "--all": "not a valid ref",
        "": "not a valid ref",
        "a\nb": "not a valid ref",
        "^main": "no commit",
        "main~2..main": "no commit",
        "mainn": "Did you mean 'main'",
        "f" * 40: "force-pushed",
    }
    for ref, expected in refused.items():
        with pytest.raises(InputError, match=expected):
            opened("upstream").resolve(ref)
    assert opened("upstream").resolve("refs/tags/twice") == commits[0]


def test_what_is_not_a_repository_is_refused(upstream, commits, opened, tmp_path):
    refused = {
        "": "No upstream is set",
        "absent": "neither a folder nor a URL",
        "--upload-pack=x": "neither a folder nor a URL",
        "upstream/lib": "not a git repository",
        (tmp_path / "absent").as_uri(): "Cannot clone",
    }
    for address, expected in refused.items():
        with pytest.raises(InputError, match=expected):
            opened(address)


def test_a_url_is_cloned_once_and_fetched_only_when_needed(upstream, commits, opened):
    url = upstream.path.as_uri()
    (mark := opened(url).repo.path / "mark").touch()
    newer = upstream.commit("Newer")
    assert opened(url).resolve("latest") == newer
    newest = upstream.commit("Newest")
    assert opened(url).resolve(newest) == newest
    assert mark.exists()

    shutil.rmtree(upstream.path)
    assert len(opened(url).walk(commits[0], newest).commits) == 5
    with pytest.raises(RunError, match="Cannot fetch"):
        opened(url).resolve("latest")


def test_a_commit_on_no_branch_is_fetched_by_its_sha(upstream, commits, opened):
    upstream.git("update-ref", "refs/pull/1/head", commits[3])
    upstream.git("reset", "-q", "--hard", commits[2])
    assert opened(upstream.path.as_uri()).resolve(commits[3]) == commits[3]


@pytest.mark.parametrize("damaged", ["HEAD", "config", "objects/pack/*.pack", "packed-refs", "refs/heads/main", "**/*"])
def test_a_damaged_clone_is_made_again(upstream, commits, opened, damaged):
    url = upstream.path.as_uri()
    clone = opened(url).repo.path
    newer = upstream.commit("Newer")
    opened(url).resolve("latest")
    for file in filter(lambda path: path.is_file(), list(clone.glob(damaged))):
        file.unlink()
        file.write_bytes(b"\xffdamaged\n")
    span = opened(url).walk(commits[0], "latest")
    assert (span.new, len(span.commits)) == (newer, 4)


@pytest.mark.parametrize("target", ["latest", "a known commit"])
def test_damage_that_keeps_sizes_and_times_is_mended_when_git_meets_it(upstream, commits, opened, target):
    url, notices = upstream.path.as_uri(), Notices()
    (pack,) = opened(url).repo.path.glob("objects/pack/*.pack")
    data, stat = pack.read_bytes(), pack.stat()
    pack.chmod(0o644)
    pack.write_bytes(data[:20] + bytes(len(data) - 40) + data[-20:])
    os.utime(pack, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    span = opened(url, notices).walk(commits[0], "latest" if target == "latest" else commits[3])
    assert [commit.sha for commit in span.commits] == commits[1:]
    assert ["made again" in said for said in notices.said] == [True]


def test_a_file_in_the_place_of_a_clone_is_replaced(upstream, commits, opened):
    clone = opened(upstream.path.as_uri()).repo.path
    shutil.rmtree(clone)
    clone.touch()
    assert opened(upstream.path.as_uri()).resolve("latest") == commits[3]


def test_what_a_killed_run_left_is_cleared(upstream, commits, opened):
    url = upstream.path.as_uri()
    clone = opened(url).repo.path
    clone.rename(clone.with_suffix(".draft"))
    opened(url)
    (clone / "refs/heads/main.lock").touch()
    newer = upstream.commit("Newer")
    assert opened(url).resolve("latest") == newer


def test_a_force_push_is_reported(upstream, commits, opened):
    url, progress = upstream.path.as_uri(), Notices()
    opened(url)
    upstream.git("commit", "-q", "--amend", "-m", "Rewritten")
    span = opened(url, progress).walk(commits[3], "latest")
    assert span.relation is Relation.DIVERGED
    assert "force-pushed" in span.notices[-1]
    assert progress.said == ["The upstream's branch main was force-pushed since the last fetch."]


def test_a_diverged_branch_is_no_force_push(upstream, commits, opened):
    upstream.git("checkout", "-qb", "release", commits[1])
    upstream.commit("Backport")
    (notice,) = opened("upstream").walk(commits[3], "release").notices
    assert "diverged" in notice
    assert "lacks 2 of" in notice


@pytest.mark.parametrize("has_old_end", [False, True])
def test_a_shallow_clone_is_completed_in_the_cache(upstream, commits, opened, cloned, has_old_end):
    upstream.git("branch", "old", commits[0])
    clone = cloned("--depth=1", "--no-single-branch" if has_old_end else "--single-branch")
    before = contents(clone)
    for _ in range(2):
        span = opened(clone).walk(commits[0], "latest")
        assert ([commit.pr for commit in span.commits], span.relation) == ([2, 3, 4], Relation.AHEAD)
    assert contents(clone) == before


def test_a_shallow_clone_without_its_remote_answers_only_what_it_can(upstream, commits, opened, cloned):
    upstream.git("branch", "old", commits[0])
    clone = cloned("--depth=2", "--no-single-branch")
    shutil.rmtree(upstream.path)
    assert len(opened(clone).walk(commits[2], "latest").commits) == 1
    for old in commits[:2]:
        with pytest.raises(InputError, match="shallow clone"):
            opened(clone).walk(old, "latest")


@pytest.mark.parametrize("lacking", ["blob:none", "tree:0"])
def test_a_partial_clone_is_filled_in_batches_and_not_changed(upstream, commits, opened, cloned, lacking):
    clone = cloned(f"--filter={lacking}", "--no-checkout")
    before = contents(clone)
    partial = opened(clone)
    partial.walk(commits[0], "latest")
    assert len(list(partial.repo.path.glob("objects/pack/*.pack"))) <= 2

    shutil.rmtree(upstream.path)
    assert [Tree.of_commit(partial.repo, sha).read("lib/all.py") for sha in commits] == [
        b"n = %d" % n for n in range(1, 5)
    ]
    assert contents(clone) == before


def test_a_partial_clone_without_its_remote_says_so(upstream, commits, opened, cloned):
    clone = cloned("--filter=blob:none", "--no-checkout")
    shutil.rmtree(upstream.path)
    with pytest.raises(RunError, match="partial clone"):
        opened(clone).walk(commits[0], "latest")


@pytest.mark.parametrize(
    ("url", "web"),
    [
        ("https://user:secret@example.invalid/o/lib.git/", "https://example.invalid/o/lib"),
        ("http://example.invalid:3000/o/lib", "http://example.invalid:3000/o/lib"),
        ("git@example.invalid:o/lib.git", "https://example.invalid/o/lib"),
        ("ssh://git@example.invalid:22/o/lib.git", "https://example.invalid/o/lib"),
        ("file:///srv/lib.git", ""),
        ("../lib", ""),
    ],
)
def test_the_web_address_follows_from_the_url(url, web):
    assert web_address(url) == web
