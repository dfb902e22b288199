"""Answering a registry's challenge, with the login that `docker login` saved or else anonymously."""

import ipaddress
import os
from pathlib import Path
from urllib.parse import urlsplit

import requests
from oras.auth.token import TokenAuth
from oras.auth.utils import parse_auth_header
from oras.defaults import registry as hub

from m2m.upstream.images.reference import DOCKER_HUB, ImageReference
from m2m.util.documents import read_document
from m2m.util.errors import InputError, RunError


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Login(TokenAuth):  # type: ignore[misc]
    """A registry login through oras, which alone would ignore DOCKER_CONFIG and miss a Docker Hub login."""

    def __init__(self, image: ImageReference, session: requests.Session) -> None:
        super().__init__()
        self.session = session
        self._tls_verify = True
        self._basic_auth = ""
        self._image = image
        self._config = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker") / "config.json"

    def answer(self, challenge: str) -> str | None:
        """The `Authorization` header for a `WWW-Authenticate` one, or None if the token service gives no token."""
        if not self._basic_auth:
            self._read_saved_login()
        if challenge.lower().startswith("basic"):
            return f"Basic {self._basic_auth}" if self._basic_auth else None
        asked = parse_auth_header(challenge)
        if not asked.realm:
            return None
        if asked.realm.startswith("http:") and not is_loopback(asked.realm):
            raise RunError(
                f"{self._image.host} asks for a login over plain HTTP, at {asked.realm!r}.",
                "Have the registry's token service use HTTPS.",
            )
        asked.scope = f"repository:{self._image.repository}:pull"
        try:
            token = self.request_token(asked)
        except (requests.JSONDecodeError, AttributeError):
            return None
        return f"Bearer {token}" if isinstance(token, str) and token.isascii() and token.isprintable() else None

    def remedy(self) -> str:
        command = f"`docker login {self._image.host}`"
        if self._basic_auth:
            return f"The login in {self._config} has expired or may not pull this image. Renew it with {command}."
        return f"Check the image's name. If it is private, run {command}: {self._config} has no login for that host."

    def _read_saved_login(self) -> None:
        if not self._config.is_file():
            return
        self._auth_config = read_document(self._config)
        host = self._image.host
        keys = (hub.index_server, host) if host == DOCKER_HUB else (host, f"https://{host}", f"http://{host}")
        try:
            any(self._load_auth(key) for key in keys)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{self._config}, or a credential helper that it names, gives no usable login for {host}.",
                f"Run `docker login {host}` again.",
            ) from error
