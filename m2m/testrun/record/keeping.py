"""Loading the project's record, and bringing it up to date with what a run has seen."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from m2m.project.checkout import Checkout
from m2m.project.state import store
from m2m.project.state.record import FILE, StoredRecord
from m2m.testrun.inputs import StageInputs
from m2m.testrun.plan import CellRecord, RunPlan, digest
from m2m.testrun.record.spread import CannotNarrow
from m2m.testrun.record.usage import Usage
from m2m.testrun.results import file_of
from m2m.util.errors import InputError
from m2m.util.files import write_atomic

_NEXT = "next-record.json"
_SETUP = re.compile(
    r"(pyproject|pytest|pylock[^/]*|uv)\.toml|setup\.(cfg|py)|\.?(tox|pytest)\.ini|[^/]+\.lock|\.python-version"
    r"|(.*/)?(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in)"
)


def has_record(checkout: Checkout) -> bool:
    return (checkout.state_dir / FILE).exists()


def load_record(inputs: StageInputs, tree: str) -> tuple[StoredRecord, Usage]:
    """The record, if it can serve for the downstream's `tree`. Raises `CannotNarrow` otherwise."""
    try:
        record = store.load(inputs.checkout.state_dir / FILE, StoredRecord)
        usage = Usage.of(record)
    except (InputError, ValueError) as error:
        raise CannotNarrow(f"it cannot be read ({str(getattr(error, 'cause', error)).rstrip('.')})") from error
    if not record.tests or not inputs.upstream().repo.find_commit(record.upstream):
        raise CannotNarrow("it is stale: it has no tests for a commit of this upstream")
    if record.setup != _setup(inputs, tree):
        raise CannotNarrow("it is stale: the test settings or the requirements have changed")
    return record, usage


def stamped(inputs: StageInputs, usage: Usage, commit: str, tree: str) -> StoredRecord:
    """The record to store for tests that ran with the upstream's `commit` and the downstream's `tree`.

    Raises `ValueError` if it is too large to use.
    """
    files = inputs.checkout.repo.files_at(tree)
    usage.tests = {name: test for name, test in usage.tests.items() if file_of(name) in files}
    used = {place.path for place in usage.places if not place.upstream} | set(map(file_of, usage.tests))
    blobs = {path: blob for path, blob in files.items() if path in used or is_conftest(path)}
    record = replace(usage.stored(), upstream=commit, setup=_setup(inputs, tree), files=blobs)
    record.check_size()
    return record


def is_conftest(path: str) -> bool:
    return path.rpartition("/")[2] == "conftest.py"


def merged(traces: Iterable[StoredRecord], usage: Usage | None = None) -> Usage:
    usage = usage or Usage()
    for trace in traces:
        usage.update(Usage.of(trace))
    return usage


def prepare_refresh(inputs: StageInputs, plan: RunPlan, records: Sequence[CellRecord]) -> None:
    """Put aside the record as it is to be if the run turns out verified."""
    path, main = inputs.checkout.private_dir / _NEXT, plan.lanes[0]
    path.unlink(missing_ok=True)
    if not (traces := [record.trace for record in records if record.trace]) or plan.smoke:
        return
    kept = None
    with suppress(CannotNarrow):
        if main.spared:
            # Only a test that the record itself left out is known to run the same code as before.
            kept, spared = load_record(inputs, plan.tree)[1], set(main.spared)
            kept.tests = {name: test for name, test in kept.tests.items() if name in spared}
    with suppress(InputError, ValueError):  # a run's results are worth more than its record
        store.save(path, stamped(inputs, merged(traces, kept), main.source.commit, plan.tree))


def refresh(checkout: Checkout, commit: str) -> None:
    """Replace the record by the one that was put aside, if that is for the upstream's `commit`."""
    path = checkout.private_dir / _NEXT
    with suppress(InputError):
        if store.load(path, StoredRecord).upstream == commit:
            write_atomic(checkout.state_dir / FILE, path.read_bytes())
    path.unlink(missing_ok=True)


def _setup(inputs: StageInputs, tree: str) -> str:
    checkout, tests = inputs.checkout, inputs.settings
    files = {path: blob for path, blob in checkout.repo.files_at(tree).items() if _SETUP.fullmatch(path)}
    how = (tests.framework, tests.script, tests.args, tests.env, tests.main.env, tests.python_version)
    needs = (tests.dependencies, tests.main.dependencies, tests.requirements, tests.install)
    return digest(inputs.packages, how, needs, files | _without_pins(checkout, tree, files))


def _without_pins(checkout: Checkout, tree: str, paths: Collection[str]) -> dict[str, str]:
    """A digest of each of the files that holds a pin, less the lines that a bump moves."""
    lines: dict[str, list[bytes]] = {}
    for pin in (pin for pin in (checkout.anchor_pin, checkout.release_pin) if pin and pin.settings.file):
        for file in (file for file in pin.patterns(checkout.root) if file in paths):
            value = (pin.read_at(checkout.repo, tree) or pin.read(checkout.root)).removeprefix("v").encode()
            every = lines.get(file) or (checkout.repo.read_file(tree, file) or b"").splitlines()
            lines[file] = [line for line in every if value not in line]
    return {file: digest(kept) for file, kept in lines.items()}
