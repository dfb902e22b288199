"""Following a call into its callee, and on through the functions that forward its arguments."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from m2m.semantic.frameworks.base import Excuse, Extra
from m2m.semantic.inference.arguments import Arguments, Given, arguments_of, holds_parameter
from m2m.semantic.inference.binding import Binding, Mismatch, bind
from m2m.semantic.inference.decorators import Effect, wrappings
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.signatures import Signature, constructor, signature_of
from m2m.semantic.inference.values import Class, Func, Instance, Ref, Subclasses, Super, Values
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ClassDef, Guard, Parameter, Passing, is_receiver
from m2m.util.run_cache import run_cache

_MAX_FORWARDS = 6
_OBJECT = ClassDef("object", 1, 1, (), {}, (), None)
_CATCHES_TYPE_ERROR = frozenset({"TypeError", "Exception", "BaseException"})


class Problem(msgspec.Struct, frozen=True):
    """One way in which a call's arguments do not fit."""

    mismatch: Mismatch
    name: str
    route: tuple[Signature, ...]
    """From the callee to the function that refuses the arguments."""
    handled: bool = False
    """Whether the call may work anyway: the error is caught on the way, the argument is ignored, or see `unless`."""
    unless: Excuse | None = None
    """What may make the callee's framework accept the call."""

    @property
    def error(self) -> str:
        """The name of the exception that it raises."""
        return self.route[-1].rules.error


class Landing(msgspec.Struct, frozen=True):
    """An argument, and the parameter that takes it."""

    given: Given
    signature: Signature
    parameter: Parameter


@dataclass
class Passage:
    """Where the arguments of one call end up."""

    problems: list[Problem] = field(default_factory=list)
    landings: list[Landing] = field(default_factory=list)
    signatures: list[Signature] = field(default_factory=list)
    swallowed: list[Landing] = field(default_factory=list)
    """Keywords that fall into a `**kwargs` which nothing reads."""
    unclaimed: list[Landing] = field(default_factory=list)
    """Keywords that fall into a `**kwargs` which is read, by code that does not name them."""
    takes_any_keyword: bool = False
    """Whether some `**kwargs` on the way is the end of it, so that no known signature limits the keywords."""


def callees(view: ViewProtocol, scope: Scope, callee: t.Term, receiver: Class | None = None) -> list[Signature]:
    """What calling a term may run. `receiver` is the class of `self`, where it is known to be a subclass."""
    if isinstance(callee, t.Attribute) and callee.name == "__init__":
        # A generated constructor is no attribute in the source.
        supers = [value for value in view.types.of(scope, callee.base) if isinstance(value, Super)]
        if supers:
            bases = view.classes.mro(receiver).classes if receiver else ()
            classes = ((receiver if receiver and each.after in bases else each.cls, each.after) for each in supers)
            return [found for cls, after in classes if (found := constructor(view, cls, after))]
    return [found for value in view.types.of(scope, callee) if (found := signature_of(view, value))]


def catches_type_error(guard: Guard | None) -> bool:
    return guard is not None and any(_CATCHES_TYPE_ERROR.intersection(link.catches) for link in guard.chain())


def bind_arguments(signature: Signature, arguments: Arguments) -> Binding:
    """Bind a call's arguments to one signature."""
    binding = bind(
        signature.parameters,
        len(arguments.positional),
        arguments.keywords,
        more_positions=arguments.more_positions,
        more_keywords=arguments.more_keywords,
        any_case=signature.rules.any_case,
    )
    excused = arguments.dropped | signature.rules.supplied
    binding.problems = [
        (kind, name) for kind, name in binding.problems if kind is not Mismatch.MISSING or name not in excused
    ]
    return binding


def follow(view: ViewProtocol, signature: Signature, arguments: Arguments) -> Passage:
    """Bind a call to its callee, and to each function to which that forwards `*args` or `**kwargs`."""
    if not signature.forwards:
        return _passage(view, signature, arguments)
    given = tuple(arguments.positional), tuple(arguments.keywords.items()), frozenset(arguments.dropped)
    return _forwarded_passage(view, signature, *given, arguments.more_positions, arguments.more_keywords)


