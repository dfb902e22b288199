"""An edited file returns on each lane what it returned before, or a break is still reported in it."""

import pytest

from tests.support.upgrades import PROJECTS, try_upgrades


@pytest.mark.parametrize("kind", PROJECTS)
def test_no_edit_does_harm(kind, tmp_path):
    tally, harmed = try_upgrades(tmp_path, kind, seed=0, count=8)
    assert not harmed, "\n".join(harmed)
    assert tally["edited, works"], tally
