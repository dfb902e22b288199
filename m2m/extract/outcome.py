"""What `m2m extract` returns."""

from dataclasses import dataclass
from pathlib import Path

from m2m.extract.model import Extraction
from m2m.publish.pulls import Publication


@dataclass(frozen=True)
class ExtractionOutcome:
    extraction: Extraction
    body: Path | None = None
    publication: Publication | None = None
