"""Listing a package's releases on its index, and downloading one file of a release.

unearth does much of this. But it merges all indexes as pip does, where the lanes follow uv, and it would bring a second
HTTP client. uv itself has no command that lists releases, or that downloads an sdist without building it.
"""

import hashlib
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import IO, NamedTuple, Self
from urllib.parse import unquote, urlsplit

import requests
from packaging.specifiers import Specifier
from packaging.utils import canonicalize_name
from packaging.version import Version
from requests.adapters import HTTPAdapter
from requests.auth import HTTPBasicAuth
from urllib3.util import Retry

from m2m.upstream.index_files import Releases, by_release, platform_rank, runs_on, tags_of
from m2m.upstream.index_pages import Link, absolute_url, html_links, json_links, local_links, page_content, shown_url
from m2m.upstream.index_rules import IndexRules, PackageIndex
from m2m.util.errors import InputError, RunError
from m2m.util.files import decode_text
from m2m.util.progress import Step
from m2m.util.urls import local_path

MAX_DOWNLOAD = 4 << 30
MAX_CONNECTIONS = 32

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
_TIMEOUT = 60
_CHUNK = 1 << 20
_HASHES = ("sha256", "sha512", "sha384", "sha224", "sha1", "md5")
_CHECK_NETWORK = "Check the network, and the index settings of uv and pip."
_CHECK_LOGIN = (
    "Give the index's login in UV_INDEX_<NAME>_USERNAME and UV_INDEX_<NAME>_PASSWORD, in its URL, or in .netrc."
    " If it answers so for any package that it lacks, add the status to its `ignore-error-codes` in uv's settings."
)


class ListedRelease(NamedTuple):
    """What an index says of one release."""

    version: Version
    yanked: bool
    fits: bool
    """Whether it has a file for the Python that was asked for."""
    time: int
    """When it was uploaded, in seconds since 1970. 0 if the index does not say."""


