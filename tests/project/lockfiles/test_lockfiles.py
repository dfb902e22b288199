import json

import pytest

from m2m.project.lockfiles import LockFileError, find_locks, locked_for, read_lock
from m2m.project.lockfiles.requirements_file import expand_includes

SHA = "a1" * 20
GIT = "https://h.invalid/tool.git"
LOCKS = {
    "uv.lock": f"""
        version = 1
        [[package]]
        name = "app"
        source = {{ editable = "." }}
        [[package]]
        name = "the-lib"
        version = "1.0"
        source = {{ registry = "https://i.invalid/simple" }}
        resolution-markers = ["python_full_version < '3.10'"]
        [[package]]
        name = "the-lib"
        version = "2.0"
        source = {{ registry = "https://i.invalid/simple" }}
        resolution-markers = ["python_full_version == '3.10.*'", "python_full_version >= '3.11'"]
        [[package]]
        name = "tool"
        version = "3"
        source = {{ git = "{GIT}?subdirectory=py&branch=main#{SHA}" }}
    """,
    "poetry.lock": f"""
        metadata.lock-version = "2.1"
        package = [
            {{ name = "app", version = "1", source = {{ type = "directory", url = "app" }} }},
            {{ name = "The_Lib", version = "2.0", python-versions = ">=3.10,<4" }},
            {{ name = "The_Lib", version = "1.0", markers = {{ main = "python_version < '3.10'" }} }},
            {{ name = "tool", version = "3", source.type = "git", source.url = "{GIT}", \
               source.resolved_reference = "{SHA}", source.subdirectory = "py" }},
        ]
    """,
    "pdm.lock": f"""
        metadata.lock_version = "4.5.0"
        package = [
            {{ name = "app", version = "1", path = "./app" }},
            {{ name = "the-lib", version = "1.0", marker = "python_version < '3.10'" }},
            {{ name = "the-lib", version = "2.0", requires_python = ">=3.10" }},
            {{ name = "the-lib", version = "2.0", requires_python = ">=3.10", extras = ["web"] }},
            {{ name = "tool", version = "3", git = "{GIT}", ref = "main", revision = "{SHA}", subdirectory = "py" }},
        ]
    """,
    "pylock.dev.toml": f"""
        lock-version = "1.0"
        packages = [
            {{ name = "app", directory.path = "." }},
            {{ name = "the-lib", version = "1.0", marker = "python_version < '3.10'" }},
            {{ name = "the-lib", version = "2.0", marker = "python_version >= '3.10'" }},
            {{ name = "tool", vcs = {{ type = "git", url = "{GIT}", commit-id = "{SHA}", subdirectory = "py" }} }},
        ]
    """,
    "Pipfile.lock": json.dumps(
        {
            "_meta": {"pipfile-spec": 6},
            "default": {"app": {"path": "."}, "the-lib": {"version": "==1.0", "markers": "python_version < '3.10'"}},
            "develop": {
                "the-lib": {"version": "==2.0", "markers": "python_version >= '3.10'"},
                "tool": {"git": GIT, "ref": SHA, "subdirectory": "py"},
            },
        }
    ),
    "requirements/dev.txt": f"""
        -e .
        loose>=1
        series==1.*
        The.Lib[web] == 1.0 ; python_version < '3.10' \\
            --hash=sha256:00 \\
            --hash=sha256:11
            # via app
        the_lib==2.0; python_version >= '3.10'  # newest
        -e git+{GIT}@{SHA}#egg=tool&subdirectory=py
    """,
}


def python(version):
    return {"python_version": version, "python_full_version": f"{version}.0"}


@pytest.mark.parametrize("path", LOCKS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_every_format_gives_the_same_packages(path, encoding, newline):
    lock = read_lock(path, LOCKS[path].replace("\n", newline).encode(encoding))
    old, new = locked_for([lock], python("3.9")), locked_for([lock], python("3.12"))
    assert sorted(old) == sorted(new) == ["the-lib", "tool"]
    assert (str(old["the-lib"].version), str(new["the-lib"].version)) == ("1.0", "2.0")
    assert (new["tool"].url, new["tool"].commit) == (f"git+{GIT}@{SHA}#subdirectory=py", SHA)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("uv.lock", "version = 2", "uv.lock has format 2, and this m2m reads up to 1"),
        ("poetry.lock", "metadata.lock-version = '3.0'", "has format 3.0"),
        ("pdm.lock", "metadata.lock_version = '5.0.0'", "has format 5.0.0"),
        ("pylock.toml", "lock-version = '2.0'", "has format 2.0"),
        ("Pipfile.lock", '{"_meta": {"pipfile-spec": 7}}', "has format 7"),
        ("uv.lock", "<<<<<<< HEAD\nversion = 1", "(?s)at line 1.*uv lock"),
        ("poetry.lock", "[[package]]\nname = 'a'", "an entry lacks 'version'"),
        ("pdm.lock", "package = [{ name = 'a', version = 'one' }]", "Invalid version"),
        ("pylock.toml", "packages = 3", "pylock.toml is damaged"),
        ("Pipfile.lock", "[1", "Pipfile.lock is damaged"),
        ("requirements.txt", "<<<<<<< HEAD\na==1\n=======\na==2\n>>>>>>> main", "merge conflict"),
    ],
)
def test_a_newer_or_damaged_lock_is_refused(path, text, expected):
    with pytest.raises(LockFileError, match=expected):
        read_lock(path, text.encode())


def test_a_pin_with_options_of_its_own_is_locked():
    lock = read_lock("requirements.txt", b'a==1 --config-settings x=y\nb==2 ; os_name != "x" \\\n  -C k=v\n--pre\n')
    assert [(each.name, str(each.version)) for each in lock.packages] == [("a", "1"), ("b", "2")]


def test_a_tools_lock_counts_before_pips_files():
    paths = ["requirements/dev.txt", "docs/requirements.txt", "requirements.txt", "LICENSE.txt", "pdm.lock", "uv.lock"]
    assert find_locks(paths) == ["uv.lock", "pdm.lock", "requirements.txt", "requirements/dev.txt"]
    locks = [read_lock("a.txt", b"a==1"), read_lock("b.txt", b"a==2\nb==2")]
    assert {name: str(each.version) for name, each in locked_for(locks, {}).items()} == {"a": "1", "b": "2"}


def test_included_files_are_followed_once_from_their_own_folder():
    files = {"r/test.txt": b"-rbase.txt\n--constraint=../c.txt\n-r gone.txt", "r/base.txt": b"a\n-r test.txt"}
    lines = expand_includes(["-r r/test.txt", "b"], {**files, "c.txt": b"a<2"}.get)
    assert [(line.text, line.is_constraint) for line in lines] == [
        ("a", False),
        ("a<2", True),
        ("-r r/gone.txt", False),
        ("b", False),
    ]
