"""m2m against type checkers that are run at both ends of a range. Needs Linux, and `ty` and `pyrefly` on the PATH.

    python -m bench.peers --upstream DIR --downstream DIR --at REF --from REF --to REF --package NAME --edit FILE

A type checker's findings are the diagnostics that only the new end gives. Checking the two ends out is not timed.
"""

import argparse
import json
import statistics
import sys
import tempfile
import venv
from collections.abc import Callable, Iterable
from pathlib import Path

from bench.common import Measured, analyze, checkout, command_line, downstream_at, git, measure, options

COLD = "with an empty cache"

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


def own_runs(args: argparse.Namespace, downstream: Path, caches: Path) -> dict[str, Measured]:
    """One round of m2m's runs, by their titles."""
    runs = {COLD: analyze(args, downstream, args.old, args.to, caches / "whole")}
    for path in args.edit:
        original = (file := downstream / path).read_bytes()
        file.write_bytes(original + b"\n# edited\n")
        runs[f"after an edit to {path}"] = analyze(args, downstream, args.old, args.to, caches / "whole")
        file.write_bytes(original)
    if args.tonight:
        middle, title = git(args.upstream, "rev-parse", f"{args.to}~{args.tonight}"), f"the last {args.tonight} commits"
        analyze(args, downstream, args.old, middle, caches / "nightly")
        empty, full = (analyze(args, downstream, middle, args.to, caches / name) for name in ("empty", "nightly"))
        if empty.output != full.output:
            sys.exit(f"For {title}, a full cache and an empty one give different reports.")
        runs |= {f"{title}, with an empty cache": empty, f"{title}, with the cache of those before": full}
    return runs


def described(args: argparse.Namespace, adapted: Path, cache: Path) -> Measured:
    """`describe` on the adapted downstream, with the cache that `analyze` leaves there."""
    analyze(args, adapted, args.old, args.to, cache)
    command = [*command_line("describe", args, args.old, args.to), "--base", git(args.downstream, "rev-parse", args.at)]
    return measure(command, adapted, {"M2M_CACHE_DIR": str(cache)})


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
    parser.add_argument("--edit", action="append", default=[], help="a downstream file to edit before another run")
    parser.add_argument("--tonight", type=int, help="also run this many of the last commits, after those before them")
    parser.add_argument("--adapted", help="a later commit of the downstream, to time `describe` on")
    parser.add_argument("--labels", type=Path, help="JSON whose `impacts` each have `tier`, `file` and `lines`")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        venv.create(work / "no-packages")
        downstream = downstream_at(args, args.at, work / "downstream")
        ends = [checkout(args.upstream, ref, work / name) for name, ref in (("old", args.old), ("new", args.to))]
        adapted = downstream_at(args, args.adapted, work / "adapted") if args.adapted else None
        own, peers = [], {ty: [], pyrefly: []}
        for number in range(args.rounds):
            own.append(own_runs(args, downstream, work / f"cache{number}"))
            if adapted:
                own[-1]["describe, after analyze"] = described(args, adapted, work / f"described{number}")
            for peer, runs in peers.items():
                runs.append(at_both_ends(peer, downstream, ends))
        memory = analyze(args, downstream, args.old, args.to, work / "cache", sample=True)

    times = {peer: statistics.median(seconds for _, seconds in runs) for peer, runs in peers.items()}
    for peer, [(places, _), *_] in peers.items():
        print(f"{peer.__name__:8} {times[peer]:5.2f} s, {len(places)} findings{labels_hit(args.labels, places)}")
    medians = {title: statistics.median(runs[title].seconds for runs in own) for title in own[0]}
    places = [(finding["file"], finding["line"]) for finding in memory.output["findings"]]
    print(f"m2m      {medians[COLD]:5.2f} s, {len(places)} findings{labels_hit(args.labels, places)}")
    for title, seconds in medians.items():
        cpu = statistics.median(runs[title].cpu_seconds for runs in own)
        print(f"  {seconds / min(times.values()):.2f}x the faster peer, {seconds:5.2f} s, {cpu:5.2f} CPU s: {title}")
    print(f"  peak memory: {memory.largest_mb:.0f} MB in one process, {memory.total_mb:.0f} MB in all")


if __name__ == "__main__":
    main()
