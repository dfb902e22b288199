"""Changes to many files, held in memory until all of them are known to be good."""

import copy
import difflib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from m2m.codemod.editing.source_file import SourceFile
from m2m.semantic.trees import Tree
from m2m.util.errors import RunError
from m2m.util.files import write_all, write_atomic


class Edits:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        files = tree.read_many(path for path in sorted(tree.blobs) if path.endswith(".py"))
        self.originals = {path: SourceFile(path, data) for path, data in files.items()}
        self._changed: dict[str, SourceFile] = {}

    def __getitem__(self, path: str) -> SourceFile:
        return self._changed.get(path) or self.originals[path]

    def __contains__(self, path: str) -> bool:
        return path in self.originals

    def __iter__(self) -> Iterator[SourceFile]:
        """Every Python file as it is now."""
        return (self[path] for path in self.originals if path.endswith(".py"))

    def other_file(self, path: str) -> SourceFile:
        """A file of the tree that need not be Python, such as pyproject.toml. It can then be `put` like the others."""
        if path not in self.originals:
            self.originals[path] = SourceFile(path, self._tree.read(path))
        return self[path]

    def put(self, source: SourceFile) -> None:
        """Record a file's new content. Putting its original back undoes its edits."""
        if source.path not in self.originals:
            self.originals[source.path] = SourceFile(source.path, b"")
            self._changed[source.path] = source
        elif source != self[source.path]:
            self._changed.pop(source.path, None)
            if source != self.originals[source.path]:
                self._changed[source.path] = source

    def follow_with(self, later: "Edits") -> None:
        """Take in edits that were made to the result of these."""
        for source in later.changed:
            if source.path in self._tree.blobs:
                self.other_file(source.path)
            self.put(source)

    @property
    def paths(self) -> list[str]:
        """The files that differ from their originals."""
        return sorted(self._changed)

    @property
    def changed(self) -> list[SourceFile]:
        """The edited files, in the order of their last edit."""
        return list(self._changed.values())

    def copy(self) -> "Edits":
        """The same edits, to be taken further without changing these."""
        other = copy.copy(self)
        other.originals, other._changed = dict(self.originals), dict(self._changed)
        return other

    @property
    def added(self) -> list[str]:
        return [path for path in self.paths if path not in self._tree.blobs]

    @property
    def tree(self) -> Tree:
        return self._tree.with_files({path: source.data for path, source in self._changed.items()})

    def diff(self) -> str:
        lines = (
            line
            for path in self.paths
            for line in difflib.unified_diff(
                self.originals[path].lines, self[path].lines, self._old_name(path), f"b/{path}"
            )
        )
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)

    def write(self, root: Path) -> None:
        """Write every change or none. A kill leaves each file whole.

        Files go in the order of their last edit, so a name's users are written before its definition is removed.
        """
        for path in self.paths:
            self._check(root, path)
        new = [root / path for path in self.added]
        # The new files come first, since the others may import them.
        contents = {root / path: source.data for path, source in self._changed.items()}
        try:
            for file in new:
                write_atomic(file, contents.pop(file))
            write_all(contents)
        except BaseException:
            for file in new:
                file.unlink(missing_ok=True)
            raise

    def write_where_unchanged(self, root: Path) -> None:
        """Write to another checkout than the one that was read, skipping the files that differ there."""
        same = Edits(self._tree)
        for path, source in self._changed.items():
            with suppress(RunError):
                self._check(root, path)
                same.put(source)
        same.write(root)

    def _old_name(self, path: str) -> str:
        return f"a/{path}" if path in self._tree.blobs else "/dev/null"

    def _check(self, root: Path, path: str) -> None:
        file = root / path
        if not file.resolve().is_relative_to(root.resolve()):
            raise RunError(f"{path} links to a file outside the repository. Nothing was written.", "Edit it by hand.")
        now = file.read_bytes() if file.is_file() else None
        if now != (self.originals[path].data if path in self._tree.blobs else None):
            raise RunError(f"{path} changed while m2m was working. Nothing was written.", "Run m2m again.")
