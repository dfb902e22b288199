"""How the upstream itself calls a function or a method."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice, takewhile

import msgspec

from m2m.analysis.changes.delta import Delta
from m2m.semantic.gates.conditions import INSPECTORS
from m2m.semantic.inference import values as v
from m2m.semantic.inference.arguments import Arguments, arguments_of
from m2m.semantic.inference.calls import bind_arguments
from m2m.semantic.inference.infer import class_of
from m2m.semantic.inference.signatures import Signature
from m2m.semantic.inference.values import Class, Func
from m2m.semantic.inference.view import View
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, FunctionSite, Guard, Site
from m2m.util.run_cache import run_cache

_MAX_CALLERS = 40
_SIGNATURE_READERS = INSPECTORS - {"callable", "dir", "vars"}
_OWN_LOOKUP = re.compile(r"getattr\(\s*(self|cls|type\(self\)|self\.__class__)\s*,")


class Caller(msgspec.Struct):
    """One upstream call, with the arguments that it passes."""

    func: Func
    site: CallSite
    arguments: Arguments
    certain: bool
    """False where only the name and the arguments suggest that it calls this very method."""

    @property
    def title(self) -> str:
        return self.func.function.qualname


def callers(
    view: View, name: str, target: Signature, cls: Class | None, edited: Delta | None = None
) -> Iterator[Caller]:
    """The calls that fit `target`, and that can reach it on an object of `cls` if it is a method.

    With `edited`, only those in changed files, and past the old end, only in changed functions.
    """
    files = {path: view.files[path] for path in edited.code if path in view.files} if edited else view.files
    funcs = _mentioning(view, files, name, target, "." if cls else "")
    if edited and view.baseline:
        funcs = (func for func in funcs if not edited.keeps(func.module.path, func.function.bare_code))
    for func in islice(funcs, _MAX_CALLERS):
        if cls and is_replaced(view, cls, func):
            continue
        for site in calls_in(func.sites):
            if (
                t.leaf(site.term.callee) == name
                and not isinstance(site.term.callee, t.Call)
                and not allows_old_callees(site)
            ):
                reach = _reaches(view, func.inner, site.term.callee, target, cls)
                arguments = arguments_of(view, func.inner, site.term)
                if reach is not False and not bind_arguments(target, arguments).problems:
                    yield Caller(func, site, arguments, bool(reach))


def is_replaced(view: View, cls: Class, func: Func) -> bool:
    """Whether a class, or a base of it, overrides a method of a later base and never calls it."""
    own = view.classes.method(cls, func.name) if func.owner in view.classes.mro(cls).classes else None
    if own is None or own.owner == func.owner or not own.function.text:
        return False
    word = re.escape(func.name)
    if re.search(rf"\.{word}\b", own.function.bare_code):
        return False
    # Another member of a class before the base may still reach it.
    earlier = [each.definition for each in takewhile(lambda each: each != func.owner, view.classes.mro(cls).classes)]
    by_class = re.compile(rf"(\bsuper\([^()]*\)|\b_*[A-Z]\w*)\.{word}\b")
    others = (method for each in earlier for method in each.methods if method.name != func.name)
    if any(func.name in method.text and by_class.search(method.bare_code) for method in others):
        return False
    members = (term for each in earlier for term in each.members.values())
    return not any(isinstance(term, t.Attribute) and term.name == func.name for term in members)


def allows_old_callees(site: CallSite) -> bool:
    """Whether a call catches TypeError, or is made only after a look at the callee's signature."""
    return site.guard is not None and any(map(_allows_old_callees, site.guard.chain()))


@run_cache(8192)
def _allows_old_callees(link: Guard) -> bool:
    names = map(t.leaf, t.parts(link.condition)) if link.condition else ()
    return "TypeError" in link.catches or not _SIGNATURE_READERS.isdisjoint(names)


def calls_in(sites: list[Site]) -> Iterator[CallSite]:
    """The calls among these sites, and those in their nested functions."""
    for site in sites:
        if isinstance(site, CallSite):
            yield site
        elif isinstance(site, FunctionSite) and not site.function.text:
            yield from calls_in(site.function.sites)


