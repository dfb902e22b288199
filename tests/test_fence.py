"""The fence itself. An index on loopback plays the other machine."""

import subprocess

import pytest
import requests

from tests.support.index import serve_index


@pytest.fixture
def elsewhere(monkeypatch):
    monkeypatch.delenv("no_proxy")
    monkeypatch.delenv("NO_PROXY")
    with serve_index(monkeypatch) as index:
        yield index
    assert not index.requests


def test_python_is_stopped(fence, elsewhere):
    assert requests.get(elsewhere.url).status_code == 403
    with pytest.raises(requests.exceptions.ProxyError):
        requests.get(elsewhere.url.replace("http:", "https:"))
    assert [request.split()[0] for request in fence.take()] == ["GET", "CONNECT"]


def test_git_is_stopped(fence, elsewhere):
    def said(url):
        return subprocess.run(["git", "ls-remote", url], capture_output=True, text=True).stderr

    assert "403" in said(elsewhere.url) and fence.take()
    for scheme in ("https", "ssh", "git"):
        assert "not allowed" in said(elsewhere.url.replace("http", scheme))
