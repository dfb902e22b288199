"""m2m against type checkers that are run at both ends of a range. Needs Linux, and `ty` and `pyrefly` on the PATH.

    python -m bench.peers --upstream DIR --downstream DIR --at REF --from REF --to REF --package NAME --edit FILE

A type checker's findings are the diagnostics that only the new end gives. Checking the two ends out is not timed.
"""

import argparse
import json
import statistics
import tempfile
import venv
from collections.abc import Callable, Iterable
from pathlib import Path

from bench.common import Measured, analyze, checkout, downstream_at, measure, options

Diagnostics = set[tuple[str, int, str]]
Peer = Callable[[list[Path], Path], tuple[Diagnostics, float]]


def ty(roots: list[Path], downstream: Path) -> tuple[Diagnostics, float]:
    command = ["ty", "check", "--output-format=gitlab", f"--python={downstream.parent / 'no-packages'}"]
    run = measure([*command, *(f"--extra-search-path={root}" for root in roots), "."], downstream)
    places = ((row["location"], row["description"]) for row in run.output)
    return {(place["path"], place["positions"]["begin"]["line"], text) for place, text in places}, run.seconds


def pyrefly(roots: list[Path], downstream: Path) -> tuple[Diagnostics, float]:
    command = ["pyrefly", "check", "--output-format=json", "--preset=default", "--skip-interpreter-query"]
    run = measure([*command, "--progress-bar=no", *(f"--search-path={root}" for root in roots), "."], downstream)
    return {(row["path"], row["line"], row["concise_description"]) for row in run.output["errors"]}, run.seconds


def at_both_ends(peer: Peer, downstream: Path, ends: list[Path]) -> tuple[set[tuple[str, int]], float]:
    def root(tree: Path) -> Path:
        return tree / "src" if (tree / "src").is_dir() else tree

    (before, first), (after, second) = (peer([root(downstream), root(end)], downstream) for end in ends)
    return {(path, line) for path, line, _ in after - before}, first + second


def cold_and_warm(args: argparse.Namespace, downstream: Path, cache: Path) -> tuple[Measured, Measured]:
    cold, file = analyze(args, downstream, args.old, args.to, cache), downstream / args.edit
    original = file.read_bytes()
    file.write_bytes(original + b"\n# edited\n")
    warm = analyze(args, downstream, args.old, args.to, cache)
    file.write_bytes(original)
    return cold, warm


def labels_hit(labels: Path | None, places: Iterable[tuple[str, int]]) -> str:
    """Compare findings by file and line, which is all that a type checker reports."""
    if labels is None:
        return ""
    impacts = [impact for impact in json.loads(labels.read_text())["impacts"] if impact["tier"] == "contract"]
    spans = [[(at["file"], *at["lines"]) for at in (impact, *impact.get("also", ()))] for impact in impacts]
    hit = sum(any(a == b and first <= n <= last for a, first, last in each for b, n in places) for each in spans)
    return f", at {hit} of {len(impacts)} labelled places"


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--from", dest="old", required=True, help="the old end of the upstream range")
    parser.add_argument("--edit", required=True, help="the downstream file to edit before m2m's second run")
    parser.add_argument("--labels", type=Path, help="JSON whose `impacts` each have `tier`, `file` and `lines`")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        venv.create(work / "no-packages")
        downstream = downstream_at(args, args.at, work / "downstream")
        ends = [checkout(args.upstream, ref, work / name) for name, ref in (("old", args.old), ("new", args.to))]
        own, peers = [], {ty: [], pyrefly: []}
        for number in range(args.rounds):
            own.append(cold_and_warm(args, downstream, work / f"cache{number}"))
            for peer, runs in peers.items():
                runs.append(at_both_ends(peer, downstream, ends))
        memory = analyze(args, downstream, args.old, args.to, work / "cache", sample=True)

    times = {peer: statistics.median(seconds for _, seconds in runs) for peer, runs in peers.items()}
    for peer, [(places, _), *_] in peers.items():
        print(f"{peer.__name__:8} {times[peer]:5.2f} s, {len(places)} findings{labels_hit(args.labels, places)}")
    cold, warm = (statistics.median(run.seconds for run in runs) for runs in zip(*own, strict=True))
    places = [(finding["file"], finding["line"]) for finding in memory.output["findings"]]
    print(f"m2m      {cold:5.2f} s, {len(places)} findings{labels_hit(args.labels, places)}")
    print(f"  with an empty cache  {cold / min(times.values()):.2f}x the faster peer")
    print(f"  after one edit       {warm / min(times.values()):.2f}x ({warm:.2f} s)")
    print(f"  peak memory          {memory.largest_mb:.0f} MB in one process, {memory.total_mb:.0f} MB in all")


if __name__ == "__main__":
    main()
