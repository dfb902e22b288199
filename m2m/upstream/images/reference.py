"""The name of an image, as `docker pull` takes it."""

import re
from dataclasses import dataclass, replace

from m2m.util.errors import InputError

DOCKER_HUB = "docker.io"

_LABEL = r"[A-Za-z0-9]+(?:-+[A-Za-z0-9]+)*"
_HOST = rf"(?:{_LABEL}(?:\.{_LABEL})*|\[[0-9A-Fa-f:]+\])(?::[0-9]{{1,5}})?"
_COMPONENT = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_MAX_LENGTH = 600

TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
_REFERENCE = re.compile(
    rf"(?P<name>(?:{_HOST}/)?{_COMPONENT}(?:/{_COMPONENT})*)(?::(?P<tag>{TAG.pattern}))?(?:@(?P<digest>.*))?", re.ASCII
)


@dataclass(frozen=True)
class ImageReference:
    name: str
    """As it was written, so that a rewritten pin differs only in its tag and digest."""
    tag: str = ""
    digest: str = ""

    @classmethod
    def parse(cls, text: str) -> "ImageReference":
        match = _REFERENCE.fullmatch(text) if len(text) <= _MAX_LENGTH else None
        if match is None:
            raise InputError(
                f"{text[:_MAX_LENGTH]!r} is not an image reference.",
                "Write it as name:tag@sha256:DIGEST, with the name in lower case and no variable in it.",
            )
        digest = (match["digest"] or "").lower()
        if match["digest"] is not None and not DIGEST.fullmatch(digest):
            raise InputError(
                f"The digest in {text!r} is malformed.", "A digest is `sha256:` and 64 hex digits. Copy it in full."
            )
        return cls(match["name"], match["tag"] or "", digest)

    def __str__(self) -> str:
        return self.name + (f":{self.tag}" if self.tag else "") + (f"@{self.digest}" if self.digest else "")

    @property
    def short(self) -> str:
        """The reference for messages, with as much of the digest as `docker images` shows."""
        return str(replace(self, digest=short_digest(self.digest)))

    @property
    def floating(self) -> "ImageReference":
        """The reference without its digest, which names whatever the tag points at now."""
        return replace(self, digest="")

    @property
    def host(self) -> str:
        written = self._written_host
        return DOCKER_HUB if written in ("", "index.docker.io", "registry-1.docker.io") else written

    @property
    def repository(self) -> str:
        path = self.name.removeprefix(f"{self._written_host}/")
        return f"library/{path}" if self.host == DOCKER_HUB and "/" not in path else path

    @property
    def _written_host(self) -> str:
        first, slash, _ = self.name.partition("/")
        is_host = "." in first or ":" in first or first == "localhost" or first != first.lower()
        return first if slash and is_host else ""


def is_reference(value: str) -> bool:
    """Whether a value names an image and not a commit. No git ref has a colon in it."""
    return ":" in value


def short_digest(digest: str) -> str:
    return digest[: len("sha256:") + 12]
