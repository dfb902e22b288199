import pytest

from m2m.config import Overrides, load_settings
from m2m.errors import InputError

SETTINGS = '[upstream]\nrepo = "../up"\npackages = ["lib"]\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_settings_are_read_however_they_were_saved(tmp_path, encoding):
    (tmp_path / "m2m.toml").write_bytes(SETTINGS.replace("\n", "\r\n").encode(encoding))
    assert load_settings(tmp_path).upstream.packages == ("lib",)


def test_pyproject_holds_the_same_settings(tmp_path):
    (tmp_path / "pyproject.toml").write_text(SETTINGS.replace("[upstream]", "[tool.m2m.upstream]"))
    assert load_settings(tmp_path).upstream.repo == "../up"


def test_options_override_the_file(tmp_path):
    (tmp_path / "m2m.toml").write_text(SETTINGS)
    settings = load_settings(tmp_path, Overrides(packages=("other",), gates=("is_version",)))
    assert (settings.upstream.packages, settings.gates.equals) == (("other",), ("is_version",))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[upstream]\npackage = []", "Did you mean `upstream.packages`?"),
        ("[relase]", "Did you mean `release`?"),
        ("[release]\nfiel = 'x'", "Did you mean `release.file`?"),
        ("[upstream]\npackages = 'lib'", "`upstream.packages` has a wrong value"),
        ("[upstream", "is not valid TOML"),
        ("version = 2", "format version 2"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, text, expected):
    (tmp_path / "m2m.toml").write_text(text)
    with pytest.raises(InputError) as caught:
        load_settings(tmp_path)
    assert expected in str(caught.value)
