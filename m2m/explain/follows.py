"""Evidence from the branch itself: an edit to a test, a caller or a helper shares the cause of the edit it serves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from m2m.explain.code import words
from m2m.explain.model import Attribution, ChangedFile, Edit, Unit, is_distinctive
from m2m.model.changes import Kind
from m2m.model.findings import Use
from m2m.report.model import Basis
from m2m.report.words import quote

_MOVED_PHRASES = 8


class _Way(IntEnum):
    """How one edit follows another, the strongest link first."""

    MOVES = auto()
    HELPS = auto()
    CALLS = auto()
    SHARES_NAME = auto()
    IMPORTS = auto()
    TESTS_FUNCTION = auto()
    TESTS_CLASS = auto()
    REPEATS = auto()


@dataclass(frozen=True)
class _Link:
    way: _Way
    leader: Edit
    names: set[str]
    why: str


def attribute_followers(edits: Sequence[Edit]) -> None:
    """Give each edit without a cause that of the edit which it follows, here called its leader.

    A follower can lead in turn. The strongest links are made first, as they may give others a better leader.
    """
    links: dict[Edit, list[_Link]] = {edit: [] for edit in edits if not edit.attributions and not edit.is_cosmetic}
    leaders = [edit for edit in edits if edit.attributions and not edit.is_cosmetic]
    while leaders:
        for edit, found in links.items():
            found += [link for leader in leaders for link in _links(edit, leader)]
        best = min((link.way for found in links.values() for link in found), default=None)
        leaders = [edit for edit, found in links.items() if any(link.way is best for link in found)]
        for edit in leaders:
            _follow(edit, links.pop(edit))


def attribute_mirrors(edits: Sequence[Edit]) -> None:
    """A test that starts to use a name also has the cause for which the code under test starts to use it."""
    for edit in (edit for edit in edits if edit.file.is_test and edit.attributions):
        if any(attribution.finding for attribution in edit.attributions):
            continue
        for leader in (other for other in edits if not other.file.is_test and _reaches(edit.file, other)):
            shared = set(filter(is_distinctive, edit.gained & leader.gained))
            for attribution in leader.attributions:
                is_new = all(attribution.cause != own.cause for own in edit.attributions)
                if is_new and attribution.finding and (names := shared & attribution.names):
                    why = f"It tests {_mention(leader, edit)}, which starts to use {quote(min(names))}"
                    edit.attributions.append(
                        replace(attribution, basis=Basis.FOLLOWS, without="", why=why, finding=None, leader=leader.file)
                    )


def _follow(edit: Edit, links: list[_Link]) -> None:
    def weakness(link: _Link) -> tuple[int, bool, bool, int]:
        leader = link.leader
        is_named = leader.scope.partition(".")[0] in edit.after.names | edit.before.names
        return (
            link.way,
            not is_named,
            leader.file is not edit.file,
            len({attribution.commit for attribution in leader.attributions}),
        )

    link = min(links, key=weakness)
    fitting = [
        attribution for attribution in link.leader.attributions if link.names & attribution.names
    ] or link.leader.attributions
    # Of what one commit did, a changed contract says more than a changed body.
    contracts = {
        attribution.commit: attribution
        for attribution in reversed(link.leader.attributions)
        if _is_contract(attribution)
    }
    if link.way is _Way.CALLS:
        # A caller follows what changed the leader's interface, and not what changed its insides.
        fitting = [
            attribution
            for attribution in fitting
            if attribution.finding and attribution.finding.use in (Use.OVERRIDE, Use.PATCH)
        ] or fitting
    first_of_each = {
        attribution.commit: attribution if _is_contract(attribution) else contracts.get(attribution.commit, attribution)
        for attribution in reversed(fitting)
    }
    edit.attributions = [
        replace(
            attribution,
            basis=Basis.FOLLOWS,
            without=attribution.without if link.way is _Way.REPEATS else "",
            why=link.why,
            likely=attribution.likely or link.way >= _Way.TESTS_CLASS,
            finding=None,
            leader=link.leader.file,
        )
        for attribution in reversed(first_of_each.values())
    ]


def _is_contract(attribution: Attribution) -> bool:
    return attribution.finding is not None and attribution.finding.kind is not Kind.BEHAVIOUR


def _links(edit: Edit, leader: Edit) -> Iterator[_Link]:
    if _is_moved(leader, edit):
        yield _Link(_Way.MOVES, leader, set(), f"The code comes from {_mention(leader, edit)}, which is adapted here")
    elif _is_moved(edit, leader):
        yield _Link(_Way.MOVES, leader, set(), f"The code moves to {_mention(leader, edit)}, which is adapted here")
    if edit.swaps and edit.swaps & leader.swaps:
        yield _Link(_Way.REPEATS, leader, set(), f"It repeats the edit to {_mention(leader, edit)}")
    if (new := _new_definitions(edit) & leader.gained) and _reaches(leader.file, edit):
        yield _Link(_Way.HELPS, leader, new, f"The edit to {_mention(leader, edit)} needs {quote(min(new))}")
    if (shims := _new_definitions(edit) & _lost_imports(leader)) and _reaches(leader.file, edit):
        yield _Link(_Way.HELPS, leader, shims, f"It stands in for {quote(min(shims))}, whose import would fail")
    if not _reaches(edit.file, leader):
        return
    called, target = _called_name(leader), _mention(leader, edit)
    if called in edit.touched and called in edit.after.calls and _changes_interface(leader):
        why = f"It calls {quote(called)}, whose {_changes_interface(leader)} this branch changes"
        yield _Link(_Way.CALLS, leader, {called}, why)
    if new := _new_definitions(leader) & edit.gained:
        yield _Link(_Way.CALLS, leader, new, f"It uses {quote(min(new))}, which this branch adds")
    if shared := _shared_names(edit, leader):
        both = f"both {'start' if min(shared) in edit.gained else 'stop'} using {quote(min(shared))}"
        yield _Link(_Way.SHARES_NAME, leader, shared, f"It follows the edit to {target}: {both}")
    if edit.file is not leader.file and _imports_module(edit, leader.file):
        yield _Link(_Way.IMPORTS, leader, set(), f"It imports {quote(leader.file.module)}, which is adapted here")
    if edit.file.is_test and not leader.file.is_test and leader.scope:
        owner = leader.scope.partition(".")[0]
        if called in edit.after.calls or called in edit.before.calls:
            yield _Link(_Way.TESTS_FUNCTION, leader, set(), f"It tests {target}, which is adapted here")
        elif owner in edit.surroundings:
            yield _Link(_Way.TESTS_CLASS, leader, set(), f"It tests {quote(owner)}, which is adapted here")


def _is_moved(source: Edit, target: Edit) -> bool:
    """Whether much of the code that one edit adds is code that the other removes."""
    if Unit.IMPORTS in (source.unit, target.unit):
        return False
    moved = (source.removed_phrases - source.added_phrases) & (target.added_phrases - target.removed_phrases)
    return len(moved) >= max(_MOVED_PHRASES, min(len(source.removed_phrases), len(target.added_phrases)) / 2)


def _lost_imports(edit: Edit) -> set[str]:
    """The names that it no longer takes from the module that a finding says has lost them."""
    missing = {
        attribution.finding.symbol.rpartition(".")[2] for attribution in edit.attributions if attribution.finding
    }
    return {name for name, _ in edit.before.imports.items() - edit.after.imports.items()} & missing


def _imports_module(edit: Edit, file: ChangedFile) -> bool:
    """Whether it starts or stops importing that very module, as code does to apply a patch."""
    dotted = "." + file.path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    changed = edit.before.imports.items() ^ edit.after.imports.items()
    return any(dotted.endswith("." + f"{module}.{name}".lstrip(".")) for name, module in changed)


def _shared_names(edit: Edit, leader: Edit) -> set[str]:
    """The names that both edits start or stop using.

    Two files may import one thing for different reasons, so an import counts only if the leader's cause names it.
    """
    shared = set(filter(is_distinctive, (edit.gained & leader.gained) | (edit.lost & leader.lost)))
    if edit.file is leader.file:
        return shared
    return shared - (words(edit.file.imported) - {name for each in leader.attributions for name in each.names})


def _called_name(edit: Edit) -> str:
    """The name by which other code calls what an edit changes."""
    return edit.scope.removesuffix(".__init__").rpartition(".")[2]


def _changes_interface(edit: Edit) -> str:
    if edit.before.parameters != edit.after.parameters:
        return "parameters"
    return "result" if edit.before.returns != edit.after.returns else ""


def _new_definitions(edit: Edit) -> set[str]:
    if edit.unit is Unit.FILE:
        return set(edit.file.new.scopes)
    if edit.unit is Unit.STATEMENTS:
        return edit.gained & edit.after.variables
    return {_called_name(edit)} if edit.scope and edit.scope not in edit.file.old.scopes else set()


def _reaches(file: ChangedFile, edit: Edit) -> bool:
    """Whether a file can refer to this edit's code: it is the same file, or names that module or class."""
    names = (edit.file.module, edit.scope.partition(".")[0])
    return file is edit.file or any(name in code.words for code in (file.old, file.new) for name in names)


def _mention(leader: Edit, edit: Edit) -> str:
    if leader.scope:
        return quote(leader.scope.removesuffix(".__init__"))
    if leader.file is edit.file:
        return "the imports" if leader.unit is Unit.IMPORTS else f"line {leader.line}"
    return quote(leader.file.path.rpartition("/")[2])
