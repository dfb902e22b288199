"""A subclass that lacks a hook or an attribute which the code that it inherits now relies on."""

import re
from collections.abc import Iterator
from typing import ClassVar

from m2m.analysis.callers import Caller, callers, is_replaced
from m2m.analysis.case import Case
from m2m.analysis.changes.bodies import statements
from m2m.analysis.changes.members import changed_members
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.site_check import checks
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.semantic.inference import records
from m2m.semantic.inference.signatures import of_method
from m2m.semantic.inference.values import Absent, Class, Func
from m2m.semantic.inference.view import View
from m2m.semantic.layout import is_test
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassSite, ReadSite, Site, is_receiver


class UnimplementedHook(Details, frozen=True):
    """The upstream now calls a method that only raises NotImplementedError, and the subclass does not override it."""

    rule: ClassVar[str] = "unimplemented-hook"
    base: str
    method: str
    subclass: str
    caller: str

    def change(self) -> str:
        return f"`{self.caller}` now calls `{self.base}.{self.method}`, which is left for subclasses to write"

    def effect(self, raises: str) -> str:
        return f"`{self.subclass}` does not, so that call raises {raises}"


class LostClassAttribute(Details, frozen=True):
    """The base no longer gives a value to a class attribute that its code still reads."""

    rule: ClassVar[str] = "lost-class-attribute"
    base: str
    attribute: str
    subclass: str
    reader: str

    def change(self) -> str:
        return f"`{self.base}` no longer sets `{self.attribute}`, which `{self.reader}` still reads"

    def effect(self, raises: str) -> str:
        return f"`{self.subclass}` does not set it either, so that read raises {raises}"


@checks(ClassSite)
def subclass(case: Case, site: ClassSite) -> Iterator[DraftFinding]:
    cls = Class(case.scope, site.definition)
    before, after = case.old.classes.mro(cls), case.new.classes.mro(cls)
    if before.classes == after.classes or not before.upstream or not after.upstream:
        return
    line = case.scope.line(site.line)
    drafts = [*_hooks(case, cls, line), *_attributes(case, cls, line)]
    # One that is only a base is finished by its subclasses, which are checked themselves.
    if drafts and not (case.downstream.subclasses(cls.name) and not case.downstream.calls(cls.name)):
        yield from drafts


def _hooks(case: Case, cls: Class, line: int) -> Iterator[DraftFinding]:
    methods = (each for base in case.new.classes.mro(cls).upstream for each in base.definition.methods)
    raising = {each.name for each in methods if "raise NotImplementedError" in each.text}
    changed = changed_members(case.new, case.old, cls, cls) if raising else frozenset()
    for name in sorted(name for name in raising if name in changed or name in case.delta.gained_calls):
        hook = case.new.classes.method(cls, name)
        if hook is None or not _only_raises(hook) or "abstractmethod" in hook.function.decorator_names:
            continue
        if any(member.on_instance for member in case.new.classes.members(cls, name)):
            continue
        before = case.old.classes.method(cls, name)
        calls = _calls_to(case.new, cls, hook)
        if calls and before and _only_raises(before) and list(callers(case.old, name, of_method(before), cls)):
            continue
        caller = max(calls, key=lambda each: _is_on_an_old_path(case, cls, each), default=None)
        certain = caller is not None and _is_on_an_old_path(case, cls, caller)
        # A test's subclass writes only the hooks that the test reaches.
        if caller and hook.owner and (certain or not is_test(cls.module.path)):
            draft = DraftFinding(
                details=UnimplementedHook(hook.owner.name, name, cls.name, caller.title),
                symbol=hook.symbol,
                kind=Kind.ABSTRACT,
                use=Use.SUBCLASS,
                raises="NotImplementedError",
                raised_elsewhere=True,
                lines=(line, line),
            )
            yield review(draft, when=not certain)


