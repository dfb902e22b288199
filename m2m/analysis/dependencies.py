"""A requirement that the upstream dropped or moved, and that the downstream imports or pins."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import ClassVar

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from m2m.analysis.blame import cause_in
from m2m.analysis.case import use_sites
from m2m.analysis.changes.timeline import Timeline
from m2m.analysis.check_file import to_finding
from m2m.analysis.comparison import Comparison
from m2m.analysis.draft import Details, DraftFinding, review
from m2m.analysis.reachability import is_reachable
from m2m.model.changes import Kind
from m2m.model.findings import Finding, Use
from m2m.semantic.inference.view import View
from m2m.semantic.layout import is_packaging_file, is_test
from m2m.semantic.requirements import PYTHON, Declared, Requirements, read_requirements
from m2m.semantic.syntax.code import ImportSite

# Well-known distributions whose import name does not follow from their own.
_IMPORT_NAMES = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "opencv-python": "cv2",
    "opencv-python-headless": "cv2",
    "pillow": "PIL",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
}


class DroppedDependency(Details, frozen=True):
    """The downstream imports a package that only the upstream's requirements brought in."""

    rule: ClassVar[str] = "dropped-dependency"
    package: str
    still_optional: bool

    def change(self) -> str:
        if self.still_optional:
            return f"the upstream made `{self.package}` optional"
        return f"the upstream no longer requires `{self.package}`"

    def effect(self, raises: str) -> str:
        return f"this import raises {raises}, unless something else installs it"


class RequirementConflict(Details, frozen=True):
    """The upstream's new requirement excludes versions that the downstream pins."""

    rule: ClassVar[str] = "requirement-conflict"
    package: str
    old: str
    new: str
    pinned: str
    excludes_all: bool

    def change(self) -> str:
        title = "Python" if self.package == PYTHON else f"`{self.package}`"
        return f"the upstream requires {title} `{self.new}`" + (f" instead of `{self.old}`" if self.old else "")

    def effect(self, raises: str) -> str:
        if self.excludes_all:
            return f"no version satisfies both that and this `{self.pinned}`, so installing fails"
        return f"this `{self.pinned}` still offers versions on which the upstream does not install"


def findings(comparison: Comparison, timeline: Timeline) -> Iterator[Finding]:
    """The findings from the upstream's requirements, each with the commit that changed the requirement."""

    def declared(files: Mapping[str, str]) -> Requirements:
        return read_requirements(comparison.packaging(files), installed=True)

    old, own = declared(comparison.trees[0].blobs), read_requirements(comparison.packaging(comparison.own.blobs))
    paths = {path for edits in timeline.edits.values() for path in edits if is_packaging_file(path)}

    @cache
    def drafts_at(commit: str) -> list[DraftFinding]:
        return list(drafts(comparison.new, old, declared(timeline.files_at(commit)), own))

    def measure(draft: DraftFinding, commit: str) -> tuple[int, set[str]]:
        return any(draft.recurs_in(other) and other.severity is draft.severity for other in drafts_at(commit)), paths

    for draft in drafts_at(timeline.span.new):
        commit = timeline.blame(partial(measure, draft))
        cause = cause_in(comparison, commit, paths, "", (draft.symbol, draft.symbol.replace("-", "_")))
        yield to_finding(draft, cause, comparison.options.lane, draft.file or "", draft.lines or (1, 1))


def drafts(view: View, old: Requirements, new: Requirements, own: Requirements) -> Iterator[DraftFinding]:
    """What the step from the `old` requirements to the `new` means for a downstream with the `own` ones."""
    for name in sorted(old.declared.keys() | new.declared.keys()):
        before, after = old.required(name), new.required(name)
        if before and not after and name != PYTHON and not own.required(name):
            yield from _dropped(view, name, still_optional=name in new.declared, own=own)
        elif after and (not before or before.specifier != after.specifier):
            for pin in own.declared.get(name, ()):
                yield from _moved(name, before, [each for each in new.declared[name] if not each.optional], pin)


def _dropped(view: View, name: str, still_optional: bool, own: Requirements) -> Iterator[DraftFinding]:
    plain = name.replace("-", "_")
    modules = {plain, _IMPORT_NAMES.get(name, plain), plain.removeprefix("python_"), plain.removeprefix("py")} - {""}
    for module in sorted(
        module for module in modules if not view.has_module(module) and module not in sys.stdlib_module_names
    ):
        for path in view.context.matching(view.context.downstream.blobs, module, rf"^\s*(import|from) .*\b{module}\b"):
            if name in own.declared and is_test(path):
                continue
            for use_site in use_sites(view.downstream_module(path), module):
                site = use_site.site
                if (
                    isinstance(site, ImportSite)
                    and site.term.module.partition(".")[0] == module
                    and is_reachable(view, use_site)
                ):
                    if not site.term.typing_only and not (
                        site.guard and any(link.catches for link in site.guard.chain())
                    ):
                        line = use_site.scope.line(site.line)
                        yield review(
                            DraftFinding(
                                symbol=name,
                                kind=Kind.DEPENDENCY,
                                use=Use.IMPORT,
                                details=DroppedDependency(name, still_optional),
                                raises="ModuleNotFoundError",
                                file=path,
                                lines=(line, line),
                            )
                        )


def _moved(name: str, before: Declared | None, after: list[Declared], pin: Declared) -> Iterator[DraftFinding]:
    was, now = before.specifier if before else SpecifierSet(), after[0].specifier
    versions = [v for v in _samples(was, pin.specifier, *(each.specifier for each in after)) if v in pin.specifier]
    fitted, fits = (
        [v for v in versions if v in was],
        [v for v in versions if any(v in each.specifier for each in after)],
    )
    if fitted and (not fits or (name == PYTHON and min(fits) > min(fitted))):
        draft = DraftFinding(
            details=RequirementConflict(name, str(was), str(now), str(pin.specifier), excludes_all=not fits),
            symbol=name,
            kind=Kind.DEPENDENCY,
            use=Use.REQUIREMENT,
            file=pin.file,
            lines=(pin.line, pin.line),
        )
        yield review(draft, when=pin.optional or bool(fits))


def _samples(*sets: SpecifierSet) -> list[Version]:
    """Versions at and just above every bound. If any version satisfies some of the sets, one of these does."""
    samples = [Version("0")]
    for specifier in (specifier for each in sets for specifier in each):
        with suppress(InvalidVersion):
            bound = Version(specifier.version.removesuffix(".*"))
            release = ".".join(map(str, bound.release))
            samples += (
                bound,
                Version(f"{release}.0.0.1"),
                Version(".".join(map(str, (*bound.release[:-1], bound.release[-1] + 1)))),
            )
    return samples
