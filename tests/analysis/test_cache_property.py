"""A full cache and an empty one give the same analysis, over random edits to both sides."""

import random
from contextlib import closing

import pytest

from m2m.analysis import check_file, engine
from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.semantic.trees import Tree
from m2m.semantic.workspace import Workspace
from m2m.util.progress import Step

ENGINE = "from lib.parts import Part\nclass Engine:\n    part: Part\n"
HOOKS = "from lib import hooks\ndef fire():\n    return hooks.sink.{}\n"

# The versions of each file. None stands for a file that is not there.
UPSTREAM = {
    "lib/__init__.py": ["__version__ = '1.0'\n", "__version__ = '2.0'\n"],
    "lib/run.py": ["def run(a): ...\n", "def run(a, b): ...\n", "from lib.core import run\n", "def run(a:\n"],
    "lib/core.py": ["def run(a): ...\n", "def run(): ...\n", None],
    "lib/engine.py": [ENGINE, f"{ENGINE}    def stop(self): ...\n"],
    "lib/parts.py": ["class Part:\n    size = 1\n", "class Part:\n    width = 1\n", "class Part:\n    size = 2\n"],
    "lib/heirs.py": ["from lib.parts import Part\nclass Wheel(Part):\n    spokes = 3\n", None],
    "lib/queue.py": ["class Queue:\n    depth = 1\n", "class Queue:\n    length = 1\n"],
    "lib/hooks.py": ["sink = object()\n"],
    "lib/fire.py": [HOOKS.format("write"), HOOKS.format("flush")],
    "lib/space/deep.py": ["x = 1\n", None],
}
USES = """\
import lib
from lib import hooks
from lib.engine import Engine
from app.compat import start
from app.sinks import Sink

def calls():
    from lib.run import run
    run(1)
def calls_through_another_file():
    start(1)
def reads(engine: Engine):
    return engine.part.size
def reads_what_a_subclass_has(engine: Engine):
    return engine.part.spokes
def reads_an_untyped_value(queue):
    return queue.depth
def stops(engine: Engine):
    def nested():
        engine.stop()
def imports_a_folder():
    import lib.space
def patches():
    hooks.sink = Sink()
def gated():
    if lib.__version__ >= "2.0":
        from lib.core import run
        run(1)
def takes(value):
    return value.size
def calls_through_a_new_file():
    from app.late import begin
    begin(1)
"""
TOP = """\
from lib.core import run
from lib.engine import Engine
from app.compat import start
start(1)
later = lambda: run(1)
class Own(Engine):
    def stop(self): ...
"""
FIXTURE = "import pytest\nfrom lib.parts import Part\n@pytest.fixture\ndef part():\n    return Part()\n"
DOWNSTREAM = {
    "app/__init__.py": [""],
    "app/uses.py": [USES, f"\n\n{USES}"],
    "app/compat.py": ["def start(a): ...\n", "from lib.run import run as start\n", "from lib.core import run as start"],
    "app/sinks.py": ["class Sink:\n    write = 1\n", "class Sink:\n    write = flush = 1\n"],
    "app/caller.py": ["", "from lib.parts import Part\nfrom app.uses import takes\ntakes(Part())\n"],
    "app/patch.py": [None, "", "from lib.engine import Engine\nEngine.stop = print\n"],
    "app/late.py": [None, "from lib.run import run as begin\n"],
    "app/loader.py": [None, "import app.top\n", "try:\n    import app.top\nexcept ImportError:\n    pass\n"],
    "app/top.py": [TOP, f"import os\n{TOP}"],
    "app/stopper.py": [None, "def end(engine):\n    engine.stop()\n"],
    "tests/conftest.py": [None, FIXTURE],
    "tests/test_part.py": ["def test_size(part):\n    assert part.size\n"],
}


def first(versions):
    return {path: texts[0] for path, texts in versions.items()}


def edited(files, versions, rng):
    path = rng.choice(list(versions))
    return files | {path: rng.choice([text for text in versions[path] if text != files[path]] or versions[path])}


def analysis(cache, downstream, old, new, between_lanes=False):
    sides = (downstream, old, new)
    trees = [Tree.of_files({path: text.encode() for path, text in s.items() if text is not None}) for s in sides]
    with closing(Workspace(cache)) as workspace:
        comparison = Comparison(AnalysisOptions(("lib",), between_lanes=between_lanes), *trees, None, workspace)
        return engine.run(comparison, sorted(trees[0].blobs), cache, Step())


@pytest.fixture
def checked(monkeypatch):
    """The names of the functions that get checked."""
    names, real = [], check_file.pieces_of

    def noted(uses):
        for use in uses:
            names.extend([use.scope.function.name] if use.scope.function else [])
            yield use

    monkeypatch.setattr(check_file, "pieces_of", lambda module: ((n, noted(uses)) for n, uses in real(module)))
    return names


