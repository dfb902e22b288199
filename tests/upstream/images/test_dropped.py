import textwrap

import pytest

from m2m.analysis.comparison import AnalysisOptions, Comparison
from m2m.analysis.dropped_packages import dropped_imports
from m2m.model.images import ImagePackage
from m2m.semantic.trees import Tree

PACKAGES = (
    ImagePackage("scipy", "1.14.0", None, ("scipy", "tests")),
    ImagePackage("protobuf", "5.0", None, ("google.protobuf",)),
    ImagePackage("numpy", "1.0", "2.0"),
)


def flagged(source, files=None, recipe=""):
    files = {"app.py": textwrap.dedent(source).lstrip("\n"), **(files or {})}
    tree = Tree.of_files({path: text.encode() for path, text in files.items()})
    upstream = Tree.of_files({"engine/__init__.py": b""})
    comparison = Comparison(AnalysisOptions(("engine",), ("version_is",)), tree, upstream, upstream, None)
    return sorted({(f.line, f.symbol, f.severity) for f in dropped_imports(PACKAGES, comparison, ["app.py"], recipe)})


def test_each_form_of_import_is_flagged_and_nothing_else():
    source = """
        import numpy, scipy.signal, scipy.fft
        import scipyx, google.auth, tests.helpers
        from google import protobuf
        from . import scipy
        def late():
            "import scipy"
            from scipy.io import wavfile
            return importlib.import_module("scipy")
        if version_is("1.0"):
            import scipy
    """
    assert flagged(source, {"tests/helpers.py": ""}) == [
        (1, "scipy", "break"),
        (3, "google.protobuf", "break"),
        (7, "scipy", "break"),
        (8, "scipy", "break"),
    ]


@pytest.mark.parametrize(
    ("source", "severity"),
    [
        ("try:\n  import scipy\nexcept (OSError, ImportError):\n  scipy = None", "review"),
        ("with contextlib.suppress(ImportError):\n  import scipy", "review"),
        ("if typing.TYPE_CHECKING:\n  import scipy", "review"),
        ("if find_spec('scipy'):\n  import scipy", "review"),
        ("import pytest\nscipy = pytest.importorskip('scipy')", "review"),
        ("try:\n  import scipy\nexcept KeyError:\n  pass", "break"),
        ("try:\n  import scipy\nexcept ImportError:\n  raise RuntimeError('install it')", "break"),
        ("if not TYPE_CHECKING:\n  import scipy", "break"),
        ("if importlib.util.find_spec('scipy') is not None:\n  import scipy", "review"),
    ],
)
def test_a_guarded_import_is_only_worth_a_look(source, severity):
    assert flagged(source) == [(2, "scipy", severity)]


@pytest.mark.parametrize(
    ("files", "recipe", "severity"),
    [
        ({}, 'RUN uv pip install --system \\\n  # audio\n  "SciPy>=1.14"\n', "review"),
        ({"requirements.txt": "scipy==1.14.0\n"}, "", "review"),
        ({"requirements/run.txt": "scipy\n"}, "RUN pip install -r requirements/run.txt\n", "review"),
        ({"pyproject.toml": "[project]\ndependencies = ['scipy>=1']"}, "", "review"),
        ({"docs/requirements.txt": "scipy\n", "pyproject.toml": "not toml"}, "", "break"),
        ({"requirements.txt": "# scipy\nscipy-stubs\n"}, "# RUN pip install scipy\nRUN pip uninstall scipy\n", "break"),
    ],
)
def test_asking_for_the_package_clears_the_break(files, recipe, severity):
    assert flagged("import scipy", files, recipe) == [(1, "scipy", severity)]
