"""How a rule's file declares a function that checks sites, and at which sites it must run."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from m2m.analysis.case import Case
from m2m.analysis.draft import DraftFinding
from m2m.semantic.syntax.code import Site

S = TypeVar("S", bound=Site)


class WhichSites(Enum):
    """Which sites of its kind a check needs to see. The fewer, the faster the analysis."""

    CHANGED = auto()
    """Those that lead into the upstream, where what they find may have changed. `Triage` decides that."""
    UNRESOLVED = auto()
    """Those, and also the ones that m2m could not resolve."""
    ALWAYS = auto()
    """Every one. The check must then return quickly for most."""


@dataclass(frozen=True, eq=False)
class SiteCheck:
    """A function that reports what is wrong at one kind of site."""

    run: Callable[[Case, Any], Iterable[DraftFinding]]
    site: type[Site]
    when: WhichSites
    callees: frozenset[str]


def checks(
    site: type[S], when: WhichSites = WhichSites.CHANGED, callees: Collection[str] = ()
) -> Callable[[Callable[[Case, S], Iterable[DraftFinding]]], SiteCheck]:
    """Declare a check in a file of `m2m.analysis.rules`.

    With `callees`, it runs on just the calls whose callee has one of these last names, whoever defines that.
    """
    return lambda run: SiteCheck(run, site, when, frozenset(callees))
