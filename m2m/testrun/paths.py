"""Telling which file of a repository a traceback means, wherever that file was installed or mounted."""

import re
from collections import defaultdict
from collections.abc import Iterable

from m2m.model.testing import SourceLine
from m2m.testrun.results import Frame

_INSTALLED = re.compile(r"(?:^|/)(?:(?:site|dist)-packages|[^/]*\.(?:egg|whl|zip))/")
_STANDARD_LIBRARY = re.compile(r"(?:^|/)lib(?:64)?/python\d[\d.]*+t?/")
_ELSEWHERE = re.compile(r"/|\.\./|[A-Za-z]:/")
_SOURCE_FOLDER = re.compile(r"(?:^|/)(?:src|python|lib)/(?=.*/)")


def shared_length(path: str, file: str) -> int:
    """How many characters at the end of a frame's `path` show that it is a repository's `file`. 0 if it is not."""
    path = path.replace("\\", "/").removeprefix("./")
    *above, inner = _INSTALLED.split(path)
    if not above and _STANDARD_LIBRARY.search(path):
        return 0
    # A repository may keep a package in a folder, such as `src`, that is not on the import path's side of it.
    if (above or not _ELSEWHERE.match(path)) and (file == inner or ("/" in inner and file.endswith(f"/{inner}"))):
        return len(inner)
    endings = () if above else (file, _SOURCE_FOLDER.split(file, maxsplit=1)[-1])
    return next((len(ending) for ending in endings if path.endswith(f"/{ending}")), 0)


class RepositoryFiles:
    """The files of the downstream and of the upstream."""

    def __init__(self, downstream: Iterable[str], upstream: Iterable[str]) -> None:
        self._by_name: dict[str, list[tuple[str, bool]]] = defaultdict(list)
        for files, is_upstream in ((downstream, False), (upstream, True)):
            for file in files:
                self._by_name[file.rpartition("/")[2]].append((file, is_upstream))

    def locate(self, frame: Frame) -> SourceLine | None:
        """The line that a frame is at. Of files that fit equally well, the downstream's and the shortest is taken."""
        named = self._by_name.get(frame.path.replace("\\", "/").rpartition("/")[2], ())
        fits = ((-shared_length(frame.path, file), upstream, len(file), file) for file, upstream in named)
        length, upstream, _, file = min(fits, default=(0, False, 0, ""))
        return SourceLine(file=file, line=frame.line, upstream=upstream) if length else None
