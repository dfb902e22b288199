"""What shows that a likely successor is the real one. Without that it is a suggestion, and `m2m fix` makes no edit."""

import ast
import difflib
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from m2m.analysis.changes.bodies import is_placeholder, statements, tree_of
from m2m.analysis.changes.delta import Delta
from m2m.analysis.changes.timeline import Edit, Timeline
from m2m.semantic.inference.values import Member
from m2m.semantic.inference.view import View
from m2m.semantic.syntax.blanking import code_of
from m2m.semantic.syntax.code import Function
from m2m.util.run_cache import run_cache

_NO_USE = re.compile(r"(import|from|def|async def|class) |\W*\w+,?\W*$(?<!\()")
_START = re.compile(r"^(?:[ \t]*+(?:async )?def (\w+)|[^\W\d_])", re.M)
_SUBSTANTIAL = 8
"""With fewer words than this, as in `size = 4`, two definitions may be equal by chance."""


class Proof(StrEnum):
    SAME = "same-definition"
    CALLERS = "callers"
    """The commit that removed the name made the upstream's own code use the new one, with no other change."""
    ALIAS = "alias"
    WRAPPER = "wrapper"
    MESSAGE = "message"
    """A deprecation message names it."""


@dataclass(frozen=True)
class ProofSearch:
    """The two ends of a range and its commits, in which to look for a proof."""

    old: View
    new: View
    delta: Delta
    timeline: Timeline | None

    def of_move(self, gone: Member, successor: Member, likeness: float) -> Proof | None:
        """For a definition of the same name in another module. It may have been edited a little on the way."""
        if _is_same(gone, successor) or (gone.definition and likeness >= 0.8):
            return Proof.SAME
        name, contents = gone.name.encode(), self.delta.contents
        paths = (path for edits in self._commits(gone) for path in edits if path in self.old.files)
        for path in (path for path in paths if name in contents[self.old.files[path]]):
            if path in self.new.files and path not in (gone.module.path, successor.module.path):
                found = [view.names.own(view.upstream_module(path), gone.name) for view in (self.old, self.new)]
                origins = [
                    view.names.origin(m)
                    for view, m in zip((self.old, self.new), found, strict=True)
                    if isinstance(m, Member)
                ]
                if origins == [gone, successor]:
                    return Proof.CALLERS
        return None

    def of_rename(self, gone: Member, successor: Member) -> Proof | None:
        same = _is_same(gone, successor)
        if same and (_is_substantial(gone) or _plain(gone.name) == _plain(successor.name)):
            return Proof.SAME
        followed = list(self._uses_followed(gone, successor))
        if any(followed) and _is_used_alike(gone, successor):
            return Proof.SAME if same else Proof.CALLERS
        # A short definition says little, so the names must be alike, and no use may speak against it.
        alike = difflib.SequenceMatcher(None, _plain(gone.name), _plain(successor.name)).ratio() > 0.7
        return Proof.SAME if same and alike and not followed else None

    def _uses_followed(self, gone: Member, successor: Member) -> Iterator[bool]:
        """For each line that used the old name and went: whether it came back with just the new name in its place."""
        dot = r"(?<=\.)" if gone.owner else r"\b"
        word, attribute = (re.compile(rf"{start}{re.escape(gone.name)}\b") for start in (r"\b", dot))
        own = " ".join(gone.module.lines[gone.line - 1].split())
        for edits in self._commits(gone):
            old, new = (self._changed_lines(edits, each.name, side) for side, each in enumerate((gone, successor)))
            # A function may have gone to another file in the same commit, and top-level code along with the definition.
            added = {(where, line) for path, function, line in new for where in (path, function) if where}
            for path, function, line in old:
                if attribute.search(line) and not _NO_USE.match(line) and not own.startswith(line):
                    forms = {pattern.sub(successor.name, line) for pattern in (word, attribute)}
                    places = (
                        path,
                        function,
                        successor.module.path if path == gone.module.path and not function else path,
                    )
                    yield any((where, form) in added for where in places for form in forms)

    def _changed_lines(self, edits: Mapping[str, Edit], name: str, side: int) -> Iterator[tuple[str, str, str]]:
        """The lines with a name that are there only before a commit or, where `side` is 1, only after it.

        Each comes with its file and its function.
        """
        for path, blobs in edits.items():
            if name.encode() in self.delta.contents.get(blobs[side] or "", b""):
                codes = (self.old.context.bare_code(blob) if blob else "" for blob in (blobs[side], blobs[1 - side]))
                own, other = (set(_lines_with(code, name)) for code in codes)
                yield from ((path, function, line) for function, line in own - other)

    def _whole_range(self) -> dict[str, Edit]:
        return {path: (self.old.files.get(path), self.new.files.get(path)) for path in self.delta.paths}

    def _commits(self, gone: Member) -> Iterator[Mapping[str, Edit]]:
        """The edits of each commit that took mentions of the old name from its file."""
        word, contents = re.compile(rb"\b%b\b" % re.escape(gone.name.encode())), self.delta.contents
        for edits in self.timeline.edits.values() if self.timeline else [self._whole_range()]:
            counts = [len(word.findall(contents.get(blob or "", b""))) for blob in edits.get(gone.module.path, ())]
            if counts and counts[0] > counts[1]:
                yield edits