@remembered(Passage())
def _forwarded_passage(
    view: ViewProtocol,
    signature: Signature,
    positional: tuple[Given, ...],
    keywords: tuple[tuple[str, Given], ...],
    dropped: frozenset[str],
    more_positions: bool,
    more_keywords: bool,
) -> Passage:
    """Several rules follow the same call, in every view."""
    arguments = Arguments(list(positional), dict(keywords), more_positions, more_keywords, set(dropped))
    return _passage(view, signature, arguments)


def _passage(view: ViewProtocol, signature: Signature, arguments: Arguments) -> Passage:
    passage = Passage()
    _follow(view, (signature,), arguments.numbered(), passage, handled=False)
    return passage


def _follow(
    view: ViewProtocol, route: tuple[Signature, ...], arguments: Arguments, passage: Passage, handled: bool
) -> None:
    signature = route[-1]
    binding, adapted = _bind_through_decorators(view, signature, arguments)
    passage.signatures.append(signature)
    passage.takes_any_keyword |= signature.rules.extra is not Extra.FORBID
    for mismatch, name in binding.problems:
        if _is_callers(mismatch, name, arguments) and (problem := _problem(route, mismatch, name, handled)):
            passage.problems.append(Problem(mismatch, name, route, True, "decorator") if name in adapted else problem)
    rest = Arguments(more_positions=arguments.more_positions, more_keywords=arguments.more_keywords)
    is_whole = not (arguments.more_positions or arguments.more_keywords)
    held = {p.name: Ref(signature.scope, p.default) for p in signature.parameters if p.default and is_whole}
    for key, parameter in binding.landed.items():
        given = arguments.positional[key] if isinstance(key, int) else arguments.keywords[key]
        held[parameter.name] = given.value
        if parameter.passing is Passing.REST:
            rest.positional.append(given)
        elif parameter.passing is Passing.REST_KEYWORDS:
            rest.keywords[str(key)] = given
        elif given.key is not None:
            passage.landings.append(Landing(given, signature, parameter))
    if signature.func and len(route) < _MAX_FORWARDS and signature.forwards:
        _forward(view, route, signature.func, rest, held, passage, handled)


def _bind_through_decorators(
    view: ViewProtocol, signature: Signature, arguments: Arguments
) -> tuple[Binding, set[str]]:
    """Bind a call as the function's decorators hand it on. Also returns the keywords that they may take or supply."""
    binding, func = bind_arguments(signature, arguments), signature.func
    if not (binding.problems and func and func.function.decorators) or func.launched:
        return binding, set()
    decorators = wrappings(view, func)
    if any(Effect.NAMES_POSITIONS in each.effects for each in decorators) and not signature.rest(Passing.REST):
        either = (
            msgspec.structs.replace(p, passing=Passing.EITHER) if p.passing is Passing.KEYWORD else p
            for p in signature.parameters
        )
        binding = bind_arguments(Signature(func, fields=tuple(either), rules=signature.rules), arguments)
    adapted = {name for each in decorators for name in each.keywords}
    if not adapted.isdisjoint(name for kind, name in binding.problems if kind is Mismatch.UNEXPECTED):
        # A keyword that a decorator takes may become any that is missing.
        adapted.update(name for kind, name in binding.problems if kind is Mismatch.MISSING)
    return binding, adapted


def _forward(
    view: ViewProtocol,
    route: tuple[Signature, ...],
    func: Func,
    rest: Arguments,
    held: dict[str, Ref],
    passage: Passage,
    handled: bool,
) -> None:
    names = [parameter.name for parameter in func.header.parameters if parameter.is_rest]
    sink, is_passed_on = route[-1].rest(Passing.REST_KEYWORDS), False
    for site in _forwarding_calls(func, tuple(names)):
        if view.conditions.allow(func.inner, site.guard):
            arguments = arguments_of(view, func.inner, site.term, dict.fromkeys(names, rest))
            for callee in _callees_within(view, func, site.term.callee, held):
                if all(callee.source != earlier.source for earlier in route):
                    is_passed_on |= sink is not None and _forwards(site.term, [sink.name])
                    _follow(view, (*route, callee), arguments, passage, handled or catches_type_error(site.guard))
    if sink is None or is_passed_on:
        return
    passage.takes_any_keyword = True
    if func.module.is_stub:
        return
    on_the_way = [each.func.function for each in route if each.func]
    for name, given in rest.keywords.items():
        if any(name in each.decoration or re.search(rf"[\"']{re.escape(name)}[\"']", each.code) for each in on_the_way):
            continue
        (passage.unclaimed if _is_read(func, sink.name) else passage.swallowed).append(Landing(given, route[-1], sink))


