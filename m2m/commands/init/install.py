"""Where this copy of m2m came from, so that a workflow can install the same one."""

import json
from importlib import metadata
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from m2m.git import Repo
from m2m.util.urls import web_address


def own_source() -> str:
    """A git URL with a commit, from what the installer recorded. Empty where a runner could not reach it."""
    try:
        record = json.loads(metadata.distribution("m2m").read_text("direct_url.json") or "{}")
    except (metadata.PackageNotFoundError, ValueError):
        return ""
    url, commit = record.get("url", ""), record.get("vcs_info", {}).get("commit_id")
    if "dir_info" in record and (clone := Path(url2pathname(urlparse(url).path))).joinpath(".git").exists():
        url = Repo(clone).remote_url()
        commit = Repo(clone).find_commit("refs/remotes/origin/HEAD")
    return f"git+{web_address(url)}@{commit}" if commit and web_address(url) else ""
