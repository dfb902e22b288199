"""Each limit at its real value: what happens past it, and that docs/reference/limits.md gives that value."""

import importlib
import os
from pathlib import Path

import pytest

from m2m.config import Settings
from tests.robustness.world import BREAKS, breaks_in

PAGE = Path(__file__).parents[2] / "docs/reference/limits.md"
MB, MIB, GIB = (10**6, " MB"), (2**20, " MiB"), (2**30, " GiB")
NUMBER = (1, "")


@pytest.mark.parametrize(
    ("row", "constant", "unit"),
    [
        ("A Python file", "semantic.syntax.parse.MAX_FILE_BYTES", MB),
        ("Settings, notes or waivers", "util.files.MAX_SETTINGS_BYTES", MB),
        ("The settings of uv, pip, tox, pytest and their like", "util.files.MAX_SETTINGS_BYTES", MB),
        ("A lock, requirements or constraints file", "project.lockfiles.MAX_LOCK_BYTES", MB),
        ("A record, a plan or a cell's file", "util.files.MAX_TEXT_BYTES", MIB),
        ("Pairs of a test and a place that it ran, in a record", "project.state.record.MAX_USES", NUMBER),
        ("A data file of coverage.py", "testrun.record.coverage_data.MAX_DATA_BYTES", GIB),
        ("Pairs of a test and a line that it ran, in those files", "testrun.record.coverage_data.MAX_LINES", NUMBER),
        ("A page of an index, unpacked", "upstream.index_pages.MAX_PAGE_BYTES", MIB),
        ("Files in that archive", "upstream.archives.MAX_MEMBERS", NUMBER),
        ("A `.tar.gz` archive, unpacked", "upstream.archives.MAX_UNPACKED", GIB),
        ("A header in that archive", "upstream.archives.MAX_HEADER", MIB),
        ("A release's source or a range's results in the cache, compressed", "util.cache.MAX_ENTRY_BYTES", GIB),
        ("A file of module summaries or of checked functions in the cache", "util.record_file.MAX_FILE_BYTES", MIB),
        ("A notebook, a Cython file or a script without `.py`", "analysis.named_modules.MAX_UNANALYZED_BYTES", MB),
        ("A file that holds the anchor", "project.pins.pin.MAX_BYTES", MB),
        ("A log or JUnit file", "testrun.imported.MAX_BYTES", MIB),
        ("A line of a log", "testrun.runners.logs.MAX_LINE", NUMBER),
        ("Nesting in JUnit XML", "testrun.runners.junit.MAX_DEPTH", NUMBER),
        ("Cells in a matrix", "testrun.shards.MAX_CELLS", NUMBER),
        ("A release's archive", "upstream.index.MAX_DOWNLOAD", GIB),
        ("The source in that archive", "upstream.archives.MAX_SOURCE", GIB),
        ("An image's manifest", "upstream.images.registry.MAX_MANIFEST", MIB),
        ("An image's configuration", "upstream.images.image.MAX_CONFIG", MIB),
        ("An image, compressed", "upstream.images.catalog.MAX_DOWNLOAD", GIB),
        ("Layers in an image", "upstream.images.catalog.MAX_LAYERS", NUMBER),
        ("A layer, unpacked", "upstream.images.layers.MAX_UNPACKED", GIB),
        ("Entries in a layer", "upstream.images.layers.MAX_ENTRIES", NUMBER),
        ("A layer's links, whiteouts and package names", "upstream.images.layers.MAX_KEPT", MIB),
        ("A header or metadata file in a layer", "upstream.images.layers.MAX_FILE", MIB),
    ],
)
def test_the_page_gives_the_value_in_the_code(row, constant, unit):
    module, _, name = constant.rpartition(".")
    value = getattr(importlib.import_module(f"m2m.{module}"), name)
    assert f"| {row} | {value / unit[0]:,.10g}{unit[1]} " in PAGE.read_text()