def _callees_within(view: ViewProtocol, func: Func, callee: t.Term, held: dict[str, Ref]) -> list[Signature]:
    """`callees` for a call in a method, where `self` and `cls` stand for the class on which it was called.

    `held` has what the caller gave for each parameter, or else its default.
    """
    cls = func.receiver
    values: Values | None = None
    if cls and is_receiver(callee) and func.function.is_class_method:
        values = (cls,)
    elif cls and isinstance(callee, t.Attribute) and is_receiver(callee.base):
        values = view.types.attribute(Instance(cls), callee.name, func.module)
    elif isinstance(callee, t.Attribute) and isinstance(callee.base, t.Call) and t.leaf(callee.base) == "__new__":
        # The object is of whichever subclass was called or picked, and that may take more.
        return []
    elif (name := _parameter(callee)) and any(isinstance(x, Subclasses) for x in view.types.of(func.inner, callee)):
        # The caller picks the class, and `type[Base]` says nothing of what its constructor takes.
        picked = view.types.force(held[name]) if name in held else ()
        values = picked if all(isinstance(value, Class) for value in picked) else ()
    if values is None:
        return callees(view, func.inner, callee, cls) or _object_init(view, func, callee)
    return [found for value in values if (found := signature_of(view, value))]


def _parameter(term: t.Term) -> str | None:
    """The name of the parameter that a term is, perhaps behind a test of its type or a cast."""
    match term:
        case t.Narrowed(inner) | t.Typed(_, inner):
            return _parameter(inner)
        case t.Call(_, (_, inner)) if t.leaf(term) == "cast":
            return _parameter(inner)
    return term.name if isinstance(term, t.Argument) else None


def _object_init(view: ViewProtocol, func: Func, callee: t.Term) -> list[Signature]:
    """The constructor of `object`, which takes nothing, if that is where a `super().__init__` ends."""
    match callee, func.receiver, func.owner:
        case t.Attribute(t.Call(t.Global("super")), "__init__"), Class() as cls, Class() as owner:
            mro = view.classes.mro(cls)
            is_last = owner in mro.classes and not any(_may_construct(base) for base in mro.after(owner))
            if is_last and mro.externals <= {"object", "ABC", "Generic"}:
                return [Signature(Class(cls.scope, _OBJECT), fields=())]
    return []


def _may_construct(cls: Class) -> bool:
    return "__init__" in cls.definition.members or bool(cls.definition.decorators or cls.definition.keywords)


@run_cache(1024)
def _forwarding_calls(func: Func, names: tuple[str, ...]) -> list[CallSite]:
    return [site for site in func.sites if isinstance(site, CallSite) and _forwards(site.term, names)]


def _forwards(call: t.Call, names: Sequence[str]) -> bool:
    spread = [term for name, term in call.keywords if name is None]
    spread += (term for term in call.args if isinstance(term, t.Starred))
    return any(holds_parameter(term, name) for term in spread for name in names)


def _is_callers(mismatch: Mismatch, name: str, arguments: Arguments) -> bool:
    """Whether a mismatch is about the caller's own arguments, and not one that a function on the way added."""
    if mismatch is Mismatch.TOO_MANY:
        return arguments.positional[-1].key is not None
    return mismatch is Mismatch.MISSING or arguments.keywords[name].key is not None


def _problem(route: tuple[Signature, ...], mismatch: Mismatch, name: str, caught: bool) -> Problem | None:
    """What a mismatch means under the callee's rules. None if the callee accepts it."""
    rules = route[-1].rules
    if mismatch is Mismatch.UNEXPECTED:
        if rules.extra is Extra.ALLOW or (rules.option_prefix and name.startswith(rules.option_prefix)):
            return None
        caught = caught or rules.extra is Extra.IGNORE
    unless = rules.unless or (rules.unless_missing if mismatch is Mismatch.MISSING else None)
    return Problem(mismatch, name, route, caught or bool(unless), unless)


def _is_read(func: Func, parameter: str) -> bool:
    """Whether a function's body may use a parameter. A nested function has no text to tell by."""
    return func.module.is_stub or len(re.findall(rf"(?<![\w.\"']){parameter}\b", func.function.bare_code)) != 1