def mentions_attribute(view: View, name: str) -> bool:
    """Whether the upstream has `.name` or the string `name` anywhere, other than in a call through `super()`."""
    escaped = re.escape(name)
    return bool(view.search_upstream(name, rf"\.(?<!super\(\)\.){escaped}\b|[\"']{escaped}[\"']"))


def dispatches_by_prefix(view: View, cls: Class, name: str) -> bool:
    """Whether a base looks up its methods by a computed name that may be this one, as in `"visit_" + kind`."""
    prefixes = "|".join(re.escape(name[: each.end()]) for each in re.finditer(r"(?<=[^_])_", name))
    computed = re.compile(rf"""["']({prefixes})(["']|%s|\{{)""")
    methods = (each for base in view.classes.mro(cls).upstream for each in base.definition.methods if prefixes)
    return any(_OWN_LOOKUP.search(each.text) and computed.search(each.code) for each in methods)


def _mentioning(view: View, files: Mapping[str, str], name: str, target: Signature, dot: str) -> Iterator[Func]:
    """The functions whose code seems to call `name`. The nearest come first, since only so many are read."""
    # A pattern that starts with its literal is the quickest to find.
    literal = f"{dot}{name}("
    call, bare = re.escape(literal), re.escape(f"{name}(")
    pattern = rf"{call}(?<!super\(\)\.{bare})(?<!def {bare})"
    for module in map(view.upstream_module, view.context.nearest_matching(files, literal, pattern, target.module.path)):
        for function in module.outline.functions:
            text = function.bare_code if name in function.text else ""
            if text.count(f"{dot}{name}(") > text.count(f"super().{name}(" if dot else f"def {name}("):
                yield Func(module.scope, function)


def _reaches(view: View, scope: Scope, callee: t.Term, target: Signature, cls: Class | None) -> bool | None:
    """Whether a callee is `target`. None where its receiver's type is unknown."""
    if cls is None:
        values = view.types.of(scope, callee)
        return any(isinstance(x, Func | Class) and target.symbol.startswith(x.symbol) for x in values)
    if not isinstance(callee, t.Attribute):
        return False
    receivers = [value for value in view.types.of(scope, callee.base) if value != v.NOTHING]
    classes = [found for value in receivers if not isinstance(value, v.Super) and (found := class_of(value))]
    if any(view.classes.derives(cls, other.symbol) for other in classes):
        return cls.module.upstream or not _is_built_here(view, scope, callee.base, cls)
    if cls.module.upstream and any(view.classes.derives(other, cls.symbol) for other in classes):
        return True
    if any(_implements(view, cls, other) for other in classes):
        return True
    return None if v.UNKNOWN in receivers else False


def _is_built_here(view: View, scope: Scope, term: t.Term, own: Class) -> bool:
    """Whether a value comes straight from calling a class by a name that no patch or subclass may replace."""
    callees = [each.callee if isinstance(each, t.Call) else t.OPAQUE for each in t.alternatives(term)]
    is_named = all(_is_fixed_name(view, scope, each, own) for each in callees)
    classes = [(value, t.leaf(each)) for each in callees for value in view.types.of(scope, each)] if is_named else []
    return bool(classes) and all(isinstance(value, Class) and value.name == name for value, name in classes)


def _is_fixed_name(view: View, scope: Scope, term: t.Term, own: Class) -> bool:
    """Whether it is a module's name that nothing patches: neither code outside the tests, nor the file of `own`."""
    if isinstance(term, t.Attribute):
        is_named = all(isinstance(owner, v.ModuleValue) for owner in view.types.of(scope, term.base))
    else:
        is_named = isinstance(term, t.Global | t.Imported)
    name = t.leaf(term)
    patched = rf"""[."']{re.escape(name)}(["']| *=[^=])"""
    return is_named and not view.context.facts.patchers(name) and not re.search(patched, own.module.bare_code)


def _implements(view: View, cls: Class, other: Class) -> bool:
    """Whether `other` is a `Protocol`, and the upstream's bases of `cls` have every method that it declares."""
    if not any(t.leaf(getattr(base, "base", base)) == "Protocol" for base in other.definition.bases):
        return False
    bases = view.classes.mro(cls).upstream
    return all(any(each.name in base.definition.members for base in bases) for each in other.definition.methods)
