"""Likely causes: the one commit that changed what an edit reads, expects, calls or copies.

None of this is proof. Where several commits fit equally, the edit stays unexplained.
"""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, pairwise, product

from m2m.analysis.changes.bodies import statements, tree_of
from m2m.explain.code import leaf, words
from m2m.explain.excerpts import code
from m2m.explain.model import Attribution, Edit, Unit, is_distinctive
from m2m.explain.requirements import requirement_changes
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
# Words that are in more files than this point to no function in particular.
_MOST_FILES = 12


def attribute_behaviour(edits: Sequence[Edit], rewrites: Rewrites) -> None:
    evidence = _Behaviour(rewrites)
    kinds = (
        evidence.swapped_members,
        evidence.constants,
        evidence.expected_texts,
        evidence.overridden,
        evidence.namesakes,
        _replaced_bodies,
        evidence.new_errors,
        evidence.callees,
    )
    for edit in edits:
        if edit.attributions or edit.is_cosmetic:
            continue
        is_code = edit.unit in (Unit.FUNCTION, Unit.CLASS, Unit.STATEMENTS)
        for kind in [evidence.new_imports, *(kinds if is_code else ())]:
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

    def new_imports(self, edit: Edit) -> Iterator[Attribution]:
        """The edit adds a requirement that an upstream module starts to import at its top."""
        for name in (name for name, (was, _) in requirement_changes(edit).items() if was is None):
            module = name.replace("-", "_")
            statement = re.compile(rf"^(?:import|from) {re.escape(module)}\b", re.MULTILINE)
            for path in sorted({*self._files_with(f"\nimport {module}"), *self._files_with(f"\nfrom {module}")}):
                for change in self.rewrites.changes(path, statement, f"an import of {quote(module)}"):
                    if change.place and not change.place.removed:
                        yield replace(change, without=f"that import fails where {quote(name)} is not installed")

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
            literal = re.compile(rf"""(['"]){re.escape(text)}\1""")
            for path in self.rewrites.imported_by(edit.file):
                for change in self.rewrites.changes(path, literal, code(repr(text))):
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

    def overridden(self, edit: Edit) -> Iterator[Attribution]:
        """The edit adds a method, and the upstream added or changed that method in a base of its class."""
        owner, _, method = edit.scope.rpartition(".")
        classes = edit.file.new.scopes.get(owner, []) if not edit.before.exists else []
        for base in (leaf(base) for node in classes if isinstance(node, ast.ClassDef) for base in node.bases):
            for path in self._files_with(f"class {base}:") + self._files_with(f"class {base}("):
                for rewrite in self.rewrites.in_file(path):
                    if rewrite.function.qualname == f"{base}.{method}" and rewrite.after and rewrite.changes_what_runs:
                        without = f"the class inherits the new {quote(rewrite.function.qualname)}"
                        yield rewrite.attribution(Basis.BEHAVIOUR, without, [method])

    def namesakes(self, edit: Edit) -> Iterator[Attribution]:
        """An upstream function of the same name starts to use a name that the edit starts to use."""
        own = edit.scope.rpartition(".")[2]
        for name in sorted(filter(is_distinctive, edit.gained)):
            wanted = name.encode(errors="replace")
            paths = [path for path in self.rewrites.definers(own) if wanted in self.rewrites.sources[path]]
            for rewrite in chain.from_iterable(map(self.rewrites.in_file, paths if len(paths) <= _MOST_FILES else ())):
                if rewrite.function.name == own and _starts_to_use(rewrite, name):
                    function = quote(rewrite.function.qualname)
                    without = f"this does not use {quote(name)}, as the upstream's {function} now does"
                    yield rewrite.attribution(Basis.BEHAVIOUR, without, [name])

    def new_errors(self, edit: Edit) -> Iterator[Attribution]:
        """A test starts to patch an upstream function that a commit made raise an error."""
        targets = edit.file.new.strings(edit.added) if edit.file.is_test else ()
        names = {target.rpartition(".")[2] for target in targets if "." in target} & edit.gained
        for rewrite in self._named(sorted(filter(is_distinctive, names))):
            if rewrite.before and rewrite.after and _errors(rewrite.after) > _errors(rewrite.before):
                without = f"the test may run into the error that {quote(rewrite.function.qualname)} now raises"
                yield rewrite.attribution(Basis.BEHAVIOUR, without, [rewrite.function.name])

    def callees(self, edit: Edit) -> Iterator[Attribution]:
        """A statement that the edit changes calls an upstream function whose body changed."""
        was, now = edit.before.calls, edit.after.calls
        called = edit.touched & was.keys() & now.keys()
        if any(len(was[name]) != len(now[name]) for name in called):
            return  # An edit that adds or drops arguments follows a signature, and not a body.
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


def _errors(function: Function) -> int:
    return sum(line.split()[0] in ("raise", "assert") for line in statements(function.text))


def _starts_to_use(rewrite: Rewrite, name: str) -> bool:
    if not (rewrite.before and rewrite.after and name in rewrite.after.text):
        return False
    return name in words(statements(rewrite.after.text)) - words(statements(rewrite.before.text))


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
