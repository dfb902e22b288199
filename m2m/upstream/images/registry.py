"""Pulling manifests and blobs from one repository, through the OCI distribution API.

oras answers the challenges. Its request loop is not used: that has no timeout, retries a refused token for two
minutes, and drops the bytes that a manifest's digest is made from.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.cookiejar import DefaultCookiePolicy
from typing import Any

import requests
from oras.defaults import default_manifest_accepted_media_types
from oras.defaults import registry as hub
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from m2m import __version__
from m2m.upstream.images.auth import Login, is_loopback
from m2m.upstream.images.digests import VerifiedStream, digest_of, mismatch
from m2m.upstream.images.reference import DIGEST, DOCKER_HUB, ImageReference
from m2m.util.errors import InputError, RunError

MAX_MANIFEST = 4 << 20
TIMEOUT = (10.0, 60.0)
"""Seconds to connect, and seconds of silence."""
RETRY = Retry(
    total=2,
    backoff_factor=0.3,
    status_forcelist=(500, 502, 503, 504),
    respect_retry_after_header=False,
    raise_on_status=False,
)
_CHUNK = 1 << 20


class MissingImage(InputError):
    """The registry has no such tag or digest."""


class _Session(requests.Session):
    """The HTTP session for every registry request, including those that oras makes for a token."""

    def __init__(self) -> None:
        super().__init__()
        self.headers.update({"User-Agent": f"m2m/{__version__}", "Accept-Encoding": "identity"})
        self.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        # With no `auth`, requests would replace our header by an entry of ~/.netrc.
        self.auth = lambda request: request
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(max_retries=RETRY))

    def get(self, url: Any, **options: Any) -> requests.Response:
        direct = {"http": "", "https": "", "all": ""} if is_loopback(url) else None
        response = super().get(url, timeout=TIMEOUT, proxies=direct, **options)
        if response.status_code == HTTPStatus.TOO_MANY_REQUESTS or response.status_code >= 500:
            response.close()
            response.raise_for_status()
        return response


class Registry:
    def __init__(self, image: ImageReference) -> None:
        self._host = image.host
        self._name = image.name
        address = hub.default_v2_registry["host"] if image.host == DOCKER_HUB else image.host
        # Like docker, speak plain HTTP to this machine alone.
        scheme = "http" if is_loopback(f"//{address}") else "https"
        self._base = f"{scheme}://{address}/v2/{image.repository}"
        self._session = _Session()
        self._login = Login(image, self._session)
        self._authorization: str | None = None

    def manifest(self, image: ImageReference) -> tuple[str, bytes]:
        """The digest and content of what a digest, or else a tag, names. For a multi-arch image that is its index."""
        path = f"manifests/{image.digest or image.tag or 'latest'}"
        with self._get(path, ", ".join(default_manifest_accepted_media_types)) as response:
            if response.status_code == HTTPStatus.NOT_FOUND:
                raise _missing(image)
            self._check(response, image.short)
            content = b""
            for chunk in response.iter_content(_CHUNK):
                content += chunk
                if len(content) > MAX_MANIFEST:
                    raise InputError(f"The manifest of {image.short} is over {MAX_MANIFEST >> 20} MiB.", "Rebuild it.")
        claimed = image.digest or response.headers.get("Docker-Content-Digest", "")
        if DIGEST.fullmatch(claimed) and (found := digest_of(content, claimed)) != claimed:
            raise mismatch(f"The manifest of {image.short}", claimed, found)
        return image.digest or digest_of(content), content

    @contextmanager
    def blob(self, digest: str, size: int, seen: Callable[[int], None] = lambda _: None) -> Iterator[io.BufferedReader]:
        """A blob as a stream. It is checked on leaving, even after an error, so damage is not taken for bad content."""
        with self._get(f"blobs/{digest}", "*/*") as response:
            self._check(response, f"the blob {digest} of {self._name}")
            raw = VerifiedStream(response.iter_content(_CHUNK), f"A blob of {self._name}", digest, size, seen)
            stream: io.BufferedReader = io.BufferedReader(raw, _CHUNK)
            try:
                yield stream
            except ValueError:
                _drain(stream)
                raise
            _drain(stream)

    @contextmanager
    def _get(self, path: str, accept: str) -> Iterator[requests.Response]:
        try:
            with self._authorized(path, accept) as response:
                yield response
        except requests.RequestException as error:
            raise self._explain(error) from error

    def _authorized(self, path: str, accept: str) -> requests.Response:
        response = self._send(path, accept)
        if response.status_code == HTTPStatus.BAD_REQUEST and self._base.startswith("http:"):
            # This is how a server that speaks TLS answers plain HTTP.
            response.close()
            self._base = self._base.replace("http:", "https:", 1)
            response = self._send(path, accept)
        # A challenge from a host that a blob was redirected to must not be given the registry's login.
        if response.status_code != HTTPStatus.UNAUTHORIZED or not response.url.startswith(f"{self._base}/"):
            return response
        # A token lasts minutes and a large layer takes as long, so any request may need a new one.
        response.close()
        self._authorization = self._login.answer(response.headers.get("WWW-Authenticate", ""))
        if self._authorization is None:
            raise RunError(f"{self._host} refused a token or login to pull {self._name}.", self._login.remedy())
        return self._send(path, accept)

    def _send(self, path: str, accept: str) -> requests.Response:
        headers = {"Accept": accept, "Authorization": self._authorization}
        return self._session.get(f"{self._base}/{path}", headers=headers, stream=True)

    def _check(self, response: requests.Response, what: str) -> None:
        status = response.status_code
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            offered = "the token or login" if self._authorization else "access"
            raise RunError(f"{self._host} refused {offered} for {what} (HTTP {status}).", self._login.remedy())
        if status != HTTPStatus.OK:
            raise RunError(f"{self._host} answered HTTP {status} for {what}.", "Check that `docker pull` can get it.")

    def _explain(self, error: requests.RequestException) -> RunError:
        again = "Run m2m again later. The layers that were read are cached."
        if error.response is not None and error.response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            return RunError(f"{self._host} is limiting our requests (HTTP 429).", f"{again} A login raises the limit.")
        if isinstance(error, requests.HTTPError) and error.response is not None:
            return RunError(f"{self._host} keeps failing (HTTP {error.response.status_code}).", again)
        if isinstance(error, requests.exceptions.SSLError):
            return RunError(
                f"TLS with {self._host} failed: {_root_cause(error)}.",
                "For a private certificate authority, set REQUESTS_CA_BUNDLE to its certificate.",
            )
        return RunError(
            f"Cannot pull {self._name} from {self._host}: {_root_cause(error)}.",
            "Check the registry's name and the network, then run m2m again.",
        )


def _missing(image: ImageReference) -> MissingImage:
    if image.digest:
        return MissingImage(
            f"{image.host} has no image {image.name} with the digest {image.digest}.",
            "The digest is wrong, or the registry has deleted that image. Correct it, or if it is the old pin, "
            "give its commit with --from.",
        )
    return MissingImage(
        f"{image.host} has no image {image.name} with the tag {image.tag or 'latest'}.", "Check the name and the tag."
    )


def _drain(stream: io.BufferedReader) -> None:
    while stream.read(_CHUNK):
        pass


def _root_cause(error: BaseException) -> str:
    """The message of the innermost error. The outer ones repeat the URL, which may hold a signature."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, requests.RequestException):
        return type(error).__name__
    return getattr(error, "strerror", None) or str(error)
