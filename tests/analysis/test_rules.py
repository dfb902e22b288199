"""Rule ids, typed details and spans: what a finding holds besides its sentences."""

import importlib
import pkgutil
import re

import msgspec

import m2m.analysis
from m2m.analysis import engine
from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.analysis.draft import Details
from m2m.analysis.dropped_packages import dropped_imports
from m2m.analysis.rules.calls import RefusedArguments, ShiftedArgument
from m2m.model.findings import Finding
from m2m.model.images import ImagePackage
from m2m.semantic.trees import Tree
from m2m.util.progress import Step
from tests.analysis.test_cases import EXAMPLES, MAIN, ROOT, findings


def rules():
    for module in pkgutil.walk_packages(m2m.analysis.__path__, "m2m.analysis."):
        importlib.import_module(module.name)
    classes = [Details]
    for cls in classes:
        classes += cls.__subclasses__()
    return [cls for cls in classes if "rule" in vars(cls)]


def test_each_id_is_declared_once_and_has_a_section_in_the_reference():
    sections = re.findall(r"^### `(.*)`$", (ROOT / "docs/reference/rules.md").read_text(), re.MULTILINE)
    assert sorted(cls.rule for cls in rules()) == sorted(set(sections)) == sorted(sections)


def findings_outside_markdown(tmp_path, upstream, downstream, analyze):
    """Those of the rules that need a history, an image, a single lane or a packaging file."""
    code = "import yaml\nfrom lib import f, g\nf(1)\n"
    downstream.commit("Start", {"app.py": code, "requirements.txt": "numpy<2\n"})
    old = upstream.commit("Start", {"lib.py": "", "requirements.txt": "PyYAML\nnumpy\n"})
    upstream.commit("Other requirements", {"requirements.txt": "numpy>=2\n"})
    yield from analyze(old).findings
    own, lane = Tree.of_files({"app.py": code.encode()}), Tree.of_files({MAIN: b"def f(): ...\n"})
    comparison = Comparison(AnalysisOptions(("lib",), between_lanes=True), own, lane, lane, None)
    yield from engine.run(comparison, ["app.py"], tmp_path, Step()).findings
    own = Tree.of_files({"pyproject.toml": b'[project.entry-points."lib.plugins"]\nmine = "app:load"\n'})
    reader = Tree.of_files({MAIN: b'GROUP = "lib.plugins"\n'})
    yield from engine.run(Comparison(AnalysisOptions(("lib",)), own, reader, lane, None), [], tmp_path, Step()).findings
    yield from dropped_imports([ImagePackage("pyyaml", "6.0", None, ("yaml",))], comparison, ["app.py"], "")


def test_each_id_is_produced_by_a_case_and_its_details_survive_json(tmp_path, upstream, downstream, analyze):
    found = list(findings_outside_markdown(tmp_path, upstream, downstream, analyze))
    for example in (example for example in EXAMPLES if example.expected):
        found += findings(tmp_path, example.downstream, example.old, example.new)
    by_id = {cls.rule: cls for cls in rules()}
    assert {finding.rule for finding in found} == by_id.keys()
    for finding in found:
        stored = msgspec.json.decode(msgspec.json.encode(finding), type=Finding)
        assert {stored} == {finding}
        assert by_id[stored.rule].of(stored).change() == finding.change


def test_details_say_what_was_refused_and_that_it_came_in_a_dict(tmp_path):
    code = "from lib import f\ndef run(options):\n    f(**options)\nrun({'size': 1})\n"
    [found] = findings(tmp_path, {"app.py": code}, {MAIN: "def f(size=0): ...\n"}, {MAIN: "def f(): ...\n"})
    details = RefusedArguments.of(found)
    assert (found.line, found.raises, found.names) == (4, "TypeError", ("size",))
    assert (details.refusal.unexpected, details.signature.removed, details.via_dict) == (("size",), ("size",), "run")
    assert ShiftedArgument.of(found) is None


def test_a_finding_with_only_the_released_fields_has_no_rule_and_no_details():
    old = {"file": "a.py", "line": 1, "symbol": "lib.f", "kind": "signature", "use": "call", "severity": "break"}
    found = msgspec.convert(old | {"message": "gone"}, Finding)
    assert (found.rule, found.details, RefusedArguments.of(found)) == ("", {}, None)
    assert engine.in_order([found, found]) == (found,)


def test_the_span_is_the_text_of_the_use(tmp_path):
    lines = [
        "import lib",
        "from lib import f, gone as g",
        "x = 'é', f(), f(size=1)",
        "class C:",
        "    def short(self): return lib.gone",
    ]
    old, new = "def f(size=0): ...\ngone = 1\n", "def f(): ...\n"
    found = findings(tmp_path, {"app.py": "\n".join(lines)}, {MAIN: old}, {MAIN: new})
    assert [lines[f.line - 1][f.column - 1 : f.end_column - 1] for f in found] == ["gone as g", "f(size=1)", "gone"]
