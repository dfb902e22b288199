"""Modules that a change makes the tests import for the first time, or no longer, and which act when imported."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set

from m2m.testrun.record.parts import Part, PartKind, Parts
from m2m.testrun.record.sources import Sources
from m2m.testrun.record.usage import Place


def acting_modules(changed: Iterable[tuple[Parts, Parts]], loaded: Set[Place], now: Sources) -> Iterator[Place]:
    """`changed` has the old and the new version of each of the `loaded` modules that differ."""
    added, removed = set[str](), set[str]()
    for old, new in changed:
        added |= _imported(new) - _imported(old)
        removed |= _imported(old) - _imported(new)
    kept = {name for file in loaded if (parts := now.parts(file)) for name in _imported(parts)} if removed else set()
    yield from (file for file in sorted(loaded) if file.stem in removed - kept and _acts(now.parts(file)))
    waiting = defaultdict(list)
    tops = set(map(_top, loaded))  # which leaves out the upstream's own tests and scripts
    for file in now.blobs:
        if file.path.endswith(".py") and file not in loaded and _top(file) in tops:
            waiting[file.stem].append(file)
    queue = sorted(added)
    for name in queue:
        for file in waiting.pop(name, []):
            if _acts(parts := now.parts(file)) or parts is None:
                yield file
            else:
                queue += sorted(_imported(parts))


def _top(file: Place) -> tuple[bool, str]:
    return file.upstream, file.path.partition("/")[0] if "/" in file.path else ""


def _imported(parts: Parts) -> set[str]:
    """The words that may name a module which the statements outside functions import."""
    mentions = (part.import_mentions for part in parts.by_key.values() if part.kind is PartKind.IMPORT)
    return {name for each in mentions for name in each.words | each.modules}


def _acts(parts: Parts | None) -> bool:
    return parts is not None and any(map(_may_register, parts.by_key.values()))


def _may_register(part: Part) -> bool:
    if part.kind is PartKind.CLASS:
        return any(word.startswith("register") for word in part.import_mentions.every)
    return part.kind is PartKind.OTHER or (part.is_decorated and not part.owner and not part.is_cached)
