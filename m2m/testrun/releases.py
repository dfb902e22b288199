"""A range of releases in the test stage, which knows a step of any range as a commit."""

from collections.abc import Iterable

from msgspec.structs import replace

from m2m.model.findings import Finding
from m2m.model.testing import Testing


def as_steps(findings: Iterable[Finding]) -> list[Finding]:
    """The findings with their release in place of their commit."""
    return [replace(finding, commit=finding.version, pr=None) for finding in findings]


def with_versions(testing: Testing) -> Testing:
    """The results with each blamed step as the release that it is."""
    return replace(
        testing,
        tests=tuple(replace(test, version=test.commit, commit=None) for test in testing.tests),
        groups=tuple(replace(group, version=group.commit, commit=None) for group in testing.groups),
    )
