"""Runs `tests/cases/*.md`, whose README gives the format, and the examples of the rule reference."""

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from m2m.analysis import engine
from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.analysis.triage import Resolution, Triage, all_checks
from m2m.semantic.trees import Tree
from m2m.util.progress import Step

FENCE = re.compile(r"^```python (old|new|both|downstream)(?: (\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
MARK = re.compile(r'# (break|review): (\w+) (\w+)(?: "([^"]*)")?')
ROOT = Path(__file__).parents[2]
MAIN = "lib/__init__.py"


@dataclass
class Example:
    title: str
    old: dict = field(default_factory=dict)
    new: dict = field(default_factory=dict)
    downstream: dict = field(default_factory=dict)

    @property
    def expected(self):
        lines = ((path, *each) for path, text in self.downstream.items() for each in enumerate(text.split("\n"), 1))
        return sorted((path, number, *mark) for path, number, line in lines for mark in MARK.findall(line))


def examples():
    for page in [*sorted((ROOT / "tests/cases").glob("[a-z]*.md")), ROOT / "docs/reference/rules.md"]:
        for section in re.split(r"^## ", page.read_text(), flags=re.MULTILINE)[1:]:
            example = Example(f"{page.stem}: {section.partition(chr(10))[0]}")
            for side, path, text in FENCE.findall(section):
                for name in ("old", "new") if side == "both" else (side,):
                    getattr(example, name)[path or ("plugin/app.py" if side == "downstream" else MAIN)] = text
            if example.downstream:
                yield example


EXAMPLES = list(examples())


def each(selected):
    return pytest.mark.parametrize("example", selected, ids=lambda example: example.title)


def findings(tmp_path, downstream, old, new):
    old, new = ({MAIN: ""} | side for side in (old, new))
    trees = [Tree.of_files({path: text.encode() for path, text in side.items()}) for side in (downstream, old, new)]
    comparison = Comparison(AnalysisOptions(("lib",), ("version_is",)), *trees, None)
    analysis = engine.run(comparison, sorted(downstream), tmp_path, Step())
    assert analysis.skipped == ()
    return analysis.findings


def assert_as_marked(example, found):
    places = sorted((f.file, f.line, f.severity.value, f.kind.value, f.use.value) for f in found)
    assert places == [mark[:5] for mark in example.expected], [f.message for f in found]
    for path, line, *_, words in example.expected:
        messages = [f.message for f in found if (f.file, f.line) == (path, line)]
        assert any(words in message for message in messages), messages


@each(EXAMPLES)
def test_the_findings_are_those_marked(example, tmp_path):
    assert_as_marked(example, findings(tmp_path, example.downstream, example.old, example.new))


@each(EXAMPLES)
def test_identical_versions_give_nothing(example, tmp_path):
    for side in (example.old, example.new):
        assert findings(tmp_path, example.downstream, side, side) == ()


@each(EXAMPLES)
def test_triage_loses_nothing(example, tmp_path, monkeypatch):
    def every_check(_, scope, site):
        return Resolution.CHECKED, tuple(check for check in all_checks() if check.site is type(site))

    monkeypatch.setattr(Triage, "select", every_check)
    assert_as_marked(example, findings(tmp_path, example.downstream, example.old, example.new))


def behind_a_re_export(text):
    definitions = (
        node for node in ast.parse(text).body if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
    )
    return {"lib/_core.py": text, MAIN: "".join(f"from ._core import {node.name}\n" for node in definitions)}


def is_plain(example):
    """One upstream file of classes and functions, which nothing patches."""
    text = "".join([*example.old.values(), *example.new.values(), *example.downstream.values()])
    special = re.search(
        r"^(lib\.)?\w+ = |^def __getattr__|globals\(|patch|TYPE_CHECKING|type \w+ =|def \w+\[", text, re.MULTILINE
    )
    return example.old.keys() == example.new.keys() == {MAIN} and not special


@each([example for example in EXAMPLES if is_plain(example)])
def test_a_re_export_changes_nothing(example, tmp_path):
    old, new = (behind_a_re_export(side[MAIN]) for side in (example.old, example.new))
    found = findings(tmp_path, example.downstream, old, new)
    assert sorted((f.file, f.line, f.severity.value) for f in found) == [mark[:3] for mark in example.expected]


def test_a_package_in_a_shared_namespace_is_reached_through_that(tmp_path):
    use = 'import space.lib\nif space.lib.__version__[0] == "1":\n    space.lib.early()\nspace.lib.early\n'
    use += "from space import lib\nlib.early()\n"
    versions = ('__version__ = "1.0"\ndef early(): ...\n', '__version__ = "2.0"\n')
    sides = [{"app.py": use}, *({"space/lib/__init__.py": text} for text in versions)]
    trees = [Tree.of_files({path: text.encode() for path, text in side.items()}) for side in sides]
    comparison = Comparison(AnalysisOptions(("space.lib",)), *trees, None)
    assert [finding.line for finding in engine.run(comparison, ["app.py"], tmp_path, Step()).findings] == [4, 6]
