"""A strict, stateful GitHub on loopback, over real bare repositories. Import the fixture `github` to use it."""

import os

import pytest

from tests.support.github import spec
from tests.support.github.fake import TOKEN, FakeGitHub

__all__ = ["TOKEN", "FakeGitHub", "github", "pauses"]


@pytest.fixture
def github(tmp_path, monkeypatch):
    """GITHUB_API_URL and GITHUB_TOKEN point at it. At the end, its traffic is checked against GitHub's description."""
    with FakeGitHub(tmp_path / "github") as fake:
        monkeypatch.setenv("GITHUB_API_URL", fake.api_url)
        monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
        yield fake
    assert not fake.crashes
    if spec.FILE.exists() or os.environ.get("CI"):
        for exchange in fake.traffic:
            spec.check(exchange)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that m2m would have slept between requests made in this process."""
    slept = []
    monkeypatch.setattr("m2m.github.api.sleep", slept.append)
    return slept
