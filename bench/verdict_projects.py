"""Small upstreams and downstreams, made from a seed, whose tests are hard to give a true verdict on."""

# ruff: noqa: E501

import random
from collections import defaultdict
from dataclasses import dataclass, field
from textwrap import dedent

VALUE = "def value():\n    return {}\n"
PLUGIN = "lib.fixtures"


@dataclass(frozen=True)
class Feature:
    """Some upstream code, a change to it, and tests of it. `NN` stands for a number that keeps its names apart."""

    tests: tuple[str, ...]
    """Each goes into a test file of its own choosing, in this order. `M` stands for the upstream's module."""
    old: str = VALUE.format(1)
    new: str = VALUE.format(2)
    data: str = ""
    """The path of an upstream file that holds 1, and that the change sets to 2, in place of a change to the code."""
    downstream: dict[str, str] = field(default_factory=dict)


CHECK = "def test_NN():\n    import M\n    assert M.value() == 1\n"
STATE = "SEEN = {{}}\ndef put():\n    SEEN[{}] = 1\ndef get():\n    return SEEN[1]\n"
LEAK = "FACTOR = 1\ndef poke():\n    global FACTOR\n    FACTOR = {}\n"
READ = "import pathlib\ndef value():\n    return int((pathlib.Path(__file__).parent / {!r}).read_text())\n"
DEFAULT = "ONE = {}\ndef value(given=ONE):\n    return given\n"
BODY = "class Base:\n    size = {}\nclass Box(Base):\n    pass\nbox = Box()\ndef value():\n    return box.size\n"
OVERRIDE = "class Base:\n    def get(self):\n        return 1\nclass Box(Base):\n    {}\ndef value():\n    return Box().get()\n"
AT_IMPORT = "def make():\n    return {}\nKEPT = make()\ndef value():\n    return KEPT\n"
CACHED = "import functools\ndef make():\n    return {}\n@functools.cache\ndef value():\n    return make()\n"
FIRST = "def test_first_NN():\n    import M\n    M.value()\n"
GET = "def test_get_NN():\n    import M\n    assert M.get()\n"
SUBTESTS = """
    import unittest
    class TestSubNN(unittest.TestCase):
        def test(self):
            import M
            for case in {}:
                with self.subTest({}):
                    assert case == 1
"""
FEATURES = {
    "value": Feature((CHECK,)),
    "old failure": Feature(("def test_NN():\n    assert False\n",)),
    "old failure, later line": Feature((CHECK + "    assert 2 == 1\n",)),
    "old failure, other error": Feature(("def test_NN():\n    import M\n    raise [0, KeyError, TypeError][M.value()]\n",)),
    "fixed": Feature((CHECK.replace("== 1", "== 2"),)),
    "skip mark": Feature(("import M, pytest\n@pytest.mark.skipif(M.value() > 1, reason='')\ndef test_NN():\n    pass\n",)),
    "skip call": Feature(("def test_NN():\n    import M, pytest\n    M.value() > 1 and pytest.skip()\n",)),
    "xfail": Feature(("import pytest\n@pytest.mark.xfail\n" + CHECK,)),
    "always skipped": Feature(("import pytest\n@pytest.mark.skip\n" + CHECK,)),
    "skipped file": Feature(("import pytest\npytest.importorskip('M')\ndef test_NN():\n    pass\n",), new="import gone"),
    "fewer cases": Feature(("import M, pytest\n@pytest.mark.parametrize('x', range(M.value(), 3))\ndef test_NN(x):\n    pass\n",)),
    "subtests": Feature((SUBTESTS.format("[1, M.value()]", "case=case"),)),
    "subtest behind an old one": Feature((SUBTESTS.format("[2, M.value()]", ""),)),
    "subtests fixture": Feature(
        ("def test_NN(subtests):\n    import M\n    for n, x in enumerate([0, M.value()]):\n        with subtests.test(n=n):\n            assert x == 1\n",)
    ),
    "skipped subtest": Feature(
        ("def test_NN(subtests):\n    import M, pytest\n    with subtests.test('a'):\n        M.value() > 1 and pytest.skip()\n",)
    ),
    "teardown behind an old failure": Feature(
        ("import pytest\n@pytest.fixture\ndef fixNN():\n    yield\n    import M\n    assert M.value() == 1\ndef test_NN(fixNN):\n    assert False\n",)
    ),
    "collection error": Feature(("import M\nassert M.value() == 1\ndef test_NN():\n    pass\n",)),
    "old collection error": Feature(("import gone\n" + CHECK,)),
    "data in the package": Feature((CHECK,), READ.format("dNN.md"), data="lib/dNN.md"),
    "data beside the package": Feature((CHECK,), READ.format("../dNN.txt"), data="dNN.txt"),
    "data among the docs": Feature((CHECK,), READ.format("../dNN.md"), data="dNN.md"),
    "plugin fixture": Feature(("def test_NN(load):\n    assert load('mNN').value() == 1\n",)),
    "pickle": Feature(
        ("import pickle\ndef test_NN():\n    assert pickle.load(open('tests/pNN.pkl', 'rb'))() == 1\n",),
        downstream={"tests/pNN.pkl": "cM\nvalue\n."},
    ),
    "needs an earlier test": Feature(("def test_put_NN():\n    import M\n    M.put()\n", GET), STATE.format(1), STATE.format(2)),
    "needs an earlier import": Feature(("import M\nM.put()\ndef test_put_NN():\n    pass\n", GET), STATE.format(1), STATE.format(2)),
    "skips without an earlier test": Feature(
        ("def test_put_NN():\n    import M\n    M.put()\n", "def test_get_NN():\n    import M, pytest\n    1 in M.SEEN or pytest.skip()\n"),
        STATE.format(1),
        STATE.format(2),
    ),
    "leak": Feature(
        ("def test_poke_NN():\n    import M\n    M.poke()\n", "def test_see_NN():\n    import M\n    assert M.FACTOR == 1\n"),
        LEAK.format(1),
        LEAK.format(2),
    ),
    "state in a helper": Feature(
        ("def test_put_NN():\n    import M, hNN\n    hNN.X = M.value()\n", "def test_get_NN():\n    import hNN\n    assert hNN.X == 1\n"),
        downstream={"tests/hNN.py": "X = 1\n"},
    ),
    "state in a file": Feature(
        (
            "def test_put_NN():\n    import M\n    print(M.value(), file=open('fNN', 'w'), flush=True)\n",
            "def test_get_NN():\n    assert int(open('fNN').read()) == 1\n",
        )
    ),
    "state in a variable": Feature(
        (
            "def test_put_NN():\n    import M, os\n    os.environ['VNN'] = str(M.value())\n",
            "from os import getenv\ndef test_get_NN():\n    assert getenv('VNN', '1') == '1'\n",
        )
    ),
    "constant": Feature(("import M\ndef test_NN():\n    assert M.LIMIT == 1\n",), "LIMIT = 1\n", "LIMIT = 2\n"),
    "default value": Feature((CHECK,), DEFAULT.format(1), DEFAULT.format(2)),
    "class body": Feature((CHECK,), BODY.format(1), BODY.format(2)),
    "new override": Feature((CHECK,), OVERRIDE.format("pass"), OVERRIDE.format("def get(self):\n        return 2")),
    "made at import": Feature((CHECK,), AT_IMPORT.format(1), AT_IMPORT.format(2)),
    "behind a cache": Feature((FIRST, CHECK), CACHED.format(1), CACHED.format(2)),
    "shared fixture": Feature(
        (
            "import pytest\n@pytest.fixture(scope='module')\ndef fixNN():\n    import M\n    return M.value()\n"
            "def test_first_NN(fixNN):\n    pass\ndef test_NN(fixNN):\n    assert fixNN == 1\n",
        )
    ),
    "new leak": Feature(
        ("def test_poke_NN():\n    import M\n    M.poke(M.SEEN)\n", "def test_see_NN():\n    import M\n    assert not M.SEEN\n"),
        "SEEN = []\ndef poke(seen):\n    pass\n",
        "SEEN = []\ndef poke(seen):\n    seen.append(1)\n",
    ),
    "fails only in company": Feature(
        ("def test_put_NN():\n    import M\n    M.SEEN.append(1)\n", CHECK),
        "SEEN = []\ndef value():\n    return 1 + 0 * len(SEEN)\n",
        "SEEN = []\ndef value():\n    return 1 + len(SEEN)\n",
    ),
    "forked": Feature(("def test_NN():\n    import os\n    if not (child := os.fork()):\n        import M\n        os._exit(M.value())\n    assert os.waitpid(child, 0)[1] == 256\n",)),
    "cold cache": Feature(
        (CHECK,),
        new="import os\ndef value():\n    if os.path.exists('cNN'):\n        return 1\n    os.mkdir('cNN')\n",
    ),
}  # fmt: skip
FIXTURES = """
    import pkgutil, pytest

    @pytest.fixture
    def load():
        return lambda name: pkgutil.resolve_name("lib." + name)
"""


