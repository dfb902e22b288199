"""The index rules, with real uv as the authority: m2m must read the file that uv installs."""

import base64
import io
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from packaging.version import Version
from uv import find_uv_bin

from m2m.upstream import archives, index_pages
from m2m.upstream import index as index_module
from m2m.upstream.index import IndexClient
from m2m.upstream.index_rules import IndexRules
from m2m.util.errors import InputError, M2MError, RunError
from m2m.util.progress import Step
from tests.support.index import running_index, sdist, wheel

ONE = Version("1.0")


def built(origin, name="lib", version="1.0", tag="py3-none-any"):
    """A wheel that can be installed, and that says where it came from."""
    info = f"{name}-{version}.dist-info"
    return f"{name}-{version}-{tag}.whl", wheel(
        {
            f"{name}.py": origin,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
            f"{info}/RECORD": "",
        }
    )


@pytest.fixture(scope="module")
def indexes():
    with ExitStack() as stack:
        found = {name: stack.enter_context(running_index()) for name in ("public", "a", "b", "old", "empty", "locked")}
        for name in ("public", "a", "b", "locked"):
            found[name].add(*built(name))
        found["old"].add(*built("old", version="0.9"))
        found["locked"].authorization = "Basic " + base64.b64encode(b"me:p@ss/word").decode()
        yield found


