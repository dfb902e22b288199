"""The supported versions of the upstream."""

from enum import StrEnum


class Lane(StrEnum):
    """An upstream that the downstream supports: its main branch, or one release."""

    MAIN = "main"
    RELEASE = "release"
