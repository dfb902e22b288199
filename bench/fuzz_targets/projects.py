"""Targets for the files that other tools own: locks, settings and the pages of an index.

Most inputs start with a file's name and a NUL, since the name decides how a file is read.
"""

from collections.abc import Collection
from contextlib import suppress

from packaging.version import Version

from m2m.commands.deps.locks import label, locked_now, moves_between
from m2m.config.anchor import AnchorSettings
from m2m.config.tests import TestSettings
from m2m.project.lockfiles import locked_for, read_lock
from m2m.project.lockfiles.formats import FORMATS
from m2m.project.pins import Pin
from m2m.testrun.environments.needs import indexes, scripts, tox
from m2m.testrun.environments.needs.files import ProjectFiles
from m2m.testrun.environments.needs.find import find_needs
from m2m.testrun.environments.needs.versions import ProjectVersions
from m2m.upstream import index_pages as pages
from m2m.upstream.index import IndexClient
from m2m.upstream.index_pages import shown_url
from m2m.upstream.index_rules import IndexRules, PackageIndex
from m2m.upstream.remote_zip import member_names
from m2m.upstream.tool_indexes import with_tool_indexes
from m2m.util.errors import InputError, M2MError

from .base import OTHER_SHA, SHA, folder_with, target
from .texts import zip_of


def _named(data: bytes, names: Collection[str], default: str) -> tuple[str, bytes]:
    start, _, content = data.partition(b"\0")
    return (name, content) if (name := start.decode("latin-1")) in names else (default, data)


@target(
    'uv.lock\0version = 1\nrequires-python = ">=3.9"\n[[package]]\nname = "lib"\nversion = "1.0"\n'
    'source = { registry = "https://host/simple" }\nresolution-markers = ["python_version < \'3.10\'"]\n'
    f'[[package]]\nname = "b"\nsource.git = "https://host/b?subdirectory=c#{SHA}"\n'
    '[[package]]\nname = "c"\nsource.url = "https://host/c.whl"\n',
    'poetry.lock\0[[package]]\nname = "lib"\nversion = "1.0"\npython-versions = ">=3.8,<4"\n'
    'markers = {main = "extra == \'a\'"}\n[package.source]\ntype = "legacy"\nurl = "https://host"\n'
    '[[package]]\nname = "b"\nversion = "2"\nmarkers = "os_name ~= \'a\'"\n[package.source]\ntype = "git"\n'
    f'url = "git@host:b"\nreference = "main"\nresolved_reference = "{SHA}"\nsubdirectory = "c"\n'
    '[metadata]\nlock-version = "2.1"\n',
    'pdm.lock\0[metadata]\nlock_version = "4.5"\n[[package]]\nname = "lib"\nversion = "1"\nrequires_python = ">=3"\n'
    f'[[package]]\nname = "b"\ngit = "https://host/b"\nrevision = "{SHA}"\nmarker = "\'a\' in extras"\n',
    'pylock.toml\0lock-version = "1.0"\n[[packages]]\nname = "lib"\nversion = "1"\nindex = "https://host"\n'
    f'[[packages]]\nname = "b"\n[packages.vcs]\ntype = "git"\nurl = "https://host/b"\ncommit-id = "{SHA}"\n'
    '[[packages]]\nname = "c"\nmarker = "\'a\' in dependency_groups"\narchive.url = "https://host/c.zip"\n',
    'poetry.lock\0[[package]]\nname = "a"\nversion = "1"\nsource = {type = "legacy", url = 1}',
    'pdm.lock\0[[package]]\nname = "b"\ngit = "https://host/b"\nrevision = 1',
    'Pipfile.lock\0{"_meta": {"pipfile-spec": 6, "sources": [{"name": "a", "url": "https://host"}]}, "default": '
    '{"lib": {"version": "==1.0", "index": "a", "markers": "os_name == \'a\'"}, "c": {"file": "https://host/c"}}, '
    f'"develop": {{"b": {{"git": "https://host/b", "ref": "{SHA}"}}}}}}',
    "#    uv pip compile a.in -o 'b.txt'\nlib[a]==1.0 ; python_version<'4' \\\n  --hash=sha256:1 # via b\n-r a.txt\n"
    f"-e git+https://host/b@{SHA}#egg=b&subdirectory=c\nc===2.*\n",
)
def locks(data: bytes) -> None:
    """Every kind of lock, as `m2m deps` and an anchor read it."""
    name, content = _named(data, FORMATS, "requirements.txt")
    with suppress(InputError):
        assert isinstance(Pin("anchor", AnchorSettings(file=name), names=("b", "lib")).parse(content), str)
    try:
        lock = read_lock(name, content)
    except InputError:
        return
    for each in lock.packages:
        assert all(isinstance(text, str) for text in (each.name, each.url, each.commit, each.index, each.marker))
        label(each)
    assert locked_for([lock], {"python_version": "3.12"}).keys() <= locked_now([lock]).keys()
    assert not moves_between([lock], [lock])


