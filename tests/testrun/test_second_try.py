"""Which run counts, when a broken baseline was tried again with older packages."""

from datetime import date

import pytest

from m2m.config import tests as config
from m2m.model.lane import Lane
from m2m.model.testing import Outcome
from m2m.testrun.plan import CellRecord
from m2m.testrun.results import RawResult
from m2m.testrun.second_try import better_record

OUTCOMES = {".": Outcome.PASSED, "F": Outcome.FAILED}


def record(cell, before, now):
    def results(letters):
        return tuple(RawResult(f"test_a.py::test_{n}", OUTCOMES[letter]) for n, letter in enumerate(letters))

    return CellRecord(cell=cell, lane=Lane.MAIN, results=results(now), baseline=results(before))


@pytest.mark.parametrize(
    ("newest", "older", "chosen", "note"),
    [
        (("FFF.", "FFF."), ("....", "...."), "older", ""),
        (("FFF.", "FFF."), ("FFF.", "FFF."), "newest", "did no better"),
        (("FFF.", "FFFF"), ("....", "...F"), "older", ""),
        (("FFF.", "FFFF"), ("....", "...."), "newest", "set `tests.as_of = 2024-01-02`"),
    ],
)
def test_older_packages_count_unless_they_do_no_better_or_hide_a_break(newest, older, chosen, note):
    found = better_record(record("newest", *newest), record("older", *older), date(2024, 1, 2), config.TestSettings())
    assert (found.cell, bool(found.notes)) == (chosen, bool(note))
    assert note in " ".join(found.notes)
