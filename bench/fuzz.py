"""Coverage-guided fuzzing of m2m's own parsers. It exits 1 if an input crashes or hangs one.

    uv run --with atheris python bench/fuzz.py FOLDER [TARGET...] [--seconds 600]

FOLDER keeps each target's corpus, so a later run goes on from it, and the shortest input for each bug. Those are
tried first, and deleted once they pass. Times are CPU seconds, so a busy machine makes a run longer and no weaker.
"""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import atheris

HANG = 2
"""CPU seconds for one input."""
MAX_INPUT = 4096
GUIDES = {
    "locks": "project.lockfiles project.pins.locks commands.deps.locks",
    "requirement_pins": "project.pins",
    "records": "project.state testrun.record.usage util.documents",
    "coverage_data": "testrun.record",
    "record_files": "util.record_file",
    "packed_summaries": "semantic.syntax",
    "index_pages": "upstream.index upstream.index_pages upstream.index_files upstream.remote_zip",
    "index_settings": "upstream.index_rules upstream.index_settings upstream.tool_indexes",
    "declared_needs": "testrun.environments.needs project.lockfiles testrun.selection.discovery",
    "anchors": "project.pins util.files",
    "logs": "testrun.runners.logs testrun.runners.failures testrun.runners.tracebacks testrun.results util.files",
    "tracebacks": "testrun.runners.tracebacks testrun.runners.roots testrun.runners.failures testrun.paths",
    "junit": "testrun.runners.junit testrun.runners.failures",
    "addresses": "upstream.images.reference util.urls",
    "image_layers": "upstream.images.layers upstream.images.metadata",
    "requirements": "semantic.requirements explain.requirements",
    "git_output": "git",
    "extraction": "extract.neighbours extract.provenance",
    "releases": "upstream.index upstream.archives",
    "source_blocks": "semantic",
    "syntax_downgrade": "semantic.syntax.downgrade",
    "gate_conditions": "semantic",
    "body_marks": "publish.body_markers",
}
"""For each target, the modules of m2m whose coverage guides the search."""
VALUES = (b"1", b"1.5", b"true", b'""', b"[]", b"[1]", b"{}", b"[{}]", b'"\\u0000"', b'"//["', b"null")
VALUE = re.compile(rb'"[^"\n]*"|\[[^][\n]*\]|\{[^{}\n]*\}')


class Hang(BaseException):
    """Not an Exception, so that no parser takes it for an error of its input."""


def hang(*_: object) -> None:
    raise Hang(f"over {HANG} s of CPU")


class Session:
    """Fuzz one target in this process. A failing input is saved and the search goes on, to find the next."""

    def __init__(self, target: Callable[[bytes], None], folder: Path, seconds: float, wall: float) -> None:
        self.target, self.folder, self.seconds, self.wall = target, folder, seconds, wall
        self.cpu_start, self.wall_start, self.runs = time.process_time(), time.monotonic(), 0

    def attempt(self, data: bytes) -> bool:
        try:
            signal.setitimer(signal.ITIMER_PROF, HANG)
            try:
                self.target(data)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except (Exception, Hang) as error:
            self.keep(data, error)
            return False
        return True

    def keep(self, data: bytes, error: BaseException) -> None:
        frames = traceback.extract_tb(error.__traceback__)
        place = [frame for frame in frames if "/m2m/" in frame.filename or "fuzz_" in frame.filename][-1]
        file = self.folder / f"fault-{type(error).__name__}-{Path(place.filename).stem}-{place.name}"
        if not file.exists() or len(data) < file.stat().st_size:
            file.write_bytes(data)
            print(file.name, *traceback.format_exception(error, limit=-6), sep="\n", file=sys.stderr)

    def __call__(self, data: bytes) -> None:
        self.attempt(data)
        self.runs += 1
        cpu, wall = time.process_time() - self.cpu_start, time.monotonic() - self.wall_start
        if cpu >= self.seconds or wall >= self.wall:
            print(json.dumps({"cpu": cpu, "wall": wall, "runs": self.runs}), flush=True)
            os._exit(0)  # libFuzzer has no other way to be stopped from a target


