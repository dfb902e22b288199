import pytest

from m2m.semantic.gates.sites import GateForm, find_gates

IMPORTS = """\
import lib, other
from importlib import metadata
from lib import __version__ as lib_version
from packaging.version import Version, parse
PARSED = Version(lib.__version__)
"""


def gates(code):
    return find_gates((IMPORTS + code).encode(), ["pkg.utils.on"], ["lib"])


def test_a_call_has_its_line_scope_and_version():
    (site,) = gates("class A:\n    def f(self):\n        on('0.9')\n        return not utils.on('1.0')\n")
    assert (site.line, site.scope, site.version, site.text) == (9, "A.f", "1.0", 'utils.on("1.0")')


def test_a_comparison_names_its_version_whatever_reads_it():
    found = gates('x = mine(lib.__version__) > mine("1.0")\ny = PARSED.release[:2] == (1, 2)\n')
    assert [(site.form, site.version) for site in found] == [(GateForm.COMPARISON, "1.0"), (GateForm.COMPARISON, "1.2")]


def test_probes_name_what_they_ask_for():
    found = gates('if hasattr(lib.A, "b"): ...\ntry:\n    from lib.m import n\nexcept (OSError, ImportError): ...\n')
    assert [(site.form, site.symbols) for site in found] == [
        (GateForm.PROBE, ("lib.A.b",)),
        (GateForm.PROBE, ("lib.m.n",)),
    ]


@pytest.mark.parametrize(
    "code",
    [
        'x = other.__version__ == "1.0"',
        "x = lib.__version__ is None",
        'if hasattr(other, "a"): ...',
        'assert hasattr(lib, "a")',
        "try:\n    import lib\nexcept ImportError: ...",
        "x = \"on('1.0')\"  # on('1.0')",
    ],
)
def test_what_is_no_gate(code):
    assert gates(code) == []


def test_a_file_without_a_sign_of_a_gate_is_not_parsed():
    assert find_gates(b"def broken(", ["version_is"], ["lib"]) == []
