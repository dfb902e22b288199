"""A lost upstream name that the downstream has in a string: a dotted path, or the name for a `getattr`."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

from m2m.analysis.case import Case, Missing, reaches_upstream
from m2m.analysis.draft import DraftFinding, review
from m2m.analysis.rules.attributes import is_lost
from m2m.analysis.site_check import checks
from m2m.model.findings import Use
from m2m.semantic.inference.arguments import arguments_of
from m2m.semantic.inference.calls import bind_arguments, callees
from m2m.semantic.inference.constants import texts_of
from m2m.semantic.inference.values import External, Func, Member, ModuleValue, Ref, Value
from m2m.semantic.inference.view import View
from m2m.semantic.layout import is_test
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, DottedTextSite, Guard, IndexSite, ItemStoreSite, Site

# Other rules check the strings that these take, or the string is only a label.
_CHECKED_ELSEWHERE = frozenset(
    {"patch", "multiple", "dict", "setattr", "delattr", "setitem", "import_module", "__import__", "importorskip"}
    | {"find_spec", "getLogger", "get", "pop", "startswith", "endswith"}
)
_LOADERS = frozenset({"import_module", "__import__", "import_string", "resolve_name"})
_MOST_HELPERS = 2


class MissingDottedPath(Missing, frozen=True):
    """A string has the dotted path of something that is gone."""

    rule: ClassVar[str] = "missing-dotted-path"
    path: str
    loader: str = ""
    """The function that is seen to import it."""

    def effect(self, raises: str) -> str:
        return f"`{self.loader}` fails to load `{self.path}`" if self.loader else f"loading `{self.path}` fails"


class MissingNamedAttribute(Missing, frozen=True):
    """`getattr` gets, from a constant or through a helper, the name of an attribute that is gone."""

    rule: ClassVar[str] = "missing-named-attribute"
    helper: str
    is_certain: bool

    def effect(self, raises: str) -> str:
        where = f"the `getattr` in `{self.helper}`" if self.helper else "this `getattr`"
        return f"{where} raises {raises}" if self.is_certain else f"{where} no longer finds it"


@checks(DottedTextSite)
def dotted_path(case: Case, site: DottedTextSite) -> Iterator[DraftFinding]:
    if (gone := lost_on_path(case.old, case.new, site.path)) is None:
        return
    calls = [each.term for each in case.use_site.body if isinstance(each, CallSite) and _takes(each.term, site.term)]
    if any(t.leaf(call) in _CHECKED_ELSEWHERE for call in calls) or any(
        _is_key(s, site.term) for s in case.use_site.body
    ):
        return
    loader = next((t.leaf(call) for call in calls if _loads(case.new, case.scope, call, _MOST_HELPERS)), "")
    if loader:
        error = "AttributeError" if gone.name else "ModuleNotFoundError"
        yield MissingDottedPath(case.loss(gone), site.path, loader).draft(Use.IMPORT, error)
    elif not is_test(case.scope.module.path):
        yield review(MissingDottedPath(case.loss(gone), site.path).draft(Use.IMPORT))


def lost_on_path(old: View, new: View, path: str) -> Member | None:
    """The first thing on a path such as `lib.jobs:Job.run` that is gone. None unless the old end has the whole path."""
    top, *names = path.replace(":", ".").split(".")
    if not old.context.upstream.owns(".".join([top, *names])):
        return None
    gone = None
    before: Value = ModuleValue(top)
    after = before
    for name in names:
        if isinstance(before, ModuleValue) and not old.context.upstream.owns(before.name):
            # The upstream is a part of a namespace package.
            before = after = ModuleValue(f"{before.name}.{name}")
            continue
        if not isinstance(found := old.types.lookup(before, name), Member):
            return None
        if gone is None and new.types.has(after, name) is False:
            gone = found
        elif gone and not gone.name and found.name:
            # Where a module went, what it held says best what to name instead.
            gone = found
        before, after = _step(old, before, name), _step(new, after, name)
    return gone


def _step(view: View, owner: Value, name: str) -> Value:
    if isinstance(owner, ModuleValue) and view.has_module(f"{owner.name}.{name}"):
        return ModuleValue(f"{owner.name}.{name}")
    found = view.types.lookup(owner, name)
    return next(iter(view.types.of(found.scope, found.term) if isinstance(found, Member) else ()), Value())


def _takes(call: t.Call, text: t.Term) -> bool:
    return text in call.args or any(value is text for _, value in call.keywords)


def _is_key(site: Site, text: t.Term) -> bool:
    index = site.term if isinstance(site, IndexSite) else site.target if isinstance(site, ItemStoreSite) else None
    return index is not None and index.key is text


def _loads(view: View, scope: Scope, call: t.Call, helpers: int) -> bool:
    """Whether a call imports what it is given on every path, and lets the error out."""
    for callee in view.types.of(scope, call.callee):
        if isinstance(callee, External) and callee.name.rpartition(".")[2] in _LOADERS:
            return True
        if isinstance(callee, Func) and helpers:
            inner = (site for site in callee.sites if isinstance(site, CallSite) and not _catches(site.guard))
            given = (site.term for site in inner if t.Argument in map(type, t.parts(t.TupleOf(site.term.args))))
            return any(_loads(view, callee.inner, each, helpers - 1) for each in given)
    return False


def _catches(guard: Guard | None) -> bool:
    return guard is not None and any(link.catches for link in guard.chain())


@checks(CallSite, callees=["getattr"])
def by_constant(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    """`getattr(owner, NAME)`, or the same in a loop over a list of names."""
    args = site.term.args
    if t.leaf(site.term) == "getattr" and len(args) in (2, 3) and t.text_of(args[1]) is None:
        # Under a condition, the name may be one that the code has just tested for.
        is_certain = len(args) == 2 and not _tests_for_a_name(site.guard)
        yield from _lost(case, Ref(case.scope, args[0]), Ref(case.scope, args[1]), "", is_certain)


@checks(CallSite)
def through_a_helper(case: Case, site: CallSite) -> Iterator[DraftFinding]:
    """A call with a literal name, to a downstream function that hands it to `getattr`."""
    if case.delta.lost_definitions.keys().isdisjoint(t.texts_passed(site.term)):
        return
    arguments = arguments_of(case.new, case.scope, site.term)
    for signature in callees(case.new, case.scope, site.term.callee):
        if signature.func and not signature.module.upstream:
            given = {
                parameter.name: (arguments.positional[key] if isinstance(key, int) else arguments.keywords[key]).value
                for key, parameter in bind_arguments(signature, arguments).landed.items()
                if not parameter.is_rest
            }
            yield from _in_helper(case, signature.func, given)


def _in_helper(case: Case, helper: Func, given: Mapping[str, Ref]) -> Iterator[DraftFinding]:
    for site in helper.sites:
        match site:
            case CallSite(term=t.Call(t.Global("getattr"), (owner, t.Argument(name), *default))) if name in given:
                holder = given.get(owner.name) if isinstance(owner, t.Argument) else None
                is_certain = not default and site.guard is None
                if case.new.conditions.allow(helper.inner, site.guard):
                    yield from _lost(case, holder or Ref(helper.inner, owner), given[name], helper.name, is_certain)


def _tests_for_a_name(guard: Guard | None) -> bool:
    conditions = [link.condition for link in guard.chain() if link.condition] if guard else []
    return any(isinstance(part, t.Item) or t.leaf(part) == "hasattr" for each in conditions for part in t.parts(each))


def _lost(case: Case, owner: Ref, named: Ref, helper: str, is_certain: bool) -> Iterator[DraftFinding]:
    match case.old.types.force(owner), case.new.types.force(owner):
        case (old,), (new,) if reaches_upstream(case.old, old):
            names = texts_of(case.new, named.scope, named.term) or ()
            # A condition may choose, among the names, the one that the upstream has.
            is_chosen = len(names) > 1 and not isinstance(named.term, t.Item)
            for name in sorted(names):
                before = case.old.types.lookup(old, name)
                if isinstance(before, Member) and before.module.upstream and is_lost(case, old, new, name):
                    details = MissingNamedAttribute(case.loss(before), helper, is_certain and not is_chosen)
                    yield review(details.draft(Use.ATTRIBUTE, "AttributeError"), when=not details.is_certain)
