"""What a repository's address says."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?:[^/]*@)?(?P<host>[^/]*?)(?P<port>:\d*)?(?P<path>/.*)?", re.IGNORECASE
)
_SCP = re.compile(r"(?:[^/@:\s]+@)?(?P<host>\w[\w.-]+):(?P<path>[^:].*)")


@dataclass(frozen=True)
class Address:
    """A repository on a host."""

    host: str
    site: str
    """The host's web pages, by the convention of GitHub and its like."""
    path: str
    """Such as `owner/name`."""

    @classmethod
    def of(cls, url: str) -> "Address | None":
        """None for a repository on this machine."""
        match = _URL.fullmatch(url) or _SCP.fullmatch(url)
        scheme = match.groupdict().get("scheme", "ssh").lower() if match else "file"
        if match is None or scheme == "file":
            return None
        host = match["host"].lower()
        site = f"{scheme}://{host}{match['port'] or ''}" if scheme in ("http", "https") else f"https://{host}"
        return cls(host, site, (match["path"] or "").strip("/").removesuffix(".git"))


def is_url(address: str) -> bool:
    return bool(_URL.fullmatch(address) or _SCP.fullmatch(address))


def web_address(url: str) -> str:
    """The page of a repository. Empty where there is none."""
    address = Address.of(url)
    return f"{address.site}/{address.path}" if address else ""


def without_credentials(text: str) -> str:
    """Any text, fit to be shown."""
    return re.sub(r"://[^/\s]*@", "://", text)


def without_password(url: str) -> str:
    """A URL that still works without its secret. The user of an SSH address is none, and stays."""
    return re.sub(r"^((?:git\+)?https?://)[^/]*@", r"\1", url)


def local_path(url: str) -> Path | None:
    """The path that a `file:` URL names. None for any other URL."""
    return Path(unquote(urlsplit(url).path)) if url.lower().startswith("file:") else None
