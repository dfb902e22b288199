"""How the parameters of an override must change to follow those of its base, and the edits that do it."""

import ast
import builtins
from collections.abc import Sequence
from dataclasses import dataclass

import libcst as cst

from m2m.codemod.editing.layout import inserted, without, without_arguments
from m2m.codemod.editing.source_file import SourceFile, UnsafeEdit
from m2m.codemod.fixing import parameters
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.syntax.blanking import bare_code_of
from m2m.semantic.syntax.code import Parameter, Passing
from m2m.semantic.syntax.file_names import bound_name

_NO_SPACE = cst.SimpleWhitespace("")
TIGHT = cst.AssignEqual(_NO_SPACE, _NO_SPACE)


@dataclass(frozen=True)
class HeaderChange:
    own: Signature
    old: Signature
    new: Signature
    renamed: dict[str, str]
    """The parameters that keep their place and have a new name."""
    replaced: frozenset[str]
    """Those of `renamed` that may hold something else now."""
    removed: tuple[str, ...]
    added: tuple[Parameter, ...]

    @classmethod
    def between(cls, own: Signature, old: Signature, new: Signature) -> "HeaderChange":
        if own.rest(Passing.REST) or any(p.passing is Passing.POSITION for p in (*own.parameters, *new.parameters)):
            raise UnsafeEdit("it takes `*args`, or arguments by position only")
        if any(mine != theirs for mine, theirs in zip(positional(own), positional(old), strict=False)):
            raise UnsafeEdit("its parameters are not named like the upstream's")
        pairs = parameters.same_slots(old, new)
        renamed = {was: now for was, now in pairs.items() if was in own.names and now not in own.names}
        removed = tuple(name for name in own.names if name in old.names and name not in (*new.names, *renamed))
        have = {renamed.get(name, name) for name in own.names}
        added = [p for p in new.parameters if not p.is_rest and p.name not in (*have, *old.names)]
        # An optional parameter that the override left out must come too, where a new one stands behind it.
        last = max((n for n, name in enumerate(positional(new)) if name in {p.name for p in added}), default=0)
        added = [p for p in new.parameters if p in added or (p.name in positional(new)[:last] and p.name not in have)]
        replaced = frozenset(renamed.keys() - parameters.renamed(old, new).keys())
        change = cls(own, old, new, renamed, replaced, removed, tuple(added))
        if any(mine != theirs for mine, theirs in zip(change.positional, positional(new), strict=False)):
            raise UnsafeEdit("the upstream's parameters changed their order")
        if any(name in own.names and name not in positional(own) for name in positional(new)):
            raise UnsafeEdit("the upstream may now pass by position what this takes by keyword only")
        return change

    def __bool__(self) -> bool:
        return bool(self.renamed or self.removed or self.added)

    @property
    def positional(self) -> list[str]:
        """The override's positional parameters afterwards."""
        names = [self.renamed.get(name, name) for name in positional(self.own) if name not in self.removed]
        for parameter in self.added:
            if parameter.passing is not Passing.KEYWORD:
                names.insert(positional(self.new).index(parameter.name), parameter.name)
        return names

    def serves(self, release: Signature) -> bool:
        """Whether the new header takes the release's calls too, once the added parameters have a default."""
        touched = {*self.renamed, *self.removed}
        kept = [name for name in positional(release) if name in self.own.names]
        required = [self.renamed.get(p.name, p.name) for p in self.own.parameters if p.required]
        return (
            touched.isdisjoint(release.names)
            and all(self.positional.index(name) == positional(release).index(name) for name in kept)
            and all(name in release.names for name in required if name not in self.removed)
        )

    def header(self, source: SourceFile, function: cst.FunctionDef, optional: bool) -> cst.FunctionDef:
        """The function with its new parameters.

        With `optional`, a required parameter gets the default None, for the lane that does not pass it.
        """
        params, opening = function.params, function.whitespace_before_params
        items = [*params.params, *params.kwonly_params, *filter(None, [params.star_kwarg])]
        keyword_only = {param.name.value for param in params.kwonly_params}
        receivers = len(params.params) - len(positional(self.own))
        annotated = any(param.annotation for param in items)
        for parameter in self.added:
            new = _parameter(source, self.new, parameter, annotated, optional)
            if parameter.passing is Passing.KEYWORD:
                keyword_only.add(parameter.name)
                index = len(items) - bool(params.star_kwarg)
            else:
                before = self.positional[: self.positional.index(parameter.name)]
                index = _after(items, before[-1]) if before else receivers
            items = inserted(items, index, new, opening)
        if self.removed:
            items, closing = without(items, lambda p: p.name.value in self.removed, items[-1].whitespace_after_param)
            items[-1:] = (last.with_changes(whitespace_after_param=closing) for last in items[-1:])
        star_kwarg = items.pop() if params.star_kwarg else None
        keywords = [param for param in items if param.name.value in keyword_only]
        star = params.star_arg if keywords else cst.MaybeSentinel.DEFAULT
        if keywords and not params.kwonly_params:
            comma = items[0].comma
            star = cst.ParamStar(comma) if isinstance(comma, cst.Comma) else star
        by_position = [param for param in items if param not in keywords]
        params = params.with_changes(params=by_position, star_arg=star, kwonly_params=keywords, star_kwarg=star_kwarg)
        return function.with_changes(params=params)

    def call(self, call: cst.Call, receivers: int) -> cst.Call:
        """A call to the base, with the new parameters passed on. `receivers` is 1 where it passes `self` itself."""
        count = sum(not arg.keyword and not arg.star for arg in call.args) - receivers
        pairs = parameters.same_slots(self.old, self.new)
        given = [pairs.get(name, name) for name in positional(self.old)[:count]]
        names = [*[""] * receivers, *given, *(_keyword(arg, pairs) for arg in call.args[receivers + count :])]
        args = [
            arg.with_changes(keyword=cst.Name(name)) if arg.keyword else arg
            for arg, name in zip(call.args, names, strict=True)
        ]
        order = positional(self.new)
        for name in (p.name for p in self.added if p.name not in names):
            by_position = [known for known in names[receivers : receivers + count] if known in order]
            if name in order and order.index(name) <= len(by_position) and (count or not any(a.keyword for a in args)):
                index = names.index(order[order.index(name) - 1]) + 1 if order.index(name) else receivers
                new, count = cst.Arg(cst.Name(name)), count + 1
            else:
                later = self.new.names[self.new.names.index(name) :]
                places = (n for n, arg in enumerate(args) if arg.star or (arg.keyword and names[n] in later))
                index, new = next(places, len(args)), cst.Arg(cst.Name(name), cst.Name(name), TIGHT)
            args = inserted(args, index, new, call.whitespace_before_args)
            names.insert(index, name)
        gone = [arg for arg, name in zip(args, names, strict=True) if name in self.removed]
        call = call.with_changes(args=args)
        return without_arguments(call, gone.__contains__) if gone else call


