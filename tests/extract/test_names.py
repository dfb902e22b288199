"""Each case is a prerequisite and a feature that applies cleanly without it."""

import pytest

from m2m.extract.model import CheckResult
from m2m.util.errors import Exit

GAP = "\n" + "# gap\n" * 4
START = {
    "src/pkg/__init__.py": "",
    "src/pkg/util.py": f"import os\n{GAP}def scale(x):\n    return x\n{GAP}# more\n{GAP}def last():\n    pass\n",
    "src/pkg/shape.py": f"class Shape:\n    def __init__(self):\n        self.size = 1\n{GAP}    # members\n",
    "src/pkg/app.py": (
        f"from pkg import util\nfrom pkg.shape import Shape\n# imports\n{GAP}# definitions\n{GAP}"
        f"def run(shape: Shape, thing):\n    # locals\n{GAP}    return 0\n{GAP}# end\n"
    ),
    "tests/conftest.py": "# fixtures\n",
    "tests/test_app.py": "# tests\n",
}
UTIL, SHAPE, APP = "src/pkg/util.py", "src/pkg/shape.py", "src/pkg/app.py"
HELPER = (UTIL, "# more", "def helper():\n    pass")
METHOD = (SHAPE, "# members", "def area(self):\n        pass")


def returns(expression):
    return APP, "return 0", f"return {expression}"


CASES = {
    "import": (HELPER, (APP, "# imports", "from pkg.util import helper")),
    "relative import in a function": (HELPER, (APP, "return 0", "from .util import helper")),
    "import in a test": (HELPER, ("tests/test_app.py", "# tests", "from pkg.util import helper")),
    "attribute of a module": (HELPER, returns("util.helper()")),
    "global": ((APP, "# definitions", "LIMIT = 3"), returns("LIMIT")),
    "imported library": ((APP, "# imports", "import json"), returns("json.dumps(1)")),
    "local": ((APP, "# locals", "total = 3"), returns("total")),
    "annotation": ((APP, "# definitions", "class Kind: ..."), (APP, "# end", "def new(kind: Kind): ...")),
    "annotation of a field": ((APP, "# definitions", "class Kind: ..."), (APP, "# end", "class New:\n    kind: Kind")),
    "method": (METHOD, returns("shape.area()")),
    "method of an untyped value": (METHOD, returns("thing.area()")),
    "inherited field": (
        (SHAPE, "self.size = 1", "self.size = self.depth = 1"),
        (APP, "# end", "class Box(Shape):\n    def get(self):\n        return self.depth"),
    ),
    "keyword": ((UTIL, "scale(x)", "scale(x, by=1)"), returns("util.scale(1, by=2)")),
    "position": ((SHAPE, "__init__(self)", "__init__(self, size=1)"), returns("Shape(2)")),
    "fixture": (
        ("tests/conftest.py", "# fixtures", "import pytest\n@pytest.fixture\ndef shape(): ..."),
        ("tests/test_app.py", "# tests", "def test_it(shape, tmp_path): ..."),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_commit_that_defines_a_name_comes_along(forks, case):
    repos = forks(START)
    needed = repos.edit("Needed", *CASES[case][0])
    repos.edit("Unrelated", UTIL, "def last():\n    pass", "def last():\n    return 'helper'")
    feature = repos.edit("Feature", *CASES[case][1])
    plan = repos.plan(feature)
    assert [pick.commit for pick in plan.commits] == [needed, feature]
    assert f"which {feature[:8]} uses in" in plan.commits[0].reason
    assert plan.undefined == ()


def test_a_chain_through_a_new_module_and_a_reexport(forks):
    repos = forks(START)
    module = repos.source.commit("Module", {"src/pkg/new.py": "def fresh(): ...\n"})
    export = repos.source.commit("Export", {"src/pkg/__init__.py": "from .new import fresh\n"})
    feature = repos.source.commit("Feature", {"src/pkg/use.py": "from pkg import fresh\n"})
    assert repos.planned(feature) == [module, export, feature]


def test_removing_an_import_needs_the_commit_that_stopped_using_it(forks):
    repos = forks(START | {UTIL: START[UTIL].replace("return x", "return os.sep")})
    unused = repos.edit("Stop using os", UTIL, "os.sep", "'/'")
    feature = repos.edit("Feature", UTIL, "import os", "import sys")
    assert repos.planned(feature) == [unused, feature]


@pytest.mark.parametrize("use", ["util.scale(1)", "[helper for helper in thing]", "'helper'", "thing.size", "os.area"])
def test_a_name_that_only_looks_alike_brings_nothing(forks, use):
    repos = forks(START | {APP: "import os\n" + START[APP]})
    repos.edit("Helper", *HELPER)
    repos.edit("Method", *METHOD)
    repos.edit("Another body", UTIL, "return x", "return 2 * x")
    feature = repos.edit("Feature", *returns(use))
    assert repos.planned(feature) == [feature]


@pytest.mark.parametrize(
    "code",
    [
        "import nn\nclass Layer(nn.Module):\n    def __init__(self):\n        super().__init__()\n",
        "class Layer:\n    class Key: ...\n    def get(self, key: Key): ...\n",
    ],
    ids=["member of a library", "nested class in a header"],
)
def test_a_name_that_is_there_is_not_undefined(forks, code):
    repos = forks(START)
    assert repos.plan(repos.source.commit("Feature", {"src/pkg/layer.py": code})).undefined == ()


def test_a_name_that_the_base_defines_itself_brings_nothing(forks):
    repos = forks(START)
    repos.edit("Helper", *HELPER)
    repos.edit("Own helper", UTIL, "def last()", "def helper()", repos.down)
    feature = repos.edit("Feature", *returns("util.helper()"))
    assert repos.planned(feature) == [feature]


def test_a_name_that_cannot_be_had_is_reported(forks):
    repos = forks(START)
    needed = repos.edit("Helper", *HELPER)
    repos.edit("Own removal", UTIL, "def last()", "def final()", repos.down)
    feature = repos.edit("Feature", *returns("util.helper(), util.last()"))
    plan = repos.plan(feature, exclude=[needed])
    assert [(each.name, each.defined_by) for each in plan.undefined] == [
        ("pkg.util.helper", needed),
        ("pkg.util.last", None),
    ]
    assert plan.exit_code is repos.build(feature, exclude=[needed]).exit_code is Exit.BROKEN


def test_a_file_that_cannot_be_parsed_is_named_and_carried(forks):
    repos = forks(START)
    built = repos.build(repos.source.commit("Feature", {"src/pkg/bad.py": "x = = (\n"}))
    assert [each.file for each in built.unread] == ["src/pkg/bad.py"]
    assert built.validation[1].result is CheckResult.NOT_RUN
