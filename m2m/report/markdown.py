"""Escapes text for GitHub's Markdown, so that it cannot break a table, add HTML, mention anyone or become a link."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote as quote_url

from m2m.report.words import one_line, quote, spans

ZERO_WIDTH_SPACE = "\u200b"

# GitHub finds mentions, issue references and addresses after it has removed backslashes, so these need a character
# in between. Other bots delete HTML comments from the raw text, code or not. An image's digest is left fit to copy.
_AUTOLINKED = re.compile(
    r"@(?=[\w.+-])(?<!\w@(?=sha256:))|#(?=\d)|\bGH-(?=\d)|:(?=//)|\bwww(?=\.)|<!(?=--)", re.IGNORECASE
)
_EMOJI = re.compile(r"(?<![\w:]):(?=[\w+-]+:)")
# An underscore between two letters or digits is never emphasis, and names are easier to read without the backslash.
_PUNCTUATION = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<!\S)#|!$")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?=\s|$)")
# Quoted text cannot match this, since its `://` is always broken up.
_TARGET = re.compile(r"\]\((https?://[^\s()]+)\)")
_FULL_SHA = re.compile(r"(/(?:blob|commit)/[0-9a-f]{12})[0-9a-f]{28}\b")


class Markdown(str):
    """Text that is Markdown already. Templates escape every other value."""

    __slots__ = ()


def escape(value: object) -> Markdown:
    if isinstance(value, Markdown):
        return value
    return Markdown(_escape(one_line("" if value is None else str(value))))


def code(value: object) -> Markdown:
    text = _prevent_autolinks(one_line(str(value)))
    if "|" not in text:
        return Markdown(quote(text) if text else "")
    # In a code span `\|` is a pipe inside a table and two characters outside one. An element reads alike in both.
    return Markdown(f"<code>{_escape(text)}</code>")


def prose(sentence: str) -> Markdown:
    """Escape a sentence, and render its parts in backticks as code."""
    return Markdown("".join(code(text) if is_code else _escape(text) for text, is_code in spans(one_line(sentence))))


def link(label: object, url: str) -> Markdown:
    """A link, or its label alone where there is no address."""
    if not re.match("https?://", url):
        return escape(label)
    return Markdown(f"[{escape(label)}]({quote_url(url, safe=':/#%@+=?,', errors='replace')})")


def join(values: Iterable[object], separator: str = "") -> Markdown:
    return Markdown(separator.join(map(escape, values)))


def shorten_links(body: str) -> str:
    """Shrink a body without changing how it looks: SHAs get 12 digits, and a repeated URL is written once."""
    body = _TARGET.sub(lambda target: _FULL_SHA.sub(r"\1", target[0]), body)
    repeated = [url for url, number in Counter(_TARGET.findall(body)).items() if number > 1]
    labels = {url: f"m2m{index}" for index, url in enumerate(repeated)}
    body = _TARGET.sub(lambda target: f"][{labels[target[1]]}]" if target[1] in labels else target[0], body)
    return body + "".join(f"\n[{label}]: {url}" for url, label in labels.items()) + ("\n" if labels else "")


def _prevent_autolinks(text: str) -> str:
    return _AUTOLINKED.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", text)


def _escape(text: str) -> str:
    text = _EMOJI.sub(f":{ZERO_WIDTH_SPACE}", _prevent_autolinks(text))
    return _LIST_NUMBER.sub(r"\1\\\2", _PUNCTUATION.sub(r"\\\g<0>", text))
