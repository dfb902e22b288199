"""A file for each way that a use can break. A rule takes a `Case` and its site, and yields drafts."""

from collections.abc import Callable, Iterable
from typing import Any

from m2m.analysis.case import Case, DraftFinding
from m2m.analysis.rules import (
    abstract_methods,
    assignments,
    attributes,
    calls,
    copies,
    deprecations,
    guesses,
    imports,
    layouts,
    overrides,
    patches,
    results,
    skipped_init,
    stand_ins,
)
from m2m.semantic.syntax import code

Rule = Callable[[Case, Any], Iterable[DraftFinding]]

BY_NAME: dict[str, tuple[Rule, ...]] = {
    **dict.fromkeys(("patch", "object", "multiple", "dict", "setattr", "delattr", "setitem"), (patches.by_mock,)),
    **dict.fromkeys(("import_module", "__import__", "importorskip", "get"), (imports.loaded_by_name,)),
    "getattr": (attributes.with_default,),
}
"""The rules for calls to functions outside both projects, by the callee's last name."""

RULES: dict[type[code.Site], tuple[Rule, ...]] = {
    code.ImportSite: (imports.statement, deprecations.imported),
    code.NameSite: (imports.starred_name, layouts.named),
    code.ReadSite: (attributes.read, guesses.read, layouts.in_module, deprecations.read),
    code.IndexSite: (imports.loaded_module, attributes.key),
    code.CallSite: (
        calls.arguments,
        results.call,
        stand_ins.handed_over,
        deprecations.called,
        abstract_methods.created,
    ),
    code.UnpackSite: (layouts.unpacked,),
    code.StoreSite: (patches.by_assignment, assignments.on_an_object),
    code.FunctionSite: (overrides.method, skipped_init.constructor, copies.function),
    code.ClassSite: (
        abstract_methods.subclass,
        layouts.field_order,
        assignments.in_a_subclass,
        deprecations.subclassed,
    ),
}