def unrelated(name: str) -> list[str]:
    """List the modules not to instrument. That is slow, and atheris takes only a list of exclusions."""
    root, guides = Path(__file__).parent.parent, tuple(f"m2m.{module}." for module in GUIDES[name].split())
    modules = (".".join(file.relative_to(root).with_suffix("").parts) for file in root.glob("m2m/**/*.py"))
    return [module for module in modules if not f"{module}.".startswith(guides)]


def dictionary(seeds: list[bytes], file: Path) -> Path:
    """Make a dictionary of the seeds' words and short lines, since coverage cannot see inside a regex."""
    patterns = (rb"\w{2,30}", rb"\S{2,30}", rb"(?m)^.{1,60}\n")
    words = {word for seed in seeds for pattern in patterns for word in re.findall(pattern, seed)}
    file.write_text("".join('"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n' for word in sorted(words)))
    return file


def mutate(seeds: list[bytes], data: bytes, longest: int, seed: int) -> bytes:
    """Now and then, give a value another type. Changing bytes at random seldom does that and leaves valid syntax."""
    chance = random.Random(seed)
    start = chance.choice([data, chance.choice(seeds)])  # Most of a corpus has lost its syntax already.
    if chance.random() < 0.1 and (values := list(VALUE.finditer(start))):
        value = chance.choice(values)
        return (start[: value.start()] + chance.choice(VALUES) + start[value.end() :])[:longest]
    return atheris.Mutate(data, longest)


def fuzz(name: str, options: argparse.Namespace) -> None:
    with atheris.instrument_imports(include=["m2m"], exclude=unrelated(name)):
        from fuzz_targets import TARGETS
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGPROF, hang)
    (target, seeds), folder = TARGETS[name], options.folder / name
    for number, seed in enumerate(seeds):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
    session = Session(target, folder, options.seconds, options.wall)
    for file in sorted(folder.glob("fault-*")):
        data = file.read_bytes()
        file.unlink()
        session.attempt(data)
    flags = [
        f"-max_len={MAX_INPUT}",
        f"-artifact_prefix={folder}/fault-",
        f"-dict={dictionary(seeds, folder / 'dict')}",
    ]
    flags += ["-timeout=86400", "-report_slow_units=86400"]  # These two count wall time.
    atheris.Setup([sys.argv[0], *flags, str(folder / "corpus")], session, custom_mutator=partial(mutate, seeds))
    atheris.Fuzz()


def supervise(name: str, options: argparse.Namespace) -> bool:
    folder = options.folder / name
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    limits = [f"--seconds={options.seconds}", f"--wall={options.wall}"]
    with (folder / "log").open("w") as log:
        command = [sys.executable, __file__, options.folder, name, "--child", *limits]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=log)
    faults = [file.name for file in folder.glob("fault-*")]
    if done.returncode:
        print(f"{name:17} died with code {done.returncode}: see {folder / 'log'}", flush=True)
        return False
    spent = json.loads(done.stdout.splitlines()[-1])
    figures = f"{spent['wall']:5.0f} s in all, {spent['cpu']:4.0f} s of CPU, {spent['runs']:10,} inputs"
    print(f"{name:17} {figures}, faults: {', '.join(faults) or 'none'}", flush=True)
    return not faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", nargs="*", help="default: all")
    parser.add_argument("--seconds", type=float, default=600, help="CPU seconds for each target")
    parser.add_argument("--wall", type=float, default=float("inf"), help="stop each target after this long anyway")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="targets at a time")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        return fuzz(options.targets[0], options)
    if unknown := set(options.targets) - set(GUIDES):
        parser.error(f"no target {', '.join(unknown)}; there are {', '.join(GUIDES)}")
    with ThreadPoolExecutor(options.jobs) as pool:
        clean = list(pool.map(lambda name: supervise(name, options), options.targets or GUIDES))
    sys.exit(not all(clean))


if __name__ == "__main__":
    main()
