"""Which of the upstream's files cannot matter to a test: its docs, its own tests, its CI files, and comments."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePosixPath

from m2m.git import Repo
from m2m.semantic.gates.lane_version import ProjectMetadata
from m2m.semantic.layout import BUILD_FILES
from m2m.semantic.trees import Tree
from m2m.testrun.record.parts import parse

NOT_SHIPPED = re.compile(
    r"^(docs?|tests?|testing|examples?|benchmarks?|\.[^/]+)/|^\.[^/]+$|^[^/]+\.(md|rst|adoc)$|^(LICENSE|NOTICE)"
    r"|^(tox\.ini|noxfile\.py|mkdocs\.ya?ml|codecov\.ya?ml|CODEOWNERS|AUTHORS|CHANGES|CHANGELOG|README)(\.txt)?$"
)
"""Outside its packages, the upstream's files that neither an import nor a build is expected to read."""
_BUILD_INPUTS = (".gitmodules", ".gitattributes", ".cargo/")
_OWN_TEST = re.compile(r"/tests?/(.*/)?test_\w+\.py$")
_LITERAL = re.compile(rb"""["']([^\s"':]{1,200})["']""")
_FINDS_FILES = re.compile(rb"__file__|__path__|\bresources\b|\bpkgutil\b|\bgetfile\b|\.origin\b")
_IMPORTED = re.compile(rb"^[ \t]*(?:from|import)[ \t]+([\w.]+)(?:[ \t]+import[ \t]+(\([^)]*|.*))?", re.MULTILINE)


@dataclass(frozen=True)
class UpstreamFiles:
    """The upstream's files at the new end of a range."""

    repo: Repo
    tree: Tree
    prefixes: tuple[str, ...]
    """Those of the paths of its importable files."""
    downstream: Tree

    def is_inside(self, path: str) -> bool:
        return path.startswith(self.prefixes)

    def is_unused(self, path: str) -> bool:
        """Whether a file is among the docs, tests or CI files, and no code shows a sign of reading it."""
        if self.is_inside(path):
            return bool(_OWN_TEST.search(path)) and PurePosixPath(path).stem not in self._imported | self._words[0]
        return bool(NOT_SHIPPED.search(path)) and not self._is_build_input(path) and not self.is_named(path)

    def is_named(self, path: str) -> bool:
        """Whether code may get to a file outside the packages: by an import, a link, its name, or a search."""
        file, (anywhere, near_a_search) = PurePosixPath(path), self._words
        if file.name in anywhere or self._has_links or (file.suffix == ".py" and file.parts[0] in self._tops):
            return True
        return not near_a_search.isdisjoint([*file.parts, file.suffix or file.name, file.stem]) or any(
            fnmatchcase(file.name, word) for word in near_a_search if "*" in word and word.strip("*")
        )

    def differs_in_comments(self, path: str, old: str) -> bool:
        """Whether a module has the same code and docstrings at the commit `old`."""
        before = self.repo.read_file(old, path) if path.endswith(".py") and path in self.tree.blobs else None
        try:
            return before is not None and ast.dump(parse(before)) == ast.dump(parse(self.tree.read(path)))
        except (SyntaxError, RecursionError):
            return False

    def are_harmless(self, paths: Sequence[str], old: str) -> bool:
        ordered = sorted(paths, key=lambda path: not self.is_inside(path))
        harmless = (self.differs_in_comments(path, old) or self.is_unused(path) for path in ordered)
        return all(harmless) and not self._tag_moves_version(old)

    def _is_build_input(self, path: str) -> bool:
        """A build needs a README that it names to exist, and may take its version from a file such as `.version`."""
        if not any(path.encode() in text for text in self._packaging):
            return path.startswith(_BUILD_INPUTS)
        return path.startswith(".") or self.repo.read_file(self.tree.commit or "", path) is None

    def _tag_moves_version(self, old: str) -> bool:
        """Whether the version may come from the tags, and the range reaches or leaves one. Code may test it."""
        packages = tuple(dict.fromkeys(PurePosixPath(prefix).stem for prefix in self.prefixes))
        now = ProjectMetadata(self.tree, packages)
        if not self._packaging or now.version:
            return False
        return now.last_tag != ProjectMetadata(Tree.of_commit(self.repo, old), packages).last_tag

    @cached_property
    def packaging_files(self) -> list[str]:
        """Those at the root and above each package."""
        folders = {folder for prefix in self.prefixes for folder in PurePosixPath(prefix).parents}
        paths = (str(folder / name) for folder in folders for name in BUILD_FILES)
        return [path for path in paths if path in self.tree.blobs]

    @cached_property
    def _packaging(self) -> list[bytes]:
        return list(self.tree.read_many(self.packaging_files).values())

    @cached_property
    def _sources(self) -> list[bytes]:
        """The code that may read the upstream's files. That of the downstream must ask where the upstream is."""
        own = (path for path in self.tree.blobs if path.endswith(".py") and self.is_inside(path))
        names = "|".join(re.escape(PurePosixPath(prefix).stem) for prefix in self.prefixes).encode()
        asks = re.compile(
            rb"""\b(?:%b)[\w.]*\.__(?:file|path)__|(?:files|getfile|find_spec)\(["']?(?:%b)\b""" % (names, names)
        )
        theirs = self.downstream.read_many(path for path in self.downstream.blobs if path.endswith(".py")).values()
        return [*self.tree.read_many(own).values(), *filter(asks.search, theirs)]

    @cached_property
    def _words(self) -> tuple[set[str], set[str]]:
        """The pieces of path-like strings: in all of the code, and in the modules that look for files."""
        anywhere, near_a_search = set[str](), set[str]()
        for source in self._sources:
            words = {word for text in _LITERAL.findall(source) for word in text.decode(errors="replace").split("/")}
            anywhere |= words
            if _FINDS_FILES.search(source):
                near_a_search |= {re.sub(r"\{.*\}|%s", "*", word) for word in words}
        return anywhere, near_a_search

    @cached_property
    def _imports(self) -> list[tuple[bytes, bytes]]:
        theirs = self.downstream.read_many(path for path in self.downstream.blobs if path.endswith(".py")).values()
        return [found for source in (*self._sources, *theirs) for found in _IMPORTED.findall(source)]

    @cached_property
    def _imported(self) -> set[str]:
        return {word.decode() for found in self._imports for word in re.findall(rb"\w+", b" ".join(found))}

    @cached_property
    def _tops(self) -> set[str]:
        """The top-level names that the upstream imports, and those that the downstream imports and does not have."""
        own = {part.removesuffix(".py") for path in self.downstream.blobs for part in path.split("/")}
        upstream = (found for text in self._sources for found in _IMPORTED.findall(text))
        return _top_names(upstream) | (_top_names(self._imports) - own)

    @cached_property
    def _has_links(self) -> bool:
        folders = [prefix for prefix in self.prefixes if prefix.endswith("/")]
        listing = self.repo.run("ls-tree", "-r", self.tree.commit or "", "--", *folders)
        return re.search(r"^120000 ", listing, re.MULTILINE) is not None


def _top_names(imports: Iterable[tuple[bytes, bytes]]) -> set[str]:
    return {module.decode().partition(".")[0] for module, _ in imports}
