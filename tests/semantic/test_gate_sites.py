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


@pytest.mark.parametrize(
    ("condition", "true_on"),
    [
        ('lib.__version__ == "1.2.0"', ["1.2.0"]),
        ('lib_version in ("1.1.0", "1.2.0")', ["1.1.0", "1.2.0"]),
        ('lib.__version__.startswith("1.1.")', ["1.1.0"]),
        ('lib.__version__ >= "1.2"', ["1.2.0"]),  # Strings compare as strings.
        ('PARSED >= parse("1.2")', ["1.2.0", "1.10.0"]),
        ('Version("1.1") < Version(metadata.version("lib")) <= Version("1.2")', ["1.2.0"]),
        ("PARSED.minor > 2", ["1.10.0"]),
        ("lib.version_info[:2] != (1, 2)", ["1.1.0", "1.10.0"]),
        ("lib.__version_tuple__ < (1, 2)", ["1.1.0"]),
        ('tuple(map(int, lib_version.split(".")[:2])) > (1, 2)', ["1.10.0"]),
        ('tuple(int(n) for n in lib_version.split(".")) == (1, 2, 0)', ["1.2.0"]),
    ],
)
def test_comparisons(condition, true_on):
    (site,) = gates(f"x = {condition}\n")
    values = {version: site.check.value(version) for version in ("1.1.0", "1.2.0", "1.10.0")}
    assert values == {version: version in true_on for version in values}


def test_a_comparison_through_an_unknown_function_has_no_value():
    (site,) = gates('x = mine(lib.__version__) > mine("1.0")\n')
    assert (site.version, site.check.value("1.2.0")) == ("1.0", None)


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
