import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2m.config.anchor import AnchorSettings, PinLocation
from m2m.project.pins import Pin
from m2m.util import files
from m2m.util.errors import InputError

OLD, NEW = "a1" * 20, "b2" * 20


def anchor(file="pin", pattern="", copies=()):
    return Pin("anchor", AnchorSettings(file, pattern, tuple(PinLocation(*copy) for copy in copies)))


def contents(root):
    return {path.name: path.read_bytes() for path in root.iterdir()}


@pytest.mark.parametrize(
    ("file", "pattern", "text"),
    [
        ("pin", "", "@@"),
        ("pin", "", f"# was {OLD}\n\n  @@  # verified\n\n"),
        ("ci.yml", r"commit: (\w+)", f"# commit: {OLD}\na:\n  commit: @@  # commit: {OLD}\nb:\n  commit: @@\n"),
        ("ci.yml", r"^.*commit: (.+)$", f"  # commit: {OLD}\r\ncommit: @@ \r\n"),
        ("ci.yml", r"# lib: (\w+)", "uses: lib  # lib: @@\n"),
        ("pyproject.toml", r'rev = "(\w+)"', 'lib = { note = "see #1 # 2", rev = "@@" }\n'),
        ("Dockerfile", r"^ARG LIB=(\S+)", "FROM scratch\nARG LIB=@@\n"),
        ("requirements.txt", r"lib\.git@(\w+)#egg", "git+https://example.invalid/lib.git@@@#egg=lib\n"),
        ("Jenkinsfile", r"lib = '(\w+)'", f"// lib = '{OLD}'\nlib = '@@'\n"),
        ("README.md", r"lib at (\w+)", f"# Works with lib at @@\n<!--\nlib at {OLD}\n-->\n"),
    ],
)
def test_only_the_value_changes(tmp_path, file, pattern, text):
    def holding(value):
        return value.join(text.rsplit("@@")).encode()

    (tmp_path / file).write_bytes(holding(OLD))
    assert anchor(file, pattern).read(tmp_path) == OLD
    assert anchor(file, pattern).move(tmp_path, NEW) == (file,)
    assert contents(tmp_path) == {file: holding(NEW)}
    assert anchor(file, pattern).move(tmp_path, NEW) == ()


other_lines = st.lists(
    st.text(st.characters(codec="utf-8", exclude_categories=["Cc"], exclude_characters="=\ufeff"))
    | st.sampled_from([f"# pin={OLD}", f"x: 1  # pin={OLD}", f"other {OLD}", ""]),
    max_size=5,
)


@given(
    before=other_lines,
    after=other_lines,
    ends=st.lists(st.sampled_from(["\n", "\r\n"]), min_size=12, max_size=12),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-be"]),
    value=st.from_regex(r"[a-z][\w:@/.-]{0,70}", fullmatch=True),
)
def test_a_rewrite_equals_the_file_saved_with_the_new_value(before, after, ends, encoding, value):
    def saved(pinned):
        lines = ["\ufefftop" if encoding.endswith("-be") else "top", *before, f"pin= {pinned} ", *after]
        return "".join(line + end for line, end in zip(lines, ends, strict=False)).encode(encoding)

    pinned = anchor("pin.yml", r"pin=(.+)$")
    assert pinned.rewrite("pin.yml", [r"pin=(.+)$"], saved(OLD), value) == saved(value)
    assert pinned.parse(saved(value)) == value


def test_copies_follow_in_their_own_spelling(tmp_path):
    files = {"tag": "v1.0\n", "Dockerfile": "ARG T=v1.0\n", "Dockerfile.arm": "ARG T=v0.9\n", "req": "lib==1.0\nx@v1.0"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    copies = [("Dockerfile*", r"T=(\S+)"), ("req", r"lib==(\S+)"), ("req", r"x@(\S+)")]
    assert anchor("tag", copies=copies).move(tmp_path, "2.0") == tuple(sorted(files))
    assert contents(tmp_path) == {
        "tag": b"v2.0\n",
        "Dockerfile": b"ARG T=v2.0\n",
        "Dockerfile.arm": b"ARG T=v2.0\n",
        "req": b"lib==2.0\nx@v2.0",
    }


@pytest.mark.parametrize(
    ("pinned", "expected"),
    [
        (anchor(""), "`anchor.file` is not set"),
        (anchor("absent"), "Cannot read the anchor file absent"),
        (anchor("../pin"), "outside the repository"),
        (anchor("empty"), "is empty"),
        (anchor("two"), "more than one word"),
        (anchor("two", r"=(\w+)"), "different values"),
        (anchor("two", r"z=(\w+)"), "finds no value"),
        (anchor("two", r"x=\w+"), "has 0 groups"),
        (anchor("two", r"x=(\w+"), "is not valid"),
        (anchor("two", r"x=(\d+)"), "would not find it again"),
        (anchor(copies=[("copy",), ("absent*",)]), "no file matches"),
        (anchor(copies=[("copy",), ("../*",)]), "outside the repository"),
        (anchor(copies=[("copy",), ("two", r"z=(\w+)")]), "finds no value"),
    ],
)
def test_a_refusal_changes_nothing(tmp_path, pinned, expected):
    for name, text in {"pin": OLD, "copy": OLD, "empty": " \n# none\n", "two": "x=1\ny=2\n"}.items():
        (tmp_path / name).write_text(text)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=expected):
        pinned.move(tmp_path, NEW)
    assert contents(tmp_path) == before


def test_a_failed_write_undoes_the_others(tmp_path, monkeypatch):
    for name in ("copy", "pin"):
        (tmp_path / name).write_text(OLD)
    write = files.write_atomic

    def full_disk(path, data):
        if path.name == "pin":
            raise OSError("No space left on device")
        write(path, data)

    monkeypatch.setattr(files, "write_atomic", full_disk)
    with pytest.raises(OSError, match="No space"):
        anchor(copies=[("copy",)]).move(tmp_path, NEW)
    assert contents(tmp_path) == {"copy": OLD.encode(), "pin": OLD.encode()}


def test_a_move_finishes_one_that_was_killed(tmp_path):
    for name, text in {"copy": "c3" * 20, "pin": OLD, ".m2m-0123.tmp": "c3"}.items():
        (tmp_path / name).write_text(text)
    anchor(copies=[("copy",)]).move(tmp_path, NEW)
    assert contents(tmp_path) == {"copy": NEW.encode(), "pin": NEW.encode()}


def test_a_glob_may_match_files_without_the_value_but_a_named_file_must_hold_it(tmp_path):
    for name, text in {"pin": OLD, "a.yml": f"lib: {OLD}\n", "b.yml": "other: 1\n", "c.yml": f"# lib: {OLD}\n"}.items():
        (tmp_path / name).write_text(text)
    for copy in [("b.yml", r"lib: (\w+)"), ("*.yml", r"typo: (\w+)")]:
        with pytest.raises(InputError, match="finds no value"):
            anchor(copies=[copy]).move(tmp_path, NEW)
    assert anchor(copies=[("*.yml", r"lib: (\w+)")]).move(tmp_path, NEW) == ("a.yml", "pin")