class IndexClient:
    """Reads the indexes that the rules name. Threads may share one: it keeps connections and pages for reuse."""

    def __init__(self, rules: IndexRules, python: str = "") -> None:
        """With a `python`, such as `3.12`, only its files count. Without, those for m2m's own Python come first."""
        self._rules, self._python = rules, python
        # `3.12` stands for its newest patch release, which is what uv would install.
        self._python_version = Version(f"{python}.99" if python else platform.python_version().rstrip("+"))
        self._pages: dict[str, dict[str, Releases]] = {}
        self._session = requests.Session()
        retry = Retry(
            total=2, backoff_factor=0.3, status_forcelist=(429, 500, 502, 503, 504), respect_retry_after_header=False
        )
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=retry, pool_maxsize=MAX_CONNECTIONS))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def versions(self, package: str, *, prereleases: bool = False, yanked: bool = False) -> list[Version]:
        """A package's releases, oldest first. Pre-releases and yanked releases are left out unless asked for."""
        return [
            each.version
            for each in self.releases(package)
            if each.fits and (prereleases or not each.version.is_prerelease) and (yanked or not each.yanked)
        ]

    def releases(self, package: str) -> list[ListedRelease]:
        """Every release of a package, oldest first."""
        asked = list(self._search(package))
        if not any(releases for _, releases in asked):
            raise InputError(f"No package {package} was found at: {_listed(asked)}.", "Check the package's name.")
        found: Releases = {}
        for version, links in (item for _, releases in asked for item in releases.items()):
            found.setdefault(version, []).extend(links)
        return [self._listed_release(version, found[version]) for version in sorted(found)]

    def find_file(self, package: str, version: Version) -> Link:
        """The best file of a release, from the first place that has one. As for uv, `1.0` also matches `1.0+cpu`."""
        wanted, asked, unfit = Specifier(f"=={version}"), [], []
        for page, releases in self._search(package):
            asked.append((page, releases))
            for match in sorted(wanted.filter(releases, prereleases=True), reverse=True):
                if allowed := list(filter(self._is_allowed, releases[match])):
                    return min(allowed, key=self._rank).resolved()
                unfit += releases[match]
        if unfit:
            needs = next((f" It needs Python {link.requires_python}." for link in unfit if link.requires_python), "")
            raise InputError(
                f"{package} {version} has no file for Python {self._python}.{needs}",
                "Set `tests.python_version` to a Python that it supports.",
            )
        hidden = self._rules.first_index_only and asked and asked[-1][1]
        raise InputError(
            f"No wheel or sdist of {package} {version} was found at: {_listed(asked)}.",
            "Check the package's name and the version."
            + (" Like uv, m2m looks no further than the first index that has the package." if hidden else ""),
        )

    def download(self, link: Link, target: IO[bytes], step: Step) -> None:
        """Copy a file into `target`, and check it against the hash that the index gave."""
        algorithm = next((name for name in _HASHES if name in link.hashes), "sha256")
        digest, done = hashlib.new(algorithm, usedforsecurity=False), 0
        _check_size(link, link.size or 0)
        for chunk in self._chunks(link):
            done += len(chunk)
            _check_size(link, done)
            digest.update(chunk)
            target.write(chunk)
            if link.size:
                step.update(done, link.size)
        if link.hashes.get(algorithm, digest.hexdigest()).lower() != digest.hexdigest():
            raise RunError(f"{link.filename} does not match the hash that the index gives for it.", "Run m2m again.")

    def read_tail(self, link: Link, length: int) -> tuple[bytes, int] | None:
        """The last bytes of a file, which no hash covers, and its size. None where the server sends no parts."""
        if local_path(link.url):
            return None
        with self._get(link.url, "*/*", {"Range": f"bytes=-{length}", "Accept-Encoding": "identity"}) as response:
            size = response.headers.get("Content-Range", "").rpartition("/")[2]
            if response.status_code != 206 or not size.isdecimal():
                return None
            data = b""
            for chunk in response.iter_content(_CHUNK):
                if len(data := data + chunk) > length:
                    return None
            return data, int(size)

    def _listed_release(self, version: Version, links: list[Link]) -> ListedRelease:
        allowed, time = list(filter(self._is_allowed, links)), 0
        with suppress(ValueError):
            time = int(datetime.fromisoformat(min(link.upload_time for link in links if link.upload_time)).timestamp())
        return ListedRelease(version, all(link.yanked for link in allowed or links), bool(allowed), time)

    def _search(self, package: str) -> Iterator[tuple[str, Releases]]:
        """Each page that the rules allow, with the package's releases on it. A page is fetched when its turn comes."""
        name = canonicalize_name(package)
        for index in self._rules.places_for(name, self._python):
            page, releases = self._releases_at(index, name)
            yield page, releases
            if releases and self._rules.first_index_only and index not in self._rules.find_links:
                return

    def _releases_at(self, index: PackageIndex, name: str) -> tuple[str, Releases]:
        address = self._rules.address(index)
        page = address if index.format == "flat" else f"{address.rstrip('/')}/{name}/"
        if page not in self._pages:
            self._pages[page] = by_release(self._links(page, index.ignore_error_codes))
        return page, self._pages[page].get(name, {})

    def _links(self, page: str, absent: tuple[int, ...]) -> list[Link]:
        if path := local_path(page):
            return local_links(path)
        with self._get(page, _ACCEPT) as response:
            if response.status_code in (404, *absent):
                return []
            response.raise_for_status()
            final = absolute_url(response.url, page)  # a redirect drops the login
            content = page_content(response.iter_content(_CHUNK), page)
            if "json" in response.headers.get("Content-Type", ""):
                return json_links(content, final)
            return html_links(decode_text(content), final)

    def _chunks(self, link: Link) -> Iterator[bytes]:
        if path := local_path(link.url):
            try:
                _check_size(link, path.stat().st_size)
                with path.open("rb") as file:
                    yield from iter(lambda: file.read(_CHUNK), b"")
            except OSError as error:
                raise RunError(f"Cannot read {path}: {error.strerror}.", "Check the index that lists it.") from error
            return
        with self._get(link.url, "*/*") as response:
            response.raise_for_status()
            _check_size(link, response.raw.length_remaining or 0)
            yield from response.iter_content(_CHUNK)

    @contextmanager
    def _get(self, url: str, accept: str, headers: dict[str, str] | None = None) -> Iterator[requests.Response]:
        """A response to read from. Whatever goes wrong with it becomes an error that shows no credentials."""
        try:
            with self._session.get(
                url,
                headers={"Accept": accept, **(headers or {})},
                auth=_login(url),
                stream=True,
                timeout=_TIMEOUT,
                verify=self._rules.certificates or True,
            ) as response:
                yield response
        except (OSError, ValueError) as error:  # the errors of requests are among these
            answer = getattr(error, "response", None)
            cause = type(error).__name__ if answer is None else f"HTTP {answer.status_code}"
            refused = answer is not None and answer.status_code in (401, 403)
            remedy = _CHECK_LOGIN if refused else _CHECK_NETWORK
            raise RunError(f"Cannot read {shown_url(url)}: {cause}.", remedy) from None

    def _is_allowed(self, link: Link) -> bool:
        return not self._python or runs_on(link, self._python_version)

    def _rank(self, link: Link) -> tuple[bool, bool, bool, int, int, str]:
        """Lower is better."""
        tags = tags_of(link)
        python_2 = bool(tags) and all(tag.interpreter[2:3] == "2" for tag in tags)
        unfit = not runs_on(link, self._python_version)
        return bool(link.yanked), unfit, python_2, platform_rank(tags), link.size or 0, link.filename


def _login(url: str) -> HTTPBasicAuth | None:
    """The login in a URL. Left to itself, requests would prefer one from .netrc, which uv does not."""
    parts = urlsplit(url)
    user, password = (unquote(part or "").encode() for part in (parts.username, parts.password))
    return HTTPBasicAuth(user, password) if user or password else None


def _check_size(link: Link, size: int) -> None:
    if size > MAX_DOWNLOAD:
        raise RunError(
            f"{link.filename} is larger than the limit of {MAX_DOWNLOAD >> 30} GiB.",
            "Read this release from its git repository instead.",
        )


def _listed(asked: list[tuple[str, Releases]]) -> str:
    return ", ".join(shown_url(page) for page, _ in asked) or "no index"
