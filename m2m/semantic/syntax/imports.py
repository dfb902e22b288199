"""What each file imports, found by scanning its text. That is quicker than parsing, and knows no Python version."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from m2m.semantic.syntax.blanking import bare_code_of
from m2m.semantic.syntax.parse import UnreadableSource, decode_source
from m2m.semantic.trees import Tree

# It reads bare code, which has no comments, and only those strings that could name something.
_TOKEN = re.compile(
    r"""(?=["'fi])(?:
        (?P<string> "[\w.:]++" | '[\w.:]++' )
      | (?<![\w.])(?:from(?=[\s.\\])(?P<origin>(?>[ \t.]++|\\\n|(?!import\b)\w++){1,200}+))?
        import(?=[ \t\\(*])[ \t]*+(?P<names>\([^()]*+\)|(?>[\w \t.,*]++|\\\n)++)
    )""",
    re.VERBOSE,
)
_DOTTED = re.compile(r"[^\W\d]\w*+(?>\.\w++)*+(?=$|:[\w.]+$)")
_LOADER = re.compile(r"(?:import_module|importorskip|__import__)\(\s*$")
_COMPUTED = re.compile(
    r"""(?:import_module|importorskip|__import__)\((?!\s*+(?:"\w[\w.]*"|'\w[\w.]*')\s*[,)])"""
    r"|os\.(?:system|popen|exec|spawn)|create_subprocess_"
    r"|spec_from_file_location\(|SourceFileLoader\(|entry_points\(|exec(?<![\w.]exec)\("
)


@dataclass(frozen=True)
class Import:
    module: str
    """Its absolute name. A relative import is completed from the file's path."""
    line: int
    names: tuple[str, ...] = ()
    """What `from module import ...` takes, any of which may be a submodule."""


@dataclass(frozen=True)
class Scan:
    imports: tuple[Import, ...]
    """The import statements, and calls such as `import_module("name")`."""
    mentions: frozenset[str]
    """Strings that could name a module, such as the target of `mock.patch` or an item of `pytest_plugins`."""
    computed: bool
    """Whether the file loads or starts code by a name that is known only at run time."""


def scan(source: bytes, path: str = "") -> Scan:
    """What a file imports. One that cannot be decoded may import anything."""
    try:
        text = bare_code_of(decode_source(source, limited=False))
    except UnreadableSource:
        return Scan((), frozenset(), computed=True)
    imports: list[Import] = []
    mentions = set()
    line, counted = 1, 0
    for token in _TOKEN.finditer(text):
        start = token.start()
        dotted = _DOTTED.match(token["string"][1:-1]) if token["string"] else None
        if dotted:
            mentions.add(dotted[0])
        if token["names"] or (dotted and _LOADER.search(text, max(0, start - 60), start)):
            line, counted = line + text.count("\n", counted, start), start
            imports.extend([Import(dotted[0], line)] if dotted else _statement(token, path, line))
    return Scan(tuple(imports), frozenset(mentions), _COMPUTED.search(text) is not None)


def scan_tree(tree: Tree, paths: Iterable[str] | None = None) -> dict[str, Scan]:
    """The scan of each Python file among `paths`, which default to the whole tree."""
    wanted = sorted(path for path in (tree.blobs if paths is None else paths) if path.endswith(".py"))
    return {path: scan(source, path) for path, source in tree.read_many(wanted).items()}


def importers(tree: Tree) -> dict[str, list[tuple[str, int]]]:
    """For each top-level module, the file and line of each import of it or of anything in it."""
    places: dict[str, list[tuple[str, int]]] = {}
    for path, found in scan_tree(tree).items():
        for top, line in dict.fromkeys((each.module.partition(".")[0], each.line) for each in found.imports):
            places.setdefault(top, []).append((path, line))
    return places


def _statement(token: re.Match[str], path: str, line: int) -> Iterator[Import]:
    listed = re.sub(r"[()\\]", " ", token["names"]).split(",")
    names = tuple(item.split()[0] for item in listed if item.split())
    if token["origin"] is None:
        yield from (Import(name, line) for name in names)
        return
    origin = re.sub(r"[\s\\]", "", token["origin"])
    rest = origin.lstrip(".")
    package = path.split("/")[: len(rest) - len(origin)] if rest != origin else []
    yield Import(".".join([*package, *filter(None, [rest])]), line, names)
