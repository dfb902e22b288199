"""A call whose arguments no longer fit, or now land on other parameters."""

from collections.abc import Collection, Iterator

import msgspec

from m2m.analysis.case import Case, DraftFinding, review
from m2m.analysis.changes import wording
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference.arguments import Arguments, arguments_of, holds_parameter, keywords_in
from m2m.semantic.inference.binding import Mismatch
from m2m.semantic.inference.calls import Landing, Passage, Problem, bind_arguments, callees, follow
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.records import Style, style_of
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.values import Func
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite

_MAX_HOPS = 3
_HARMLESS_MARKS = frozenset(
    {"staticmethod", "classmethod", "abstractmethod", "override", "final", "cache", "lru_cache"}
)


def arguments(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    call = unwrapped(site.term)
    for old, new in signature_pairs(case, case.scope, call.callee):
        if old.takes_the_same(new) and not new.forwards:
            continue
        given = [arguments_of(view, case.scope, call) for view in (case.old, case.new)]
        if t.leaf(site.term) in ("partial", "replace") and call is not site.term:
            for side in given:
                side.more_positions = side.more_keywords = True
        yield from _compare(case, old, new, *given)
    for position, term in enumerate(call.args):
        if isinstance(term, t.DictOf) and term.line:
            yield from _handed_on(case, call, position, term)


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
    named = {signature.title: signature for signature in after}
    pairs = [(signature, named[signature.title]) for signature in before if signature.title in named]
    pairs = [pair for pair in pairs if not any(_repeats(old, pair, other) for other in pairs)]
    return pairs or ([(before[0], after[0])] if len(after) == 1 else [])


def _repeats(view: View, pair: tuple[Signature, Signature], other: tuple[Signature, Signature]) -> bool:
    """Whether one callee only overrides another in step with it, so that one finding says it all."""
    heir, base = (side[0].func.owner if side[0].func else None for side in (pair, other))
    if not (heir and base and heir != base and view.classes.derives(heir, base.symbol)):
        return False
    return all(wording.outline(one) == wording.outline(two) for one, two in zip(pair, other, strict=True))


def _may_change(signature: Signature) -> bool:
    return signature.module.upstream or signature.func is None or signature.forwards


def _compare(
    case: Case, old: Signature, new: Signature, old_given: Arguments, new_given: Arguments
) -> Iterator[DraftFinding]:
    before, after = follow(case.old, old, old_given), follow(case.new, new, new_given)
    # A launch takes options of its own, which no signature lists.
    known = {(problem.mismatch, problem.name) for problem in before.problems}
    if any(not problem.handled for problem in before.problems) and not (new.func and new.func.launched):
        return
    if problems := [problem for problem in after.problems if (problem.mismatch, problem.name) not in known]:
        yield from _refused(case, before, problems)
    elif shifted := _shifted(before, after):
        yield shifted
    else:
        yield from _ignored(before, after)


def _refused(case: Case, before: Passage, problems: list[Problem]) -> Iterator[DraftFinding]:
    route = problems[0].route
    problems = [problem for problem in problems if problem.route[-1] is route[-1]]
    names = tuple(problem.name for problem in problems if problem.name)
    changed = _changed_link(before, problems[0])
    if changed is None:
        return
    old, new = changed
    if new is route[-1] or not set(names).isdisjoint(old.names) or not new.forwards:
        change = wording.signature_change(old, new)
    else:
        passed = wording.listed(names) or "its arguments"
        change = f"`{new.title}` now passes {passed} on to `{route[-1].title}`, which does not take that"
    way = f", which it reaches through `{route[0].title}`," if new is not route[0] else ""
    is_model = not isinstance(new.source, Func) and style_of(case.new, new.source) is Style.MODEL
    error = "ValidationError" if is_model else "TypeError"
    effect = f"this call{way} {complaint(problems)}, so it raises {error}".replace(",, ", ", ")
    kind = Kind.SIGNATURE if old.func else Kind.FIELD
    draft = DraftFinding(
        symbol=_symbol(case, old),
        kind=kind,
        use=Use.CALL,
        change=change,
        effect=effect,
        raises=error,
        words=names,
    )
    if all(problem.handled for problem in problems):
        yield review(draft, f"this call {complaint(problems)}, and the error is caught or the argument ignored")
    elif new.func and old.func and has_adapter(new.func, old.func, names if not new.func.launched else ()):
        yield review(draft, f"this call {complaint(problems)}, unless its decorator adapts the call")
    elif _validates_first(new) and is_model:
        yield review(draft, f"this call {complaint(problems)}, unless a validator adapts it")
    else:
        yield draft


def has_adapter(func: Func, before: Func | None = None, names: Collection[str] = ()) -> bool:
    """Whether it has a decorator that may change what it takes: a new one, or one that is told one of `names`."""
    told = (t.text_of(part) for decorator in func.function.decorators for part in t.parts(decorator))
    known = before.function.marks if before else frozenset()
    return bool(func.function.marks - known - _HARMLESS_MARKS) or any(text in names for text in told if text)


def _validates_first(signature: Signature) -> bool:
    """A pydantic validator that runs before the fields are read can map old keywords to new ones."""
    methods = () if isinstance(signature.source, Func) else signature.source.definition.methods
    return any(method.marks & {"model_validator", "root_validator"} and "cls" in method.text for method in methods)


def _changed_link(before: Passage, problem: Problem) -> tuple[Signature, Signature] | None:
    """The function on the way to the refusal whose change explains it, at both ends."""
    route, olds = problem.route, {signature.title: signature for signature in before.signatures}
    pairs = [(olds[new.title], new) for new in route if new.title in olds]
    if len(pairs) < len(route) <= len(before.signatures):
        pairs.append((before.signatures[len(route) - 1], route[-1]))
    pairs = [(old, new) for old, new in reversed(pairs) if old.module.upstream or not old.func]
    if problem.mismatch is Mismatch.UNEXPECTED:
        likely = [
            (old, new)
            for old, new in pairs
            if problem.name in old.names or _text(old).count(problem.name) > _text(new).count(problem.name)
        ]
    else:
        likely = [(old, new) for old, new in pairs if wording.outline(old) != wording.outline(new)]
    return next(iter(likely or [(old, new) for old, new in pairs if _text(old) != _text(new)] or pairs), None)


def _text(signature: Signature) -> str:
    return signature.func.function.text if signature.func else ""


def _symbol(case: Case, old: Signature) -> str:
    """A downstream dataclass changes with the upstream one whose fields it inherits."""
    source = old.source
    if isinstance(source, Func) or source.module.upstream:
        return source.symbol
    return next((base.symbol for base in case.old.classes.mro(source).upstream), source.symbol)


def complaint(problems: list[Problem]) -> str:
    names = {kind: wording.listed(p.name for p in problems if p.mismatch is kind) for kind in Mismatch}
    parts = [f"passes {names[Mismatch.UNEXPECTED]}"] if names[Mismatch.UNEXPECTED] else []
    parts += ["passes too many positional arguments"] if names[Mismatch.TOO_MANY] else []
    parts += [f"passes {names[Mismatch.TWICE]} twice"] if names[Mismatch.TWICE] else []
    return wording.joined(parts + ([f"lacks {names[Mismatch.MISSING]}"] if names[Mismatch.MISSING] else []))


def _shifted(before: Passage, after: Passage) -> DraftFinding | None:
    olds = {landing.given.key: landing for landing in before.landings if isinstance(landing.given.key, int)}
    moved = [(olds[new.given.key], new) for new in after.landings if new.given.key in olds]
    moved = [(old, new) for old, new in moved if _is_shift(old, new)]
    if not moved or any(_names(new) and not _names(old) for old, new in moved):
        return None
    old, new = moved[0]
    others = f", and so on for {len(moved) - 1} more" if len(moved) > 1 else ""
    return DraftFinding(
        symbol=old.signature.symbol,
        kind=Kind.SIGNATURE if old.signature.func else Kind.FIELD,
        use=Use.CALL,
        change=wording.signature_change(old.signature, new.signature),
        effect=f"the argument for `{old.parameter.name}` now lands on `{new.parameter.name}`{others}, with no error",
        words=(new.parameter.name, old.parameter.name),
        assumes_old_is_right=not any(_names(old) for old, _ in moved),
    )


def _is_shift(old: Landing, new: Landing) -> bool:
    """A parameter that only changed its name takes the same argument."""
    was, now = old.parameter.name, new.parameter.name
    return old.signature.module.upstream and was != now and (was in new.signature.names or now in old.signature.names)


def _names(landing: Landing) -> bool:
    """Whether the argument is named for the parameter that takes it."""
    return landing.given.label.strip("_") == landing.parameter.name.strip("_")


def _ignored(before: Passage, after: Passage) -> Iterator[DraftFinding]:
    olds = {landing.given.key: landing for landing in before.landings}
    for new in after.swallowed:
        if (old := olds.get(new.given.key)) and old.signature.module.upstream:
            change = wording.signature_change(old.signature, new.signature)
            effect = f"`{new.given.key}` now falls into `**{new.parameter.name}`, which is never read"
            yield review(
                DraftFinding(
                    symbol=old.signature.symbol,
                    kind=Kind.SIGNATURE,
                    use=Use.CALL,
                    change=change,
                    effect=effect,
                    words=(old.parameter.name,),
                )
            )


def _handed_on(case: Case, call: t.Call, position: int, keywords: t.DictOf) -> Iterator[DraftFinding]:
    """A keyword dict that is built here, and that another downstream function spreads into a call."""
    for func, name in _receivers(case.new, case.scope, call, position):
        for scope, spreading, parameter in _spreads(case.new, func, name, _MAX_HOPS):
            for old, new in signature_pairs(case, scope, spreading.callee):
                given = [
                    arguments_of(view, scope, spreading, {parameter: keywords_in(view, case.scope, keywords)})
                    for view in (case.old, case.new)
                ]
                line = case.scope.line(keywords.line)
                for draft in _compare(case, old, new, *given):
                    if set(draft.words) & set(keywords_in(case.new, case.scope, keywords).keywords):
                        effect = draft.effect.replace(
                            "this call", f"the call in `{scope.function and scope.function.name}` that gets this dict"
                        )
                        yield msgspec.structs.replace(draft, effect=effect, lines=(line, line))


def _receivers(view: View, scope: Scope, call: t.Call, position: int) -> Iterator[tuple[Func, str]]:
    for signature in callees(view, scope, call.callee):
        if signature.func and not signature.module.upstream:
            parameter = bind_arguments(signature, arguments_of(view, scope, call)).landed.get(position)
            if parameter and not parameter.is_rest:
                yield signature.func, parameter.name


def _spreads(view: View, func: Func, name: str, hops: int) -> Iterator[tuple[Scope, t.Call, str]]:
    for site in func.sites:
        if not isinstance(site, CallSite) or not view.conditions.allow(func.inner, site.guard):
            continue
        call = unwrapped(site.term)
        if any(key is None and holds_parameter(term, name) for key, term in call.keywords):
            yield func.inner, call, name
        for position in (n for n, term in enumerate(call.args) if hops and holds_parameter(term, name)):
            for receiver, parameter in _receivers(view, func.inner, call, position):
                yield from _spreads(view, receiver, parameter, hops - 1)
