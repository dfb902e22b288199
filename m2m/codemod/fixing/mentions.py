"""The mentions of an attribute that a rename would miss, which would leave the edit half made."""

from collections.abc import Iterator

import libcst as cst

from m2m.codemod.fixing.document import Document, leaf, text_of
from m2m.codemod.fixing.task import SiteOnLane, Task
from m2m.semantic.inference.values import NOTHING, UNKNOWN, Class, Value
from m2m.semantic.syntax.code import ClassSite, ReadSite, Site, StoreSite

_ASK_BY_NAME = ("getattr", "hasattr", "delattr", "attrgetter")


def owners(side: SiteOnLane[Site], name: str) -> list[Value]:
    """The objects on which a site reads or assigns an attribute."""
    site = side.site
    if isinstance(site, ReadSite) and site.term.name == name:
        return [value for value in side.values(site.term.base) if value != NOTHING]
    return list(side.values(site.base)) if isinstance(site, StoreSite) and site.name == name else []


def unfollowed_mentions(task: Task, old: str, new: str, stores: bool) -> Iterator[str]:
    """Why the finding's attribute cannot be renamed in its file.

    With `stores` the file assigns it, and any file may read that value back under the old name.
    """
    yield from _in_subclasses(task, old, new)
    # Where other classes still have the name, an object of unknown class is more likely one of those.
    check_unknown_objects = stores or not task.new.search_upstream(old, rf"\b{old}\b")
    for path in task.work.mentioning(old) if stores else [task.finding.file]:
        document = task.work.document(path)
        for line in _unseen_lines(document, old, stores):
            yield f"`{path}:{line}` names `{old}` in a way that m2m does not follow, so rename it everywhere by hand"
        for place in task.work.places(path, Site, old) if check_unknown_objects else ():
            if UNKNOWN in owners(place.old, old):
                yield f"`{path}:{place.lines[0]}` uses `{old}` on an object of unknown class, which may need it too"


def _in_subclasses(task: Task, old: str, new: str) -> Iterator[str]:
    base = task.finding.symbol.rpartition(".")[0]
    for path in task.work.mentioning(old):
        for place in task.work.places(path, ClassSite):
            cls = Class(place.old.scope, place.old.site.definition)
            members = cls.definition.members
            if old in members and new not in members and task.old.classes.derives(cls, base):
                yield f"the subclass `{cls.name}` has its own `{old}`, which `{new}` would pass by"


def _unseen_lines(document: Document, name: str, by_string: bool) -> Iterator[int]:
    """The lines that have the name in a `del`, in a class pattern or, with `by_string`, in a call such as `hasattr`."""
    for word in document.spelled(name):
        parent = document.parent(word)
        deleted = isinstance(parent, cst.Attribute) and parent.attr is word and document.nearest(word, cst.Del)
        if deleted or (isinstance(parent, cst.MatchKeywordElement) and parent.key is word):
            yield document.lines(word)[0]
    for call in document.nodes(cst.Call) if by_string else ():
        plain_read = leaf(call) == "getattr" and len(call.args) == 2
        if leaf(call) in _ASK_BY_NAME and not plain_read and any(text_of(arg.value) == name for arg in call.args):
            yield document.lines(call)[0]
