"""Generated constructors, against the real libraries.

Each group lists versions of a class `C`. Every call is run on every version. Then, for pairs of versions,
m2m must give a break for exactly the calls that worked on the first and raise on the second.
"""

import itertools
import sys
import types
import warnings

import pytest

from m2m.analysis import engine
from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.semantic.trees import Tree
from m2m.util.progress import Step

IMPORTS = """
import attr, attrs, collections, dataclasses, functools, msgspec, pydantic
from collections import namedtuple
from dataclasses import KW_ONLY, MISSING, InitVar, dataclass, field, make_dataclass
from typing import Annotated, ClassVar, NamedTuple, Optional, TypedDict, dataclass_transform
from msgspec import Struct
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel, to_pascal
from pydantic_settings import BaseSettings
"""
PLAIN = ["", "1", "1, 2", "1, 2, 3", "a=1", "b=2", "a=1, b=2", "1, b=2", "1, a=2", "a=1, b=2, c=3"]
KEYWORDS = ["", "a=1", "b=2", "a=1, b=2", "A=1", "A=1, b=2", "x=1", "a=1, c=3"]
AB = "@dataclass\nclass C: a: int; b: int"
MODEL = "class C(BaseModel): a: int"
PYDANTIC_DATACLASS = "@pydantic.dataclasses.dataclass"

