"""Changes to many files, held in memory until all of them are known to be good."""

import difflib
from collections.abc import Iterator
from pathlib import Path

from m2m.adapt.sources import Source
from m2m.errors import RunError
from m2m.files import write_all
from m2m.source.trees import Tree


class Edits:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        files = tree.read_many(path for path in sorted(tree.blobs) if path.endswith(".py"))
        self.originals = {path: Source(path, data) for path, data in files.items()}
        self._changed: dict[str, Source] = {}

    def __getitem__(self, path: str) -> Source:
        return self._changed.get(path) or self.originals[path]

    def __iter__(self) -> Iterator[Source]:
        """Every Python file as it is now."""
        return (self[path] for path in self.originals)

    def put(self, source: Source) -> None:
        """Record a file's new content. Putting its original back undoes its edits."""
        if source != self[source.path]:
            self._changed.pop(source.path, None)
            if source != self.originals[source.path]:
                self._changed[source.path] = source

    @property
    def paths(self) -> list[str]:
        """The files that differ from their originals."""
        return sorted(self._changed)

    @property
    def tree(self) -> Tree:
        return self._tree.with_files({path: source.data for path, source in self._changed.items()})

    def diff(self) -> str:
        lines = (
            line
            for path in self.paths
            for line in difflib.unified_diff(self.originals[path].lines, self[path].lines, f"a/{path}", f"b/{path}")
        )
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)

    def write(self, root: Path) -> None:
        """Write every change or none. A kill leaves each file whole.

        Files go in the order of their last edit, so a name's users are written before its definition is removed.
        """
        for path in self.paths:
            self._check(root, path)
        write_all({root / path: source.data for path, source in self._changed.items()})

    def _check(self, root: Path, path: str) -> None:
        file = root / path
        if not file.resolve().is_relative_to(root.resolve()):
            raise RunError(f"{path} links to a file outside the repository. Nothing was written.", "Edit it by hand.")
        if not file.is_file() or file.read_bytes() != self.originals[path].data:
            raise RunError(f"{path} changed while m2m was working. Nothing was written.", "Run m2m again.")
