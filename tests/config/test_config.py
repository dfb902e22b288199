import pytest

from m2m.config import Overrides, load_settings
from m2m.util.errors import InputError

SETTINGS = '[upstream]\nrepo = "../up"\npackages = ["lib"]\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_settings_are_read_however_they_were_saved(tmp_path, encoding):
    (tmp_path / "m2m.toml").write_bytes(SETTINGS.replace("\n", "\r\n").encode(encoding))
    assert load_settings(tmp_path).upstream.packages == ("lib",)


def test_pyproject_holds_the_same_settings(tmp_path):
    (tmp_path / "pyproject.toml").write_text(SETTINGS.replace("[upstream]", "[tool.m2m.upstream]"))
    assert load_settings(tmp_path).upstream.repo == "../up"


def test_settings_in_both_files_are_refused(tmp_path):
    (tmp_path / "m2m.toml").write_text(SETTINGS)
    (tmp_path / "pyproject.toml").write_text("[tool.m2more]\nnot TOML")
    assert load_settings(tmp_path).upstream.repo == "../up"
    (tmp_path / "pyproject.toml").write_text("[tool.m2m.tests]\n")
    with pytest.raises(InputError, match="Keep one"):
        load_settings(tmp_path)


def test_stray_spaces_go_except_where_they_may_be_meant(tmp_path):
    text = r"""
        anchor = { file = ' ci\pin ', pattern = ' (\w+) ' }
        tests = { paths = [" tests "], args = ["-k", " a "], env = { file = ' /a\b ' } }
    """
    (tmp_path / "m2m.toml").write_text(text)
    settings = load_settings(tmp_path)
    assert (settings.anchor.file, settings.tests.paths) == ("ci/pin", ("tests",))
    assert (settings.anchor.pattern, settings.tests.args[1]) == (r" (\w+) ", " a ")
    assert settings.tests.env == {"file": r" /a\b "}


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
        ("[upstream]\npackages = 'lib'", 'Write it as a list, such as ["a", "b"]'),
        ("[tests]\ntimeout = '60'", "Write it as a number, without quotes."),
        ("repo = 'x'", "Did you mean `upstream.repo` or `github.repo`?"),
        ("[state]\ntimeout = 1", "Did you mean `tests.timeout` or `fix.timeout`?"),
        ("[cache]\nMax-GB = 1", "Did you mean `cache.max_gb`?"),
        ("[state]\nzzz = 1", "The known keys are: dir."),
        ("[tool.m2m.upstream]", "drop `tool.m2m.`"),
        ("[upstream", "is not valid TOML"),
        ("[upstream]\nrepo\xa0= 'x'", "Correct that line: \"repo\\xa0= 'x'\""),
        ('[tests.env]\nA = "\\u0000"', "`tests.env.A` holds a null character"),
        ("[anchor]\nfile = '/etc/pin'", "anchor.file = '/etc/pin' is an absolute path"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("[" + "a." * 2000 + "a]", "unknown key `a`", id="deep tables"),
        ("version = 2", "format version 2"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, text, expected):
    (tmp_path / "m2m.toml").write_text(text)
    with pytest.raises(InputError) as caught:
        load_settings(tmp_path)
    assert expected in str(caught.value)
