"""Finding and downloading one release's file on a package index (PEP 503 and PEP 691)."""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from html.parser import HTMLParser
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urldefrag, urljoin, urlsplit
from urllib.request import url2pathname

import msgspec
import requests
from packaging.tags import Tag, sys_tags
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version
from requests.adapters import HTTPAdapter
from urllib3.util import Retry
from uv import find_uv_bin

from m2m.util.errors import InputError, RunError
from m2m.util.progress import Step
from m2m.util.urls import without_credentials

MAX_DOWNLOAD = 4 << 30

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.1"
_TIMEOUT = 60
_CHUNK = 1 << 20
_REMEDY = "Check the network and the index variables, or remove `release.package` to read the git tag."


class Link(msgspec.Struct, frozen=True):
    filename: str
    url: str
    hashes: dict[str, str] = {}
    size: int | None = None


class _Page(msgspec.Struct):
    files: list[Link]


def find_file(package: str, version: Version) -> Link:
    """The best file of a release, from the first place that has one."""
    name = canonicalize_name(package)
    pages = _pages(name)
    for page in pages:
        ranked = [(rank, link) for link in _links(page) if (rank := _rank(link, name, version))]
        if ranked:
            return min(ranked, key=lambda pair: pair[0])[1]
    raise InputError(
        f"No wheel or sdist of {package} {version} was found at: {', '.join(map(_public, pages)) or 'no index'}.",
        "Check `release.package` and the release tag, or remove `release.package` to read the git tag.",
    )


def download(link: Link, target: IO[bytes], step: Step) -> None:
    """Copy a file into `target`, and check it against the hash that the index gave."""
    digest, done = hashlib.sha256(), 0
    for chunk in _chunks(link.url):
        done += len(chunk)
        if done > MAX_DOWNLOAD:
            raise RunError(f"{link.filename} is larger than the limit of {MAX_DOWNLOAD >> 30} GiB.", _REMEDY)
        digest.update(chunk)
        target.write(chunk)
        if link.size:
            step.update(done, link.size)
    if link.hashes.get("sha256", digest.hexdigest()).lower() != digest.hexdigest():
        raise RunError(f"{link.filename} does not match the hash that the index gives for it.", "Run m2m again.")


def _pages(name: str) -> list[str]:
    """Where to look, in uv's order: loose files, then extra indexes, then the default one."""
    loose = _places("UV_FIND_LINKS", "PIP_FIND_LINKS")
    if os.environ.get("PIP_NO_INDEX", "").lower() in ("1", "true", "yes", "on"):
        return loose
    extra = _places("UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL")
    default = _places("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")[:1] or [_configured_index()]
    return loose + [f"{index.rstrip('/')}/{name}/" for index in extra + default]


def _configured_index() -> str:
    """The one that uv builds the lanes from: its settings may name another than the public one."""
    options = ("--offline", "--no-cache", "--no-header", "--emit-index-url", "--python", sys.executable)
    done = subprocess.run([find_uv_bin(), "pip", "compile", *options, "-"], input="", capture_output=True, text=True)
    if found := re.search(r"^--index-url (\S+)", done.stdout, re.MULTILINE):
        return found[1]
    raise RunError(f"uv names no package index: {done.stderr.strip()}", "Set UV_DEFAULT_INDEX to its URL.")


def _places(*variables: str) -> list[str]:
    words = (word for variable in variables for word in re.split(r"[\s,]+", os.environ.get(variable, "")) if word)
    places = (re.sub(r"^[\w.-]+=", "", word) for word in words)  # uv allows `name=URL`
    return [place if "://" in place else Path(place).resolve().as_uri() for place in places]


def _rank(link: Link, name: str, version: Version) -> tuple[int, int, str] | None:
    """Lower is better. A wheel beats an sdist, because it has the modules that the build generates."""
    try:
        if link.filename.endswith(".whl"):
            found, number, _, tags = parse_wheel_filename(link.filename)
            fit = _fit(tags)
        else:
            found, number = parse_sdist_filename(link.filename)
            fit = 3
    except ValueError:
        return None
    return (fit, link.size or 0, link.filename) if (found, number) == (name, version) else None


