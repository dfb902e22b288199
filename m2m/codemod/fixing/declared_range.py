"""The versions of the upstream that the project says it works with, as in `lib>=1.0`, and raising their minimum."""

import re
from dataclasses import dataclass

from packaging.specifiers import Specifier, SpecifierSet
from packaging.version import Version

from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.source_file import SourceFile, UnsafeEdit
from m2m.codemod.fixing.versions import Versions
from m2m.semantic.gates.versions import parse_version
from m2m.semantic.layout import is_packaging_file
from m2m.semantic.requirements import Declared, read_requirements
from m2m.semantic.trees import Tree

_LOWER_BOUNDS = (">=", ">", "~=", "==")
_CLAUSE = r"(?:[<>=!~]=|[<>])\s*[\w.*+!-]+"


@dataclass(frozen=True)
class DeclaredRange:
    """The requirements on the upstream that admit the old end of a range, and other versions too."""

    name: str
    places: tuple[Declared, ...]

    @classmethod
    def of(cls, downstream: Tree, versions: Versions) -> "DeclaredRange | None":
        """None where the project declares no range: it names no requirement, pins one version, or needs a later one."""
        files = downstream.read_many(filter(is_packaging_file, downstream.blobs))
        for name, places in read_requirements(files).declared.items():
            if versions.new_view.version.is_upstream(name, versions.packages):
                ranges = tuple(each for each in places if _is_range_with(each.specifier, versions))
                return cls(name, ranges) if ranges else None
        return None

    @property
    def is_required(self) -> bool:
        """Whether the upstream is installed wherever the project is."""
        return not all(each.optional for each in self.places)

    @property
    def minimum(self) -> Version:
        bounds = ([_bound(clause) for clause in each.specifier] for each in self.places)
        return min(max(own, default=Version("0")) for own in bounds)

    def __str__(self) -> str:
        first = min(self.places, key=lambda each: each.optional)
        return f"`{self.name}{first.specifier}` in {first.file}"

    def raise_minimum(self, edits: Edits, minimum: Version) -> None:
        """Make each requirement start at `minimum`. It raises `UnsafeEdit`, and changes none, if one is not found."""
        sources: dict[str, SourceFile] = {}
        for path in dict.fromkeys(each.file for each in self.places):
            source = edits.other_file(path)
            own = {each.specifier for each in self.places if each.file == path}
            sources[path] = SourceFile(path, _raised(source.data, self.name, own, minimum))
            after = read_requirements({path: sources[path].data}).declared.get(self.name, [])
            if not after or any(each.specifier in own for each in after):
                raise UnsafeEdit(f"m2m cannot rewrite the requirement as {path} spells it")
        for source in sources.values():
            edits.put(source)


def _is_range_with(specifier: SpecifierSet, versions: Versions) -> bool:
    if any(clause.operator in ("==", "===") and not clause.version.endswith("*") for clause in specifier):
        return False
    return versions.old is None or specifier.contains(versions.old, prereleases=True)


def _bound(clause: Specifier) -> Version:
    version = parse_version(clause.version.removesuffix(".*")) if clause.operator in _LOWER_BOUNDS else None
    return version or Version("0")


def _raised(data: bytes, name: str, specifiers: set[SpecifierSet], minimum: Version) -> bytes:
    """A packaging file with a new minimum in each of these requirements, as PEP 508 or Poetry spells them."""
    spelled = "[-_.]+".join(map(re.escape, name.split("-")))
    # A bare name is a requirement only on a line of its own, or as a string in a list of them.
    standard = rf"""(?im)(^[ \t]*|["']|=[ \t]*)({spelled}(?:\[[^]]*\])?)([ \t]*\(?)((?:{_CLAUSE}[ \t]*,?[ \t]*)*?)"""
    standard += r"""(?=\)?[ \t]*(?:["';#]|\r?$))"""
    poetry = (
        rf"""(?im)^([ \t]*["']?{spelled}["']?[ \t]*=[ \t]*(?:\{{[^}}\n]*version[ \t]*=[ \t]*)?["'])([\^~>*][^"'\n]*)"""
    )
    text = data.decode("latin-1")  # One character for each byte, so that the edit changes no other byte.

    def in_standard(found: re.Match[str]) -> str:
        specifier = SpecifierSet(found[4])
        if specifier not in specifiers or (not found[4] and not _is_listed(text, found)):
            return found[0]
        return (
            found[1]
            + found[2]
            + (found[3] if found[4] else "")
            + _from(minimum, specifier)
            + ("" if found[4] else found[3])
        )

    def in_poetry(found: re.Match[str]) -> str:
        if found[2][0] in "^~" and found[2][1] != "=":
            return f"{found[1]}{found[2][0]}{minimum}"
        return found[1] + _from(minimum, SpecifierSet(found[2].removeprefix("*")))

    return re.sub(poetry, in_poetry, re.sub(standard, in_standard, text)).encode("latin-1")


def _is_listed(text: str, found: re.Match[str]) -> bool:
    """Whether a bare name stands under a key for requirements, and not under one such as `keywords`."""
    before = text[: found.start(2)]
    keys = re.findall(r"(?m)^\[.*\]|[\w-]+(?=[ \t]*=[ \t]*(?:[\[{]|\r?$))", before)
    table = next((key for key in reversed(keys) if key.startswith("[")), "")
    return not keys or re.search(r"(?i)depend|require|extras", f"{table} {keys[-1]}") is not None


def _from(minimum: Version, specifier: SpecifierSet) -> str:
    """A specifier that starts at `minimum`, with the upper bounds and exclusions that still mean something."""
    limits = (each for each in specifier if each.operator in ("<", "<=", "!=") and each.contains(minimum, True))
    kept = (each for each in limits if each.operator != "!=" or Version(each.version.removesuffix(".*")) > minimum)
    return ",".join([f">={minimum}", *sorted(map(str, kept))])