def source_of(member: Member) -> str:
    """The text of a definition, or the first line of a variable's assignment."""
    definition = member.definition
    if isinstance(definition, Function):
        return definition.text
    last = definition.end_line if definition else member.line
    return "\n".join(member.module.lines[member.line - 1 : last])


def _lines_with(code: str, name: str) -> Iterator[tuple[str, str]]:
    """Each line that has a name, after the function that it is in."""
    starts, functions = _function_starts(code)
    for mention in re.finditer(re.escape(name) + r"[^\n]*+", code):
        start = code.rfind("\n", 0, mention.start()) + 1
        yield functions[bisect_right(starts, start) - 1], " ".join(code[start : mention.end()].split())


@run_cache(256)
def _function_starts(code: str) -> tuple[list[int], list[str]]:
    """Where each `def` or statement at the top starts, and the plain name of the function, if it is one."""
    starts = list(_START.finditer(code))
    return [0, *(each.start() for each in starts)], ["", *(_plain(each[1] or "") for each in starts)]


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _is_same(gone: Member, successor: Member) -> bool:
    """Whether two definitions differ only in their name, docstrings, comments and layout."""
    one, other = gone.definition, successor.definition
    if isinstance(one, Function) and isinstance(other, Function):
        if one.decorator_names != other.decorator_names or one.is_async != other.is_async:
            return False
        # New parameters at the end are for the rules on calls to check.
        headers = [_header(each) for each in (one, other)]
        if headers[0] != headers[1][: len(headers[0])]:
            return False
    return _tokens(gone) == _tokens(successor)


def _header(function: Function) -> list[tuple[str, str]]:
    if (tree := tree_of(function.text)) is None:
        return []
    args = tree.args
    plain = [*args.posonlyargs, *args.args]
    defaults = [*[None] * (len(plain) - len(args.defaults)), *args.defaults, *args.kw_defaults]
    return [
        (arg.arg, ast.dump(value) if value else "")
        for arg, value in zip([*plain, *args.kwonlyargs], defaults, strict=True)
    ]


def _tokens(member: Member) -> list[str]:
    definition = member.definition
    code = "\n".join(statements(definition.text)) if isinstance(definition, Function) else code_of(_whole(member))
    tokens = re.findall(r"\w+|[^\w\s,]", code.replace('""', "").replace("'", '"'))
    return ["" if token == member.name else token for token in tokens]


def _whole(member: Member) -> str:
    """`source_of`, with all the lines of a variable's assignment."""
    lines = [source_of(member)]
    for line in () if member.definition else member.module.lines[member.line :]:
        code = code_of("\n".join(lines))
        if sum(map(code.count, "([{")) <= sum(map(code.count, ")]}")) or len(lines) > 200:
            break
        lines.append(line)
    return "\n".join(lines)


def _is_substantial(member: Member) -> bool:
    definition = member.definition
    if isinstance(definition, Function):
        returns_a_constant = re.fullmatch(r"return( [\w-]+)?", "\n".join(statements(definition.text)))
        return not is_placeholder(definition.text) and not returns_a_constant
    return sum(token.isidentifier() or token.isdigit() for token in _tokens(member)) >= _SUBSTANTIAL


def _is_used_alike(gone: Member, successor: Member) -> bool:
    """False for two functions whose headers show that they give different things."""
    one, other = gone.definition, successor.definition
    if not isinstance(one, Function) or not isinstance(other, Function):
        return True
    results = [ast.dump(tree.returns) for tree in (tree_of(one.text), tree_of(other.text)) if tree and tree.returns]
    return len(set(results)) <= 1 and (one.is_async, one.is_property) == (other.is_async, other.is_property)