def positional(signature: Signature) -> list[str]:
    return [p.name for p in signature.parameters if p.passing in (Passing.POSITION, Passing.EITHER)]


def _keyword(arg: cst.Arg, pairs: dict[str, str]) -> str:
    return pairs.get(arg.keyword.value, arg.keyword.value) if arg.keyword else ""


def _after(items: Sequence[cst.Param], name: str) -> int:
    return 1 + next(index for index, param in enumerate(items) if param.name.value == name)


def _parameter(source: SourceFile, base: Signature, parameter: Parameter, annotated: bool, optional: bool) -> cst.Param:
    annotation, default = parameters.declaration(base, parameter.name)
    if not parameter.required and not parameters.is_literal(default):
        raise UnsafeEdit(f"the default of `{parameter.name}` is the upstream's own, and m2m does not guess one")
    value = _code(default) if default else "None" if optional else ""
    hint = _annotation(source, annotation, nullable=optional and parameter.required) if annotated else ""
    return cst.Param(
        cst.Name(parameter.name),
        cst.Annotation(cst.parse_expression(hint)) if hint else None,
        (cst.AssignEqual() if hint else TIGHT) if value else cst.MaybeSentinel.DEFAULT,
        cst.parse_expression(value) if value else None,
        star="",
    )


def _annotation(source: SourceFile, node: ast.expr | None, nullable: bool) -> str:
    """A new parameter's annotation: the upstream's if this file has the names in it, or else `Any` if it has that."""
    imports = (each for each in source.names.module.body if isinstance(each, ast.Import | ast.ImportFrom))
    known = {bound_name(alias) for each in imports for alias in each.names} | set(vars(builtins))
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)} if node else set()
    # A union with `|` fails on an old Python, so it is written only in a file that has one.
    if node and names and names <= known and (not nullable or "| None" in bare_code_of(source.text)):
        return f"{_code(node)} | None" if nullable and "| None" not in _code(node) else _code(node)
    return "Any" if "Any" in known else ""


def _code(node: ast.expr) -> str:
    text = ast.unparse(node)
    return text.replace("'", '"') if '"' not in text and "\\" not in text else text
