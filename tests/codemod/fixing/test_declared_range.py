"""Reading and raising the project's requirement on the upstream."""

import pytest
from packaging.version import Version

from m2m.codemod.editing.edits import Edits
from m2m.codemod.editing.source_file import UnsafeEdit
from m2m.codemod.fixing.declared_range import DeclaredRange
from m2m.commands.fix import fix
from m2m.project import Project
from m2m.semantic.requirements import read_requirements
from m2m.semantic.trees import Tree
from tests.support.gates import SETTINGS

RAISED = [
    ("requirements.txt", "my-lib-extra>=1\r\nMy_Lib[x] {}; os_name=='nt'  # why\r\n", ">= 1.0, <2", ">=2.1"),
    ("requirements.txt", "my-lib{}\n", "", ">=2.1"),
    ("pyproject.toml", '[project]\nkeywords = ["my-lib"]\ndependencies = [\n  "my-lib{}",\n]\n', "", ">=2.1"),
    ("pyproject.toml", '[project]\ndependencies = ["my-lib{}"]\n', ">=1,!=1.2,!=2.3,<3", ">=2.1,!=2.3,<3"),
    ("pyproject.toml", '[tool.poetry.dependencies]\nmy-lib = "{}"\n', "^1.0", "^2.1"),
    ("pyproject.toml", '[tool.poetry.dependencies]\nmy-lib = {{ version = "{}" }}\n', ">=1.0", ">=2.1"),
    ("setup.cfg", "[options]\ninstall_requires =\n    my-lib{}\n", "~=1.0", ">=2.1"),
    ("setup.py", "setup(install_requires=['my-lib ({})'])\n", ">=1.0", ">=2.1"),
]


def raised(path, text):
    files = {path: text.encode()}
    edits = Edits(Tree.of_files(files))
    DeclaredRange("my-lib", tuple(read_requirements(files).declared["my-lib"])).raise_minimum(edits, Version("2.1"))
    return edits[path].data.decode()


@pytest.mark.parametrize(("path", "text", "before", "after"), RAISED)
def test_only_the_specifier_changes(path, text, before, after):
    assert raised(path, text.format(before)) == text.format(after)


def test_a_requirement_that_cannot_be_found_in_the_text_is_refused():
    with pytest.raises(UnsafeEdit, match="cannot rewrite"):
        raised("setup.py", 'setup(install_requires=["my-" "lib>=1.0"])\n')


def test_the_first_release_with_the_change_is_the_boundary(upstream, downstream):
    def release(version, parameter):
        code = f'__version__ = "{version}"\ndef load({parameter}=1):\n    return {parameter} * 2\n'
        commit = upstream.commit(version, {"lib/__init__.py": code})
        upstream.git("tag", f"v{version}")
        return commit

    anchor = release("1.0", "size")
    release("1.2", "length")
    release("1.5", "length")
    files = {"m2m.toml": SETTINGS.partition("[gates]")[0], "anchor": anchor, "app.py": "import lib\nlib.load(size=3)\n"}
    downstream.commit("Start", {**files, "requirements.txt": "lib>=1.0\n"})

    kept = fix(Project.open(downstream.path), dry_run=True)
    assert "+if _LIB_VERSION < (1, 2):\n" in kept.diff
    assert "--raise-minimum" in kept.notices[0]

    report = fix(Project.open(downstream.path), raise_minimum=True)
    assert downstream.read("app.py") == "import lib\nlib.load(length=3)\n"
    assert (downstream.read("requirements.txt"), report.edited) == ("lib>=1.2\n", ("app.py", "requirements.txt"))
