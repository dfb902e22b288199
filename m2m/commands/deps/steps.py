"""The order in which a bisection moves the packages, so that every mix of old and new versions can work."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import permutations, product

from packaging.specifiers import SpecifierSet

from m2m.commands.deps.locks import Move
from m2m.commands.deps.survey import DOWNLOADS
from m2m.project.lockfiles import LockedPackage
from m2m.semantic.layout import is_packaging_file
from m2m.semantic.requirements import read_requirements
from m2m.upstream.release import ReleaseStore
from m2m.util.errors import M2MError

Limits = Mapping[LockedPackage, Mapping[str, Sequence[SpecifierSet]]]
"""What each release requires of other packages."""


def read_limits(store: ReleaseStore, moves: Sequence[Move]) -> Limits:
    ends = [end for move in moves for end in (move.old, move.new) if end and len(moves) > 1]
    with ThreadPoolExecutor(DOWNLOADS) as pool:
        return dict(zip(ends, pool.map(partial(_limits_of, store), ends), strict=True))


def in_steps(moves: Sequence[Move], limits: Limits) -> list[list[Move]]:
    """The moves in an order that their requirements allow. Packages that can only move together share a step."""

    def refuses(release: LockedPackage | None, other: LockedPackage | None) -> bool:
        if release is None or other is None or other.version is None:
            return False
        allowed = limits.get(release, {}).get(other.name, ())
        return bool(allowed) and not any(each.contains(other.version, prereleases=True) for each in allowed)

    # For each package: itself, and those that cannot move later than it.
    needs = {move.name: {move.name} for move in moves}
    for one, other in permutations(moves, 2):
        if refuses(one.new, other.old) or refuses(other.old, one.new):
            needs[one.name].add(other.name)
    for between, name in product(needs, repeat=2):
        needs[name] |= needs[between] if between in needs[name] else set()
    steps: dict[frozenset[str], list[Move]] = {}
    for move in sorted(moves, key=lambda move: len(needs[move.name])):
        steps.setdefault(frozenset(needs[move.name]), []).append(move)
    return list(steps.values())


def _limits_of(store: ReleaseStore, release: LockedPackage) -> dict[str, list[SpecifierSet]]:
    with suppress(M2MError):  # It is then moved as if it had none.
        if release.version and not release.url:
            tree = store.read(release.name, release.version).tree
            declared = read_requirements(tree.read_many(filter(is_packaging_file, tree.blobs)), installed=True).declared
            return {name: [each.specifier for each in places if not each.optional] for name, places in declared.items()}
    return {}
