"""GitHub's objects, with every field that its description requires."""

DATE = "2026-01-01T00:00:00Z"

_USER_LINKS = "avatar events followers following gists html organizations received_events repos starred subscriptions"
_REPO_LINKS = """archive assignees blobs branches clone collaborators comments commits compare contents contributors
    deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys
    labels languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription
    svn tags teams trees"""
_REPO_COUNTS = "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"
_REPO_FLAGS = "archived disabled fork has_downloads has_issues has_pages has_projects has_wiki private"
_PULL_LINKS = "comments commits diff issue patch review_comment review_comments statuses"
_PULL_RELATIONS = "comments commits html issue review_comment review_comments self statuses"


def _all(names, value):
    return dict.fromkeys(names.split(), value)


def _links(names, url):
    return {"url": url} | {f"{name}_url": f"{url}/{name}" for name in names.split()}


def user(fake, login):
    facts = {"login": login, "id": 1, "node_id": f"U_{login}", "gravatar_id": "", "site_admin": False, "type": "User"}
    return _links(_USER_LINKS, f"{fake.api_url}/users/{login}") | facts


def account(fake, login):
    unset = _all("bio blog company email hireable location name", None)
    counts = _all("followers following public_gists public_repos", 0)
    return user(fake, login) | unset | counts | _all("created_at updated_at", DATE) | {"user_view_type": "public"}


def comment(fake, comment):
    url = f"{fake.api_url}/repos/{fake.repo}/issues"
    return {
        **_all("created_at updated_at", DATE),
        "id": comment.id,
        "node_id": f"IC_{comment.id}",
        "url": f"{url}/comments/{comment.id}",
        "issue_url": f"{url}/{comment.pull}",
        "html_url": f"{fake.url}/{fake.repo}/pull/{comment.pull}#issuecomment-{comment.id}",
        "author_association": "NONE",
        "body": comment.body,
        "user": user(fake, comment.author) | {"type": "Bot" if comment.author.endswith("[bot]") else "User"},
    }


def repository(fake, full_name):
    owner, name = full_name.split("/")
    return {
        **_links(_REPO_LINKS, f"{fake.api_url}/repos/{full_name}"),
        **_all(_REPO_COUNTS, 0),
        **_all(_REPO_FLAGS, False),
        **_all("description homepage language license mirror_url", None),
        **_all("created_at pushed_at updated_at", DATE),
        "id": 1,
        "node_id": f"R_{name}",
        "name": name,
        "full_name": full_name,
        "owner": user(fake, owner),
        "html_url": f"{fake.url}/{full_name}",
        "default_branch": "main",
    }


def full_repository(fake, full_name):
    counts = _all("network_count subscribers_count", 0)
    return repository(fake, full_name) | counts | {"has_discussions": False, "default_branch": fake.default_branch}


def git_commit(fake, sha, request, signed):
    url = f"{fake.api_url}/repos/{fake.repo}/git/commits/{sha}"
    verdict = {"verified": signed, "reason": "valid" if signed else "unsigned"}
    return {
        **_all("sha node_id", sha),
        **_all("url html_url", url),
        **_all("author committer", {"name": "bot", "email": "bot@example.invalid", "date": DATE}),
        "message": request["message"],
        "tree": {"sha": request["tree"], "url": url},
        "parents": [{"sha": parent, "url": url, "html_url": url} for parent in request["parents"]],
        "verification": verdict | _all("signature payload verified_at", None),
    }


def label(fake, name):
    facts = {"id": 1, "node_id": f"L_{name}", "name": name, "color": "ededed", "default": False, "description": ""}
    # The description calls `archived_by` nullable in a way that no validator accepts, so it is never null here.
    return facts | {"url": f"{fake.api_url}/labels/1", "archived_at": None, "archived_by": user(fake, "bot")}


def _side(fake, repo, branch, sha):
    owner = repo.partition("/")[0]
    return {
        "label": f"{owner}:{branch}",
        "ref": branch,
        "sha": sha,
        "repo": repository(fake, repo),
        "user": user(fake, owner),
    }


def listed_pull(fake, pull):
    url = f"{fake.api_url}/repos/{fake.repo}/pulls/{pull.number}"
    return {
        **_links(_PULL_LINKS, url),
        **_all("assignee auto_merge merge_commit_sha milestone", None),
        **_all("created_at updated_at", DATE),
        "_links": _all(_PULL_RELATIONS, {"href": url}),
        "id": pull.number,
        "node_id": f"PR_{pull.number}",
        "number": pull.number,
        "html_url": f"{fake.url}/{fake.repo}/pull/{pull.number}",
        "state": pull.state,
        "title": pull.title,
        "body": pull.body,
        "draft": pull.draft,
        "locked": False,
        "labels": [label(fake, name) for name in pull.labels],
        "user": user(fake, "bot"),
        "author_association": "NONE",
        "closed_at": DATE if pull.state == "closed" else None,
        "merged_at": DATE if pull.merged else None,
        "head": _side(fake, pull.source, pull.branch, fake.head_of(pull)),
        "base": _side(fake, fake.repo, pull.base, fake.tip(pull.base)),
    }


def pull(fake, pull):
    return {
        **listed_pull(fake, pull),
        **_all("additions changed_files comments commits deletions review_comments", 0),
        **_all("mergeable merged_by", None),
        "merged": pull.merged,
        "mergeable_state": "unknown",
        "maintainer_can_modify": False,
    }


def commit(fake, sha, message):
    url = f"{fake.api_url}/repos/{fake.repo}/commits/{sha}"
    people = _all("author committer", user(fake, "bot"))
    detail = {
        **_all("author committer", {}),
        "url": url,
        "message": message,
        "comment_count": 0,
        "tree": {"sha": sha, "url": url},
    }
    return {**_links("html comments", url), **people, "sha": sha, "node_id": sha, "commit": detail, "parents": []}


def changed_file(fake, sha, path):
    links = _all("blob_url contents_url raw_url", f"{fake.url}/{fake.repo}/blob/{sha}")
    return {**links, **_all("additions changes deletions", 0), "filename": path, "sha": sha, "status": "modified"}