@target(
    "requirements.txt\0# lib==0.1\nLib[a] == 1.0 ; os_name == 'a'\r\nlib-extra==3\n",
    f"requirements.txt\0lib @ git+https://host/lib.git@{SHA}\n-e git+ssh://git@host/a@{SHA}#egg=lib\n",
    b"requirements.txt\0" + "lib==1.0 \\\n --hash=sha256:1\n".encode("utf-16"),
    'pyproject.toml\0[project]\ndependencies = ["lib (==1.0)"]\n[tool.poetry.dependencies]\nlib = {version = "1.0"}\n',
    f'Pipfile\0[packages]\n"lib" = {{git = "https://host/a", ref = "{SHA}"}}\n',
    "setup.py\0setup(install_requires=['lib===v1.0'])\n",
)
def requirement_pins(data: bytes) -> None:
    """A version or commit that was written is the one that is read, and writing it again changes nothing."""
    name, content = _named(data, ("requirements.txt", "pyproject.toml", "Pipfile", "setup.py"), "constraints.txt")
    pin = Pin("anchor", AnchorSettings(file=name), names=("lib",))
    try:
        value = OTHER_SHA if len(pin.parse(content)) == len(SHA) else "2.5"
        written = pin.rewrite(name, [""], content, value)
    except InputError:
        return
    assert pin.parse(written).removeprefix("v") == value
    assert pin.rewrite(name, [""], written, value) == written


class _OnePage(IndexClient):
    """A client whose every page is `page`, and that asks no server."""

    page = b""

    def _links(self, page: str, absent: tuple[int, ...]) -> list[pages.Link]:
        if self.page.startswith(b"{"):
            return pages.json_links(self.page, page)
        return pages.html_links(self.page.decode(errors="replace"), page)


@target(
    '{"files": [{"filename": "lib-1.0-cp39-abi3-any.whl", "url": "../a", "hashes": {"sha256": "1"}, "size": 1, '
    '"requires-python": ">=3.8.*,<4", "yanked": "why", "upload-time": "2026-01-02T03:04:05.6Z"}, '
    '{"filename": "lib-1!2.0rc1+a.tar.gz", "url": "//[::1]:5/b", "upload-time": "0001-01-01"}]}',
    '<a href="/lib-1.0-1-py2.py3-none-linux_x86_64.whl#md5=1" data-requires-python="&gt;=3" data-yanked '
    'data-upload-time="2026-01-02">a</a><a href="file:///lib-2.zip">',
    zip_of({"lib/é.py": b"a = 1"}),
)
def index_pages(data: bytes) -> None:
    """From a page to the file to download, and the end of a wheel to its listing."""
    member_names(lambda length: (data[-length:], len(data)))
    rules = IndexRules(indexes=(PackageIndex("https://user:secret@host/simple", default=True),))
    with _OnePage(rules, "3.12") as client:
        client.page = data
        try:
            for release in client.releases("lib")[:3]:
                link = client.find_file("lib", release.version)
                assert not link.url.lower().startswith("file:") and "user:secret" not in shown_url(link.url)
        except M2MError as error:
            assert "user:secret" not in str(error) or b"secret" in data


@target(
    'pyproject.toml\0[tool.uv]\nindex-strategy = "first-index"\nfind-links = ["~/a"]\nno-index = false\n'
    '[tool.uv.pip]\nindex-url = "https://[::1]:5/a"\nextra-index-url = ["b"]\n'
    '[[tool.uv.index]]\nname = "a"\nurl = "https://u:p@host/a"\nexplicit = true\nignore-error-codes = [403]\n'
    '[tool.uv.sources]\nlib = [{ index = "a", marker = "python_version > \'3\'" }]\n',
    'pyproject.toml\0[[tool.poetry.source]]\nname = "a"\nurl = "https://$U@host/a"\npriority = "supplemental"\n'
    '[tool.poetry.group.b.dependencies]\nlib = {source = "a"}\n[[tool.pdm.source]]\nname = "c"\nurl = "file:///c"\n',
    'Pipfile\0[[source]]\nname = "a"\nurl = "https://host/a"\n[packages]\nlib = {index = "a"}\n',
    'uv.toml\0[[index]]\nurl = "a"\nformat = "flat"\ndefault = true\n',
    f"[global]\nfind-links = {'a' * 300}",
    "[global]\nfind-links = file://[/a",
    "requirements.txt\0-i https://host/a\n--extra-index-url=https://host/b\n",
    "[global]\nindex-url = https://host/a\nno-index = no\n[install]\nfind-links =\n  a\n  file:///b\n"
    "extra_index_url: https://host/c\n",
)
def index_settings(data: bytes) -> None:
    """The indexes that uv, pip, Poetry, PDM and Pipenv are told to use."""
    name, content = _named(data, ("pyproject.toml", "uv.toml", "Pipfile", "requirements.txt"), "pip.conf")
    with folder_with({name: content}) as root, suppress(InputError):
        variables = {"HOME": str(root), "PIP_CONFIG_FILE": str(root / "pip.conf"), "UV_INDEX_A_PASSWORD": "secret"}
        rules = with_tool_indexes(IndexRules.read(root, variables), root)
        assert rules.fingerprint and not any("\0" in value for value in rules.uv_variables.values())
        rules.uv_arguments("lib")
        for index in rules.places_for("lib", "3.12"):
            shown_url(rules.address(index))


