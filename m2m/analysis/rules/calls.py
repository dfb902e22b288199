"""A call whose arguments no longer fit, or now land on other parameters."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal

import msgspec

from m2m.analysis.built_classes import built_classes
from m2m.analysis.case import Case
from m2m.analysis.changes import wording
from m2m.analysis.changes.bodies import same_code
from m2m.analysis.changes.parameters import SignatureChange, outline
from m2m.analysis.changes.successors import counterpart
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.rest_keywords import closed_to_keywords, ignored_keywords
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.frameworks.base import Excuse
from m2m.semantic.inference.arguments import Arguments, arguments_of
from m2m.semantic.inference.binding import Mismatch
from m2m.semantic.inference.calls import Landing, Passage, Problem, callees, follow
from m2m.semantic.inference.decorators import TRANSPARENT, Effect, wrappings
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.signatures import Signature, of_method
from m2m.semantic.inference.values import Func
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite


class Refusal(msgspec.Struct, frozen=True, omit_defaults=True):
    """Why a function does not take a call's arguments."""

    unexpected: tuple[str, ...] = ()
    twice: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    too_many: bool = False

    @classmethod
    def of(cls, problems: list[Problem]) -> "Refusal":
        names = {kind: tuple(p.name for p in problems if p.mismatch is kind) for kind in Mismatch}
        too_many = bool(names[Mismatch.TOO_MANY])
        return cls(names[Mismatch.UNEXPECTED], names[Mismatch.TWICE], names[Mismatch.MISSING], too_many)

    def clause(self) -> str:
        parts = [f"passes {wording.listed(self.unexpected)}"] if self.unexpected else []
        parts += ["passes too many positional arguments"] if self.too_many else []
        parts += [f"passes {wording.listed(self.twice)} twice"] if self.twice else []
        return wording.joined(parts + ([f"lacks {wording.listed(self.missing)}"] if self.missing else []))


class Forwarding(msgspec.Struct, frozen=True):
    """A function that now passes arguments on to one that does not take them."""

    function: str
    to: str
    names: tuple[str, ...]

    def clause(self) -> str:
        passed = wording.listed(self.names) or "its arguments"
        return f"`{self.function}` now passes {passed} on to `{self.to}`, which does not take that"


Adapter = Literal["handler"] | Excuse


class RefusedArguments(Details, frozen=True):
    """A call passes what the function no longer takes, or lacks what it now requires."""

    rule: ClassVar[str] = "refused-arguments"
    refusal: Refusal
    signature: SignatureChange
    forwarding: Forwarding | None
    """Set where the cause is that the function passes the arguments on, and not its own signature."""
    through: str
    """The function that is called, if the one that changed lies behind it."""
    adapter: Adapter | None
    """What may keep the call from failing."""
    via_dict: str | None = None
    """Where the finding is at a dict of keywords: the downstream function that spreads it into the call."""

    def change(self) -> str:
        return (self.forwarding or self.signature).clause()

    def effect(self, raises: str) -> str:
        call = "this call" if self.via_dict is None else f"the call in `{self.via_dict}` that gets this dict"
        if self.adapter is None:
            way = f", which it reaches through `{self.through}`," if self.through else ""
            return f"{call}{way} {self.refusal.clause()}, so it raises {raises}"
        outcome = {
            "handler": "and the error is caught or the argument ignored",
            "decorator": "unless its decorator adapts the call",
            "validator": "unless a validator adapts it",
            "environment": "unless the environment supplies it",
            "alias": "unless the alias, which is computed at run time, matches",
        }
        return f"{call} {self.refusal.clause()}, {outcome[self.adapter]}"


class ShiftedArgument(Details, frozen=True):
    """A positional argument now lands on another parameter."""

    rule: ClassVar[str] = "shifted-argument"
    signature: SignatureChange
    meant_for: str
    lands_on: str
    others: int
    """How many more arguments are shifted."""

    def change(self) -> str:
        return self.signature.clause()

    def effect(self, raises: str) -> str:
        others = f", and so on for {self.others} more" if self.others else ""
        return f"the argument for `{self.meant_for}` now lands on `{self.lands_on}`{others}, with no error"


