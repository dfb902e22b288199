"""Runs a suite through Django's test runner, with the options switched off that would hide results."""

from __future__ import annotations

from typing import Any

import m2m_unittest
from django.test.runner import DiscoverRunner

# Each of these would end the run early, wait for a person, or move the tests out of this process.
_FORCED = {"failfast": False, "interactive": False, "pdb": False, "parallel": 0}
_SHUFFLE_SEED = 1
_run_tests = DiscoverRunner.run_tests


def run_tests(runner: Any, *args: Any, **kwargs: Any) -> Any:
    vars(runner).update(_FORCED)
    if getattr(runner, "shuffle", False) is None:  # `--shuffle` with no seed: each run would have another order
        runner.shuffle = _SHUFFLE_SEED
    return _run_tests(runner, *args, **kwargs)


if __name__ == "__main__":
    DiscoverRunner.run_tests = run_tests
    m2m_unittest.main()
