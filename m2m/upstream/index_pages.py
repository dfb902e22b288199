"""The files that a package index lists, read from its HTML or JSON pages (PEP 503 and PEP 691)."""

from collections.abc import Iterable
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import msgspec

from m2m.util.errors import RunError
from m2m.util.files import read_text
from m2m.util.urls import without_credentials

MAX_PAGE_BYTES = 64 * 2**20
_REMEDY = "Check the index's URL in the settings of uv or pip. It usually ends in /simple."


class Link(msgspec.Struct, frozen=True, rename="kebab"):
    """One file on an index."""

    filename: str
    url: str
    """It may hold a login: show it only through `shown_url`."""
    hashes: dict[str, str] = {}
    size: int | None = None
    requires_python: str | None = None
    yanked: bool | str | None = False
    """True, or the reason, if its authors have withdrawn it."""
    upload_time: str | None = None
    page: str = ""
    """The address that `url` may be relative to. A page lists thousands of files, so few are ever resolved."""

    def resolved(self) -> "Link":
        try:
            return msgspec.structs.replace(self, url=absolute_url(self.url, self.page)) if self.page else self
        except ValueError as error:
            raise RunError(f"{shown_url(self.page)} is not a package index's page.", _REMEDY) from error


class _Page(msgspec.Struct):
    files: list[Link]


class _Anchors(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[dict[str, str]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and dict(attrs).get("href"):
            self.found.append({name: value or "" for name, value in attrs})


def page_content(chunks: Iterable[bytes], page: str) -> bytes:
    """A page as it arrives. The download stops at the limit."""
    content = bytearray()
    for chunk in chunks:
        content += chunk
        if len(content) > MAX_PAGE_BYTES:
            raise RunError(f"{shown_url(page)} is larger than the limit of {MAX_PAGE_BYTES >> 20} MiB.", _REMEDY)
    return bytes(content)


def json_links(data: bytes, page: str) -> list[Link]:
    """The files on a JSON page, whose own URL is `page`."""
    try:
        files = msgspec.json.decode(data, type=_Page).files
        return [msgspec.structs.replace(link, page=page) for link in files]
    except (msgspec.DecodeError, ValueError) as error:
        raise RunError(f"{shown_url(page)} is not a package index's page.", _REMEDY) from error


def html_links(text: str, page: str) -> list[Link]:
    """The files on an HTML page, whose own URL is `page`."""
    anchors = _Anchors()
    try:
        anchors.feed(text)
        return [_link(attributes, page) for attributes in anchors.found]
    except (AssertionError, ValueError) as error:  # HTMLParser asserts on a malformed `<![`
        raise RunError(f"{shown_url(page)} is not a package index's page.", _REMEDY) from error


def local_links(path: Path) -> list[Link]:
    """The files in a folder, or on a page that is kept on this machine."""
    page = path / "index.html" if path.is_dir() else path
    if page.is_file():
        return html_links(read_text(page, MAX_PAGE_BYTES), page.as_uri())
    return [Link(file.name, file.as_uri()) for file in path.glob("*")]


def _link(attributes: dict[str, str], page: str) -> Link:
    url, fragment = urldefrag(attributes["href"])
    algorithm, _, digest = fragment.partition("=")
    return Link(
        filename=unquote(urlsplit(url).path.rpartition("/")[2]),
        url=url,
        page=page,
        hashes={algorithm: digest} if digest else {},
        requires_python=attributes.get("data-requires-python"),
        yanked="data-yanked" in attributes,
        upload_time=attributes.get("data-upload-time"),
    )


def absolute_url(url: str, page: str) -> str:
    """A link's full address. The page's login goes with it only to the page's own host."""
    base, target = urlsplit(page), urlsplit(urljoin(page, url))
    if target.scheme == "file" and base.scheme != "file":
        raise RunError(f"{shown_url(page)} links to a file on this machine.", _REMEDY)
    same_host = (target.scheme, target.netloc) == (base.scheme, base.netloc.rpartition("@")[2])
    return (target._replace(netloc=base.netloc) if same_host else target).geturl()


def shown_url(url: str) -> str:
    """The URL without its login or its query, which may hold a token."""
    return without_credentials(url).partition("?")[0]
