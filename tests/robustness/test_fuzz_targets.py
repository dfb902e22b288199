"""The targets of `bench/fuzz.py` on their seeds, which include the inputs that it has found faults with."""

import pytest

from bench.fuzz_targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_passes_its_seeds(name):
    target, seeds = TARGETS[name]
    assert seeds
    for seed in seeds:
        target(seed)