def _only_raises(func: Func) -> bool:
    if not func.module.upstream or "raise NotImplementedError" not in func.function.text:
        return False
    # It may build a message first.
    body = statements(func.function.text)
    return bool(body) and body[-1].startswith("raise NotImplementedError") and not any(x.endswith(":") for x in body)


def _calls_to(view: View, cls: Class, hook: Func) -> list[Caller]:
    found = callers(view, hook.name, of_method(hook), cls)
    caught = ("NotImplementedError", "RuntimeError", "Exception")
    return [caller for caller in found if caller.certain and not _catches(caller.site, *caught)]


def _is_on_an_old_path(case: Case, cls: Class, caller: Caller) -> bool:
    """Whether the call is made on `self`, whatever the conditions, by a method that the subclass inherited before."""
    callee, before = caller.site.term.callee, case.old.classes.method(cls, caller.func.name)
    on_self = isinstance(callee, t.Attribute) and is_receiver(callee.base)
    return on_self and caller.site.guard is None and before is not None and not _only_raises(before)


def _attributes(case: Case, cls: Class, line: int) -> Iterator[DraftFinding]:
    old, new = _with_values(case.old, cls), _with_values(case.new, cls)
    for name, home in ((name, old[name]) for name in sorted(old.keys() - new.keys())):
        if case.old.classes.method(cls, name) or _may_be_set(case, cls, name):
            continue
        reads = list(_reads(case.new, cls, name))
        if found := min(reads, key=lambda each: each[1].guard is not None, default=None):
            draft = DraftFinding(
                details=LostClassAttribute(home.name, name, cls.name, found[0].function.qualname),
                symbol=f"{home.symbol}.{name}",
                kind=Kind.FIELD,
                use=Use.SUBCLASS,
                raises="AttributeError",
                raised_elsewhere=True,
                lines=(line, line),
            )
            yield review(draft, when=found[1].guard is not None or bool(case.new.classes.mro(cls).opaque))


def _with_values(view: View, cls: Class) -> dict[str, Class]:
    """Each name that a class body binds, and does not only annotate, with the first class in the MRO that does."""
    return {
        name: base
        for base in reversed(view.classes.mro(cls).classes)
        for name, term in base.definition.members.items()
        if type(term) is not t.Typed or term.value is not t.UNBOUND
    }


def _may_be_set(case: Case, cls: Class, name: str) -> bool:
    """Whether a method, a generated constructor or code outside the class may still give the attribute a value."""
    view = case.new
    if view.classes.lookup(cls, name, None) is Absent.UNKNOWN:
        return True
    members = list(view.classes.members(cls, name))
    if any(member.on_instance or (member.owner and records.record_of(view, member.owner)) for member in members):
        return True
    word = re.escape(name)
    store = rf"""(?<!\bself)\.{word} *=[^=]|(setattr\([\w.]+, *|__dict__\[)["']{word}["']"""
    if view.classes.rewrites_body(cls) or any(base.definition.decorators for base in view.classes.mro(cls).classes):
        # A metaclass or a decorator may put it in the class's namespace. A key that is given its value only reads it.
        store += rf"""|["']{word}["'](\] *=(?!=)|:)(?! *(self|cls)\.{word}\b)"""
    return bool(view.search_upstream(name, store)) or case.downstream.has(name, store)


def _reads(view: View, cls: Class, name: str) -> Iterator[tuple[Func, ReadSite]]:
    """The places where inherited methods read the attribute on `self`, with no care for its absence."""
    for base in view.classes.mro(cls).upstream:
        for func in (Func(base.scope, each) for each in base.definition.methods if f".{name}" in each.text):
            if is_replaced(view, cls, func) or re.search(rf"hasattr\(\w+, [\"']{name}\b", func.function.bare_code):
                continue
            for site in func.sites:
                if isinstance(site, ReadSite) and site.term.name == name and is_receiver(site.term.base):
                    yield from () if _catches(site, "AttributeError") else [(func, site)]


def _catches(site: Site, *errors: str) -> bool:
    return site.guard is not None and any(name in errors for link in site.guard.chain() for name in link.catches)