_NEEDS = ("pyproject.toml", "tox.toml", "setup.cfg", "setup.py", "noxfile.py", "Pipfile", "requirements-test.txt")
_WORKFLOW = ".github/workflows/test.yml"


@target(
    "[tox]\nenvlist = py3{9-12}-{a,b}, docs\n[base]\ndeps = c\n[testenv]\nextras = test\ndeps =\n  a,!b: d>=1 \\\n <2\n"
    "  {[base]deps}\n  -r{toxinidir}/tox.ini\nsetenv = A = {env:B:c}\ncommands = pytest {posargs:t}\n"
    "[pytest]\naddopts = --cov 'a b'\n",
    'tox.toml\0[env_run_base]\ndeps = ["a"]\ncommands = [["pytest", {default = ["t"]}]]\nset_env = {A = "b"}\n',
    'pyproject.toml\0[project]\nname = "p"\ndependencies = ["a"]\noptional-dependencies.test = ["b"]\n'
    '[dependency-groups]\ntest = ["c", {include-group = "d"}]\nd = ["e"]\n[tool.uv]\ndefault-groups = "all"\n'
    'workspace.members = ["a/*"]\n[tool.pytest.ini_options]\naddopts = "-n2"\nrequired_plugins = ["f"]\n',
    'pyproject.toml\0[tool.poetry.group.test.dependencies]\na = "^0.1"\n'
    'b = [{version = "~1.2", python = ">=3.8", extras = ["c"], source = "s"}, {git = "g", tag = "1"}]\n'
    '[[tool.poetry.source]]\nname = "s"\nurl = "https://host"\n[tool.pdm.dev-dependencies]\ntest = ["-e a"]\n',
    'pyproject.toml\0[tool.hatch.envs.test]\ntemplate = "a"\nfeatures = ["b"]\n'
    '[tool.hatch.envs.a]\ndependencies = ["c"]',
    'Pipfile\0[packages]\na = "*"\n[dev-packages]\nb = {path = "c", editable = true}\n',
    'pyproject.toml\0tool.uv.workspace.members = ["", "/a", "**a"]',
    "setup.cfg\0[options]\ntests_require =\n  a\n[tool:pytest]\nasyncio_mode = auto\n",
    "setup.py\0A = ['a']\nsetup(tests_require=A + ['b'])\n",
    "noxfile.py\0def tests(session):\n    session.install('-e', '.[a]', '-r', 'b.txt', 'c>1')\n",
    "requirements-test.txt\0a[b]==1 ; os_name == 'c'\n-c requirements-test.txt\ngit+https://host/d#egg=d\n",
    f"{_WORKFLOW}\0jobs:\n  a:\n    - run: pip install -ra.txt 'b>1' ${{{{ c }}}}\n    - run: uv run pytest",
)
def declared_needs(data: bytes) -> None:
    """What a project says that its tests need, wherever it says so."""
    if b".." in data:
        return  # A glob would search the machine.
    name, content = _named(data, (*_NEEDS, _WORKFLOW), "tox.ini")
    with folder_with({name: content}) as root, suppress(M2MError):
        files = ProjectFiles(root)
        files.declarations([])
        tox.tox_commands(files), list(scripts.workflow_commands(files)), list(map(Version, tox.tox_pythons(files)))
        for needs in find_needs(files, TestSettings(), "3.12", None):
            assert all(isinstance(line, str) for line in needs.lines)
            indexes.index_arguments(files, needs, ["b"], root / "pins")
            ProjectVersions.read(files, needs.lines, {})
