"""A file for each kind of mechanical fix.

A kind is a function from a `Task` to a `Fix`. It gives None for a finding that is not of its kind, and raises
`UnsafeEdit`, with the reason, for one that it must leave to a person. The first kind that answers has the finding.
"""

from collections.abc import Callable

from m2m.codemod.fixes import imports, keywords, members, mock_targets, module_attributes, overrides, positions, tuples
from m2m.codemod.fixing.model import Fix
from m2m.codemod.fixing.task import Task

KINDS: tuple[Callable[[Task], Fix | None], ...] = (
    imports.follow,
    overrides.follow,
    module_attributes.follow,
    mock_targets.follow,
    members.follow,
    positions.name_arguments,
    keywords.follow,
    tuples.unpack,
)
