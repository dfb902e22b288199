"""A few of the examples of `bench/verdicts.py`, which compares m2m's verdicts with plain pytest's results."""

from bench.verdicts import checker


def test_no_worse_bump_is_verified_and_no_clean_one_is_refused():
    with checker() as checks:
        assert [line for seed in range(10) for line in checks.check(seed)] == []
    assert checks.totals["worse"] and checks.totals["clean"]
