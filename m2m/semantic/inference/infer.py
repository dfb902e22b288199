"""The values that a term can have in a view."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any

from m2m.semantic.frameworks import CLOSED_CLASSES, FRAMEWORKS, KERNELS
from m2m.semantic.frameworks.reading import is_decorated
from m2m.semantic.inference import assigned, containers, results, served_by_modules, standard
from m2m.semantic.inference import values as v
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.passed import passed_values
from m2m.semantic.inference.values import ANYTHING, Absent, Class, Func, Lookup, Member, Ref, Values, informative, union
from m2m.semantic.layout import is_test
from m2m.semantic.modules import Module, Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import ClassDef, Function

_IMPLICIT_CLASS_METHODS = frozenset({"__new__", "__init_subclass__", "__class_getitem__"})


class Types:
    """Evaluates terms, attributes and calls to the values that they can have."""

    def __init__(self, view: ViewProtocol) -> None:
        self.view = view
        self.memo = view.memo

    def of(self, scope: Scope, term: t.Term) -> Values:
        """The values that a term can have. Empty if it is bound on no path that this lane takes."""
        # The commonest question of all, so the cheap cases are spelled out here.
        kind = type(term)
        if type(term) is t.Attribute:
            owners = self.of(scope, term.base)
            if len(owners) != 1:
                return union([self.attribute(owner, term.name, scope.module) for owner in owners]) or ANYTHING
            return (
                ANYTHING if owners[0] is v.UNKNOWN else self.attribute(owners[0], term.name, scope.module) or ANYTHING
            )
        if kind is t.Global:
            scope = scope.module.scope
        known: tuple[Values, int] | None = self.memo.answers.get((scope, term))
        if known:
            self.memo.reads.mask |= known[1]
            return known[0]
        evaluate = _EVALUATORS.get(kind)
        if evaluate is None:
            return (v.Constant(term.value),) if isinstance(term, t.Literal) else () if term is t.UNBOUND else ANYTHING
        values: Values = self.memo.answer((scope, term), evaluate, (self, scope, term), ANYTHING)
        return values

    def force(self, later: v.Later) -> Values:
        """The values of a reference. Values are returned as they are."""
        if not isinstance(later, Ref):
            return later
        return (self.view.annotations if later.is_annotation else self).of(later.scope, later.term)

    def binding(self, scope: Scope, term: t.Term) -> Lookup:
        """Where a global, an imported name or an attribute of a module is bound."""
        if isinstance(term, t.Global):
            return self.view.names.own(scope.module, term.name)
        if isinstance(term, t.Imported) and term.name:
            module = self.view.module(scope.module.absolute(term.module))
            return self.view.names.own(module, term.name) if module else Absent.UNKNOWN
        if isinstance(term, t.Attribute):
            owners = (value for value in self.of(scope, term.base) if isinstance(value, v.ModuleValue))
            return next((self.view.names.lookup(owner.name, term.name) for owner in owners), Absent.UNKNOWN)
        return Absent.UNKNOWN

    def lookup(self, owner: v.Value, name: str) -> Lookup:
        """The definition behind `owner.name`, before any monkey patch."""
        if isinstance(owner, v.ModuleValue):
            return self.view.names.lookup(owner.name, name)
        if isinstance(owner, Class):
            return self.view.classes.lookup_on_class(owner, name)
        if cls := class_of(owner):
            return self.view.classes.lookup(cls, name, owner.after if isinstance(owner, v.Super) else None)
        return Absent.UNKNOWN

    def has(self, owner: v.Value, name: str) -> bool | None:
        """Whether `owner.name` exists once the downstream's patches are in place. None if that cannot be told."""
        found = self.lookup(owner, name)
        if found is Absent.MISSING:
            return any(self.view.patches.addition(host, name) for host in self._hosts(owner))
        return True if isinstance(found, Member) else None

    @remembered(ANYTHING)
    def attribute(self, owner: v.Value, name: str, reader: Module) -> Values:
        """The values of `owner.name`, with the patches that the module `reader` sees."""
        if isinstance(owner, v.ModuleValue):
            return self._of_module(owner, name, reader)
        if cls := class_of(owner):
            return (cls,) if name == "__class__" else self._of_class(owner, cls, name, reader)
        if isinstance(owner, v.Mock):
            return assigned.of_mock(self.view, owner, name, reader)
        if isinstance(owner, v.External):
            dotted = f"{owner.name}.{name}"
            # The upstream's package may lie in a namespace that it shares with others.
            kind = v.ModuleValue if dotted in self.view.context.upstream.packages else v.External
            return ANYTHING if owner is v.OUTSIDE else (kind(dotted),)
        if isinstance(owner, v.Mapping | v.Many):
            return (v.Method(owner, name),)
        if isinstance(owner, v.Namespace):
            return next((self.force(value) for field, value in owner.fields if field == name), ANYTHING)
        if isinstance(owner, Func) and name in ("__func__", "__wrapped__"):
            return (Func(owner.scope, owner.function),)
        return () if owner == v.NOTHING or isinstance(owner, v.Subclasses) else standard.of_attribute(owner, name)

    def is_closed(self, value: v.Value) -> bool:
        """Whether it is a tensor or the like, whose methods and items give only its library's own objects."""
        return value is v.OUTSIDE or (isinstance(value, v.Foreign) and value.class_name in CLOSED_CLASSES)

    def module(self, name: str) -> v.Value:
        """The value of an imported module: one of either project, or an external name."""
        known = self.view.context.upstream.owns(name) or self.view.has_module(name)
        return v.ModuleValue(name) if known else v.External(name)

    def module_named(self, scope: Scope, name: t.Term) -> Values:
        """The modules whose name a string expression may hold."""
        texts = [value.value if isinstance(value, v.Constant) else None for value in self.of(scope, name)]
        return tuple(self.module(text) if isinstance(text, str) else v.UNKNOWN for text in texts) or ANYTHING

    def returned(self, func: Func) -> Values:
        """What calling a function gives."""
        return results.returned(self.view, func)

    def launched(self, func: Func) -> Values:
        """What `func[...]` gives, which is known only for a framework's kernel."""
        is_kernel = is_decorated(self.view, func, KERNELS)
        return (Func(func.scope, func.function, func.receiver, launched=True),) if is_kernel else ANYTHING

    def _hosts(self, owner: v.Value) -> list[v.ModuleValue | Class]:
        """The modules or classes on which a patch would give this value an attribute."""
        if cls := class_of(owner):
            return list(self.view.classes.mro(cls).upstream)
        return [owner] if isinstance(owner, v.ModuleValue) and self.view.has_module(owner.name) else []

    def _added(self, owner: v.Value, name: str) -> Values:
        patches = (self.view.patches.addition(host, name) for host in self._hosts(owner))
        return next((self.of(patch.scope, patch.site.value) for patch in patches if patch), ())

    def _of_module(self, owner: v.ModuleValue, name: str, reader: Module) -> Values:
        found = self.view.names.lookup(owner.name, name)
        if isinstance(found, Member):
            values = self.view.patches.replacement(owner, name, reader) or self.of(found.scope, found.term)
            return values if values and values != ANYTHING else self._stubbed(owner, name)
        if found is Absent.UNKNOWN:
            return self._stubbed(owner, name)
        module = self.view.module(owner.name)
        if module and isinstance(typing_only := self.view.names.own(module, name), Member):
            return self.of(typing_only.scope, typing_only.term)
        added = self._added(owner, name) or served_by_modules.enabled_by_import(self.view, owner, name, reader)
        return added or self.view.substitute_for(owner.name, name)

    def _stubbed(self, owner: v.ModuleValue, name: str) -> Values:
        """What the stub beside a module says of a name that its source does not explain, such as a compiled one."""
        stub = self.view.stub_beside(owner.name)
        found = self.view.names.own(stub, name) if stub else None
        return (isinstance(found, Member) and self.of(found.scope, found.term)) or ANYTHING

    def _of_class(self, owner: v.Value, cls: Class, name: str, reader: Module) -> Values:
        if isinstance(owner, v.Instance) and not reader.upstream and is_test(reader.path):
            stand_ins = assigned.assigned_values(self.view, owner, name, reader)
            if any(isinstance(value, v.Mock | v.Namespace) for value in stand_ins):
                return standard.widened(stand_ins)
        fallback: Values = ()
        for member in self.view.classes.members(cls, name, owner.after if isinstance(owner, v.Super) else None):
            values = self._replaced(member, reader) or self.of(member.scope, member.term)
            if not member.on_instance and t.leaf(member.term) != "staticmethod":
                values = union(self._bound(value, owner, cls) for value in values)
            if informative(values) or isinstance(member.term, t.Typed | t.Defined):
                return values or ANYTHING
            # An enum's members, and what a metaclass is given, are not what the class body shows.
            is_plain = member.on_instance or not (member.owner and self.view.classes.rewrites_body(member.owner))
            fallback += values if values and is_plain else ANYTHING
        fallback = fallback and standard.widened(fallback)
        return fallback or union(self._bound(value, owner, cls) for value in self._added(owner, name)) or ANYTHING

    def _replaced(self, member: Member, reader: Module) -> Values:
        if member.owner and member.module.upstream and isinstance(member.term, t.Defined):
            return self.view.patches.replacement(member.owner, member.name, reader)
        return ()

    def _bound(self, value: v.Value, owner: v.Value, cls: Class) -> Values:
        """What a function or a descriptor in a class body becomes when it is read as an attribute."""
        if isinstance(value, v.Instance) and not isinstance(owner, Class):
            getter = self.view.classes.method(value.cls, "__get__")
            return self.returned(Func(getter.scope, getter.function, value.cls)) if getter else (value,)
        if not isinstance(value, Func) or value.receiver or "staticmethod" in value.function.decorator_names:
            return (value,)
        if value.name == "__new__":
            return (value,)  # Python makes it a static method.
        bound = Func(value.scope, value.function, cls)
        if value.function.is_property:
            return ANYTHING if isinstance(owner, Class) else results.returned(self.view, bound)
        return (value,) if isinstance(owner, Class) and not value.function.is_class_method else (bound,)

    def _global(self, scope: Scope, term: t.Global) -> Values:
        found = self.view.names.own(scope.module, term.name)
        if isinstance(found, Member):
            values = self.of(found.scope, found.term)
            # `_cache = None` says nothing about what a function later stores there.
            return ANYTHING if not values or values == (v.NOTHING,) else values
        return (v.External(f"builtins.{term.name}"),) if hasattr(builtins, term.name) else ANYTHING

    def _imported(self, scope: Scope, term: t.Imported) -> Values:
        module = self.module(scope.module.absolute(term.module))
        if isinstance(module, v.External) and not scope.module.upstream:
            sibling = scope.module.absolute(f".{term.module}")
            module = v.ModuleValue(sibling) if self._is_script(scope.module) and self.view.module(sibling) else module
        return self.attribute(module, term.name, scope.module) if term.name else (module,)

    def _is_script(self, module: Module) -> bool:
        """Whether a file is outside any package, so that it can import its neighbours by their bare names."""
        return not self.view.context.facts.has_file(f"{module.path.rpartition('/')[0]}/__init__.py")

    def _defined(self, scope: Scope, term: t.Defined) -> Values:
        definition = term.definition
        if scope.function is None and definition.owner is None and not self.view.is_current(scope.module):
            current = self.view.names.lookup(scope.module.name, definition.name)
            if isinstance(current, Member):
                return self.of(current.scope, current.term)
        return (Class(scope, definition) if isinstance(definition, ClassDef) else Func(scope, definition),)

    def _argument(self, scope: Scope, term: t.Argument) -> Values:
        function = term.first_of or scope.function
        home = scope if term.first_of else scope.module.scope
        if function and term.is_first and (receivers := self._receivers(home, function, term.name)):
            return receivers
        if term.annotation is not None:
            return self.view.annotations.of(scope, term.annotation)
        if function and not scope.module.upstream:
            func = Func(home, function)
            for framework in FRAMEWORKS:
                if values := framework.injected_argument(self.view, func, term.name):
                    return values
            if function.owner and function.owner.bases:
                inherited = self._inherited_annotation(Class(home, function.owner), function.name, term.name)
                if inherited != ANYTHING:
                    return inherited
            return passed_values(self.view, func, term.name)
        return ANYTHING

    def _receivers(self, home: Scope, function: Function, first: str) -> Values:
        """The values of a method's first parameter."""
        if "staticmethod" in function.decorator_names:
            return ()
        if function.owner:
            own = Class(home, function.owner)
            classes = self.view.classes.mixed_into(own) or (own,)
        elif first in ("self", "cls") and not home.module.upstream:
            classes = self.view.patches.hosts(home.module, function)
        else:
            return ()
        on_class = function.is_class_method or function.name in _IMPLICIT_CLASS_METHODS or first == "cls"
        return classes if on_class else tuple(map(v.Instance, classes))

    def _inherited_annotation(self, cls: Class, method: str, name: str) -> Values:
        base = self.view.classes.method(cls, method, cls)
        for parameter in base.header.parameters if base else ():
            if base and parameter.name == name and parameter.annotation and not parameter.is_rest:
                return self.view.annotations.of(base.scope, parameter.annotation)
        return ANYTHING

    def _when(self, scope: Scope, term: t.When) -> Values:
        return union([self.of(scope, option) for option in self.view.conditions.choose(scope, term)])

    def _typed(self, scope: Scope, term: t.Typed) -> Values:
        declared = self.view.annotations.of(scope, term.annotation)
        if declared == ANYTHING:
            return self.of(scope, term.value) or ANYTHING
        if scope.module.upstream or not isinstance(term.value, t.Call):
            return declared
        actual = self.of(scope, term.value)
        return actual if all(isinstance(value, v.Instance) for value in actual) else declared

    def _narrowed(self, scope: Scope, term: t.Narrowed) -> Values:
        classes = containers.classes_in(self.view, scope, term.classes)
        symbols = [cls.symbol for cls in classes if isinstance(cls, Class)]
        before = self.of(scope, term.base)
        fitting = [
            value
            for value in before
            if (isinstance(value, v.Instance) and any(self.view.classes.derives(value.cls, name) for name in symbols))
            or v.External(standard.type_name(value)) in classes
        ]
        if not term.holds:
            return tuple(value for value in before if value not in fitting) or ANYTHING
        narrower = [self._exactly(cls) for cls in classes if not isinstance(cls, v.Subclasses)]
        return tuple(fitting) or union(narrower) or ANYTHING

    def _exactly(self, cls: v.Value) -> Values:
        """An instance of a class, unless it is an external one from which an upstream class may well derive."""
        instances = self.view.annotations.instance(cls)
        return instances if isinstance(cls, Class) or self.is_closed(instances[0]) else ANYTHING

    def _operation(self, scope: Scope, term: t.Operation) -> Values:
        if term.operator == "Or":
            return union([self.of(scope, operand) for operand in term.operands])
        if term.operator in ("Add", "Div"):
            lefts = self.of(scope, term.operands[0])
            return union([standard.of_operator(term.operator, left) for left in lefts]) or ANYTHING
        return (standard.instance(standard.STR),) if term.operator == "Join" else ANYTHING


def class_of(value: v.Value) -> Class | None:
    """The class in which a value's attributes are looked up."""
    return value if isinstance(value, Class) else value.cls if isinstance(value, v.Instance | v.Super) else None


_EVALUATORS: dict[type, Callable[[Types, Scope, Any], Values]] = {
    t.Global: Types._global,
    t.Imported: Types._imported,
    t.Defined: Types._defined,
    t.Argument: Types._argument,
    t.When: Types._when,
    t.Typed: Types._typed,
    t.Narrowed: Types._narrowed,
    t.Operation: Types._operation,
    t.Call: lambda types, scope, term: results.of_call(types.view, scope, term),
    **dict.fromkeys(containers.TERMS, lambda types, scope, term: containers.evaluate(types.view, scope, term)),
}
