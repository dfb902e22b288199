"""The value of a gate on each lane."""

import ast
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from packaging.version import Version

from m2m.analysis.analyze import lane_view
from m2m.project import Project
from m2m.semantic.gates.sites import GateForm, GateSite
from m2m.semantic.gates.version_checks import VersionCheck
from m2m.semantic.gates.versions import bare_version, parse_version, same_version
from m2m.semantic.inference.values import ModuleValue, Values
from m2m.semantic.inference.view import View
from m2m.semantic.syntax.file_names import assignment, string
from m2m.semantic.syntax.parse import UnreadableSource, decode_source, parse
from m2m.semantic.trees import Tree
from m2m.util.errors import M2MError
from m2m.util.toml import read_toml

_FAR_FUTURE = "99999.0.0"


@dataclass(frozen=True)
class LaneValues:
    """None stands for a value that the source does not tell. Only comparisons and probes open the upstream."""

    project: Project
    release: str | None
    commit: str | None = None
    """The main lane's commit, if it is not the anchor."""

    def on_main(self, site: GateSite) -> bool | None:
        if site.form is GateForm.CALL:
            return False
        return self._check_on_main(site.check) if site.check else _probe(self._main_view, site)

    def on_release(self, site: GateSite) -> bool | None:
        if self.release is None:
            return None
        return _probe(self._release_view, site) if site.form is GateForm.PROBE else value_at(site, self.release)

    def _check_on_main(self, check: VersionCheck) -> bool | None:
        if self._declared_version:
            return check.value(self._declared_version)
        if (tag := self._last_tag) is None:
            return None
        # A version that the build derives from tags is only known to be later than the last of them.
        later = [text for text in check.named() if (version := parse_version(text)) and version > tag]
        samples = [f"{tag.major}.{tag.minor}.{tag.micro + 1}.dev1", *map(bare_version, later), _FAR_FUTURE]
        values = {check.value(sample) for sample in samples}
        return values.pop() if len(values) == 1 else None

    @cached_property
    def _main_view(self) -> View | None:
        return lane_view(self.project, self._main, Tree({}), None) if self._main else None

    @cached_property
    def _release_view(self) -> View | None:
        try:
            return lane_view(self.project, self.project.release_tree(self.release or ""), Tree({}), self.release)
        except M2MError as error:
            self.project.progress.notice(f"Some gates have no value on the release lane. {error.cause}")
            return None

    @cached_property
    def _main_commit(self) -> str | None:
        try:
            return self.commit or self.project.anchor_commit()
        except M2MError as error:
            self.project.progress.notice(f"Some gates have no value on the main lane. {error.cause}")
            return None

    @cached_property
    def _main(self) -> Tree | None:
        return Tree.of_commit(self.project.upstream.repo, self._main_commit) if self._main_commit else None

    @cached_property
    def _declared_version(self) -> str | None:
        """The version that main's source spells out."""
        if self._main is None:
            return None
        stems = ("__init__", "version", "_version", "__version__", "__about__")
        packages = self.project.settings.upstream.packages
        paths = [f"{package}{end}.py" for package in packages for end in ("", *(f"/{stem}" for stem in stems))]
        for path in (root + path for path in paths for root in ("", "src/") if root + path in self._main.blobs):
            with suppress(SyntaxError, UnreadableSource):
                for name, value in filter(None, map(assignment, _parsed(self._main, path).body)):
                    if name == "__version__" and string(value):
                        return string(value)
        with suppress(KeyError, TypeError, ValueError):
            return str(read_toml(self._main.read("pyproject.toml"))["project"]["version"])
        return None

    @cached_property
    def _last_tag(self) -> Version | None:
        if self._main_commit is None:
            return None
        # The commit's own tag does not count: main would then be that version, and not a later one.
        tags = self.project.upstream.repo.run("tag", "--merged", self._main_commit, "--no-contains", self._main_commit)
        return max(filter(None, map(parse_version, tags.splitlines())), default=None)


def gate_number(tag: str) -> str:
    """A release's tag as a gate names it."""
    bare = bare_version(tag)
    return bare if bare[:1].isdigit() else str(parse_version(tag) or tag)


def value_at(site: GateSite, release: str) -> bool | None:
    """The value of a call or a comparison on any release."""
    if site.check:
        return site.check.value(str(parse_version(release) or release))
    return None if site.version is None else same_version(site.version, release)


def _probe(view: View | None, site: GateSite) -> bool | None:
    answers = {_exists(view, symbol) if view else None for symbol in site.symbols}
    return False if False in answers else None if None in answers else True


def _exists(view: View, symbol: str) -> bool | None:
    module, *names = symbol.split(".")
    while names and view.has_module(f"{module}.{names[0]}"):
        module = f"{module}.{names.pop(0)}"
    owners: Values = (ModuleValue(module),)
    reader = view.module(module)
    for name in names:
        present = view.types.has(owners[0], name) if len(owners) == 1 else None
        if not present:
            return present
        owners = view.types.attribute(owners[0], name, reader) if reader else ()
    return True


def _parsed(tree: Tree, path: str) -> ast.Module:
    return parse(decode_source(tree.read(path)))
