"""A call that leaves an argument to its default, where the default changed or the upstream stopped relying on it."""

import ast
from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.callers import Caller, callers
from m2m.analysis.case import Case
from m2m.analysis.changes.bodies import statements
from m2m.analysis.changes.delta import Delta
from m2m.analysis.changes.wording import listed
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.rules.calls import signature_pairs
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import values as v
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import bind_arguments, follow
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.signatures import Signature, signature_of
from m2m.semantic.inference.values import Func
from m2m.semantic.inference.view import View
from m2m.semantic.layout import is_test
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite
from m2m.util.run_cache import run_cache

_ERROR_MODES = frozenset(map(repr, ("raise", "error", "strict", "fail", "ignore", "silent", "skip", "coerce")))


def _is_placeholder(default: str, other: str) -> bool:
    """Whether a default only lets a function tell whether to warn, so that it acts as it did until that goes.

    Where the `other` end's default is a way to treat an error, `warn` is one too.
    """
    return default == "'deprecated'" or (default == "'warn'" and other not in _ERROR_MODES)


class ChangedDefault(Details, frozen=True):
    """A call relies on a default that has another value."""

    rule: ClassVar[str] = "changed-default"
    function: str
    parameter: str
    old: str
    """The default, as Python would write it."""
    new: str

    def change(self) -> str:
        return f"the default of `{self.parameter}` in `{self.function}` is `{self.new}` instead of `{self.old}`"

    def effect(self, raises: str) -> str:
        if _is_placeholder(self.old, self.new):
            return "this call does not pass it, so it gets the change that the old default warned of"
        return f"this call does not pass it; `{self.parameter}={self.old}` keeps what it had"


class OmittedArgument(Details, frozen=True):
    """Each of the upstream's own calls now passes a new optional keyword, and the downstream's call does not."""

    rule: ClassVar[str] = "omitted-argument"
    function: str
    keywords: tuple[str, ...]
    caller: str

    def change(self) -> str:
        return f"the upstream now passes {listed(self.keywords)} wherever it calls `{self.function}`"

    def effect(self, raises: str) -> str:
        return f"this call does not, so it may act differently from the one in `{self.caller}`"


