import os
import time
from dataclasses import replace

import pytest

from m2m.github import Access, GitHub, GitHubError, NewPull, RepoName
from m2m.github.api import Api
from m2m.util.progress import Progress
from tests.support.github import TOKEN, spec
from tests.support.github.server import Exchange

REPO = RepoName("acme", "plugin")
NEW = NewPull(source=REPO, branch="work", base="main", title="Title", body="Body", draft=True)


@pytest.fixture
def client(github, downstream):
    downstream.commit("Start", {"a.txt": "a"})
    github.host(downstream)
    downstream.commit("Work", {"b.txt": "b"})
    downstream.git("push", "-q", "origin", "HEAD:work")
    return GitHub(Api(Access(github.api_url, TOKEN), 200, Progress()), REPO)


def test_a_pull_request_from_creation_to_close(client, github):
    pull = client.create(NEW)
    assert (pull.number, pull.draft, pull.url) == (1, True, f"{github.url}/acme/plugin/pull/1")
    client.set_draft(pull, False)
    client.add_labels(1, ["ready"])
    client.request_reviews(1, ["@octocat", "acme/kernels"])
    assert client.edit(1, "New body", "New title").body == "New body"
    assert client.open_pulls(5) == [client.pull(1)]
    assert ([commit.sha for commit in client.commits(1)], client.files(1)) == ([github.tip("work")], ["b.txt"])
    assert not client.close(1).is_open
    [stored] = github.pulls
    assert (stored.draft, stored.labels, stored.reviewers) == (False, ["ready"], ["octocat", "team:kernels"])


def test_lists_are_read_past_the_first_page(client, github):
    github.push("work", "Many", {f"f{number}.txt": "x" for number in range(130)})
    assert len(client.files(github.open_pull("work").number)) == 131


@pytest.mark.parametrize("status", [502, None])
@pytest.mark.parametrize(("carried_out", "posts"), [(True, 1), (False, 2)])
def test_a_doubtful_creation_makes_one_pull_request(client, github, status, carried_out, posts):
    github.fail("POST .*/pulls", status, carried_out=carried_out)
    assert client.create(NEW).number == 1
    assert (len(github.pulls), github.writes) == (1, ["POST /pulls"] * posts)


def test_a_pull_request_that_appeared_meanwhile_is_returned(client, github):
    github.open_pull("work", "First")
    assert client.create(NEW).title == "First"


@pytest.mark.parametrize(
    ("message", "key"),
    [
        ("Draft pull requests are not supported in this repository.", "draft"),
        ("fork_collab Fork collab can't be granted by someone without permission", "maintainer_can_modify"),
    ],
)
def test_a_refused_extra_is_dropped(client, github, downstream, message, key):
    downstream.git("push", "-q", str(github.add_repository("acme/copy")), "HEAD:refs/heads/work")
    github.fail("POST", 422, message)
    assert client.create(replace(NEW, source=RepoName("acme", "copy"))).head.repo.full_name == "acme/copy"
    assert [exchange.body[key] for exchange in github.traffic] == [True, False]


def test_an_edit_is_retried_with_growing_pauses_and_an_end(client, github, pauses):
    client.create(NEW)
    github.fail("PATCH", 502, times=3)
    assert client.edit(1, "Second").body == "Second"
    assert pauses == [1, 2, 4]
    github.fail("PATCH", 503, times=4)
    with pytest.raises(GitHubError, match="error 503"):
        client.edit(1, "Third")


@pytest.mark.parametrize(
    ("status", "message", "headers", "waits"),
    [
        (403, "You have exceeded a secondary rate limit.", {"Retry-After": "7"}, [7, 7]),
        (429, "", {"Retry-After": "3"}, [3, 3]),
        (429, "", {}, [60, 120]),
        (403, "You have exceeded a secondary rate limit.", {}, [60, 120]),
    ],
)
def test_a_rate_limit_is_waited_out(client, github, pauses, status, message, headers, waits):
    github.fail("POST", status, message, headers=headers, times=2)
    client.create(NEW)
    assert (pauses, len(github.pulls)) == (waits, 1)


def test_the_hourly_limit_is_waited_out_until_its_reset(client, github, pauses, monkeypatch):
    now = int(time.time())
    monkeypatch.setattr("m2m.github.api.time", lambda: now)
    github.fail("GET", 403, headers={"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": now + 30})
    assert (client.open_pulls(5), pauses) == ([], [31])


@pytest.mark.parametrize(("after", "waits"), [("3600", []), ("150", [150]), ("0", [0] * 4)])
def test_waiting_has_a_cap(client, github, pauses, after, waits):
    github.fail("GET", 429, headers={"Retry-After": after}, times=99)
    with pytest.raises(GitHubError, match=r"(?s)rate limit.*github\.max_wait"):
        client.open_pulls(5)
    assert pauses == waits


@pytest.mark.parametrize(
    ("status", "message", "remedy"),
    [
        (403, "GitHub Actions is not permitted to create or approve pull requests.", "Settings > Actions > General"),
        (403, "Resource not accessible by integration", "pull-requests: write"),
        (401, f"Bad credentials: {TOKEN}", "GITHUB_TOKEN"),
        (404, "Not Found", "github.repo"),
        (307, "Moved Permanently", "new name"),
    ],
)
def test_a_refusal_names_its_remedy_and_is_not_repeated(client, github, status, message, remedy):
    github.fail("POST", status, message)
    with pytest.raises(GitHubError) as refused:
        client.create(NEW)
    assert remedy in refused.value.remedy
    assert TOKEN not in str(refused.value)
    assert len(github.traffic) == 1


def test_a_missing_base_branch_is_named(client):
    with pytest.raises(GitHubError, match=r"github\.base"):
        client.create(replace(NEW, base="gone"))


def test_a_page_in_place_of_json_is_an_error(client, github):
    github.fail("GET", 200, answer="<html>Sign in</html>", times=9)
    with pytest.raises(GitHubError, match="not what GitHub sends"):
        client.open_pulls(5)


@pytest.mark.skipif(not spec.FILE.exists() and not os.environ.get("CI"), reason="run .ci/setup/github-openapi.sh")
@pytest.mark.parametrize(
    ("exchange", "complaint"),
    [
        (Exchange("POST", "/repos/a/b/pulls", {}, {"head": "x"}, 403), "'base' is a required"),
        (Exchange("PATCH", "/repos/a/b/pulls/1", {}, {"draft": False}, 403), "takes no"),
        (Exchange("GET", "/repos/a/b/pulls", {"state": "merged"}, None, 403), "is not one of"),
        (Exchange("GET", "/repos/a/b/pulls/1", {}, None, 200, {"number": 1}), "is a required"),
    ],
)
def test_the_description_catches_wrong_traffic(exchange, complaint):
    with pytest.raises(AssertionError, match=complaint):
        spec.check(exchange)
