"""SIGKILL at random moments of each command that writes. It exits 1 if any kill does harm.

    python -m bench.kills [--kills 200] [--seed 0] [--writes] [COMMAND...]

After each kill, every file of the user's must be as it was or as it should become, with HEAD and the index untouched.
The same command must then end as a run that was never killed does: in its exit code, files, findings, branches and pull
requests.
"""

import argparse
import os
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.robustness.kills import COMMANDS, Trial
from tests.support.github import FakeGitHub

Moment = tuple[int, float, str]

LONGEST_DELAY = 0.02
"""Seconds from the start of a step to the kill, so that it also falls inside git and between two writes."""


def at_random(trial: Trial, chance: random.Random) -> Iterator[Moment]:
    while True:
        delay = chance.choice([0, chance.uniform(0, LONGEST_DELAY)])
        yield chance.randint(1, trial.steps), round(delay, 4), chance.choice(["group", "self"])


def harmful(name: str, kills: int, chance: random.Random | None) -> int:
    """Kill a command at random moments or, without `chance`, once just before each write."""
    landed = harmed = 0
    with tempfile.TemporaryDirectory() as scratch, FakeGitHub(Path(scratch, "github")) as github:
        trial = Trial(name, Path(scratch), github)
        for moment in at_random(trial, chance) if chance else [(step, 0, "group") for step in trial.writes]:
            if landed == kills:
                break
            try:
                landed += trial.kill(*moment)
            except AssertionError as error:
                landed, harmed = landed + 1, harmed + 1
                print(f"{name}, killed at {moment}: {error}", flush=True)
    print(f"{name:19} {landed} kills over {trial.steps} steps, {harmed} did harm", flush=True)
    return harmed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commands", nargs="*", help=f"of {', '.join(map(repr, COMMANDS))}; default: all")
    parser.add_argument("--kills", type=int, default=200, help="in all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--writes", action="store_true", help="kill just before each write, and not at random")
    options = parser.parse_args()
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    names, chance = options.commands or list(COMMANDS), None if options.writes else random.Random(options.seed)
    shares = [len(range(index, options.kills, len(names))) for index in range(len(names))]
    sys.exit(sum(harmful(name, share, chance) for name, share in zip(names, shares, strict=True)) > 0)


if __name__ == "__main__":
    main()