def test_the_page_gives_the_defaults_of_the_settings():
    settings = Settings()
    assert f"| Commits in a range | {settings.upstream.max_commits:,} " in PAGE.read_text()
    assert f"| Commits in an extraction | {settings.extract.max_commits:,} " in PAGE.read_text()
    assert f"| The cache | {settings.cache.max_gb:g} GB " in PAGE.read_text()


@pytest.mark.parametrize(
    ("file", "size", "args", "said"),
    [
        ("m2m.toml", 10**7, ("analyze",), "over 10 MB"),
        ("Dockerfile", 10**7, ("advance", "--no-tests"), "over 10 MB"),
        ("uv.lock", 3 * 10**7, ("deps",), "over 30 MB"),
        ("requirements.txt", 3 * 10**7, ("deps",), "over 30 MB"),
        ("../big.log", 2**28, ("test", "collect", "--to", "latest", "../big.log"), "larger than 256 MiB"),
    ],
)
def test_a_file_past_its_limit_is_refused(world, m2m, file, size, args, said):
    (world.downstream.path / file).touch()
    os.truncate(world.downstream.path / file, size + 1)
    ran = m2m(*args)
    assert (ran.code, said in ran.stderr) == (2, True), ran.stderr
    assert world.downstream.read("ci/anchor").strip() == world.anchor


def test_source_past_a_limit_is_named_and_the_rest_goes_on(world, m2m):
    sources = {
        "plugin/blocks.py": "".join(f"{' ' * depth}if lib:\n" for depth in range(150)) + " " * 150 + "pass",
        "plugin/brackets.py": "a = " + "[" * 300 + "]" * 300,
        "plugin/chain.py": "a = lib" + ".b" * 50_000,
        "plugin/large.py": "#" * 5_000_000,
        "plugin/newer.py": "type A = int\nb = " + "-" * 4000 + "1",
    }
    world.downstream.write({name: f"import lib\n{text}\n".encode() for name, text in sources.items()})
    ran = m2m("analyze", "--format", "json")
    assert breaks_in(ran) == BREAKS
    assert [skipped["file"] for skipped in ran.json["skipped"]] == list(sources)
    assert all(name in ran.stderr for name in sources)


def test_cycles_and_long_chains_end(world, m2m):
    cycle = "from lib.{1} import {1}, lost\nfrom lib.{1} import *\nclass {0}({1}): ...\n"
    chain = "class C0: ...\n" + "".join(f"class C{n + 1}(C{n}): ...\n" for n in range(2000))
    files = {"a.py": cycle.format("a", "b"), "b.py": cycle.format("b", "a"), "chain.py": chain}
    start = world.upstream.commit("Knot", {f"src/lib/{name}": text for name, text in files.items()})
    world.upstream.commit("Touch", {f"src/lib/{name}": f"{text}X = 1\n" for name, text in files.items()})
    uses = "from lib.a import a, lost\nfrom lib.chain import C2000\nclass D(a, C2000):\n    def f(self): self.g(lost)\n"
    world.downstream.write({"plugin/knot.py": uses})
    ran = m2m("analyze", "--from", start, "--format", "json")
    assert (ran.code, breaks_in(ran)) == (0, [])


def test_xml_expands_no_entity(world, m2m, tmp_path):
    (tmp_path / "private").write_text("private words")
    entity = f'<!DOCTYPE a [<!ENTITY b SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    case = '<testcase classname="tests.test_plugin" name="test_read"><failure>&b;</failure></testcase>'
    (tmp_path / "now.xml").write_text(f"{entity}<testsuite>{case}</testsuite>", encoding="utf-16")
    ran = m2m("test", "collect", "--to", "latest", "../now.xml")
    assert (ran.code, "DTD or entities" in ran.stderr, "private words" in ran.stderr) == (2, True, False)
    assert world.downstream.git("status", "--porcelain") == ""