@pytest.mark.parametrize("seed", range(4))
def test_random_edits(tmp_path, checked, seed):
    rng, downstream, new = random.Random(seed), first(DOWNSTREAM), first(UPSTREAM)
    saved = findings = 0
    for night in range(25):
        # A range mostly starts where the last one ended.
        old = new if rng.random() < 0.7 else first(UPSTREAM)
        new = edited(old, UPSTREAM, rng)
        downstream = edited(downstream, DOWNSTREAM, rng) if rng.random() < 0.5 else downstream
        checked.clear()
        full = analysis(tmp_path / "full", downstream, old, new, between_lanes=seed == 0)
        with_cache = len(checked)
        assert full == analysis(tmp_path / f"empty{night}", downstream, old, new, between_lanes=seed == 0), night
        saved += len(checked) - 2 * with_cache
        findings += len(full.findings)
    assert saved > 100
    assert findings > 2


def test_each_single_edit_after_a_range_that_changed_nothing(tmp_path):
    downstream, old = first(DOWNSTREAM), first(UPSTREAM)
    core = old | {"lib/core.py": "def run(): ...\n", "lib/parts.py": UPSTREAM["lib/parts.py"][1]}
    nights = [(downstream, old | {path: text}) for path, texts in UPSTREAM.items() for text in texts[1:]]
    nights += [(downstream | {path: text}, core) for path, texts in DOWNSTREAM.items() for text in texts[1:]]
    for night, (own, new) in enumerate(nights):
        analysis(tmp_path / f"full{night}", downstream, old, old)
        assert analysis(tmp_path / f"full{night}", own, old, new) == analysis(tmp_path / f"empty{night}", own, old, new)


def test_a_new_range_checks_only_the_functions_whose_facts_it_touches(tmp_path, checked):
    downstream, start = first(DOWNSTREAM), first(UPSTREAM)
    middle = start | {"lib/core.py": None}
    analysis(tmp_path, downstream, start, middle)
    checked.clear()
    [finding] = analysis(tmp_path, downstream, middle, middle | {"lib/run.py": "def run(a, b): ...\n"}).findings
    assert finding.scope == "calls"
    # A look at the version or at the folders, and a search of the whole upstream, hold for one range only.
    assert set(checked) == {"calls", "gated", "imports_a_folder", "patches"}


def test_each_single_edit_within_one_range(tmp_path):
    downstream, old = first(DOWNSTREAM), first(UPSTREAM) | {"lib/engine.py": UPSTREAM["lib/engine.py"][1]}
    new = old | {path: UPSTREAM[path][1] for path in ("lib/run.py", "lib/core.py", "lib/parts.py")}
    new["lib/engine.py"] = ENGINE
    edits = [downstream | {path: text} for path, texts in DOWNSTREAM.items() for text in texts[1:]]
    before, changed = analysis(tmp_path / "full", downstream, old, new), 0
    for number, own in enumerate(edits):
        after = analysis(tmp_path / f"empty{number}", own, old, new)
        assert analysis(tmp_path / "full", own, old, new) == after
        assert analysis(tmp_path / "full", downstream, old, new) == before
        changed += after.findings != before.findings
    assert changed >= 8


def test_an_edit_or_a_new_file_checks_only_the_functions_that_depend_on_it(tmp_path, checked):
    downstream, old = first(DOWNSTREAM), first(UPSTREAM)
    new = old | {"lib/fire.py": HOOKS.format("write") + "x = 1\n"}
    analysis(tmp_path, downstream, old, new)
    checked.clear()
    analysis(tmp_path, downstream | {"app/compat.py": "def start(b): ...\n", "app/other.py": "x = 1\n"}, old, new)
    assert set(checked) - {"start"} == {"calls_through_another_file"}


def test_a_successor_in_another_library_depends_on_whether_the_downstream_has_that_name(tmp_path):
    wrapper = "import codec\ndef pack(x):\n    warn('', DeprecationWarning)\n    return codec.pack(x)\n"
    old, new = {"lib/__init__.py": wrapper}, {"lib/__init__.py": ""}
    own = {"one.py": "from lib import pack\n", "two.py": "from lib import pack\n"}
    assert [finding.successor for finding in analysis(tmp_path / "full", own, old, new).findings] == ["codec.pack"] * 2
    own["codec/data.py"] = ""
    findings = analysis(tmp_path / "empty", own, old, new).findings
    assert [finding.successor for finding in findings] == [None, None]
    assert analysis(tmp_path / "full", own, old, new).findings == findings


def test_an_unreadable_file_that_only_the_search_for_a_successor_met_stays_reported(tmp_path):
    old = {"lib/__init__.py": "", "lib/run.py": "def run(): ...\n"}
    new = old | {"lib/run.py": "", "lib/core.py": "def run(): ...\nprint 'x'\n"}
    own = {"app.py": "import other\nother.x\ntry:\n    from lib.run import run\nexcept ImportError:\n    pass\n"}
    analysis(tmp_path / "full", own, old, new)
    own["other.py"] = "x = 1\n"
    fresh = analysis(tmp_path / "empty", own, old, new)
    assert [each.file for each in fresh.skipped] == ["lib/core.py"]
    assert analysis(tmp_path / "full", own, old, new) == fresh
