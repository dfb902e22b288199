"""The analysis on ten times the work: a longer range, and a larger downstream. Needs Linux.

    python -m bench.scale --upstream DIR --downstream DIR --at REF --to REF --package NAME --commits 157

The goal for each is at most 12 times the time, in under 2 GB.
"""

import re
import sys
import tempfile
from pathlib import Path

from bench.common import Measured, analyze, downstream_at, git, options

FACTOR, MOST_TIMES, MOST_MB = 10, 12, 2048


def multiply(downstream: Path) -> None:
    """Add renamed copies of every top-level folder. Each function's text differs, so no parse is reused."""
    paths = [path for path in git(downstream, "ls-files", "-z", "*.py").split("\0") if "/" in path]
    tops = "|".join(sorted({re.escape(path.partition("/")[0]) for path in paths}))
    for copy in range(1, FACTOR):
        for path in paths:
            text = (downstream / path).read_text(errors="replace")
            text = re.sub(rf"(?<![\w.])({tops})(?=\.\w| import )", rf"\1_{copy}", text)
            text = re.sub(r"(?m)^\s*(?:async )?def \w+\(.*[(:,]$|^\s*def \w+\($", rf"\g<0>  # {copy}", text)
            target = downstream / path.replace("/", f"_{copy}/", 1)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text)


def show(title: str, run: Measured, base: Measured) -> bool:
    report, times = run.output, run.seconds / base.seconds
    size = f"{report['range']['commits']:5} commits, {report['coverage']['files']:6} files"
    cost = f"{run.seconds:6.1f} s ({times:4.1f}x), {run.total_mb:5.0f} MB"
    print(f"{title:18} {size}, {len(report['findings']):4} findings: {cost}", flush=True)
    return times <= MOST_TIMES and run.total_mb < MOST_MB


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--commits", type=int, required=True, help="the length of the ordinary range")
    args = parser.parse_args()
    short, long = (git(args.upstream, "rev-parse", f"{args.to}~{args.commits * n}") for n in (1, FACTOR))
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        downstream = downstream_at(args, args.at, work / "downstream")
        base = analyze(args, downstream, short, args.to, work / "base", sample=True)
        met = [show("as it is", base, base)]
        met.append(show("longer range", analyze(args, downstream, long, args.to, work / "long", sample=True), base))
        multiply(downstream)
        large = analyze(args, downstream, short, args.to, work / "large", sample=True)
        met.append(show("larger downstream", large, base))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
