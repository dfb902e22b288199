"""Records: classes whose constructor a framework generates from their fields."""

from collections.abc import Iterator
from dataclasses import replace

from m2m.semantic.frameworks import CLASS_DECORATORS, CLASS_FACTORIES, FRAMEWORKS, reading
from m2m.semantic.frameworks.base import ClassDecorator, Record
from m2m.semantic.inference.interface import ViewProtocol
from m2m.semantic.inference.memo import remembered
from m2m.semantic.inference.values import Class, Func, Ref
from m2m.semantic.modules import Scope
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, FunctionSite, Parameter, Passing, Site


@remembered(None)
def record_of(view: ViewProtocol, cls: Class) -> Record | None:
    """The record that a framework makes of this very class. A plain subclass of a dataclass has none."""
    mro = view.classes.mro(cls)
    for term in cls.definition.decorators:
        if decorator := class_decorator(view, cls.scope, term):
            return CLASS_DECORATORS[decorator.name].decorated_record(view, cls, decorator, _base_records(view, cls))
    for framework in FRAMEWORKS if mro.external_names else ():
        if not framework.base_classes.isdisjoint(mro.external_names):
            return framework.derived_record(view, cls, _base_records(view, cls))
    return None


def nearest_record(view: ViewProtocol, cls: Class) -> Record | None:
    """The record of a class, or else of the first of its bases that has one."""
    return next(filter(None, (record_of(view, base) for base in view.classes.mro(cls).classes)), None)


def parameters_of(record: Record) -> list[Parameter]:
    """The parameters that its fields give, with the keyword-only ones last."""
    parameters = (field.parameter for field in record.fields if field.parameter)
    return sorted(parameters, key=lambda parameter: parameter.passing is Passing.KEYWORD)


def fields_of(view: ViewProtocol, cls: Class) -> list[Parameter]:
    """The parameters of a class's nearest record. Empty if it has none."""
    return parameters_of(record) if (record := nearest_record(view, cls)) else []


def positional_layout(view: ViewProtocol, cls: Class) -> list[str] | None:
    """The fields in order, for a class that is stored or sent without their names."""
    record = nearest_record(view, cls)
    return [field.name for field in parameters_of(record)] if record and record.by_position else None


def is_frozen(view: ViewProtocol, cls: Class) -> bool:
    return (record := nearest_record(view, cls)) is not None and record.frozen


def made_class(view: ViewProtocol, scope: Scope, factory: str, call: t.Call) -> Class | None:
    """The class that a call such as `namedtuple(...)` makes. It is named for the global that holds it, if one does."""
    outline = scope.module.outline
    definition = CLASS_FACTORIES[factory].made_class(view, scope, factory, call)
    if definition is None:
        return None
    holders = (name for name, term in outline.names.items() if call in t.alternatives(term))
    name = next(holders, None) or t.text_of(call.args[0]) or factory
    sites = scope.sites(scope.function) if scope.function else outline.sites
    line, end = next(((site.line, site.end_line) for site in _calls(sites) if site.term is call), (1, 1))
    definition = replace(definition, name=name, line=line, end_line=end, lines=dict.fromkeys(definition.members, line))
    # Classes compare by identity, and every view of this module must get the same one.
    return Class(scope, outline.made_classes.setdefault(call, definition))


@remembered(None)
def class_decorator(view: ViewProtocol, scope: Scope, term: t.Term) -> ClassDecorator | None:
    """The framework's decorator that an expression applies: itself, with options, or through a wrapper."""
    return _decorator(view, Ref(scope, term), in_wrapper=False)


def _decorator(view: ViewProtocol, ref: Ref, in_wrapper: bool) -> ClassDecorator | None:
    if name := next((name for name in reading.full_names(view, ref.scope, ref.term) if name in CLASS_DECORATORS), None):
        return ClassDecorator(name, {})
    ref = reading.assigned(view, ref)
    if isinstance(call := ref.term, t.Call):
        is_partial = call.args and reading.is_named(view, Ref(ref.scope, call.callee), ("functools.partial",))
        inner = _decorator(view, Ref(ref.scope, call.args[0] if is_partial else call.callee), in_wrapper)
        given = reading.entries(view, ref)
        overridden = {name: value for name, value in inner.options.items() if name in given} if inner else {}
        return inner and ClassDecorator(inner.name, {**inner.options, **given}, overridden)
    if not in_wrapper and isinstance(ref.term, t.Defined | t.When):
        funcs = [value for value in view.types.of(ref.scope, ref.term) if isinstance(value, Func)]
        return _wrapped(view, funcs[-1]) if funcs else None
    return None


def _wrapped(view: ViewProtocol, func: Func) -> ClassDecorator | None:
    """The decorator that a function calls, or else the one that is declared on the function itself."""
    calls = (
        site.term for site in _calls(func.sites) if isinstance(site.term.callee, t.Global | t.Imported | t.Attribute)
    )
    uses = [*(Ref(func.inner, call) for call in calls), *(Ref(func.scope, each) for each in func.function.decorators)]
    return next(filter(None, (_decorator(view, use, in_wrapper=True) for use in uses)), None)


def _calls(sites: list[Site]) -> Iterator[CallSite]:
    for site in sites:
        if isinstance(site, CallSite):
            yield site
        elif isinstance(site, FunctionSite) and not site.function.text:
            yield from _calls(site.function.sites)


def _base_records(view: ViewProtocol, cls: Class) -> dict[Class, Record]:
    return {base: record for base in view.classes.mro(cls).after(cls) if (record := record_of(view, base))}
