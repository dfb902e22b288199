"""Where a name that left its module is to be imported from, and where it is to be patched."""

import re

from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.semantic.inference.values import Member
from m2m.semantic.inference.view import View


def has(view: View, symbol: str) -> bool:
    """Whether a module, or a name in one, can be imported."""
    module, _, name = symbol.rpartition(".")
    return view.has_module(symbol) or isinstance(view.names.lookup(module, name), Member)


def public_names(view: View, symbol: str) -> list[str]:
    """The ways to import a definition, the shortest first: packages above it may export it too."""
    module, _, name = symbol.rpartition(".")
    packages = (module.rsplit(".", up)[0] for up in range(module.count("."), 0, -1))
    found = ((package, view.names.lookup(package, name)) for package in packages)
    exports = (p for p, member in found if isinstance(member, Member) and view.names.origin(member).symbol == symbol)
    return [*(f"{package}.{name}" for package in exports), symbol]


def patch_target(old: View, new: View, patched: str, successor: str) -> str:
    """The name that the upstream now reads, where it used to read `patched`.

    A module reads its own copy of what it imports, so a patch must follow the code that reads the name, which need
    not be where the definition went.
    """
    (module, _, name), (home, _, new_name) = patched.rpartition("."), successor.rpartition(".")
    if name != new_name and (reads := _reads(new, module, new_name, successor)):
        if reads > _reads(old, module, name, "") > 0:
            raise UnsafeEdit(f"the upstream reads `{new_name}` in more places than it read `{name}`")
        return f"{module}.{new_name}"
    before = old.names.lookup(module, name)
    defined_there = isinstance(before, Member) and old.names.origin(before).module.name == module
    if defined_there and (_reads(new, home, new_name, successor) or not _reads(old, module, name, "")):
        return successor
    users = (each.name for each in new.search_upstream(new_name, rf"\b{re.escape(new_name)}\b"))
    readers = [user for user in users if _reads(new, user, new_name, successor) and not _reads(old, user, name, "")]
    if len(readers) != 1:
        raise UnsafeEdit(f"{len(readers) or 'no'} upstream modules took over reading `{new_name}`")
    return f"{readers[0]}.{new_name}"


def _reads(view: View, module_name: str, name: str, origin: str) -> int:
    """How often a module looks the name up among its own globals, and gets `origin`, if that is given."""
    module, member = view.module(module_name), view.names.lookup(module_name, name)
    if module is None or not isinstance(member, Member) or origin not in ("", view.names.origin(member).symbol):
        return 0
    code = re.sub(r'(?s)""".*?"""|#[^\n]*|\bimport \([^)]*\)|\bimport [^\n]*', "", module.text)
    return len(re.findall(rf"(?<!def )(?<!class )(?<![.\w\"']){re.escape(name)}\b(?! *(:[^=\n]*)?=[^=])", code))
