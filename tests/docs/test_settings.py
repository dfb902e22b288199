"""docs/reference/settings.md against m2m/config, in both directions."""

import re
import tomllib

import msgspec
import pytest
from msgspec import inspect

from m2m.config import Settings
from tests.docs.pages import MANUAL, ROOT, code_in, page

TABLES = set(Settings.__struct_fields__)


def defaults(struct, prefix=""):
    """Each setting's name and default. The keys of an array of tables are `array[].key`."""
    for field in struct.fields:
        name, kind = prefix + field.encode_name, field.type
        kind = kind.types[0] if isinstance(kind, inspect.UnionType) else kind
        if isinstance(kind, inspect.StructType):
            yield from defaults(kind, f"{name}.")
            continue
        default = field.default if field.default_factory is inspect.NODEFAULT else field.default_factory()
        yield name, None if default is inspect.NODEFAULT else default
        if isinstance(item := getattr(kind, "item_type", None), inspect.StructType):
            yield from defaults(item, f"{name}[].")


CODE = dict(defaults(inspect.type_info(Settings)))
ROWS = [row for table in page("docs/reference/settings.md").tables("Key", "Default", "Meaning") for row in table]


def test_each_setting_has_one_row_and_each_row_a_setting():
    assert sorted(key for keys, _, meaning in ROWS if meaning for key in code_in(keys)) == sorted(CODE)


def test_each_default_is_the_real_one():
    """A default is given as TOML. An empty one may be given in words, which say what happens then."""
    wrong = {}
    for keys, cell, _ in ROWS:
        for key in set(code_in(keys)) & set(CODE):
            if literal := re.fullmatch(r"`([^`]+)`", cell):
                stated = tomllib.loads(f"value = {literal[1]}")["value"]
                right = stated == msgspec.json.decode(msgspec.json.encode(CODE[key]))
            else:
                right = bool(cell) and CODE[key] in ("", None, (), {})
            if not right:
                wrong[key] = (cell, CODE[key])
    assert wrong == {}


@pytest.mark.parametrize("name", MANUAL)
def test_pages_name_and_show_only_real_settings(name):
    not_settings = r"github\.com|\w+\.(json|html|toml|py|md|yml)|report\.range\.\w+"
    dotted = [span for span in page(name).spans if re.fullmatch(r"\w+(\.\w+)+", span) and span.split(".")[0] in TABLES]
    known = {key.rsplit(".", cut)[0] for key in CODE for cut in range(2)}
    assert [span for span in dotted if span not in known and not re.fullmatch(not_settings, span)] == []
    for block in page(name).blocks:
        if block.info == "toml" and TABLES & set(document := tomllib.loads(block.text)):
            msgspec.convert(document, Settings)


@pytest.mark.parametrize("name", [name for name in MANUAL if name != "docs/reference/settings.md"])
def test_a_setting_is_described_once(name):
    """Another page may name a setting. It may not state its default, or have a table of settings."""
    keys = "|".join(re.escape(key) for key in CODE if "." in key)
    text = " ".join((ROOT / name).read_text().split())
    assert re.findall(rf"`({keys})`(?:\]\(\S+\))?,? \(?(?:by default|defaults to|default)\b", text) == []
    tables = [table for header in ("Key", "Setting") for table in page(name).tables(header)]
    assert [key for table in tables for first, *_ in table for key in code_in(first) if re.fullmatch(keys, key)] == []
