"""Which versions are compared, and in what order a bisection moves them."""

import pytest
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from m2m.commands.deps.locks import Move, label, moves_between
from m2m.commands.deps.steps import in_steps
from m2m.project.lockfiles import LockedPackage, LockFile


def locks(files):
    return [
        LockFile(path, "pip", tuple(LockedPackage("a", Version(each)) for each in versions.split()))
        for path, versions in files.items()
    ]


@pytest.mark.parametrize(
    ("old", "new", "moved"),
    [
        ({"x": "1.0"}, {"x": "1.0.0"}, []),
        ({"x": "2"}, {"x": "1"}, [("2", "1")]),
        ({"x": "1 3"}, {"x": "2 3"}, [("1", "2")]),
        ({"x": "1"}, {"x": "1 2"}, [("1", "2")]),
        ({"x": "2", "y": "1"}, {"x": "2", "y": "2"}, [("1", "2")]),
        ({"x": "1"}, {"y": "2"}, [("1", "2")]),
        ({"x": "1"}, {"x": ""}, [("1", None)]),
    ],
)
def test_the_versions_to_compare(old, new, moved):
    assert [(label(move.old), label(move.new)) for move in moves_between(locks(old), locks(new))] == moved


def test_every_step_keeps_the_requirements_of_the_packages():
    moves = {name: Move(name, *(LockedPackage(name, Version(each)) for each in "12")) for name in "abcde"}
    limits = {
        moves["a"].new: {"b": [SpecifierSet("==2")], "d": [SpecifierSet(">=2")]},
        moves["a"].old: {"b": [SpecifierSet("==1")]},
        moves["e"].old: {"d": [SpecifierSet("<2")]},
    }
    assert ["".join(move.name for move in step) for step in in_steps(list(moves.values()), limits)] == [
        "c",
        "e",
        "d",
        "ab",
    ]
