"""The results of earlier runs, by file. An edit costs only the files whose findings depend on the edited one."""

from contextlib import suppress
from pathlib import Path

import msgspec

from m2m.analysis.check_file import FileResult
from m2m.analysis.comparison import Comparison
from m2m.model.changes import Change
from m2m.util.cache import load_entry, save_entry, source_digest

_VERSIONS_KEPT = 3


class _Entry(msgspec.Struct):
    changes: tuple[Change, ...] | None = None
    files: dict[str, list[FileResult]] = {}
    """By path, the newest first."""


class ResultCache:
    """The cached results of one comparison.

    The file's name holds a digest of m2m's own source, which serves as the version of its format.
    """

    def __init__(self, cache_folder: Path, comparison: Comparison) -> None:
        self._comparison = comparison
        self._path = cache_folder / "analysis" / f"{source_digest(Path(__file__).parent.parent)}-{comparison.digest}"
        self._entry = load_entry(self._path, _Entry) or _Entry()

    @property
    def changes(self) -> tuple[Change, ...] | None:
        return self._entry.changes

    def recall(self, path: str) -> FileResult | None:
        return next(filter(self._holds, self._entry.files.get(path, ())), None)

    def keep(self, changes: tuple[Change, ...] | None, results: dict[str, FileResult]) -> None:
        if not results and (changes is None or self._entry.changes is not None):
            return
        files = self._entry.files
        for path, result in results.items():
            files[path] = [result, *files.pop(path, ())][:_VERSIONS_KEPT]
        newest = list(files.items())[-_VERSIONS_KEPT * len(self._comparison.context.downstream.blobs) :]
        # The findings are right without it, so a cache that cannot be written is no error.
        with suppress(OSError, UnicodeError):
            save_entry(self._path, _Entry(changes, dict(newest)))

    def _holds(self, result: FileResult) -> bool:
        stamp = self._comparison.context.facts.stamp
        return all(stamp(read) == was for read, was in result.read.items())
