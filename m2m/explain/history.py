"""The commits that added a name to the code of an upstream file, or removed it."""

import ast
import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from m2m.explain.code import Code, Definition, Function
from m2m.git import Repo
from m2m.git.diff import DiffEntry, commit_entries
from m2m.report.words import quote
from m2m.semantic.syntax.blanking import bare_code_of
from m2m.util.files import decode_text

_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode() + bytes(range(128, 256))
_TO_SPACES = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_BLOBS_AT_ONCE = 500


@dataclass(frozen=True)
class Event:
    """A commit put a name into a file that lacked it, or took its last use out."""

    name: str
    entry: DiffEntry
    added: bool


@dataclass(frozen=True)
class DefinedName:
    """Where a file defines a name, and as what."""

    line: int
    phrase: str
    """Such as "the parameter `x` of `f`"."""
    is_variable: bool = False


class NameHistory:
    """The upstream's packages, searched for some names only."""

    def __init__(self, repo: Repo, packages: Sequence[str], names: Iterable[str]) -> None:
        self.repo = repo
        self._wanted = {name.encode(errors="replace") for name in names}
        folders = "|".join(re.escape(package.replace(".", "/")) for package in packages)
        self._in_package = re.compile(rf"(?:src/|lib/|python/)?((?:{folders})(?:/.*)?)\.py")
        self._names: dict[str, frozenset[str]] = {"": frozenset()}
        self._definitions: dict[str, _Definitions] = {}

    def module(self, path: str) -> str | None:
        match = self._in_package.fullmatch(path)
        return match[1].removesuffix("/__init__").replace("/", ".") if match else None

    def files_at(self, commit: str) -> dict[str, str]:
        return {path: blob for path, blob in self.repo.files_at(commit).items() if self.module(path)}

    def file_counts(self, commit: str) -> Counter[str]:
        """In how many files each name occurs."""
        blobs = list(self.files_at(commit).values())
        self._scan(blobs)
        return Counter(name for blob in blobs for name in self._names[blob])

    def events(self, commits: Iterable[str], paths: set[str] | None = None) -> dict[str, list[Event]]:
        """For each name, its last event in each file, oldest first. A name that came and went again has none."""
        entries = commit_entries(self.repo, commits)
        entries = [entry for entry in entries if (entry.path in paths if paths else self.module(entry.path))]
        self._scan(blob for entry in entries for blob in (entry.old_blob, entry.new_blob))
        last: dict[tuple[str, str], Event] = {}
        for entry in entries:
            now = self._names[entry.new_blob]
            for name in sorted(self._names[entry.old_blob] ^ now):
                earlier = last.pop((name, entry.path), None)
                if earlier is None or paths:
                    last[name, entry.path] = Event(name, entry, name in now)
        found = defaultdict(list)
        for event in last.values():
            found[event.name].append(event)
        return found

    def definition(self, event: Event) -> DefinedName | None:
        """What the name stands for in that file, if the file defines it and does not merely use it."""
        blob = event.entry.new_blob if event.added else event.entry.old_blob
        if blob not in self._definitions:
            self._definitions[blob] = _Definitions(Code(".py", self.repo.read_blobs([blob])[blob]))
        return self._definitions[blob].by_name.get(event.name)

    def _scan(self, blobs: Iterable[str]) -> None:
        unread = sorted(set(blobs) - self._names.keys())
        self.repo.prefetch(unread)
        for start in range(0, len(unread), _BLOBS_AT_ONCE):
            for blob, data in self.repo.read_blobs(unread[start : start + _BLOBS_AT_ONCE]).items():
                # Taking out the comments is the slow part, and most files have none of the names anyway.
                present = self._present(data) and self._present(
                    bare_code_of(decode_text(data)).encode(errors="replace")
                )
                self._names[blob] = frozenset(name.decode() for name in present)

    def _present(self, data: bytes) -> set[bytes]:
        return self._wanted.intersection(data.translate(_TO_SPACES).split())


@dataclass
class _Definitions:
    code: Code

    @cached_property
    def by_name(self) -> dict[str, DefinedName]:
        """The most public meaning of each name."""
        ranked = sorted(self._find(self.code.body, "", None), key=lambda found: -found[0])
        return {name: defined for _, name, defined in ranked}

    def _find(
        self, nodes: Iterable[ast.AST], owner: str, function: str | None
    ) -> Iterator[tuple[int, str, DefinedName]]:
        for node in nodes:
            inner_owner, inner_function = owner, function
            match node:
                case _ if isinstance(node, Definition) and function is None:
                    yield 0, node.name, DefinedName(node.lineno, quote(owner + node.name))
                    if isinstance(node, Function):
                        inner_function = owner.rstrip(".") if node.name == "__init__" else owner + node.name
                    else:
                        inner_owner = f"{owner}{node.name}."
                case ast.Name(id=name, ctx=ast.Store()) if function is None:
                    yield 1, name, DefinedName(node.lineno, quote(owner + name))
                case ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store()):
                    yield 2, name, DefinedName(node.lineno, quote(owner + name))
                case ast.arg(arg=name) if function:
                    yield 3, name, DefinedName(node.lineno, f"the parameter {quote(name)} of {quote(function)}")
                case ast.Name(id=name, ctx=ast.Store()) if function:
                    yield 4, name, DefinedName(node.lineno, f"{quote(name)} in {quote(function)}", is_variable=True)
            yield from self._find(ast.iter_child_nodes(node), inner_owner, inner_function)
