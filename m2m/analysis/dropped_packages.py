"""Imports of a package that the old image had and the new one lacks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

from packaging.utils import canonicalize_name

from m2m.analysis.blame import Blame
from m2m.analysis.case import UseSite, use_sites
from m2m.analysis.check_file import to_finding
from m2m.analysis.comparison import Comparison
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.reachability import is_imported, is_reachable
from m2m.model.changes import Kind
from m2m.model.findings import Finding, Use
from m2m.model.images import ImagePackage
from m2m.model.lane import Lane
from m2m.semantic.inference.view import View
from m2m.semantic.requirements import read_requirements
from m2m.semantic.syntax import terms as t
from m2m.semantic.syntax.code import CallSite, ImportSite, Site

_LOADERS = ("import_module", "__import__", "importorskip")
_CATCHING = frozenset({"ImportError", "ModuleNotFoundError", "Exception", "BaseException"})
_COMMENT = re.compile(r"^[ \t]*#.*\n|[ \t]#.*", re.MULTILINE)
_INSTALL = re.compile(r"\b(?:pip3?|conda|mamba|micromamba|uv)\b[^\n]{0,200}?\b(?:install|add)\b([^\n&|]*)")
_NAME = re.compile(r"""(?<!\S)["']?(\w[\w.-]*)""")


class DroppedImagePackage(Details, frozen=True):
    """The downstream imports a package that the new image lacks."""

    rule: ClassVar[str] = "dropped-image-package"
    package: str
    version: str | None
    requested_in: str | None
    """Where the downstream asks for the package itself."""
    guarded: bool

    def change(self) -> str:
        return f"the new image drops `{self.package}` {self.version}"

    def effect(self, raises: str) -> str:
        if self.requested_in:
            return f"this import now works only if the build installs it, as `{self.requested_in}` asks"
        if self.guarded:
            return "this import is guarded, so what needs it is now left out with no error"
        return f"this import raises {raises}"


def dropped_imports(
    packages: Sequence[ImagePackage], comparison: Comparison, paths: Iterable[str], recipe: str
) -> Iterator[Finding]:
    """A finding for each import of these packages.

    `recipe` is the text of the anchor's file, which may install a package on top of the image.
    """
    view, requested = comparison.new, _requested(comparison, recipe)
    blobs = {path: view.context.downstream.blobs[path] for path in paths}
    for package in packages:
        # Some wheels ship a stray top-level `tests` or `examples`, and the downstream has its own.
        for module in (module for module in package.modules if not view.has_module(module)):
            for use_site in _imports_of(view, module, blobs):
                draft = _draft(package, module, use_site.site, requested.get(package.name))
                lines = (use_site.scope.line(use_site.site.line), use_site.scope.line(use_site.site.end_line))
                yield to_finding(draft, Blame(), Lane.MAIN, use_site.scope.module.path, lines)


def _imports_of(view: View, module: str, blobs: dict[str, str]) -> Iterator[UseSite]:
    top = module.partition(".")[0]
    for path in view.context.matching(blobs, top, rf"\b{top}\b"):
        importer = view.downstream_module(path)
        for use_site in use_sites(importer, top):
            if (
                f"{_loaded(use_site)}.".startswith(f"{module}.")
                and is_reachable(view, use_site)
                and is_imported(view, importer)
            ):
                yield use_site


def _loaded(use_site: UseSite) -> str:
    """The dotted name that a site imports, if it imports one."""
    match use_site.site:
        case ImportSite(term=term):
            return f"{use_site.scope.module.absolute(term.module)}.{term.name or ''}"
        case CallSite(term=call) if call.args and t.leaf(call) in _LOADERS:
            return t.text_of(call.args[0]) or ""
    return ""


def _draft(package: ImagePackage, module: str, site: Site, requested_in: str | None) -> DraftFinding:
    details = DroppedImagePackage(package.name, package.before, requested_in, _is_guarded(site))
    draft = DraftFinding(
        details=details, symbol=module, kind=Kind.DEPENDENCY, use=Use.IMPORT, raises="ModuleNotFoundError"
    )
    return review(draft, when=bool(requested_in) or details.guarded)


def _is_guarded(site: Site) -> bool:
    if isinstance(site, ImportSite) and site.term.typing_only:
        return True
    if isinstance(site, CallSite) and t.leaf(site.term) == "importorskip":
        return True
    guards = site.guard.chain() if site.guard else ()
    return any(_CATCHING.intersection(guard.catches) or _probes(guard.condition) for guard in guards)


def _probes(condition: t.Term | None) -> bool:
    """Whether it is `find_spec(...)`, or a comparison or negation of that."""
    while isinstance(condition, t.Operation) and condition.operands:
        condition = condition.operands[0]
    return isinstance(condition, t.Call) and t.leaf(condition) == "find_spec"


def _requested(comparison: Comparison, recipe: str) -> dict[str, str]:
    """The packages that the downstream asks for itself, each with where it does so."""
    commands = " ".join(_INSTALL.findall(_COMMENT.sub("", recipe).replace("\\\n", " ")))
    own = read_requirements(comparison.packaging(comparison.own.blobs)).declared
    listed = {name: each.file for name in own for each in own[name] if not each.optional or each.file in commands}
    return listed | {canonicalize_name(name): "pip install" for name in _NAME.findall(commands)}