GROUPS = {
    "dataclasses": (
        PLAIN,
        AB,
        "@dataclass\nclass C: a: int = 0; b: int = 0",
        "@dataclass(kw_only=True)\nclass C: a: int = field(kw_only=False); b: int",
        "@dataclass\nclass C: _: KW_ONLY; a: int = field(kw_only=False); b: int = 0",
        "@dataclass(init=False)\nclass B: a: int\n@dataclass\nclass C(B): b: int",
        "@dataclass(init=False)\nclass C: a: int; b: int",
        "@dataclass\nclass B: a: int\n@dataclass(init=False)\nclass C(B): b: int",
        "@dataclass\nclass B: a: int; b: int\n@dataclass\nclass C(B): b: ClassVar[int] = 0",
        "class B: b = 0\n@dataclass\nclass C(B): a: int; b: int",
        "@dataclass\nclass B: a: int = 0\n@dataclass\nclass C(B): a: int",
        "@dataclass\nclass B: a: int = field(default=0)\n@dataclass\nclass C(B): a: int",
        "@dataclass\nclass B: a: int = field(default_factory=int)\n@dataclass\nclass C(B): a: int",
        "@dataclass(slots=True)\nclass B: a: int = 0\n@dataclass\nclass C(B): a: int",
        "@dataclass\nclass C: a: int = field(default=MISSING); b: int = MISSING",
        "@dataclass\nclass C: a: InitVar[int]; b: int = field(init=False)",
        "@dataclass\nclass C:\n a: int\n def __init__(self, b): ...",
        "C = make_dataclass('C', ['a', ('b', int, field(default=0))])",
        "C = make_dataclass('C', [('a', int)], kw_only=True)",
        "named = functools.partial(dataclass, kw_only=True)\n@named\nclass C: a: int; b: int",
        "def record(cls): return dataclass(cls, kw_only=True)\n@record\nclass C: a: int",
    ),
    "attrs": (
        [*PLAIN, "_a=1", "C__a=1"],
        "@attrs.define\nclass C: a: int = 0; b: int = 0",
        "@attrs.define(kw_only=True)\nclass C: a: int = attrs.field(kw_only=False); b: int",
        "@attrs.define(init=False)\nclass B: a: int\n@attrs.define\nclass C(B): b: int",
        "@attrs.define\nclass B: a: int = 0\n@attrs.define\nclass C(B): a: int",
        "@attrs.define\nclass C: a: int = attrs.field(default=attrs.NOTHING); b: int = attr.NOTHING",
        "@attr.s\nclass C: a = attr.ib(); b: int",
        "@attr.s(auto_attribs=True)\nclass C: a: int; b: int = attr.Factory(int)",
        "@attrs.define\nclass C: a: int; b = attrs.field()",
        "@attr.s\nclass B: a = attr.ib()\n@attr.s(kw_only=True)\nclass C(B): b = attr.ib()",
        "@attrs.define\nclass B: a: int\n@attrs.define(kw_only=True)\nclass C(B): b: int",
        "@attrs.define\nclass B: a: int; b: int\n@attrs.define\nclass C(B): a: int",
        "@attr.s\nclass B: a = attr.ib(); b = attr.ib()\n@attr.s\nclass C(B): a = attr.ib(0)",
        "@attr.dataclass\nclass C: _a: int",
        "@attrs.define\nclass C: __a: int",
        "@attrs.frozen\nclass C: x: int = attrs.field(alias='_a')",
        "@attr.s\nclass C:\n a = attr.ib()\n def __init__(self, b): ...",
        "@attrs.define\nclass C:\n a: int\n def __init__(self, b): ...",
    ),
    "pydantic models": (
        KEYWORDS,
        MODEL,
        "class C(BaseModel): a: int = 0",
        "class B(BaseModel): a: int = 0\nclass C(B): a: int",
        "class C(BaseModel): a: int = ...; b: int = Field(...)",
        "class C(BaseModel): a: int = Field(validation_alias='A')",
        "class C(BaseModel): b: int = Field(validation_alias=AliasChoices('b', 'a'))",
        "class C(BaseModel): b: int = Field(alias='x', validation_alias=AliasChoices('A', AliasPath('a')))",
        "class C(BaseModel): a: Annotated[int, Field(alias='A')]",
        "class C(BaseModel): model_config = ConfigDict(alias_generator=to_pascal); a: int",
        "class C(BaseModel, alias_generator=lambda name: name.upper()): a: int",
        "class B(BaseModel): model_config = {'populate_by_name': True}\nclass C(B): a: int = Field(alias='A')",
        "class C(BaseModel, populate_by_name=True): a: int = Field(alias='A')",
        "class C(BaseModel):\n a: int = Field(alias='A')\n class Config: populate_by_name = True",
        "class C(BaseModel):\n a: int\n class Config: extra = 'forbid'",
        "class C(BaseModel): model_config: ClassVar[ConfigDict] = ConfigDict(extra='forbid'); b: int = 0",
        "class C(BaseModel, extra='allow'): b: int = 0",
        "class C(BaseModel, extra='forbid'): a: int = Field(init=False)",
        "class B: b: int\nclass C(B, BaseModel): a: int",
        "class B:\n def __init__(self): ...\nclass C(BaseModel, B): a: int",
        "class B(BaseModel):\n def __init__(self, **data): super().__init__(**data)\nclass C(B): a: int; b: int",
        "class C(BaseModel):\n b: int\n @model_validator(mode='after')\n def check(self): return self",
    ),
    "pydantic names": (
        ["max_size=1", "maxSize=1", "MaxSize=1"],
        "class C(BaseModel): max_size: int",
        "class C(BaseModel, alias_generator=to_camel): max_size: int",
        "class C(BaseModel, alias_generator=to_pascal, validate_by_name=True): max_size: int",
        "import pydantic.v1\nclass C(pydantic.v1.BaseModel): max_size: Optional[int]",
    ),
    "pydantic dataclasses": (
        PLAIN,
        AB,
        f"{PYDANTIC_DATACLASS}\nclass C: a: int",
        f"{PYDANTIC_DATACLASS}\nclass C: a: int = Field(...); b: int = Field(0, kw_only=True)",
        f"{PYDANTIC_DATACLASS}(config=ConfigDict(extra='forbid'))\nclass C: a: int",
        f"{PYDANTIC_DATACLASS}(config={{'extra': 'forbid'}})\nclass B: a: int\n{PYDANTIC_DATACLASS}\nclass C(B): ...",
        f"def own(cls): return {PYDANTIC_DATACLASS[1:]}(cls, config={{'extra': 'forbid'}})\n@own\nclass C: b: int",
    ),
    "pydantic settings": (
        [*KEYWORDS, "a=1, _env_prefix='M2M_'"],
        "class C(BaseSettings): a: int = 0; b: int = 0",
        "class C(BaseSettings): b: int = 0",
        "class C(BaseSettings, extra='ignore'): b: int = 0",
    ),
    "msgspec": (
        PLAIN,
        "class C(Struct): a: int = 0; b: int = 0",
        "class B(Struct): a: int = 0\nclass C(B): a: int",
        "class C(Struct): a: int = msgspec.NODEFAULT; b: int = msgspec.field(default=msgspec.NODEFAULT)",
        "class B(Struct, kw_only=True): a: int\nclass C(B): b: int",
        "class B: b: int\nclass C(Struct, B): a: int = msgspec.field(default_factory=int)",
        "C = msgspec.defstruct('C', ['a', ('b', int, 0)])",
        "C = msgspec.defstruct('C', [('a', int)], kw_only=True)",
    ),
    "tuples and dicts": (
        PLAIN,
        AB,
        "class C(NamedTuple): a: int; b: int = 0",
        "C = namedtuple('C', 'a, b c', defaults=[0])",
        "C = NamedTuple('C', [('a', int)])",
        "class C(namedtuple('C', ['a', 'b'])): ...",
        "class C(namedtuple('B', 'a b')):\n def __new__(cls, a): return super().__new__(cls, a, 0)",
        "C = namedtuple('C', 'a b')\nC.__new__.__defaults__ = (0,)",
        "C = namedtuple('C', 'a b')\nC.__new__.__defaults__ = (None,) * len(C._fields)",
    ),
    "typed dicts": (
        KEYWORDS,
        "class C(TypedDict): a: int",
        "class C(TypedDict): b: int",
        "C = TypedDict('C', {'c': int})",
        AB,
    ),
}


def works(version, statements):
    """Whether each statement runs without an error, with the version as the module `lib`."""
    lib, outcomes = types.ModuleType("lib"), []
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setitem(sys.modules, "lib", lib)
        exec(IMPORTS + version, vars(lib))
        for statement in statements:
            try:
                exec(statement, {"lib": lib})
                outcomes.append(True)
            except (TypeError, ValueError, KeyError):
                outcomes.append(False)
    return outcomes


