import pytest

from m2m.github import Access, RepoName
from m2m.github.access import Location
from m2m.util.errors import InputError


@pytest.mark.parametrize(
    "url",
    [
        "https://git.example/acme/my.plugin",
        "https://user:secret@Git.Example:8443/acme/my.plugin.git/",
        "git@git.example:acme/my.plugin.git",
        "ssh://git@git.example:22/acme/my.plugin.git",
    ],
)
def test_a_remote_names_its_repository(url):
    assert Location.of(url) == Location("git.example", RepoName("acme", "my.plugin"))


@pytest.mark.parametrize("url", ["/srv/acme/plugin.git", "file:///srv/acme/plugin.git", "../acme/plugin", "C:/a/b"])
def test_a_path_names_none(url):
    assert Location.of(url) is None


@pytest.mark.parametrize(
    ("setting", "host", "api", "web"),
    [
        ("", "github.com", "https://api.github.com", "https://github.com"),
        ("", "acme.ghe.com", "https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://git.example/api/v3/", "git.example", "https://git.example/api/v3", "https://git.example"),
    ],
)
def test_each_kind_of_host_has_its_urls(monkeypatch, setting, host, api, web):
    monkeypatch.delenv("GITHUB_API_URL")
    access = Access.from_environment(setting, host)
    assert (access.api_url, access.web_url) == (api, web)


def test_an_unknown_host_is_not_guessed(monkeypatch):
    monkeypatch.delenv("GITHUB_API_URL")
    with pytest.raises(InputError, match=r"github\.api_url"):
        Access.from_environment("", "git.example")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GITHUB_TOKEN", "secret\nmore"),
        ("GITHUB_API_URL", "https://me:secret@git.example"),
        ("GITHUB_API_URL", "api"),
        ("GITHUB_API_URL", "http://127.0.0.1:99999"),
    ],
)
def test_a_bad_value_is_refused_without_being_shown(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name) as refused:
        Access.from_environment("", None)
    assert "secret" not in str(refused.value)


def test_git_gets_the_token_for_githubs_own_site_only():
    access = Access("https://git.example/api/v3", "secret")
    assert access.git_settings("https://git.example/acme/plugin.git")
    for url in ("http://git.example/a/b", "https://git.example.other.example/a/b", "git@git.example:a/b", "/srv/b"):
        assert access.git_settings(url) == []
    assert "secret" not in repr(access)


@pytest.mark.parametrize("name", ["plugin", "a/b/c", "a/..", "https://git.example/a/b", "a/b?x"])
def test_a_bad_repository_name_is_refused(name):
    with pytest.raises(InputError, match="owner/name"):
        RepoName.parse(name, "github.repo")
