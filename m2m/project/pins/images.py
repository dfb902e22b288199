"""Finding a container image's name in a Dockerfile or YAML file, when the settings give no pattern."""

import re

from m2m.project.pins.values import Span, find_values

_START = r"(?<![\w./:@${}-])(?<!--from=)"
_NAME = r"\w[\w.:/-]{0,400}+"
_END = r"""(?![^\s"',\]}])"""
# Any digest is taken, so that a malformed one is reported as such.
_DIGEST = r"@(?i:sha\d+):\w*+"
_PINNED = re.compile(rf"{_START}({_NAME}{_DIGEST}){_END}")
_LOOSE = re.compile(
    rf"""(?:^[ \t]*+FROM[ \t]++(?>--\S++[ \t]++)*+|image["']?[ \t]*+[:=][ \t]*+["']?)(?=[\w./-]++:)({_NAME}){_END}""",
    re.MULTILINE | re.IGNORECASE,
)
_COMMIT = re.compile(r"(?<![\w:-])[0-9a-fA-F]{40}\b")


def find_images(text: str, file: str, name: str = "") -> list[Span]:
    """Where the image `name` is written. With no name: images with a digest, or else those after FROM or `image:`."""
    if name:
        named = rf"{_START}({re.escape(name)}(?=[:@])(?::[\w.-]++)?(?:{_DIGEST})?){_END}"
        return find_values(text, re.compile(named), file)
    # A file that holds a commit most likely lacks the pattern for it, and its base image is not the upstream.
    return find_values(text, _PINNED, file) or ([] if _COMMIT.search(text) else find_values(text, _LOOSE, file))


def name_of(image: str) -> str:
    """An image's name, without its tag and digest."""
    return re.sub(r":[\w.-]+$", "", image.partition("@")[0])