@pytest.fixture
def variables(tmp_path):
    """An environment with none of this machine's index settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "UV_"))}
    folders = {"HOME": "home", "XDG_CONFIG_HOME": "user", "XDG_CONFIG_DIRS": "system", "UV_CACHE_DIR": "uv"}
    return kept | {name: str(tmp_path / folder) for name, folder in folders.items()} | {"PIP_CONFIG_FILE": os.devnull}


def read_by_m2m(rules, python=""):
    file = io.BytesIO()
    with IndexClient(rules, python) as client:
        client.download(client.find_file("Lib", ONE), file, Step())
    return zipfile.ZipFile(file).read("lib.py").decode()


def installed_by_uv(root, variables, *arguments):
    target = root / "target"
    command = [find_uv_bin(), "pip", "install", "--no-deps", "--python", sys.executable, "--target", target]
    done = subprocess.run([*command, *arguments], cwd=root, env=variables, capture_output=True, text=True)
    return None if done.returncode else (target / "lib.py").read_text()


def table(name, *lines):
    return "\n".join(["[[tool.uv.index]]", f'name = "my-{name}"', f'url = "{{{name}}}"', *lines, ""])


PUBLIC = table("public", "default = true")
PIN = '[tool.uv.sources]\nLib = {{ index = "my-b" }}\n'
MARKED = """[tool.uv.sources]
lib = [{{ index = "my-a", marker = "python_version < '3'" }}, {{ index = "my-b", marker = "python_version >= '3'" }}]
"""
LOGIN = {"UV_INDEX_MY_LOCKED_USERNAME": "me", "UV_INDEX_MY_LOCKED_PASSWORD": "p@ss/word"}
# The project's pyproject.toml, other files and variables, and where lib 1.0 comes from.
CASES = {
    "in order": (PUBLIC + table("empty") + table("b") + table("a"), {}, "b"),
    "first index only": (table("old") + PUBLIC, {}, None),
    "another strategy": ('index-strategy = "unsafe-first-match"\n' + table("old") + PUBLIC, {}, "public"),
    "explicit": (table("a", "explicit = true") + PUBLIC, {}, "public"),
    "explicit default": (table("a", "explicit = true", "default = true"), {}, None),
    "pinned": (table("a") + table("b", "explicit = true") + PUBLIC + PIN, {}, "b"),
    "pinned beside find-links": ('find-links = ["wheels"]\n' + table("b") + PUBLIC + PIN, {}, "b"),
    "pinned by marker": (table("a", "explicit = true") + table("b", "explicit = true") + PUBLIC + MARKED, {}, "b"),
    "find-links": ('find-links = ["wheels"]\n' + table("empty", "default = true"), {}, "folder"),
    "find-links and an index": ('find-links = ["wheels"]\n' + PUBLIC, {}, "folder"),
    "flat": ('[[tool.uv.index]]\nurl = "wheels"\nformat = "flat"\n' + PUBLIC, {}, "folder"),
    "no-index": ("no-index = true\n" + PUBLIC, {}, None),
    "login": (table("locked") + PUBLIC, LOGIN, "locked"),
    "no login": (table("locked") + PUBLIC, {}, None),
    "ignored status": (table("locked", "ignore-error-codes = [401]") + PUBLIC, {}, "public"),
    "variable first": (table("a") + PUBLIC, {"UV_INDEX": "{b}"}, "b"),
    "default variable": (PUBLIC, {"UV_DEFAULT_INDEX": "{a}"}, "a"),
    "old default variable": (PUBLIC, {"UV_INDEX_URL": "{a}"}, "a"),
    "old extra variable": (table("a") + PUBLIC, {"UV_EXTRA_INDEX_URL": "{b}"}, "b"),
    "old extra key": ('extra-index-url = ["{b}"]\n' + PUBLIC, {"user/uv/uv.toml": '[[index]]\nurl = "{a}"'}, "a"),
    "old default key": ('index-url = "{b}"\n' + PUBLIC, {}, "public"),
    "uv pip table": ('index-url = "{a}"\n[tool.uv.pip]\nindex-url = "{b}"', {}, "b"),
    "uv.toml": ('index-url = "{a}"', {"project/uv.toml": 'index-url = "{b}"'}, "b"),
    "user's file": (PUBLIC, {"user/uv/uv.toml": '[[index]]\nurl = "{a}"'}, "a"),
    "system's file": ("", {"system/uv/uv.toml": 'index-url = "{a}"'}, "a"),
    "no config": (table("a"), {"UV_NO_CONFIG": "1", "UV_INDEX_URL": "{public}"}, "public"),
    "pip's variable": ('index-url = "{a}"', {"PIP_INDEX_URL": "{b}"}, "b"),
    "pip's folder": (PUBLIC, {"PIP_FIND_LINKS": "gone wheels", "PIP_NO_INDEX": "1"}, "folder"),
    "pip's extra": (PUBLIC, {"PIP_EXTRA_INDEX_URL": "{old} {a}"}, "a"),
    "pip's extra beside uv's": (table("a") + PUBLIC, {"PIP_EXTRA_INDEX_URL": "{old}"}, None),
    "pip.conf's extra": (PUBLIC, {"user/pip/pip.conf": "[global]\nextra-index-url =\n {old}\n {b}"}, "b"),
    "uv's extra before pip.conf's": (
        table("a") + PUBLIC,
        {"user/pip/pip.conf": "[global]\nextra-index-url = {b}"},
        "a",
    ),
    "pip.conf": ("", {"user/pip/pip.conf": "[install]\nindex_url = {b}\n[global]\nindex-url = {a}"}, "b"),
    "uv before pip.conf": (PUBLIC, {"user/pip/pip.conf": "[global]\nindex-url = {b}"}, "public"),
}


@pytest.mark.parametrize("case", CASES)
def test_m2m_reads_the_file_that_uv_installs(indexes, variables, tmp_path, case):
    settings, others, expected = CASES[case]
    root, urls = tmp_path / "project", {name: index.url for name, index in indexes.items()}
    project = '[project]\nname = "down"\nversion = "1"\ndependencies = ["lib==1.0"]\n[tool.uv]\n'
    for name, text in {"project/pyproject.toml": project + settings, **others}.items():
        if "/" in name:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text.format(**urls))
        else:
            variables[name] = text.format(**urls)
    if "pip.conf" in case:
        del variables["PIP_CONFIG_FILE"]
    filename, data = built("folder")
    (root / "wheels").mkdir()
    (root / "wheels" / filename).write_bytes(data)

    rules = IndexRules.read(root, variables)
    variables |= rules.uv_variables
    assert installed_by_uv(root, variables, *rules.uv_arguments(), "-r", "pyproject.toml") == expected
    if expected is None:
        with pytest.raises(M2MError):
            read_by_m2m(rules)
    else:
        assert read_by_m2m(rules) == expected
    if rules.pinned("lib") and not rules.find_links:
        assert installed_by_uv(root, variables, *rules.uv_arguments("lib"), "--reinstall", "lib==1.0") == expected


@pytest.fixture(params=["html", "json"])
def index(request):
    with running_index() as index:
        index.json = request.param == "json"
        yield index


@pytest.fixture
def rules(index, variables, tmp_path):
    return IndexRules.read(tmp_path, variables | {"UV_DEFAULT_INDEX": index.url})


def test_files_are_chosen_by_the_lane_s_python(index, rules):
    index.add(*built("2", tag="py2-none-any"))
    index.add(*built("new", tag="py3-none-any"), requires_python=">=3.13.1,<3.14")
    index.add(*built("3.10 only", tag="cp310-cp310-win32"))
    index.add(*built("3.11 and later", tag="cp311-abi3-win32"))
    expected = {"3.10": "3.10 only", "3.12": "3.11 and later", "3.13.0": "3.11 and later", "3.13": "new", "3.14": "new"}
    assert {python: read_by_m2m(rules, python) for python in expected} == expected
    with pytest.raises(InputError, match=r"no file for Python 3\.9"):
        read_by_m2m(rules, "3.9")


def test_with_no_python_named_a_newer_python_s_release_can_still_be_read(index, rules):
    index.add(*built("2", tag="py2-none-any"))
    index.add(*built("a future one"), requires_python=">=3.99")
    assert read_by_m2m(rules) == "a future one"


def test_a_local_version_matches_its_release(index, rules):
    index.add(*built("cpu", version="1.0+cpu"))
    assert read_by_m2m(rules) == "cpu"


def test_releases_are_listed_in_order_without_yanked_ones(index, rules):
    for version in ("1.10", "2.0rc1", "1.2"):
        index.add(*built("", version=version))
    index.add("lib-0.9.tar.gz", sdist("lib-0.9", {}))
    index.add(*built("withdrawn"), yanked="broken")
    with IndexClient(rules) as client:
        assert [*map(str, client.versions("lib"))] == ["0.9", "1.2", "1.10"]
        everything = client.versions("lib", prereleases=True, yanked=True)
        assert [*map(str, everything)] == ["0.9", "1.0", "1.2", "1.10", "2.0rc1"]
        assert client.find_file("lib", ONE).yanked
        assert index.requests == ["/simple/lib/"]
        with pytest.raises(InputError, match="No package other was found"):
            client.versions("other")


def test_threads_share_a_client(index, rules):
    names = [f"lib{number}" for number in range(4)]
    for name in names:
        index.add(*built("", name))
    with IndexClient(rules) as client, ThreadPoolExecutor(4) as pool:
        links = pool.map(lambda name: client.find_file(name, ONE), names)
        assert [link.filename for link in links] == list(index.files)


def test_a_download_past_the_limit_is_refused(index, rules, monkeypatch):
    monkeypatch.setattr(index_module, "MAX_DOWNLOAD", 10)
    index.add(*built(""))
    with pytest.raises(RunError, match="larger than the limit"):
        read_by_m2m(rules)


def test_a_page_past_the_limit_is_refused(index, rules, monkeypatch):
    monkeypatch.setattr(index_pages, "MAX_PAGE_BYTES", 10)
    index.add(*built(""))
    with pytest.raises(RunError, match="simple/lib/ is larger than the limit"):
        read_by_m2m(rules)


@pytest.mark.parametrize(("limit", "value"), [("MAX_MEMBERS", 1), ("MAX_UNPACKED", 1000), ("MAX_HEADER", 100)])
def test_an_archive_past_a_limit_is_refused(monkeypatch, limit, value):
    data = sdist("lib-1.0", {"a.py": "", "b" * 200: ""})
    assert len(archives.read_archive(io.BytesIO(data), "lib-1.0.tar.gz", bool)) == 2
    monkeypatch.setattr(archives, limit, value)
    with pytest.raises(RunError, match="past the limit"):
        archives.read_archive(io.BytesIO(data), "lib-1.0.tar.gz", bool)


def test_a_login_shows_in_no_error_and_no_cache_key(indexes, variables, tmp_path):
    variables |= {"UV_DEFAULT_INDEX": f"my-locked={indexes['locked'].url}", **LOGIN}
    wrong = IndexRules.read(tmp_path, variables | {"UV_INDEX_MY_LOCKED_PASSWORD": "hunter2"})
    with pytest.raises(RunError, match=r"(?s)HTTP 401.*UV_INDEX_<NAME>_PASSWORD") as caught:
        read_by_m2m(wrong)
    assert "hunter2" not in f"{caught.value} {wrong!r}"
    in_url = ({"UV_DEFAULT_INDEX": indexes["a"].url.replace("//", f"//me:{word}@")} for word in ("one", "two"))
    assert len({IndexRules.read(tmp_path, variables | each).fingerprint for each in in_url}) == 1


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("uv.toml", "find-links = 3", "find-links"),
        ("uv.toml", "index-url = 'https://me:hunter2[@x'", "not the address"),
        ("pip.conf", "index-url = http://me:hunter2@x", "pip.conf"),
        ("uv.toml", "index-url\xa0= 'https://me:hunter2@x'", "line 1, column 10"),
        ("pyproject.toml", "[[tool.uv.index]\nurl = 'https://me:hunter2@x'", "not valid TOML"),
        ("pip.conf", '[global]\nindex-url = "https://me:hunter2@x"', "no quotes"),
        ("pip.conf", "[global]\ncert = \0", "pip.conf"),
    ],
)
def test_broken_settings_are_named(variables, tmp_path, file, text, said):
    (tmp_path / file).write_text(text)
    with pytest.raises(InputError, match=said) as caught:
        IndexRules.read(tmp_path, variables | {"PIP_CONFIG_FILE": str(tmp_path / "pip.conf")})
    assert "hunter2" not in str(caught.value)
