"""The fake's endpoints, with the refusals and the traps that GitHub has."""

import re
from urllib.parse import urlencode

from tests.support.github import payloads

MAX_BODY = 65_536


class Refusal(Exception):
    def __init__(self, status, message, /, **detail):
        self.status = status
        self.answer = {"message": message, "documentation_url": "https://example.invalid/docs"}
        if detail:
            self.answer["errors"] = [{"resource": "PullRequest", "code": "custom"} | detail]


def invalid(**detail):
    return Refusal(422, "Validation Failed", **detail)


def answer(fake, exchange, token):
    try:
        if token != fake.token:
            raise Refusal(401, "Bad credentials")
        name, rest = re.fullmatch(r"(?:/repos/([^/]+/[^/]+)|/repositories/1)?(.*)", exchange.path).groups()
        if name in fake.old_names:
            query = f"?{urlencode(exchange.query)}" if exchange.query else ""
            exchange.headers = {"Location": f"{fake.api_url}/repositories/1{rest}{query}"}
            raise Refusal(301 if exchange.method == "GET" else 307, "Moved Permanently")
        exchange.repo = name or fake.repo
        if not (fake.root / f"{exchange.repo}.git").exists() or (exchange.repo != fake.repo and "/pulls" in rest):
            raise Refusal(404, "Not Found")
        request = f"{exchange.method} {rest}"
        for pattern, (status, route) in ROUTES.items():
            if match := re.fullmatch(pattern, request):
                pulls = [find(fake, int(number)) for number in match.groups()]
                exchange.status, exchange.answer = status, route(fake, exchange, *pulls)
                return
        raise Refusal(404, "Not Found")
    except Refusal as refusal:
        exchange.status, exchange.answer = refusal.status, refusal.answer


def find(fake, number):
    if not 1 <= number <= len(fake.pulls):
        raise Refusal(404, "Not Found")
    return fake.pulls[number - 1]


def page(exchange, items):
    size, number = min(int(exchange.query.get("per_page", 30)), 100), int(exchange.query.get("page", 1))
    return items[(number - 1) * size : number * size]


def list_pulls(fake, exchange):
    state, head = exchange.query.get("state", "open"), exchange.query.get("head", "")
    pulls = [pull for pull in reversed(fake.pulls) if state in ("all", pull.state)]
    if ":" in head:  # A bare branch name is ignored.
        pulls = [pull for pull in pulls if head == f"{pull.source.partition('/')[0]}:{pull.branch}"]
    return [payloads.listed_pull(fake, pull) for pull in page(exchange, pulls)]


def create_pull(fake, exchange):
    body = exchange.body
    owner, _, branch = body["head"].rpartition(":")
    source = body.get("head_repo") or (f"{owner}/{fake.repo.partition('/')[2]}" if owner else fake.repo)
    head, base = fake.tip(branch, source), fake.tip(body["base"])
    if not base or not head:
        raise invalid(field="head" if base else "base", code="invalid")
    if fake.git("merge-base", "--is-ancestor", head, base) is not None:
        raise invalid(message=f"No commits between {body['base']} and {branch}")
    for pull in fake.pulls:
        if (pull.state, pull.source, pull.branch, pull.base) == ("open", source, branch, body["base"]):
            raise invalid(message=f"A pull request already exists for {source.partition('/')[0]}:{branch}.")
    if len(body.get("body", "")) > MAX_BODY:
        raise invalid(field="body", message="body is too long (maximum is 65536 characters)")
    draft = body.get("draft", False)
    pull = fake.open_pull(branch, body["title"], body.get("body"), source=source, base=body["base"], draft=draft)
    return payloads.pull(fake, pull)


def edit_pull(fake, exchange, pull):
    change = exchange.body
    if change.get("state") == "closed":
        fake.close(pull)
    assert change.get("state") != "open", "m2m never reopens a PR"
    pull.title = change.get("title", pull.title)
    if len(change.get("body", "")) <= MAX_BODY:  # An oversized edit is accepted and not kept.
        pull.body = change.get("body", pull.body)
    return payloads.pull(fake, pull)


def list_commits(fake, exchange, pull):
    commits = fake.git("rev-list", "--reverse", f"{pull.base}..{fake.head_of(pull)}").split()[:250]
    return [payloads.commit(fake, sha, fake.git("log", "-1", "--format=%B", sha)) for sha in page(exchange, commits)]


