import codecs
import re
from pathlib import Path

import pytest

from tests.support.gates import clean, retire_files

CASES = re.findall(r"## (.*)\n\n```diff\n((?s:.*?))```", Path(__file__).with_name("retire_cases.md").read_text())


def side(diff, other):
    return "".join(f"{line[1:]}\n" for line in diff.splitlines() if not line.startswith(other))


@pytest.mark.parametrize("diff", [diff for _, diff in CASES], ids=[title for title, _ in CASES])
def test_case(diff):
    result, files = retire_files({"a.py": side(diff, "+").encode()})
    after = side(diff, "-")
    assert files["a.py"].decode() == after
    marks = {n: line.partition("# left: ")[2] for n, line in enumerate(after.splitlines(), 1) if "# left: " in line}
    assert [spot.line for spot in result.left] == list(marks)
    assert all(marks[spot.line] in spot.reason for spot in result.left)
    assert retire_files(files)[0].files == ()


@pytest.mark.parametrize(
    ("start", "encoding", "end"),
    [(codecs.BOM_UTF8, "utf-8", "\r\n"), (b"# coding: latin-1\n", "latin-1", "\n"), (b"", "utf-8", "\r")],
)
def test_a_file_keeps_its_encoding_and_line_ends(start, encoding, end):
    def saved(text):
        return start + text.replace("\n", end).encode(encoding)

    _, files = retire_files({"a.py": saved('if x:\n\tif "é" and not on("1.0"):\n\t\ty = "é"\nz = 1')})
    assert files["a.py"] == saved('if x:\n\tif "é":\n\t\ty = "é"\nz = 1')


def test_an_alias_is_followed_through_other_modules():
    _, files = retire_files(
        {
            "src/pkg/compat.py": 'from .utils import on\n\nIS_OLD = on("1.0")\nOTHER = 1\n',
            "src/pkg/__init__.py": "from .compat import IS_OLD as OLD\n\nx = 1 if OLD else 2\n",
            "src/pkg/user.py": "from pkg import OLD, compat\n\ny = 1 if OLD or compat.IS_OLD else 2\n",
        }
    )
    assert list(files.values()) == [b"x = 2\n", b"OTHER = 1\n", b"y = 2\n"]


def test_an_alias_stays_for_a_star_import_and_is_not_inlined_under_a_mock():
    result, files = retire_files(
        {
            "pkg/a.py": 'OLD = on("1.0")\nx = 1 if OLD else 2\n',
            "pkg/b.py": 'OLD = on("1.0")\nx = 1 if OLD else 2\n',
            "tests/test.py": 'from pkg.a import *\n\nprint(OLD)\npatch("pkg.b.OLD", True)\n',
        }
    )
    assert files["pkg/a.py"] == b"OLD = False\nx = 2\n"
    assert files["pkg/b.py"] == b"OLD = False\nx = 1 if OLD else 2\n"
    assert [spot.reason for spot in result.leftovers] == ["`OLD` is now always False"] * 2


def test_an_import_that_another_module_relies_on_stays():
    gated = 'from lib import helper\n\nx = helper if on("1.0") else 2\n'
    _, files = retire_files({"pkg/a.py": gated, "pkg/b.py": "from pkg.a import helper\n"})
    assert files["pkg/a.py"] == b"from lib import helper\n\nx = 2\n"


def test_a_gate_that_tests_switch_is_left():
    test = 'import pkg.a as module\n\nmonkeypatch.setattr(module, "on", lambda version: True)\n'
    result, _ = retire_files({"pkg/a.py": 'from .utils import on\n\nx = 1 if on("1.0") else 2\n', "test_a.py": test})
    assert result.files == ()
    assert [(spot.file, spot.line) for spot in result.left] == [("pkg/a.py", 3)]
    assert "test_a.py:3 replaces `on`" in result.left[0].reason


def test_stale_comments_and_modules_without_an_importer_are_named():
    gated = """
        # Not needed after 1.0.
        if on("1.0"):
            import pkg.old_patch
            import pkg.shared
        # Since 1.0.1.
        run()
    """
    others = {"pkg/old_patch.py": "", "pkg/shared.py": "", "pkg/user.py": "from . import shared\n"}
    result, files = retire_files({"pkg/__init__.py": gated, **others})
    assert files["pkg/__init__.py"].decode() == clean("# Not needed after 1.0.\n# Since 1.0.1.\nrun()\n")
    assert [(spot.file, spot.line) for spot in result.leftovers] == [("pkg/__init__.py", 1), ("pkg/old_patch.py", 1)]


def test_a_file_that_cannot_be_parsed_is_named_and_the_rest_goes_on():
    result, files = retire_files({"a.py": 'if on("1.0")\n', "b.py": 'x = 1 if on("1.0") else 2\n'})
    assert [skipped.file for skipped in result.skipped] == ["a.py"]
    assert files["b.py"] == b"x = 2\n"


def test_conditions_that_became_constant_are_named():
    gated = """
        needs_new = pytest.mark.skipif(on("1.0"), reason="new")
        always = pytest.mark.skipif(True, reason="written so")

        def is_new():
            return not on("1.0")
    """
    result, _ = retire_files({"a.py": gated})
    assert [(spot.line, spot.reason) for spot in result.leftovers] == [
        (1, "this is now always False"),
        (5, "this is now always True"),
    ]


def test_an_import_stays_unless_loading_its_module_is_known_to_do_nothing():
    gated = """
        import json
        import third_party
        from pkg import chained, constants, decorated, registers

        x = (json, third_party, chained, constants, decorated, registers) if on("1.0") else 2
    """
    modules = {
        "pkg/chained.py": "from . import registers\n",
        "pkg/constants.py": "import re\n\nWORD = re.compile('a')\n\n\ndef f():\n    import third_party\n",
        "pkg/decorated.py": "def hook(f): ...\n\n\n@hook\ndef f(): ...\n",
        "pkg/registers.py": "import sys\n\nsys.meta_path.append(1)\n",
    }
    result, files = retire_files({"a.py": gated, **modules})
    assert files["a.py"] == b"import third_party\nfrom pkg import chained, decorated, registers\n\nx = 2\n"
    listed = [(spot.line, spot.text) for spot in result.leftovers if "may have effects" in spot.reason]
    assert listed == [(1, "third_party"), (2, "chained"), (2, "decorated"), (2, "registers")]
