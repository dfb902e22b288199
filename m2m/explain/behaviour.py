"""Likely causes: the one commit that changed what an edit reads, expects, calls or copies.

None of this is proof. Where several commits fit equally, the edit stays unexplained.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise, product

from m2m.analysis.changes.bodies import tree_of
from m2m.explain.code import leaf, words
from m2m.explain.excerpts import code
from m2m.explain.model import Attribution, Edit, Unit, is_distinctive
from m2m.explain.resolved import attribution_of
from m2m.explain.rewrites import Rewrite, Rewrites
from m2m.report.model import Basis
from m2m.report.words import quote
from m2m.semantic.syntax.code import Function
from m2m.semantic.syntax.file_names import extent

_MEMBER = re.compile(r"\.([^\W\d]\w*)")
_CALLED = re.compile(r"(\w+)\(")
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[srd]")
_SHORTEST_MESSAGE = 12
# Two words that stand together in more files than this are plain English, and no message in particular.
_MOST_FILES = 12


def attribute_behaviour(edits: Sequence[Edit], rewrites: Rewrites) -> None:
    evidence = _Behaviour(rewrites)
    kinds = (evidence.swapped_members, evidence.constants, evidence.expected_texts, _replaced_bodies, evidence.callees)
    for edit in edits:
        if edit.attributions or edit.is_cosmetic or edit.unit not in (Unit.FUNCTION, Unit.CLASS, Unit.STATEMENTS):
            continue
        for kind in kinds:
            found = list(kind(edit))
            if len({attribution.cause for attribution in found}) == 1:
                edit.attributions = found[:1]
                break


def _replaced_bodies(edit: Edit) -> Iterator[Attribution]:
    for finding in edit.drifts:
        yield replace(attribution_of(finding, edit), basis=Basis.BEHAVIOUR, likely=True, finding=None)


class _Behaviour:
    def __init__(self, rewrites: Rewrites) -> None:
        self.rewrites = rewrites
        self._files_with = cache(self._search)
        self._messages = cache(_messages)

    def swapped_members(self, edit: Edit) -> Iterator[Attribution]:
        """The edit uses one member of an upstream class in place of another, and either of them changed."""
        old, new = (set(_MEMBER.findall("\n".join(side))) for side in (edit.removed_text, edit.added_text))
        for was, now in product(sorted(old - new), sorted(new - old)):
            for path in sorted({*self.rewrites.definers(was)} & {*self.rewrites.definers(now)}):
                members = {function.qualname for function in self.rewrites.functions(path)}
                for rewrite in self.rewrites.in_file(path):
                    owner = rewrite.function.qualname.rpartition(".")[0]
                    pair = f"{owner}.{was}", f"{owner}.{now}"
                    if rewrite.function.qualname in pair and members.issuperset(pair) and rewrite.changes_what_runs:
                        without = f"this uses {quote(pair[0])}, which may no longer give what it expects"
                        yield rewrite.attribution(Basis.BEHAVIOUR, without, (was, now))

    def constants(self, edit: Edit) -> Iterator[Attribution]:
        """A string that the edit swaps, or that its helpers look up, came or went in a file that it imports."""
        swapped = edit.file.old.strings(edit.removed) ^ edit.file.new.strings(edit.added)
        for text in sorted(filter(is_distinctive, swapped | _strings_behind(edit))):
            for path in self.rewrites.imported_by(edit.file):
                for change in self.rewrites.string_changes(path, text):
                    is_gone = change.place is not None and change.place.removed
                    if is_gone or text in swapped:
                        relies = "still count on" if is_gone else "not be ready for"
                        yield replace(change, without=f"this code may {relies} {code(repr(text))}")

    def expected_texts(self, edit: Edit) -> Iterator[Attribution]:
        """The edit replaces a text that the upstream writes, and the strings that go into that text changed."""
        was, now = edit.file.old.strings(edit.removed), edit.file.new.strings(edit.added)
        for text in sorted(was - now) if now - was else ():
            if writer := self._writer_of(text) or next(filter(None, map(self._writer_of, sorted(now - was))), None):
                path, function = writer
                own = [each for each in self.rewrites.in_file(path) if each.function.qualname == function.qualname]
                callees = sorted(set(filter(is_distinctive, _CALLED.findall(function.bare_code))) - {function.name})
                for rewrite in filter(_changes_strings, [*own, *self._named(callees)]):
                    through = "" if rewrite in own else f" with the help of {quote(rewrite.function.name)}"
                    without = f"this may no longer match the text that {quote(function.qualname)} writes{through}"
                    yield rewrite.attribution(Basis.BEHAVIOUR, without)

    def callees(self, edit: Edit) -> Iterator[Attribution]:
        """A statement that the edit changes calls an upstream function whose body changed."""
        called = edit.touched & edit.before.calls.keys() & edit.after.calls.keys()
        own = {scope.rpartition(".")[2] for scope in edit.file.new.scopes}
        imported = self.rewrites.imported_by(edit.file)
        for rewrite in self._named(sorted(filter(is_distinctive, called - own))):
            if rewrite.entry.path in imported and rewrite.before and rewrite.after:
                without = f"this may rely on what {quote(rewrite.function.name)} did before"
                yield rewrite.attribution(Basis.BEHAVIOUR, without, [rewrite.function.name])

    def _named(self, names: Iterable[str]) -> list[Rewrite]:
        return [rewrite for name in names for rewrite in self.rewrites.named(name)]

    def _writer_of(self, text: str) -> tuple[str, Function] | None:
        """The function that writes the first piece of a text. Later pieces are what it was handed."""
        pairs = {" ".join(pair) for pair in pairwise(text.split()) if all(map(str.isalpha, pair))}
        paths = sorted({path for pair in pairs for path in self._files_with(pair)})
        found = (
            (text.index(piece), -len(piece), path, function)
            for path in paths
            for function in self.rewrites.functions(path)
            if any(pair in function.text for pair in pairs)
            for piece in self._messages(function)
            if piece in text
        )
        best = min(found, key=lambda each: each[:2], default=None)
        return best and best[2:]

    def _search(self, words: str) -> list[str]:
        wanted = words.encode(errors="replace")
        paths = [path for path, data in self.rewrites.sources.items() if wanted in data]
        return paths if len(paths) <= _MOST_FILES else []


def _strings_behind(edit: Edit) -> set[str]:
    """The strings in the file's own functions that the edit's statements call, and in the constants that those read."""
    source = edit.file.new
    helpers = (node for name in edit.touched - {edit.scope} for node in source.scopes.get(name, ()))
    lines = {line for node in helpers if not isinstance(node, ast.ClassDef) for line in extent(node)}
    read = edit.touched | words(source.text(lines))
    for node in source.body:
        if isinstance(node, ast.Assign) and leaf(node.targets[0]) in read and node.lineno not in edit.added:
            lines.update(extent(node))
    return source.strings(lines)


def _strings(function: Function | None) -> set[str]:
    """The strings in a function's body, but for its docstring."""
    tree = tree_of(function.code) if function else None
    nodes = (node for statement in (tree.body if tree else ()) for node in ast.walk(statement))
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)} - {""}


def _messages(function: Function) -> set[str]:
    """The fixed pieces of the messages in a function."""
    pieces = (piece.strip() for text in _strings(function) for piece in _PLACEHOLDER.split(text))
    return {piece for piece in pieces if len(piece) >= _SHORTEST_MESSAGE and " " in piece}


def _changes_strings(rewrite: Rewrite) -> bool:
    return rewrite.changes_what_runs and _strings(rewrite.before) != _strings(rewrite.after)