@checks(CallSite)
def arguments(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    call = unwrapped(site.term)
    for old, new in signature_pairs(case, case.scope, call.callee):
        if old.takes_the_same(new) and not new.forwards:
            continue
        given = [arguments_of(view, case.scope, call) for view in (case.old, case.new)]
        if t.leaf(site.term) in ("partial", "replace") and call is not site.term:
            for side in given:
                side.more_positions = side.more_keywords = True
        yield from compare_calls(case, old, new, *given)


def unwrapped(call: t.Call) -> t.Call:
    """The call that `partial(f, ...)`, `Thread(target=f, args=...)` or `replace(record, ...)` stands for."""
    if len(call.args) == 1 and call.keywords and t.leaf(call) == "replace":
        return t.Call(t.Attribute(call.args[0], "__class__"), (), call.keywords)
    if call.args and t.leaf(call) in ("partial", "to_thread"):
        return t.Call(call.args[0], call.args[1:], call.keywords, call.labels[1:])
    if call.keywords and t.leaf(call) in ("Thread", "Process") and (target := t.keyword_of(call, "target")):
        args, kwargs = t.keyword_of(call, "args"), t.keyword_of(call, "kwargs")
        positional = args.items if isinstance(args, t.TupleOf | t.ListOf) else (t.Starred(args),) if args else ()
        return t.Call(target, positional, ((None, kwargs),) if kwargs else ())
    return call


def signature_pairs(case: Case, scope: Scope, callee: t.Term) -> list[tuple[Signature, Signature]]:
    """What a call reaches at each end, leaving out what cannot have changed."""
    return _signature_pairs(case.new, case.old, scope, callee)


@remembered([])
def _signature_pairs(new: View, old: View, scope: Scope, callee: t.Term) -> list[tuple[Signature, Signature]]:
    before = [signature for signature in callees(old, scope, callee) if _may_change(signature)]
    after = callees(new, scope, callee) if before else []
    pairs = [(signature, later) for signature in before if (later := _same_callee(signature, before, after))]
    pairs = [pair for pair in pairs if not any(_repeats(old, pair, other) for other in pairs)]
    if pairs or len(after) != 1:
        return pairs
    # An object that the old end builds was of that very class, whatever the new one is.
    is_exact = isinstance(callee, t.Attribute) and any(built_classes(old, scope, callee.base))
    return [(before[0] if is_exact else _as_it_was(old, before[0], after[0]), after[0])]


def _as_it_was(old: View, before: Signature, after: Signature) -> Signature:
    """The old callee. Where only the new end's annotations tell the receiver's subclass, it was that subclass's."""
    base, subclass = (each.func.owner if each.func else None for each in (before, after))
    earlier = counterpart(old, subclass) if base and subclass and subclass.module.upstream else None
    if earlier and before.func and before.func.receiver == base and base in old.classes.mro(earlier).classes:
        if (method := old.classes.method(earlier, before.func.name)) and method.name != "__init__":
            return of_method(Func(method.scope, method.function, earlier))
    return before


def _same_callee(signature: Signature, before: list[Signature], after: Sequence[Signature]) -> Signature | None:
    """The same callee at the new end. A name may be defined once in each branch of an `if`, and then order tells."""
    old, new = ([each for each in side if each.title == signature.title] for side in (before, after))
    if len(old) == len(new):
        return next(later for earlier, later in zip(old, new, strict=True) if earlier is signature)
    return new[-1] if new else None


def _repeats(view: View, pair: tuple[Signature, Signature], other: tuple[Signature, Signature]) -> bool:
    """Whether one callee overrides another with the same parameters at both ends, so that one finding is enough."""
    subclass, base = (side[0].func.owner if side[0].func else None for side in (pair, other))
    if not (subclass and base and subclass != base and view.classes.derives(subclass, base.symbol)):
        return False
    return all(outline(one) == outline(two) for one, two in zip(pair, other, strict=True))


def _may_change(signature: Signature) -> bool:
    return signature.module.upstream or signature.func is None or signature.forwards


def compare_calls(
    case: Case, old: Signature, new: Signature, old_given: Arguments, new_given: Arguments
) -> Iterator[DraftFinding]:
    """The findings on one call, given its callee and its arguments at each end."""
    before, after = follow(case.old, old, old_given), follow(case.new, new, new_given)
    # A kernel launch, `kernel[grid](...)`, takes options that no signature lists, so old problems do not count.
    known = {(problem.mismatch, problem.name): problem.handled for problem in before.problems}
    refused = {p.mismatch for p in before.problems if not p.handled and p.name not in old_given.listed}
    # A decorator that supplies arguments hides where the positional ones land, but not which keywords are taken.
    is_supplied = refused == {Mismatch.MISSING} and old.func is not None and bool(wrappings(case.old, old.func))
    if refused and not is_supplied and not (new.func and new.func.launched):
        return
    # A mismatch that was tolerated, and no longer is, counts as new.
    problems = [p for p in after.problems if (p.mismatch, p.name) not in known or known[p.mismatch, p.name] > p.handled]
    problems = [problem for problem in problems if not is_supplied or problem.mismatch is Mismatch.UNEXPECTED]
    if problems:
        yield from _refused(case, before, problems)
    elif is_supplied:
        return
    elif shifted := _shifted(before, after):
        # Compiled code may read its positions in more ways than its stub shows.
        may_adapt = new.module.is_stub or bool(new.func and old.func and _may_adapt(case.new, new.func, old.func))
        yield review(shifted, when=may_adapt)
    else:
        yield from ignored_keywords(before, after)
        if new_given.more_keywords and before.takes_any_keyword and not after.takes_any_keyword:
            yield from closed_to_keywords(before, after)


def _refused(case: Case, before: Passage, problems: list[Problem]) -> Iterator[DraftFinding]:
    route = problems[0].route
    problems = [problem for problem in problems if problem.route[-1] is route[-1]]
    names = tuple(problem.name for problem in problems if problem.name)
    changed = _changed_link(before, problems[0])
    if changed is None:
        return
    old, new = changed
    by_signature = new is route[-1] or not set(names).isdisjoint(old.names) or not new.forwards
    adapter: Adapter | None = None
    if all(problem.handled for problem in problems):
        adapter = next((problem.unless for problem in problems if problem.unless), "handler")
    elif new.func and old.func and _may_adapt(case.new, new.func, old.func):
        adapter = "decorator"
    details = RefusedArguments(
        refusal=Refusal.of(problems),
        signature=SignatureChange.between(old, new),
        forwarding=None if by_signature else Forwarding(new.title, route[-1].title, names),
        through="" if new is route[0] else route[0].title,
        adapter=adapter,
    )
    draft = DraftFinding(
        details=details,
        symbol=_symbol(case, old),
        kind=Kind.SIGNATURE if old.func else Kind.FIELD,
        use=Use.CALL,
        raises=problems[0].error,
        names=names,
    )
    yield review(draft, when=adapter is not None)


def has_adapter(func: Func, before: Func | None = None) -> bool:
    """Whether it has a decorator that may change what it takes or gives, which `before` did not have."""
    known = before.function.decorator_names if before else frozenset()
    return bool(func.function.decorator_names - known - TRANSPARENT)


def _may_adapt(view: View, func: Func, before: Func) -> bool:
    """Whether it has a decorator of unknown effect on its arguments, which `before` did not have."""
    known = before.function.decorator_names
    return any(Effect.UNKNOWN in each.effects and each.name not in known for each in wrappings(view, func))


def _changed_link(before: Passage, problem: Problem) -> tuple[Signature, Signature] | None:
    """Among the functions that the arguments pass through, the one whose change explains the problem."""
    route, olds = problem.route, {signature.title: signature for signature in before.signatures}
    pairs = [(olds[new.title], new) for new in route if new.title in olds]
    if len(pairs) < len(route) <= len(before.signatures):
        pairs.append((before.signatures[len(route) - 1], route[-1]))
    pairs = [(old, new) for old, new in reversed(pairs) if old.module.upstream or not old.func]
    if problem.mismatch is Mismatch.UNEXPECTED:
        likely = [
            (old, new)
            for old, new in pairs
            if problem.name in old.names or _mentions(old, problem.name) > _mentions(new, problem.name)
        ]
    else:
        likely = [(old, new) for old, new in pairs if outline(old) != outline(new)]
    return next(iter(likely or [pair for pair in pairs if _code_changed(*pair)] or pairs), None)


def _mentions(signature: Signature, name: str) -> int:
    return signature.func.function.bare_code.count(name) if signature.func else 0


def _code_changed(old: Signature, new: Signature) -> bool:
    return not same_code(old.func.function, new.func.function) if old.func and new.func else bool(old.func or new.func)


def _symbol(case: Case, old: Signature) -> str:
    """The symbol to report. For a downstream dataclass, it is the upstream base whose fields it inherits."""
    source = old.source
    if isinstance(source, Func) or source.module.upstream:
        return source.symbol
    return next((base.symbol for base in case.old.classes.mro(source).upstream), source.symbol)


def _shifted(before: Passage, after: Passage) -> DraftFinding | None:
    olds = {landing.given.key: landing for landing in before.landings if isinstance(landing.given.key, int)}
    moved = [(olds[new.given.key], new) for new in after.landings if new.given.key in olds]
    moved = [(old, new) for old, new in moved if _is_shift(old, new)]
    if not moved or any(_is_named_alike(new) and not _is_named_alike(old) for old, new in moved):
        return None
    old, new = moved[0]
    signature = SignatureChange.between(old.signature, new.signature)
    return DraftFinding(
        symbol=old.signature.symbol,
        kind=Kind.SIGNATURE if old.signature.func else Kind.FIELD,
        use=Use.CALL,
        details=ShiftedArgument(signature, old.parameter.name, new.parameter.name, len(moved) - 1),
        names=(new.parameter.name, old.parameter.name),
        assumes_old_is_right=not any(_is_named_alike(old) for old, _ in moved),
    )


def _is_shift(old: Landing, new: Landing) -> bool:
    """Whether an argument lands on another parameter, and not on the same one under a new name."""
    was, now = old.parameter.name, new.parameter.name
    if not old.signature.module.upstream or was == now:
        return False
    return now in old.signature.names or (was in new.signature.names and not _are_one(new.signature, was, now))


def _are_one(signature: Signature, first: str, second: str) -> bool:
    """Whether a function takes either of two parameters for the other, as it does while one is the other's old name."""
    sites = signature.func.sites if signature.func else []
    terms = (getattr(site, "value", None) or getattr(site, "term", t.OPAQUE) for site in sites)
    for part in (part for term in terms for part in t.parts(term)):
        options = part.operands if isinstance(part, t.Operation) and part.operator == "Or" else t.alternatives(part)
        if {first, second} <= {option.name for option in options if isinstance(option, t.Argument)}:
            return True
    return False


def _is_named_alike(landing: Landing) -> bool:
    """Whether the argument is named for the parameter that takes it."""
    return landing.given.label.strip("_") == landing.parameter.name.strip("_")
