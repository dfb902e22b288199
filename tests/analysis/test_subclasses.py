from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.analysis.subclasses import upstream_subclasses
from m2m.semantic.inference.values import Class
from m2m.semantic.trees import Tree


def test_a_search_is_made_again_where_only_the_new_end_has_a_match():
    old = {"lib/__init__.py": b"class Base: ...\n", "lib/more.py": b""}
    new = old | {"lib/more.py": b"from lib import Base\nclass Child(Base): ...\n"}
    comparison = Comparison(AnalysisOptions(("lib",)), Tree.of_files({}), Tree.of_files(old), Tree.of_files(new), None)
    module = comparison.old.module("lib")
    base = Class(module.scope, module.outline.classes[0])
    assert [[each.name for each in upstream_subclasses(view, base)] for view in (comparison.old, comparison.new)] == [
        [],
        ["Child"],
    ]
