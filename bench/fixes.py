"""Run the property test of `m2m fix` on many examples: `python -m bench.fixes [EXAMPLES [FIRST_SEED]]`."""

import os
import sys
import tempfile
from collections import Counter
from itertools import cycle
from pathlib import Path

from tests.support.upgrades import PROJECTS, try_upgrades

_PER_PROJECT = 40


def main(examples: int = 2000, first_seed: int = 0) -> int:
    total: Counter[str] = Counter()
    for seed, kind in zip(range(first_seed, first_seed + examples // _PER_PROJECT), cycle(PROJECTS)):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["M2M_CACHE_DIR"] = f"{folder}/cache"
            tally, harmed = try_upgrades(Path(folder), kind, seed, _PER_PROJECT)
        total.update(tally, harmed=len(harmed))
        for text in harmed:
            print(text, flush=True)
    print(*(f"{count:6,} {name}" for name, count in sorted(total.items())), sep="\n")
    return bool(total["harmed"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
