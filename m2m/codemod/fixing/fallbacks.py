"""How edited code tells the upstream's versions apart in a project that has no gate function.

An import gets `try` and `except ImportError`, and an attribute gets `hasattr`. Any other edit tests the version, which
the file then keeps in a constant. That needs only the standard library, since the project may not have `packaging`.
"""

import ast
from dataclasses import dataclass, field
from functools import cached_property

import libcst as cst

from m2m.codemod.editing.imports import ImportSpec, after_opening, opening_length, origin_of, with_import
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.declared_range import DeclaredRange
from m2m.codemod.fixing.document import Document
from m2m.codemod.fixing.versions import Versions
from m2m.model.findings import Finding
from m2m.semantic.inference.values import Member


@dataclass
class Fallbacks:
    versions: Versions
    declared: DeclaredRange | None
    _checked: set[str] = field(default_factory=set)

    @cached_property
    def reaches_further_back(self) -> bool:
        """Whether the declared range starts before the old end."""
        old = self.versions.old
        return self.declared is not None and (old is None or self.declared.minimum < old)

    def version_test(self, document: Document, finding: Finding) -> str:
        """A condition that is true before the first version that breaks a use."""
        old, first = self.versions.old, self.versions.first_with(finding)
        numbers = list(first.release[:3]) if first else []
        while numbers and not numbers[-1]:
            numbers.pop()
        if old is None or not tuple(numbers) > old.release[:3] or self._is_stale:
            raise UnsafeEdit("the two ends need different code, and their version numbers do not tell them apart")
        if document.path not in self._checked:
            self._check_room(document)
            self._checked.add(document.path)
        return f"{self._constant} < {tuple(numbers)}"

    def with_version(self, document: Document, module: cst.Module, conditions: set[str]) -> cst.Module:
        """The module with the constant, if one of these conditions reads it and the file lacks it."""
        if not any(each.startswith(f"{self._constant} ") for each in conditions) or self._is_defined(document):
            return module
        body = list(module.body)
        for name in self._source[0]:
            body = with_import(body, ImportSpec(name))
        definition = cst.parse_statement(f"{self._constant} = {self._value}")
        return module.with_changes(body=after_opening(body, [definition]))

    @property
    def _package(self) -> str:
        return self.versions.packages[0]

    @property
    def _constant(self) -> str:
        return f"_{self._package.replace('.', '_').upper()}_VERSION"

    @cached_property
    def _source(self) -> tuple[tuple[str, ...], str]:
        """The modules to import, and the expression that gives the version as text."""
        views = (self.versions.old_view(), self.versions.new_view)
        found = (view and view.names.lookup(self._package, "__version__") for view in views)
        # One that `__getattr__` serves is on its way out, and warns.
        if all(isinstance(each, Member) and not each.scope.function for each in found):
            return ("re", self._package), f"{self._package}.__version__"
        name = self.declared.name if self.declared else self._package
        return ("re", "importlib.metadata"), f'importlib.metadata.version("{name}")'

    @cached_property
    def _is_stale(self) -> bool:
        """Whether the upstream's `__version__` is the same at both ends, whatever its packaging files say."""
        views = filter(None, (self.versions.old_view(), self.versions.new_view))
        facts = [view.version.attribute(self._package, "__version__") for view in views]
        return self._package in self._source[0] and facts[0] is not None and facts[0] == facts[-1]

    @property
    def _value(self) -> str:
        return rf'tuple(map(int, re.findall(r"\d+", {self._source[1]})[:3]))'

    def _is_defined(self, document: Document) -> bool:
        value = document.source.names.values.get(self._constant)
        return value is not None and ast.dump(value) == ast.dump(ast.parse(self._value, mode="eval").body)

    def _check_room(self, document: Document) -> None:
        """Raise `UnsafeEdit` unless the constant can follow the file's opening imports."""
        if self._is_defined(document):
            return
        names, body = document.source.names, document.source.module.body
        tops = [module.partition(".")[0] for module in self._source[0]]
        for name in (self._constant, *tops, "tuple", "map", "int"):
            if name in document.module_names and (name not in tops or set(names.imports.get(name, ())) != {name}):
                raise UnsafeEdit(f"the two ends need a test of the version, and the file has a `{name}` of its own")
        packages = {package.partition(".")[0] for package in self.versions.packages}
        lines = [n for n, line in enumerate(body) if origin_of(line).partition(".")[0] in packages]
        if not (lines[0] < opening_length(body) if lines else self.declared and self.declared.is_required):
            raise UnsafeEdit(
                "the two ends need a test of the version, and the upstream may be missing as the file loads"
            )
