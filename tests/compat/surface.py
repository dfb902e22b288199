"""Lists what users can rely on, as `{place: names}`, so that one version of m2m can be compared with another.

This module also runs under the released m2m, so it imports no private module by name.
"""

import importlib
import inspect
import pkgutil
import re
from enum import Enum
from functools import cache

import msgspec
import typer
import yaml
from jinja2.defaults import DEFAULT_FILTERS, DEFAULT_NAMESPACE
from msgspec import inspect as types

import m2m
from m2m import api
from m2m.cli.app import build_app


def missing(released, today):
    """The names that each place had in the release and has no longer."""
    lost = {place: sorted(set(names) - set(today.get(place, ()))) for place, names in released.items()}
    return {place: names for place, names in lost.items() if names}


def merged(pairs):
    places = {}
    for place, names in pairs:
        places.setdefault(place, set()).update(names)
    return places


def python_api():
    yield "api", api.__all__
    for name in api.__all__:
        value = getattr(api, name)
        if inspect.isfunction(value):
            yield name, _parameters(value)
        elif issubclass(value, Exception):
            yield name, [f"is:{base.__name__}" for base in value.__mro__] + public_names(value("cause", "remedy"))
    for root in (api.Finding, api.Report):
        for path, kind in _walk(types.type_info(root), root.__name__, "name", {api.Finding} - {root}):
            if isinstance(kind, types.StructType):
                yield path, public_names(kind.cls)


def _parameters(function):
    parameters = inspect.signature(function).parameters.values()
    for position, each in enumerate(parameters):
        yield each.name if each.default is each.empty else f"{each.name}={each.default!r}"
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{position}:{each.name}"
    yield f"required:{sum(each.default is each.empty for each in parameters)}"


def public_names(value):
    inherited = dir(Exception) if isinstance(value, Exception) else ()
    return [name for name in dir(value) if not name.startswith("_") and name not in inherited]


def command_line(command=None, name="m2m"):
    command = command or typer.main.get_command(build_app())
    yield name, [word for option in command.params for word in _spellings(option)]
    if hasattr(command, "list_commands"):
        yield name, command.list_commands(None)
        for each in command.list_commands(None):
            yield from command_line(command.get_command(None, each), f"{name} {each}")


def _spellings(option):
    for name in (*option.opts, *option.secondary_opts):
        if not name.startswith("-"):
            yield "ARGUMENT"
            yield from ["ARGUMENT..."] if option.nargs == -1 else []
        elif option.is_flag:
            yield name
        else:
            yield from (f"{name}={value}" for value in getattr(option.type, "choices", ["VALUE"]))
            yield from [f"{name}=VALUE..."] if option.multiple else []


def action(path):
    definition = yaml.safe_load(path.read_text())
    inputs = definition["inputs"].items()
    yield "inputs", [f"{name}={each.get('default')}" for name, each in inputs if not each.get("required")]
    yield "outputs", definition["outputs"]


@cache
def document_types():
    """The types of all that m2m prints or stores, settings included. Each has a `schema` or a `version` number."""
    found = set()
    for module in pkgutil.walk_packages(m2m.__path__, "m2m."):
        # The runners' plugins are imported in a lane's own interpreter.
        if not module.name.endswith(("__main__", "plugin")) and ".standalone" not in module.name:
            values = vars(importlib.import_module(module.name)).values()
            found |= {value for value in values if isinstance(value, type(msgspec.Struct))}
    numbered = (kind for kind in found if {"schema", "version"} & set(kind.__struct_fields__))
    return sorted((kind for kind in numbered if _has_number(kind)), key=lambda kind: (kind.__name__, kind.__module__))


def _has_number(kind):
    fields = msgspec.structs.fields(kind)
    return any(field.name in ("schema", "version") and isinstance(field.default, int) for field in fields)


def declared_keys(kind):
    """The keys and the enumerated values that a document of this type can hold, at every depth."""
    for path, each in _walk(types.type_info(kind), "$", "encode_name"):
        if isinstance(each, types.StructType):
            yield path, [field.encode_name for field in each.fields]
        elif isinstance(each, types.EnumType):
            yield path, [f"={member.value}" for member in each.cls]


def _walk(kind, path, naming, above=()):
    if isinstance(kind, types.UnionType):
        for member in kind.types:
            yield from _walk(member, path, naming, above)
    elif isinstance(kind, types.CollectionType):
        yield from _walk(kind.item_type, f"{path}[]", naming, above)
    elif isinstance(kind, types.DictType):
        yield from _walk(kind.value_type, f"{path}.*", naming, above)
    elif not isinstance(kind, types.StructType):
        yield path, kind
    elif kind.cls not in above:
        yield path, kind
        for field in kind.fields:
            yield from _walk(field.type, f"{path}.{getattr(field, naming)}", naming, (*above, kind.cls))


def printed_keys(value, path):
    """The keys of a JSON document at every depth, and the types of their values that are not null."""
    if isinstance(value, list):
        for item in value:
            yield from printed_keys(item, f"{path}[]")
    elif isinstance(value, dict):
        yield path, [*value, *(f"{key}:{type(item).__name__}" for key, item in value.items() if item is not None)]
        for key, item in value.items():
            yield from printed_keys(item, f"{path}.{key}")


def attributes(value, path, wanted, depth=4):
    """The attributes of a template's value, at every depth, as far as their names are `wanted`."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from attributes(item, f"{path}[]", wanted, depth)
    # `python_api` lists a report and a finding.
    elif depth and type(value).__module__.startswith("m2m.") and not isinstance(value, api.Report | api.Finding):
        names = wanted.intersection(dir(value)) - ({"name", *dir(str)} if isinstance(value, Enum) else set())
        yield path, names
        for name in names:
            yield from attributes(getattr(value, name), f"{path}.{name}", wanted, depth - 1)


def results(commands):
    """What scripts read from each command: its exit code, and its JSON keys or the step outputs that it prints."""
    for name, ran in commands:
        yield name, [f"exit:{ran.code}"]
        if ran.stdout.startswith("{"):
            yield from printed_keys(ran.json, f"{name}: $")
        elif name.startswith("ci "):
            yield name, re.findall(r"^([a-z-]+)(?:=|<<)", ran.stdout, re.MULTILINE)


def template_context(calls, folder):
    """Each rendered template's values and filters, and the attributes that the templates in `folder` use."""
    wanted = {word for path in folder.rglob("*.j2") for word in re.findall(r"[.\"]([a-z]\w*)", path.read_text())}
    for template, values in calls:
        environment = template.environment
        own = {*environment.filters, *environment.globals} - {*DEFAULT_FILTERS, *DEFAULT_NAMESPACE}
        yield template.name, [*values, *own]
        for name, value in values.items():
            yield from attributes(value, f"{template.name}: {name}", wanted)