def _fit(tags: frozenset[Tag]) -> int:
    if any(tag.platform == "any" for tag in tags):
        return 0
    return 2 if tags.isdisjoint(sys_tags()) else 1


def _links(page: str) -> list[Link]:
    if path := _local(page):
        return _local_links(path)
    with _get(page, _ACCEPT) as response:
        # A private index answers 404 for what it does not hold.
        if response.status_code == 404:
            return []
        response.raise_for_status()
        if "json" not in response.headers.get("Content-Type", ""):
            return _html_links(response.text, response.url)
        try:
            files = msgspec.json.decode(response.content, type=_Page).files
        except msgspec.DecodeError as error:
            raise RunError(f"{_public(page)} is not a package index's page: {error}.", _REMEDY) from error
        return [msgspec.structs.replace(link, url=_absolute(link.url, response.url)) for link in files]


def _local_links(path: Path) -> list[Link]:
    page = path / "index.html" if path.is_dir() else path
    if page.is_file():
        return _html_links(page.read_text(errors="replace"), page.as_uri())
    return [Link(file.name, file.as_uri()) for file in path.glob("*")]


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (target := dict(attrs).get("href")):
            self.targets.append(target)


def _html_links(text: str, page: str) -> list[Link]:
    anchors = _Anchors()
    try:
        anchors.feed(text)
        return [_link(target, page) for target in anchors.targets]
    except (AssertionError, ValueError) as error:  # HTMLParser asserts on a malformed `<![`
        raise RunError(f"{_public(page)} is not a package index's page.", _REMEDY) from error


def _link(target: str, page: str) -> Link:
    url, fragment = urldefrag(target)
    algorithm, _, digest = fragment.partition("=")
    return Link(unquote(urlsplit(url).path.rpartition("/")[2]), _absolute(url, page), {algorithm: digest})


def _absolute(url: str, page: str) -> str:
    """A link's full address. The page's credentials go with it only to the page's own host."""
    base, target = urlsplit(page), urlsplit(urljoin(page, url))
    if target.scheme == "file" and base.scheme != "file":
        raise RunError(f"{_public(page)} links to a local file.", _REMEDY)
    same_host = (target.scheme, target.netloc) == (base.scheme, base.netloc.rpartition("@")[2])
    return (target._replace(netloc=base.netloc) if same_host else target).geturl()


def _chunks(url: str) -> Iterator[bytes]:
    if path := _local(url):
        with path.open("rb") as file:
            yield from iter(lambda: file.read(_CHUNK), b"")
        return
    with _get(url, "*/*") as response:
        response.raise_for_status()
        yield from response.iter_content(_CHUNK)


@contextmanager
def _get(url: str, accept: str) -> Iterator[requests.Response]:
    """A response to read from. Whatever goes wrong with it becomes an error that shows no credentials."""
    retry = Retry(total=2, backoff_factor=0.3, status_forcelist=(500, 502, 503, 504), respect_retry_after_header=False)
    verify = os.environ.get("PIP_CERT") or os.environ.get("SSL_CERT_FILE") or True
    try:
        with requests.Session() as session:
            session.mount(f"{urlsplit(url).scheme}://", HTTPAdapter(max_retries=retry))
            with session.get(url, headers={"Accept": accept}, stream=True, timeout=_TIMEOUT, verify=verify) as response:
                yield response
    except (requests.RequestException, ValueError) as error:
        answer = getattr(error, "response", None)
        cause = type(error).__name__ if answer is None else f"HTTP {answer.status_code}"
        raise RunError(f"Cannot read {_public(url)}: {cause}.", _REMEDY) from None


def _local(url: str) -> Path | None:
    return Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else None


def _public(url: str) -> str:
    return without_credentials(url).partition("?")[0]