def list_files(fake, exchange, pull):
    head = fake.head_of(pull)
    paths = list(filter(None, fake.git("diff", "--name-only", "-z", f"{pull.base}...{head}").split("\0")))
    return [payloads.changed_file(fake, head, path) for path in page(exchange, paths)]


def add_labels(fake, exchange, pull):
    pull.labels += [name for name in exchange.body["labels"] if name not in pull.labels]
    return [payloads.label(fake, name) for name in pull.labels]


def list_comments(fake, exchange, pull):
    return [payloads.comment(fake, each) for each in page(exchange, fake.comments) if each.pull == pull.number]


def add_comment(fake, exchange, pull):
    return payloads.comment(fake, fake.comment(pull, "m2m[bot]" if fake.is_bot else "owner", exchange.body["body"]))


def edit_comment(fake, exchange):
    """A token that may write can edit anybody's comment."""
    comment = fake.comments[int(exchange.path.rpartition("/")[2]) - 1]
    comment.body = exchange.body["body"]
    return payloads.comment(fake, comment)


def own_user(fake, exchange):
    if fake.is_bot:
        raise Refusal(403, "Resource not accessible by integration")
    return payloads.account(fake, "owner")


def request_reviewers(fake, exchange, pull):
    teams = [f"team:{name}" for name in exchange.body.get("team_reviewers", [])]
    if teams and fake.permissions is not None and "members" not in fake.permissions:
        raise invalid(message="Could not resolve to a node with the global id of 'T_1'.")
    pull.reviewers += [name for name in exchange.body.get("reviewers", []) + teams if name not in pull.reviewers]
    return payloads.listed_pull(fake, pull)


def create_commit(fake, exchange):
    """GitHub signs a bot's commit, provided that the request names no author, committer or signature."""
    body = exchange.body
    if any(fake.git("cat-file", "-e", name, repo=exchange.repo) is None for name in (body["tree"], *body["parents"])):
        raise Refusal(422, "Tree SHA does not exist")
    signed = fake.is_bot and not {"author", "committer", "signature"} & set(body)
    header = [
        f"tree {body['tree']}",
        *(f"parent {parent}" for parent in body["parents"]),
        "author bot[bot] <bot@users.noreply.github.com> 1767225600 +0000",
        "committer GitHub <noreply@github.com> 1767225600 +0000",
        *(["gpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----"] if signed else []),
    ]
    text = "\n".join([*header, "", body["message"]]).encode()
    sha = fake.git("hash-object", "-t", "commit", "-w", "--stdin", repo=exchange.repo, stdin=text)
    return payloads.git_commit(fake, sha, body, signed)


def graphql(fake, exchange):
    pattern = r"mutation\(\$input: (\w+)Input!\) \{ (\w+)\(input: \$input\) \{ clientMutationId \} \}"
    kind, name = re.fullmatch(pattern, exchange.body["query"]).groups()
    assert kind == name[0].upper() + name[1:]
    pull = find(fake, int(exchange.body["variables"]["input"]["pullRequestId"].removeprefix("PR_")))
    pull.draft = {"convertPullRequestToDraft": True, "markPullRequestReadyForReview": False}[name]
    return {"data": {name: {"clientMutationId": None}}}


ROUTES = {
    r"GET ": (200, lambda fake, exchange: payloads.full_repository(fake, exchange.repo)),
    r"POST /git/commits": (201, create_commit),
    r"GET /pulls": (200, list_pulls),
    r"POST /pulls": (201, create_pull),
    r"GET /pulls/(\d+)": (200, lambda fake, exchange, pull: payloads.pull(fake, pull)),
    r"PATCH /pulls/(\d+)": (200, edit_pull),
    r"GET /pulls/(\d+)/commits": (200, list_commits),
    r"GET /pulls/(\d+)/files": (200, list_files),
    r"POST /pulls/(\d+)/requested_reviewers": (201, request_reviewers),
    r"POST /issues/(\d+)/labels": (200, add_labels),
    r"GET /issues/(\d+)/comments": (200, list_comments),
    r"POST /issues/(\d+)/comments": (201, add_comment),
    r"PATCH /issues/comments/\d+": (200, edit_comment),
    r"GET /user": (200, own_user),
    r"POST /graphql": (200, graphql),
}