@checks(CallSite)
def relied_on(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    for old, new in signature_pairs(case, case.scope, site.term.callee):
        if old.source == new.source and not new.forwards:
            continue
        if not old.takes_the_same(new) or new.forwards or not new.func:
            yield from _changed(case, site.term, old, new)
            if not is_test(case.scope.module.path):
                yield from _omitted(case, site.term, old, new)


def _changed(case: Case, call: t.Call, old: Signature, new: Signature) -> Iterator[DraftFinding]:
    arguments = arguments_of(case.new, case.scope, call)
    after = follow(case.new, new, arguments)
    if arguments.more_positions or arguments.more_keywords or after.problems:
        return
    passed = {landing.parameter.name for landing in after.landings}
    before = follow(case.old, old, arguments_of(case.old, case.scope, call)).signatures if new.forwards else [old]
    for was, now in zip(before, after.signatures, strict=False):
        if was.title == now.title and was.source != now.source:
            for details in _changed_defaults(case.new, case.old, was, now):
                if details.parameter not in passed:
                    yield _draft(details, was, details.parameter)
        # A function on the way that names a parameter decides its value.
        passed.update(now.names, _keywords_added(now.func) if now.func and now.forwards else ())


@run_cache(1024)
def _keywords_added(func: Func) -> set[str]:
    """The keywords that a forwarding function may supply itself."""
    calls = [site.term for site in func.sites if isinstance(site, CallSite)]
    texts = {t.text_of(part) for call in calls for part in t.parts(call)}
    return {name for name in (*texts, *(name for call in calls for name, _ in call.keywords)) if name}


@remembered([])
def _changed_defaults(new: View, old: View, before: Signature, after: Signature) -> list[ChangedDefault]:
    defaults = {p.name: p.default for p in before.parameters if p.default}
    found = []
    for parameter in (p for p in after.parameters if p.default and p.name in defaults):
        was = _written(old, before.scope, defaults[parameter.name])
        now = _written(new, after.scope, parameter.default or t.OPAQUE)
        if was and now and not _is_placeholder(now, was) and not _equal(was, now) and after.module.upstream:
            if not (_is_filled_in(after, parameter.name, now, was) or _is_filled_in(before, parameter.name, was, now)):
                found.append(ChangedDefault(after.title, parameter.name, was, now))
    return found


def _written(view: View, scope: Scope, term: t.Term) -> str | None:
    """A default that is a constant or an enum's member. None for any other, such as a sentinel or a stub's `...`."""
    if isinstance(term, t.Attribute):
        for owner in view.types.of(scope, term.base):
            if isinstance(owner, v.Class) and any(n.endswith("Enum") for n in view.classes.mro(owner).externals):
                return f"{owner.name}.{term.name}"
    match view.types.of(scope, term) if not isinstance(term, t.Call) else ():
        case (v.Constant(value),) if value is not ...:
            return repr(value)
    return None


def _equal(was: str, now: str) -> bool:
    """Whether two defaults are equal. A constant and an enum's member may be, so they count as that."""
    values = []
    for text in (was, now):
        try:
            values.append(ast.literal_eval(text))
        except ValueError:
            continue
    return values[0] == values[1] if len(values) == 2 else was == now or len(values) == 1


def _is_filled_in(signature: Signature, name: str, default: str, other: str) -> bool:
    """Whether a default of None only stands for the other end's value, which the body then sets."""
    if default != "None":
        return False
    body = [line.strip() for line in statements(signature.func.function.text)] if signature.func else []
    tested = any(f"{name} is None" in line or f"{name} is not None" in line or f"{name} or " in line for line in body)
    sets = any(name in line and (f"= {other}" in line or line.endswith(f" {other}")) for line in body)
    # The setting may have moved to the object, whose own default m2m does not follow.
    sets = sets or f"{name} = self.{name}" in body
    return (tested and sets) or (other == "False" and not tested)


def _omitted(case: Case, call: t.Call, old: Signature, new: Signature) -> Iterator[DraftFinding]:
    name = t.leaf(call.callee)
    if (
        name not in case.delta.called_names
        or name == "__init__"
        or not (new.forwards or set(new.names) - set(old.names))
    ):
        return
    was, now = _original(case.old, case.delta, old), _original(case.new, case.delta, new)
    if not was or not now:
        return
    keywords, caller = _always_passed(case.new, case.old, case.delta, name, was, now)
    arguments = arguments_of(case.new, case.scope, call)
    binding = bind_arguments(new, arguments)
    passed = {*arguments.keywords, *(parameter.name for parameter in binding.landed.values())}
    omitted = tuple(keyword for keyword in keywords if keyword not in passed)
    if omitted and not (binding.problems or arguments.more_keywords or arguments.more_positions):
        yield _draft(OmittedArgument(now.title, omitted, caller), was, *omitted)


def _original(view: View, delta: Delta, signature: Signature) -> Signature | None:
    """The signature if it is the upstream's, or else that of the upstream's one function of the same name."""
    func = signature.func
    if signature.module.upstream or func is None or func.owner or "_" not in func.name.strip("_"):
        return signature if signature.module.upstream else None
    files = {path: view.files[path] for path in delta.code if path in view.files}
    paths = view.context.matching(files, f"def {func.name}(", rf"^def {func.name}\(")
    modules = map(view.upstream_module, paths if len(paths) == 1 else ())
    namesakes = (Func(m.scope, each) for m in modules for each in m.outline.functions if each.qualname == func.name)
    return next((signature_of(view, each) for each in namesakes), None)


@remembered(((), ""))
def _always_passed(
    new: View, old: View, delta: Delta, name: str, was: Signature, now: Signature
) -> tuple[tuple[str, ...], str]:
    """The new optional keywords that all upstream calls pass, and a function that made the call without them before."""
    cls = now.func.owner if now.func and now.func.name == name else None
    edited = [caller for caller in callers(new, name, now, cls, delta) if caller.certain]
    known = {*was.names, *(p.name for p in now.parameters if p.required)}
    keywords = [each for caller in edited[:1] for each in caller.arguments.keywords if each not in known]
    if not keywords:
        return (), ""
    owner = was.func.owner if cls and was.func else None
    before, after = (
        [c for c in callers(*side) if c.certain] for side in ((old, name, was, owner), (new, name, now, cls))
    )
    fresh = [each for each in keywords if not any(each in caller.arguments.keywords for caller in before)]
    always = tuple(each for each in fresh if all(each in caller.arguments.keywords for caller in after))
    always = tuple(each for each in always if not all(_hands_on(caller, each) for caller in after))
    title = next((caller.title for caller in edited if any(caller.title == each.title for each in before)), "")
    return always if title else (), title


def _hands_on(caller: Caller, keyword: str) -> bool:
    """Whether a call only passes on what its own caller may leave out, and so does not need the keyword itself."""
    term = caller.arguments.keywords[keyword].value.term
    required = {parameter.name for parameter in caller.func.header.parameters if parameter.required}
    return isinstance(term, t.Argument) and term.name not in required


def _draft(details: Details, old: Signature, *names: str) -> DraftFinding:
    draft = DraftFinding(
        details=details, symbol=old.symbol, kind=Kind.BEHAVIOUR, use=Use.CALL, names=names, assumes_old_is_right=True
    )
    return review(draft)
