"""Comments, docstrings and messages never decide a finding or a blame."""

import ast
import io
import re
import tokenize
from contextlib import suppress

import pytest

from tests.analysis.test_cases import EXAMPLES, MARK, Example, assert_as_marked, each, findings

GENERAL = """
globals()[name] = value; globals().update(names); sys.modules[__name__]; __all__.extend(more)
setattr(self, name, value); self.__dict__.update(state); locals(); self.forward(*args, **kwargs)
warnings.warn("deprecated", DeprecationWarning); pytest.importorskip("lib"); inspect.signature(f); dataclass(cls)
return a, b; return version; return cls(x); yield x; raise AttributeError; raise NotImplementedError (really):
"""
FOR_EACH_NAME = """\
global {0}; self.{0} = self.{0}(); super().{0}(); other.{0} = 1; hasattr(self, "{0}"); if name == "{0}": raise
from lib import {0}; class Heir({0}): def {0}(self)
"""


def decoy(*sides):
    """Text that looks like all that a rule could search for, and like the code of these sides."""
    code = MARK.sub("", "\n".join(text for side in sides for text in side.values()))
    names = sorted(set(re.findall(r"(?:def |class |import |\.)(\w+)", code)))
    text = GENERAL + code + "".join(FOR_EACH_NAME.format(name).replace("; ", "\n") for name in names)
    return re.sub(r'"""|\\', "", text)


def with_prose(source, prose):
    """The source with a comment after each line, and `prose` in docstrings, in comments and in a message."""
    lines, remarks = source.split("\n"), prose.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type in (tokenize.NEWLINE, tokenize.NL) and token.string:
            lines[token.start[0] - 1] += f"  # {remarks[token.start[0] % len(remarks)]}"
    with suppress(SyntaxError):  # Some cases are in the syntax of a newer Python.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                first = node.body[0]
                line = min(each.lineno for each in [first, *getattr(first, "decorator_list", ())]) - 1
                if line >= node.lineno and lines[line][: first.col_offset].isspace():
                    block = ['"""', *remarks, '"""', *(f"# {remark}" for remark in remarks)]
                    lines[line] = "".join(f"{' ' * first.col_offset}{each}\n" for each in block) + lines[line]
    return "\n".join([f'"""{prose}"""', *lines, *(f"# {remark}" for remark in remarks), f'print("""{prose}""")\n'])


def described(found):
    return sorted((f.file, f.symbol, f.severity, f.kind, f.use, f.message) for f in found)


@each(EXAMPLES)
def test_misleading_prose_changes_no_finding(example, tmp_path):
    def changed(side, *others):
        prose = decoy(*others)
        return {path: with_prose(text, prose) if path.endswith(".py") else text for path, text in side.items()}

    old, new, downstream = example.old, example.new, example.downstream
    noisy = Example("", changed(old, new), changed(new, old, downstream), changed(downstream, old, new))
    found = findings(tmp_path, noisy.downstream, noisy.old, noisy.new)
    assert_as_marked(noisy, found)
    assert described(found) == described(findings(tmp_path, downstream, old, new))


HOOK = "class Base:\n    def run(self):\n        {}\n    def hook(self): ...\n"
SIZE = "class Box:\n    def __init__(self):\n        {}\n"


@pytest.mark.parametrize(
    ("use", "before", "after", "comment"),
    [
        ("from lib import f\n", "def f(): ...\n", "X = 1\n", "# never write globals()[name] = value\n"),
        ("import lib\nlib.Box().size\n", SIZE.format("self.size = 1"), SIZE.format("pass"), "  # self.size = 1\n"),
        (
            "import lib\nclass Mine(lib.Base):\n    def hook(self): print()\n",
            HOOK.format("self.hook()"),
            HOOK.format("pass"),
            "  # self.hook() is gone\n",
        ),
    ],
    ids=["name", "attribute", "hook"],
)
def test_a_commit_that_only_edits_comments_is_never_blamed(upstream, downstream, analyze, use, before, after, comment):
    commented = after.rstrip("\n") + comment
    downstream.commit("Start", {"app.py": use})
    old = upstream.commit("Start", {"lib.py": before})
    upstream.commit("Comment (#1)", {"lib.py": before + comment})
    upstream.commit("Break (#2)", {"lib.py": commented})
    upstream.commit("Drop the comment (#3)", {"lib.py": after})
    assert [finding.pr for finding in analyze(old).findings if finding.severity == "break"] == [2]
    upstream.commit("Bring the comment back (#4)", {"lib.py": commented})
    analysis = analyze(old)
    assert [finding.pr for finding in analysis.findings if finding.severity == "break"] == [2]
    assert {change.pr for change in analysis.changes} <= {2}