def findings(tmp_path, pairs, statements):
    """The findings by pair and statement. Each pair is a module of its own, so that one analysis covers them all."""
    old, new = ({f"lib/m{n}.py": IMPORTS + pair[side] for n, pair in enumerate(pairs)} for side in (0, 1))
    uses = {f"use{n}.py": "\n".join([f"import lib.m{n} as lib", *statements]) for n in range(len(pairs))}
    sides = (uses, old | {"lib/__init__.py": ""}, new | {"lib/__init__.py": ""})
    trees = [Tree.of_files({path: text.encode() for path, text in side.items()}) for side in sides]
    analysis = engine.run(Comparison(AnalysisOptions(("lib",), ()), *trees, None), sorted(uses), tmp_path, Step())
    assert analysis.skipped == ()
    return {(pairs[int(f.file[3:-3])], statements[f.line - 2]): f for f in analysis.findings if f.line > 1}


def says_it_raises(finding):
    """An argument that lands on another field is a break too, but raises nothing."""
    return finding is not None and finding.severity == "break" and "raises" in finding.effect


@pytest.mark.parametrize("group", GROUPS)
def test_a_break_is_exactly_a_call_that_starts_to_raise(group, tmp_path):
    arguments, *versions = GROUPS[group]
    calls = [f"lib.C({each})" for each in arguments]
    outcomes = {version: works(version, calls) for version in versions}
    # Each version meets the first, which takes the most calls, and its neighbours. All pairs would take too long.
    numbered = itertools.permutations(enumerate(versions), 2)
    pairs = [(old, new) for (m, old), (n, new) in numbered if min(m, n) == 0 or abs(m - n) <= 2]
    found = findings(tmp_path, pairs, calls)
    expected = {
        ((old, new), call): not after
        for old, new in pairs
        for call, before, after in zip(calls, outcomes[old], outcomes[new], strict=True)
        if before
    }
    assert set(expected.values()) == {True, False}
    wrong = [(key, raises) for key, raises in expected.items() if says_it_raises(found.get(key)) != raises]
    assert not wrong, "\n".join(map(str, wrong))


@pytest.mark.parametrize(
    ("old", "new", "unless"),
    [
        ("class C(BaseSettings): a: int", "class C(BaseSettings): a: int; b: int", "the environment supplies it"),
        (MODEL, "class C(BaseModel, alias_generator=lambda name: name * 2): a: int", "computed at run time"),
        (
            MODEL,
            "class B(BaseModel):\n @model_validator(mode='before')\n def keep(cls, x): return x\nclass C(B): b: int",
            "a validator adapts it",
        ),
    ],
)
def test_what_the_source_cannot_settle_is_a_review(old, new, unless, tmp_path):
    assert works(old, ["lib.C(a=1)"]) + works(new, ["lib.C(a=1)"]) == [True, False]
    [finding] = findings(tmp_path, [(old, new)], ["lib.C(a=1)"]).values()
    assert finding.severity == "review" and unless in finding.message


def test_a_pydantic_dataclass_names_its_own_error(tmp_path):
    old, new = f"{PYDANTIC_DATACLASS}\nclass C: a: int", f"{PYDANTIC_DATACLASS}\nclass C: a: int; b: int"
    [finding] = findings(tmp_path, [(old, new)], ["lib.C(1)"]).values()
    assert "raises ValidationError" in finding.message


MAKE = "\ndef make() -> C: return C(**dict.fromkeys(C.__annotations__, 1))"


@pytest.mark.parametrize(
    ("new", "error"),
    [("class C(TypedDict): b: int", "KeyError"), (AB, "TypeError"), ("C = TypedDict('C', {'a': int, 'b': int})", "")],
)
def test_a_key_of_a_typed_dict_that_is_read(new, error, tmp_path):
    pair = ("class C(TypedDict): a: int; b: int" + MAKE, new + MAKE)
    reads = ["lib.make()['a']", "lib.make()['b']", "lib.C(a=1, b=2)['a']"]
    found = findings(tmp_path, [pair], reads)
    assert all(works(pair[0], reads))
    assert [not says_it_raises(found.get((pair, read))) for read in reads] == works(pair[1], reads)
    assert {finding.raises for finding in found.values()} == {error} - {""}


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (MODEL, "class C(BaseModel, extra='forbid'): a: int", "now forbids unknown keywords"),
        (
            "class C(BaseModel, extra='forbid'): a: int = Field(0, validation_alias=AliasChoices('a', 'x'))",
            "class C(BaseModel, extra='forbid'): a: int = 0",
            "no longer takes `x`",
        ),
    ],
)
def test_the_message_names_a_change_that_no_field_shows(old, new, change, tmp_path):
    call = "lib.C(a=1, x=1)" if old == MODEL else "lib.C(x=1)"
    [finding] = findings(tmp_path, [(old, new)], [call]).values()
    assert change in finding.message
