"""What a repository's address says."""

import re

_SCHEME = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?:[^/]*@)?(?P<host>[^/]*)(?P<path>/.*)?", re.IGNORECASE)
_SCP = re.compile(r"(?:[\w.-]+@)?(?P<host>\w[\w.-]+):(?P<path>[^:].*)")


def is_url(address: str) -> bool:
    return bool(_SCHEME.fullmatch(address) or _SCP.fullmatch(address))


def without_credentials(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)


def web_address(url: str) -> str:
    """The page of a repository, by the convention of GitHub and its like. Empty where there is none."""
    if match := _SCHEME.fullmatch(url):
        scheme = match["scheme"].lower()
        site = (
            f"{scheme}://{match['host']}" if scheme in ("http", "https") else f"https://{match['host'].split(':')[0]}"
        )
        if scheme == "file":
            return ""
    elif match := _SCP.fullmatch(url):
        site = f"https://{match['host']}"
    else:
        return ""
    return f"{site}/{(match['path'] or '').strip('/').removesuffix('.git')}"
