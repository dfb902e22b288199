"""What a project's record says about one bump."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from m2m.git.history import Range
from m2m.model.findings import Finding
from m2m.project.state.record import StoredRecord
from m2m.testrun.inputs import StageInputs
from m2m.testrun.record.company import Company
from m2m.testrun.record.keeping import is_conftest, load_record
from m2m.testrun.record.narrow import Narrowing
from m2m.testrun.record.sources import Sources
from m2m.testrun.record.usage import Place, Usage
from m2m.testrun.results import file_of
from m2m.testrun.selection.harmless import UpstreamFiles


@dataclass(frozen=True)
class RecordedBump:
    """A record beside the versions that are to be compared."""

    record: StoredRecord
    usage: Usage
    now: Sources
    earlier: tuple[Sources, Sources]

    @classmethod
    def of(cls, inputs: StageInputs, span: Range, base: str, tree: str) -> "RecordedBump":
        """Raises `CannotNarrow` if the record is stale.

        The record may be older or newer than the baseline. A test is left out only if all three agree for it.
        """
        record, usage = load_record(inputs, tree)
        upstream, repo = inputs.upstream().repo, inputs.checkout.repo
        now = Sources.at(upstream, span.new, repo, tree)
        others = {path: blob for path, blob in repo.files_at(tree).items() if not is_conftest(path)}
        recorded = now.with_files(upstream.files_at(record.upstream), others | record.files)
        return cls(record, usage, now, (now.with_files(upstream.files_at(span.old), repo.files_at(base)), recorded))

    def reasons(self, upstream: UpstreamFiles, findings: Sequence[Finding]) -> dict[str, str]:
        """Why each recorded test must run. Raises `CannotNarrow` where the record does not tell."""
        return Narrowing(self.usage, self.company, self.now, self.earlier, upstream, findings).reasons()

    @cached_property
    def company(self) -> Company:
        self.now.load({place.file for place in self.usage.places})
        return Company(self.usage, self.now)

    @cached_property
    def tests_by_file(self) -> dict[str, list[str]]:
        tests = defaultdict(list)
        for name in sorted(self.usage.tests):
            tests[file_of(name)].append(name)
        return dict(tests)

    def knows_whole(self, file: str) -> bool:
        """Whether a file is as it was recorded, and so has no new test."""
        return file in self.tests_by_file and self.record.files.get(file) == self.now.blobs.get(Place(False, file))
