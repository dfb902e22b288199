"""The URL of GitHub's API, and the token to use with it."""

import base64
import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from m2m.github.model import RepoName
from m2m.util.errors import InputError
from m2m.util.urls import Address

_PUBLIC_API = "https://api.github.com"
_API = re.compile(r"https?://[\w.-]+(?::(?P<port>\d{1,5}))?(?:/[\w./-]*)?", re.ASCII)
_OWNER_AND_NAME = re.compile(r"(?:.*/)?([\w-]+)/([\w.-]+)", re.ASCII)


@dataclass(frozen=True)
class Location:
    """A repository on a host, as a remote's URL names it."""

    host: str
    repo: RepoName

    @classmethod
    def of(cls, url: str) -> "Location | None":
        address = Address.of(url)
        match = address and _OWNER_AND_NAME.fullmatch(address.path)
        return cls(address.host, RepoName(match[1], match[2])) if address and match else None


@dataclass(frozen=True)
class Access:
    """An API's URL and its token, which is empty for anonymous use."""

    api_url: str
    token: str = field(default="", repr=False)

    @classmethod
    def from_environment(cls, configured_url: str, remote_host: str | None) -> "Access":
        """The token from GITHUB_TOKEN, and the URL from GITHUB_API_URL, the settings or the remote's host."""
        token = os.environ.get("GITHUB_TOKEN", "").strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise InputError("GITHUB_TOKEN holds a space or a character that no token has.", "Copy the token again.")
        url = os.environ.get("GITHUB_API_URL", "").strip() or configured_url.strip() or _default_url(remote_host)
        match = _API.fullmatch(url)
        if match is None or int(match["port"] or 0) > 65535:
            raise InputError(
                "GITHUB_API_URL or github.api_url is not the plain URL of an API.",
                "Give one such as https://github.example.com/api/v3, with no user name or password in it.",
            )
        return cls(url.rstrip("/"), token)

    @property
    def web_url(self) -> str:
        """The URL of the web site: the API's, without its `api.` (github.com, ghe.com) or path (Enterprise Server)."""
        url = urlsplit(self.api_url)
        return f"{url.scheme}://{url.netloc if url.path else url.netloc.removeprefix('api.')}"

    def git_settings(self, url: str) -> list[tuple[str, str]]:
        """The git settings that send the token to the repository at `url`. Any other site gets none."""
        if not self.token or not url.lower().startswith(f"{self.web_url.lower()}/"):
            return []
        # The empty value drops a header that a CI checkout left behind: GitHub refuses a request that has two.
        key = f"http.{url}.extraheader"
        return [(key, ""), (key, f"Authorization: Basic {self._basic}")]

    def hide_token(self, text: str) -> str:
        return text.replace(self._basic, "***").replace(self.token, "***") if self.token else text

    @property
    def _basic(self) -> str:
        return base64.b64encode(f"x-access-token:{self.token}".encode()).decode()


def _default_url(host: str | None) -> str:
    if host is None or host in ("github.com", "ssh.github.com", "www.github.com"):
        return _PUBLIC_API
    if host.endswith(".ghe.com"):
        return f"https://api.{host}"
    # A guess could hand the token to a site that is not GitHub, or an enterprise's token to github.com.
    raise InputError(
        f"The remote `origin` is on {host}, and m2m does not know the API of that host.",
        f'Set github.api_url: "https://{host}/api/v3" for GitHub Enterprise Server, or "{_PUBLIC_API}".',
    )
