"""What a `__getattr__`, of a module or of a class, does when it is asked for one name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from m2m.semantic.inference.constants import entry, texts_in
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.values import Absent, Constant, External, Func, Instance, Member, ModuleValue, Ref
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ReturnSite

Answer = t.Term | Absent
"""The term that is returned for the name, which means the same in any scope; or why there is none."""

_RAISES = t.Term()
"""An expression that fails for this name."""
_FROM_DATA = t.Term()
"""An expression that fails unless data which m2m cannot read has this name."""
_STRING_METHODS = frozenset(
    {"startswith", "endswith", "lower", "upper", "isupper", "islower", "split", "rsplit", "partition", "rpartition"}
    | {"removeprefix", "removesuffix"}
)
_MOST_HELPERS = 2


def ask(view: ViewProtocol, hook: Func, name: str) -> Answer:
    """What a hook gives for a name."""
    parameters = hook.header.parameters[1 if hook.function.owner else 0 :]
    if not parameters or parameters[0].is_rest:
        return Absent.UNKNOWN
    return _Run(view, hook, name, {parameters[0].name: t.Literal(name)}, _MOST_HELPERS).answer()


def strongest(answers: Iterable[Answer]) -> Answer:
    """Of several ways to get a name, the one that comes nearest to supplying it."""
    found = list(answers)
    served = (answer for answer in found if isinstance(answer, t.Term))
    return next(served, None) or next((a for a in (Absent.UNKNOWN, Absent.UNLISTED) if a in found), Absent.MISSING)


class _Run:
    """One call of a hook or of its helper. Expressions are folded, with the name in place of the parameter."""

    def __init__(self, view: ViewProtocol, func: Func, name: str, given: Mapping[str, t.Term], helpers: int) -> None:
        self.view, self.func, self.scope, self.name = view, func, func.inner, name
        self._given, self._helpers = given, helpers
        self._folded: dict[t.Term, t.Term] = {}
        self._is_listed = False
        """Whether a test or a table of the hook was seen to have the name."""

    def answer(self) -> Answer:
        exits = [site for site in self.func.sites if isinstance(site, ReturnSite)]
        answer = strongest(map(self._exit, exits))
        # A hook that runs to its end gives None, and raises nothing.
        may_raise = "raise" in self.func.function.bare_code or any(site.guard is None for site in exits)
        return answer if may_raise or isinstance(answer, t.Term) else Absent.UNKNOWN

    def _exit(self, site: ReturnSite) -> Answer:
        self._is_listed, self._folded = False, {}
        conditions = [link.condition for link in site.guard.chain() if link.condition] if site.guard else []
        if any(self._truth(condition) is False for condition in conditions):
            return Absent.MISSING
        value = self._fold(site.term)
        if value is _RAISES:
            return Absent.MISSING
        if self._is_listed:
            return t.OPAQUE if value is _FROM_DATA else value
        return Absent.UNLISTED if value is _FROM_DATA or any(map(self._needs_data, conditions)) else Absent.UNKNOWN

    def _needs_data(self, condition: t.Term) -> bool:
        """Whether a condition holds only for a name that is in some container."""
        match condition:
            case t.Operation("In", (item, _)) | t.Operation("Not", (t.Operation("NotIn", (item, _)),)):
                return t.text_of(self._fold(item)) == self.name
            case t.Operation("And", operands):
                return any(map(self._needs_data, operands))
            case t.Call(_, args):
                return t.leaf(condition) != "hasattr" and self.name in (t.text_of(self._fold(arg)) for arg in args)
        return False

    def _truth(self, term: t.Term) -> bool | None:
        value = self._fold(term)
        return bool(value.value) if isinstance(value, t.Literal) else None

    def _fold(self, term: t.Term) -> t.Term:
        if term not in self._folded:
            self._folded[term] = self._evaluate(term)
        return self._folded[term]

    def _evaluate(self, term: t.Term) -> t.Term:
        match term:
            case t.Argument(name):
                return self._given.get(name, term)
            case t.Typed(_, inner) | t.Narrowed(inner):
                return self._fold(inner)
            case t.When(condition, then, otherwise):
                truth = self._truth(condition)
                sides = (then, otherwise) if truth is None else (then if truth else otherwise,)
                live = [side for side in map(self._fold, sides) if side not in (_RAISES, t.UNBOUND)]
                return _RAISES if not live else live[0] if len(live) == 1 else t.OPAQUE
            case t.Attribute(base, name):
                owner = self._fold(base)
                return owner if owner in (_RAISES, _FROM_DATA) else term if owner is base else t.Attribute(owner, name)
            case t.Index(base, key):
                return self._index(self._fold(base), self._fold(key))
            case t.Operation(operator, operands):
                return self._operation(operator, [self._fold(operand) for operand in operands])
            case t.Call():
                return self._call(term)
            case t.Global("__name__"):
                return t.Literal(self.scope.module.name)
            case t.Global("__package__"):
                return t.Literal(self.scope.module.absolute("."))
        return self._portable(Ref(self.scope, term))

    def _portable(self, ref: Ref) -> t.Term:
        """A term that means the same in any scope."""
        module = ref.scope.module
        match ref.term:
            case t.Imported(home, name):
                return t.Imported(module.absolute(home), name)
            case t.Global(name) if name in module.outline.names:
                return t.Imported(module.name, name)
            case t.Defined(definition) if ref.scope.function is None:
                return t.Imported(module.name, definition.name)
            case t.Attribute(base, name):
                return t.Attribute(self._portable(Ref(ref.scope, base)), name)
            case t.TupleOf(items) | t.ListOf(items, ()):
                return t.TupleOf(tuple(self._portable(Ref(ref.scope, item)) for item in items))
        return ref.term if isinstance(ref.term, t.Literal | t.Global) or ref.scope is self.scope else t.OPAQUE

    def _operation(self, operator: str, operands: list[t.Term]) -> t.Term:
        values = [operand.value for operand in operands if isinstance(operand, t.Literal)]
        is_known = len(values) == len(operands)
        if operator in ("And", "Or"):
            decisive = operator == "Or"
            is_decided = any(bool(value) is decisive for value in values)
            return t.Literal(decisive) if is_decided else t.Literal(not decisive) if is_known else t.OPAQUE
        if operator in ("In", "NotIn") and (text := t.text_of(operands[0])) is not None:
            found = self._has(operands[1], text)
            return t.OPAQUE if found is None else t.Literal(found is (operator == "In"))
        if not is_known:
            return t.OPAQUE
        if operator in ("Eq", "NotEq", "Is", "IsNot"):
            self._is_listed |= values[0] == values[1] == self.name
            return t.Literal((values[0] == values[1]) is (operator in ("Eq", "Is")))
        if operator in ("Add", "Join") and all(isinstance(value, str) for value in values):
            return t.Literal("".join(map(str, values)))
        return t.Literal(not values[0]) if operator == "Not" else t.OPAQUE

    def _has(self, container: t.Term, text: str) -> bool | None:
        texts = texts_in(self.view, self.scope, container)
        self._is_listed |= text == self.name and text in (texts or ())
        return None if texts is None else text in texts

    def _index(self, base: t.Term, key: t.Term) -> t.Term:
        if failing := next((part for part in (base, key) if part in (_RAISES, _FROM_DATA)), None):
            return failing
        match base, key:
            case t.TupleOf(items), t.Literal(int(position)) if -len(items) <= position < len(items):
                return items[position]
            case _, t.Literal(str(text)):
                if (found := self._has(base, text)) is None:
                    return _FROM_DATA if text == self.name else t.OPAQUE
                value = entry(self.view, Ref(self.scope, base), text)
                return _RAISES if not found else self._portable(value) if value else t.OPAQUE
        return t.OPAQUE

    def _call(self, call: t.Call) -> t.Term:
        callee, args = self._fold(call.callee), [self._fold(arg) for arg in call.args]
        if failing := next((part for part in (callee, *args) if part in (_RAISES, _FROM_DATA)), None):
            return failing
        match callee, args:
            case t.Attribute(t.Literal(str(text)), method), _ if method in _STRING_METHODS:
                return _string_method(text, method, args)
            case t.Attribute(table, "get"), [t.Literal(str(key)), *default] if self._has(table, key) is not None:
                value = self._index(table, args[0])
                return next(iter(default), t.Literal(None)) if value is _RAISES else value
            case t.Attribute(_, "__getattribute__"), _:
                return _RAISES
            case t.Global("getattr"), [owner, t.Literal(str(name)), *default]:
                value = self._attribute(owner, name)
                return default[0] if default and value is _RAISES else value
            case t.Global("hasattr"), [owner, t.Literal(str(name))]:
                return t.Literal(False) if self._attribute(owner, name) is _RAISES else t.OPAQUE
        keywords = {name: self._fold(value) for name, value in call.keywords if name}
        match self.view.types.of(self.scope, call.callee):
            case (External("importlib.import_module"),) if args:
                return self._import(args[0], keywords.get("package") or args[-1])
            case (Func() as helper,) if self._helpers and self.name in map(t.text_of, (*args, *keywords.values())):
                return self._helper(helper, args, keywords) if helper.function.text else t.OPAQUE
        return t.OPAQUE

    def _attribute(self, owner: t.Term, name: str) -> t.Term:
        match [value for value in self.view.types.of(self.scope, owner) if not isinstance(value, Constant)]:
            case [ModuleValue() | Instance() as value]:
                found = self.view.types.lookup(value, name)
                self._is_listed |= isinstance(found, Member)
                if found is Absent.MISSING:
                    # The object may be of a subclass that has it.
                    return _RAISES if isinstance(value, ModuleValue) else _FROM_DATA
        return t.Attribute(owner, name)

    def _import(self, name: t.Term, package: t.Term) -> t.Term:
        text, anchor = t.text_of(name), t.text_of(package)
        if not text or text.startswith("..") or (text[0] == "." and (not anchor or anchor[0] == ".")):
            return t.OPAQUE
        module = f"{anchor}{text}" if text[0] == "." else text
        is_missing = self.view.context.upstream.owns(module) and not self.view.has_module(module)
        return _RAISES if is_missing and module.endswith(f".{self.name}") else t.Imported(module)

    def _helper(self, helper: Func, args: list[t.Term], keywords: dict[str, t.Term]) -> t.Term:
        """What a function gives that the hook hands the name to."""
        names = [p.name for p in helper.header.parameters[1 if helper.receiver else 0 :] if not p.is_rest]
        given = dict(zip(names, args, strict=False)) | keywords
        # What names the hook's own variables would mean something else in the helper.
        given = {name: term for name, term in given.items() if t.Argument not in map(type, t.parts(term))}
        answer = _Run(self.view, helper, self.name, given, self._helpers - 1).answer()
        if isinstance(answer, t.Term):
            self._is_listed = True
            return answer if not isinstance(answer, t.Literal) else t.OPAQUE
        return {Absent.MISSING: _RAISES, Absent.UNLISTED: _FROM_DATA}.get(answer, t.OPAQUE)


def _string_method(text: str, method: str, args: list[t.Term]) -> t.Term:
    if not all(isinstance(arg, t.Literal) for arg in args):
        return t.OPAQUE
    try:
        result = getattr(text, method)(*(arg.value for arg in args if isinstance(arg, t.Literal)))
    except (TypeError, ValueError):
        return t.OPAQUE
    return t.TupleOf(tuple(map(t.Literal, result))) if isinstance(result, list | tuple) else t.Literal(result)
