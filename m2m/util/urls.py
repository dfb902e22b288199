"""Reading the addresses of repositories and indexes, and hiding the logins in them."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

# git's `user@host:path` is not a URL, so urlsplit cannot read it.
_SCP = re.compile(r"(?:[^/@:\s]+@)?(?P<host>\w[\w.-]+):(?P<path>[^:].*)")


@dataclass(frozen=True)
class Address:
    """A repository on a host."""

    host: str
    site: str
    """The URL of the host's web site, such as `https://example.com`."""
    path: str
    """Such as `owner/name`."""

    @classmethod
    def of(cls, url: str) -> "Address | None":
        """The host and path in a git URL. None for a repository on this machine."""
        parts = _split(url)
        if parts is None or parts.scheme == "file":
            return None
        host = parts.hostname or ""
        site = f"{parts.scheme}://{parts.netloc.lower()}" if parts.scheme in ("http", "https") else f"https://{host}"
        return cls(host, site, parts.path.strip("/").removesuffix(".git"))


def is_url(address: str) -> bool:
    """Whether git would take an address for a URL, and not for a path."""
    return _split(address) is not None


def _split(address: str) -> SplitResult | None:
    """The parts of a URL, without its login. None for a path."""
    if "://" not in address:
        match = _SCP.fullmatch(address)
        return SplitResult("ssh", match["host"], match["path"], "", "") if match else None
    try:
        # The login goes first: urlsplit would take the start of a password with `#` or `?` in it for the host.
        parts = urlsplit(without_credentials(address))
    except ValueError:
        return None
    return parts if parts.scheme else None


def web_address(url: str) -> str:
    """The URL of a repository's web page. Empty for a repository on this machine."""
    address = Address.of(url)
    return f"{address.site}/{address.path}" if address else ""


def without_credentials(text: str) -> str:
    """The text without the login of any URL in it. A pattern does this, since the URLs stand among other words."""
    return re.sub(r"://[^/\s]*@", "://", text)


def without_password(url: str) -> str:
    """An HTTP URL without its login. An SSH address keeps its user name, which it needs and which is no secret."""
    return re.sub(r"^((?:git\+)?https?://)[^/]*@", r"\1", url)


def local_path(url: str) -> Path | None:
    """The path that a `file:` URL names. None for any other URL."""
    return Path(unquote(urlsplit(url).path)) if url.lower().startswith("file:") else None
