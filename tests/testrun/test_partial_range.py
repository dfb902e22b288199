"""A range that does not start at the anchor is only a part of the bump."""

from m2m.commands.advance import AdvanceRequest, advance
from m2m.report.status import reasons_not_verified
from tests.support.verdicts import verdicts

TESTS = "import lib\ndef test_fine(): pass\ndef test_size(): assert lib.size() == 1"


def test_a_break_between_the_anchor_and_the_start_of_the_range_is_not_verified(pair):
    pair.start("def size(): return 1", {"tests/test_a.py": TESTS}, "retries = 0")
    broken = pair.change("Break", "def size(): return 2")
    pair.change("Add", "def size(): return 2\nNEW = True")

    report, _ = advance(pair.project, AdvanceRequest(old=broken))

    assert verdicts(report)["test_size"] == "failed preexisting"
    assert not report.verified
    assert reasons_not_verified(report) == [
        f"the range starts at {broken[:8]}, and the anchor moves from {pair.old[:8]}"
    ]
