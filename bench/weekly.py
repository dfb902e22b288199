"""The analysis over consecutive weeks of an upstream, each against the downstream as it was when the week began.

    python -m bench.weekly --upstream DIR --downstream DIR --at REF --to REF --package NAME --weeks 20

It stops at a run that fails. Last, a range from a commit to itself must give no finding.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from bench.common import analyze, downstream_at, git, options

WEEK = 7 * 24 * 3600


def as_of(repo: Path, ref: str, moment: int) -> str:
    return git(repo, "rev-list", "-1", "--first-parent", f"--before={moment}", ref)


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--weeks", type=int, default=20)
    args = parser.parse_args()
    end = int(git(args.upstream, "log", "-1", "--format=%ct", args.to))
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        downstream = downstream_at(args, args.at, work / "downstream")
        for start in range(end - args.weeks * WEEK, end, WEEK):
            old, new = (as_of(args.upstream, args.to, moment) for moment in (start, start + WEEK))
            git(downstream, "checkout", "-q", "--detach", as_of(args.downstream, args.at, start))
            run = analyze(args, downstream, old, new, work / "cache")
            counts = Counter(finding["severity"] for finding in run.output["findings"])
            found = f"{counts['break']:3} breaks, {counts['review']:3} reviews, {len(run.output['skipped'])} skipped"
            size = f"{run.output['range']['commits']:4} commits"
            print(f"{old[:8]}..{new[:8]} {size}: {found}, {run.seconds:4.1f} s", flush=True)
        findings = analyze(args, downstream, args.to, args.to, work / "cache").output["findings"]
    print(f"from a commit to itself: {len(findings)} findings")
    sys.exit(bool(findings))


if __name__ == "__main__":
    main()
