"""The packages that a lane takes from a fixed place, whatever is required of them: above all, the upstream."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.utils import canonicalize_name

from m2m.testrun.environments.commands import BuildCommands
from m2m.testrun.environments.distributions import UpstreamDistribution
from m2m.testrun.environments.installed import Demand, requirements_of
from m2m.testrun.environments.wheels import UpstreamWheels, opened
from m2m.testrun.plan import UpstreamVersion
from m2m.util.toml import read_toml

_NEVER = " ; sys_platform == 'none'"


@dataclass(frozen=True)
class Replacements:
    """Requirement lines, by the name of their package."""

    upstream: Mapping[str, str]
    always: tuple[str, ...] = ()
    """The upstream's distributions that are installed even if nothing requires them."""


@dataclass(frozen=True)
class LaneUpstream:
    """One version of the upstream, as requirements for uv."""

    version: UpstreamVersion
    distributions: Sequence[UpstreamDistribution]
    wheels: UpstreamWheels
    markers: Mapping[str, str]
    left_out: Sequence[str] = ()
    """If the upstream gets into the lane in another way: the names under which it must not be installed."""

    @cached_property
    def names(self) -> set[str]:
        """Every name under which it may be required."""
        if self.version.package:
            return {canonicalize_name(self.version.package)}
        return {canonicalize_name(name) for name in self.left_out} or set(self._by_name)

    def replacements(self, demands: Sequence[Demand], expected: Iterable[str]) -> Replacements:
        """Its distributions that are required or `expected` to be, with the extras that are asked of each."""
        extras = extras_asked(demands)
        if self.left_out:
            return Replacements({name: f"{name}{_NEVER}" for name in self.names})
        if self.version.package:
            [name] = self.names
            return Replacements({name: with_extras(name, extras) + self._release}, (name,))
        providers = {name: each for name, each in self._by_name.items() if each.provides}
        always = [name for name, each in providers.items() if not each.shares]
        if providers.keys().isdisjoint([*extras, *always]):
            always = list(providers)
        queue, lines = [name for name in (*always, *extras, *expected) if name in self._by_name], {}
        while queue:
            name = queue.pop()
            wheel = self.wheels.wheel(self._by_name[name].folder)
            lines[name] = f"{with_extras(name, extras)} @ {wheel.as_uri()}"
            # Between releases, it requires versions of its siblings that no index has.
            with opened(wheel) as metadata:
                required = requirements_of(metadata, self.markers, extras.get(name, ()))
            queue += {canonicalize_name(each.name) for each in required} & self._by_name.keys() - lines.keys()
        return Replacements(dict(sorted(lines.items())), tuple(always))

    @cached_property
    def _by_name(self) -> dict[str, UpstreamDistribution]:
        """Of two with one name, the one that holds the packages counts."""
        return {
            each.name or canonicalize_name(self.wheels.wheel(each.folder).name.partition("-")[0]): each
            for each in sorted(self.distributions, key=lambda each: each.provides)
        }

    @cached_property
    def _release(self) -> str:
        """What follows the name in the release's requirement."""
        commands, name = self.wheels.commands, self.version.package
        if commands.rules.pinned(name):
            return f" @ {_address_of(commands, name, self.version.version)}"
        return f"=={self.version.version}"


def extras_asked(demands: Iterable[Demand]) -> dict[str, set[str]]:
    """For each required package, the extras that anything asks of it."""
    extras: dict[str, set[str]] = defaultdict(set)
    for demand in demands:
        extras[demand.name] |= demand.requirement.extras
    return dict(extras)


def with_extras(name: str, extras: Mapping[str, set[str]]) -> str:
    """The start of an override. It replaces a whole requirement, so it must repeat the extras."""
    return f"{name}[{','.join(sorted(extras[name]))}]" if extras.get(name) else name


def _address_of(commands: BuildCommands, name: str, version: str) -> str:
    """The file that uv picks for a release. An override with a version would lose the index that it is pinned to."""
    wanted, chosen = commands.slot / "run/release.in", commands.slot / "run/pylock.toml"
    wanted.write_text(f"{name}=={version}\n")
    commands.pip("compile", "-o", str(chosen), str(wanted), alone=name)
    [package] = read_toml(chosen)["packages"]
    file = package["wheels"][0] if package.get("wheels") else package["sdist"]
    return str(file.get("url") or (chosen.parent / file["path"]).resolve().as_uri())
