import libcst as cst
import pytest

from m2m.codemod.editing.imports import ImportSpec, with_import


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "from pkg import on"),
        ("# Licence.\n\ndef f(): ...\n", "# Licence.\n\nfrom pkg import on\n\n\ndef f(): ...\n"),
        ('"""Doc."""\n\nx = 1\n', '"""Doc."""\n\nfrom pkg import on\n\nx = 1\n'),
        (
            "import os\r\n\r\nx = on\r\nimport late\r\n",
            "import os\r\n\r\nfrom pkg import on\r\n\r\nx = on\r\nimport late\r\n",
        ),
        ("from pkg import a, z  # note\n", "from pkg import a, on, z  # note\n"),
        ("from pkg import (\n    a,  # note\n)\n", "from pkg import (\n    a,  # note\n    on,\n)\n"),
        ("from pkg import (\n    z,\n)\n", "from pkg import (\n    on,\n    z,\n)\n"),
        ("from pkg import on as other\n", "from pkg import on as other\nfrom pkg import on\n"),
        ("import os\n\nfrom pkg.z import z\n", "import os\n\nfrom pkg import on\nfrom pkg.z import z\n"),
        ("from pkg import a\nfrom pkg import on\n", "from pkg import a\nfrom pkg import on\n"),
        ("from pkg import *\n", "from pkg import *\nfrom pkg import on\n"),
    ],
)
def test_an_import_is_added_once_in_the_files_own_layout(before, after):
    module, new = cst.parse_module(before), ImportSpec("pkg", "on")
    once = with_import(module.body, new)
    assert module.with_changes(body=once).code == after
    assert with_import(once, new) == once
