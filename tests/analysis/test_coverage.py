"""What an analysis says of its own reach, and the order of its reviews."""

import pytest

from m2m.analysis import engine
from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.model.findings import UnresolvedUse
from m2m.semantic.trees import Tree
from m2m.util.progress import Step
from tests.analysis.test_cases import MAIN


def analysis(tmp_path, downstream, old, new):
    sides = (downstream, {MAIN: old}, {MAIN: new})
    trees = [Tree.of_files({path: text.encode() for path, text in side.items()}) for side in sides]
    return engine.run(Comparison(AnalysisOptions(("lib",)), *trees, None), sorted(downstream), tmp_path, Step())


def test_an_unresolved_use_of_a_changed_name_is_listed_also_from_the_cache(tmp_path):
    old = "class A:\n    def put(self, x): ...\n    def get(self):\n        return 1\n"
    new = "class A:\n    def put(self, x, y): ...\n    def get(self): return 2\n"
    code = {"app.py": "import lib\ndef f(x):\n    x.get()\n    x.put(1)\n"}
    first, second = (analysis(tmp_path, code, old, new).coverage for _ in range(2))
    assert first == second
    assert (first.unresolved, first.touched) == (2, (UnresolvedUse("app.py", 4, "put", ("lib.A.put",)),))


@pytest.mark.parametrize(
    ("code", "unused"),
    [
        ("# import lib\nimport library\nlib = 1\n", ("lib",)),
        ("import os, lib\n", ()),
        ("from lib import absent\n", ()),
        ("__import__('lib.tools')\n", ()),
    ],
)
def test_a_package_is_unused_only_if_no_code_names_it(tmp_path, code, unused):
    assert analysis(tmp_path, {"app.py": code}, "a = 1\n", "b = 1\n").coverage.unused == unused


def test_reviews_come_in_the_order_of_their_risk_with_tests_last(tmp_path):
    old = "def a(): ...\ndef b(x=1): ...\ndef c(x=1): ...\n"
    new = "from warnings import deprecated\n@deprecated('')\ndef a(): ...\ndef b(x=2): ...\ndef c(): ...\n"
    code = "import lib\nlib.a()\nlib.b()\ntry:\n    lib.c(1)\nexcept Exception:\n    pass\n"
    found = analysis(tmp_path, {"tests/test_a.py": code, "z.py": code}, old, new).findings
    rules = ["refused-arguments", "changed-default", "deprecated"]
    assert [(f.file, f.rule) for f in found] == [(path, rule) for path in ("z.py", "tests/test_a.py") for rule in rules]