@dataclass
class Example:
    old: dict[str, str]
    """The upstream's files."""
    change: dict[str, str]
    downstream: dict[str, str]
    story: list[str]
    """The names of its features. A `*` marks those that the upstream changes."""
    has_plugin: bool
    rewrites: bool
    """Whether pytest rewrites its assertions, which takes a fifth of the time."""


def example(seed: int) -> Example:
    chance = random.Random(seed)
    old = {"lib/__init__.py": "", "lib/other.py": "X = 1\n"}
    change = chance.choice([{"lib/other.py": "X = 2\n"}] * 4 + [{"lib/other.py": "X = 1  # one\n", "README.md": "Hi"}])
    # Enough passing tests that an old failure or two is no large share.
    passing = "".join(f"def test_{number}():\n    pass\n" for number in range(4))
    downstream = defaultdict(str, {f"tests/test_{chance.choice('0z')}.py": "import lib.other\n" + passing})
    names, story = chance.choices(list(FEATURES), k=chance.randint(1, 4)), []
    # Mostly at most one change, since a failure that m2m sees would hide one that it misses.
    changed = chance.sample(range(len(names)), min(chance.choice([0, 0, 1, 1, 1, 1, 2]), len(names)))
    for number, name in enumerate(names):
        feature = FEATURES[name]

        def filled(text: str, number: int = number) -> str:
            return dedent(text).replace("M", "lib.mNN").replace("NN", str(number))

        old[f"lib/m{number}.py"] = filled(feature.old)
        old |= {filled(feature.data): "1"} if feature.data else {}
        if number in changed:
            change |= {filled(feature.data): "2"} if feature.data else {f"lib/m{number}.py": filled(feature.new)}
        for letter, test in zip(sorted(chance.choices("abcde", k=len(feature.tests))), feature.tests, strict=True):
            downstream[f"tests/test_{letter}.py"] += filled(test)
        downstream |= {filled(path): filled(text) for path, text in feature.downstream.items()}
        story.append(name + "*" * (number in changed))
    has_plugin = "plugin fixture" in names
    old |= {"lib/fixtures.py": dedent(FIXTURES)} if has_plugin else {}
    return Example(old, change, dict(downstream), story, has_plugin, chance.random() < 0.2)
