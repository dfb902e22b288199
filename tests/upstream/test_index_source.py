"""`--upstream pypi:NAME`, against an index on loopback."""

import pytest
from packaging.version import Version

from m2m import api
from m2m.project import Project
from m2m.upstream import archives
from m2m.util.errors import InputError, RunError
from tests.support.index import running_index, sdist, serve_index, wheel
from tests.support.packages import publish
from tests.support.repos import call_m2m

APP = "from gears import first, second\n"
BOTH, SECOND = "def first(): ...\ndef second(): ...\n", "def second(): ...\n"


@pytest.fixture
def index(monkeypatch):
    with serve_index(monkeypatch) as index:
        yield index


@pytest.fixture
def app(downstream):
    downstream.commit("Start", {"app.py": APP})
    return downstream


def release(index, version, source, **more):
    publish(index, "motor", version, {"gears/__init__.py": source, "tests/__init__.py": ""}, **more)


def analyze(app, old="1.0", new=None, name="motor"):
    return api.analyze(app.path, upstream=f"pypi:{name}", old=old, new=new)


def causes(report):
    return {finding.symbol: finding.version for finding in report.breaks}


def downloads(index):
    return {path.split("-")[1] for path in index.requests if path.startswith("/files/")}


def test_each_finding_names_its_first_release_and_few_are_read(index, app):
    for patch in range(32):
        release(index, f"1.0.{patch}", BOTH if patch < 11 else SECOND)
    release(index, "2.0", "")
    report = analyze(app, name="Motor")
    assert causes(report) == {"gears.first": "1.0.11", "gears.second": "2.0"}
    assert (report.range.old, report.range.new, report.range.commits) == ("1.0.0", "2.0", 32)
    assert {each.commit for each in (*report.findings, *report.changes)} == {None}
    assert len(downloads(index)) <= 8
    index.requests.clear()
    assert analyze(app).findings == report.findings
    assert index.requests == ["/simple/motor/"]


def test_yanked_releases_and_pre_releases_count_only_when_asked_for(index, app):
    for version, source in {"1.0": BOTH, "1.1": SECOND, "2.0rc1": SECOND, "2.0": SECOND, "2.1": "", "3b1": ""}.items():
        release(index, version, source)
    for version in ("1.1", "2.1"):
        index.details[f"motor-{version}-py3-none-any.whl"]["yanked"] = True
    assert causes(analyze(app)) == {"gears.first": "2.0"}
    assert causes(analyze(app, new="3b1"))["gears.second"] == "3b1"
    assert "motor 2.1 was yanked by its authors." in analyze(app, new="v2.1.0").notices
    assert not analyze(app, old="3b1").moves
    app.write({"m2m.toml": '[upstream]\nrepo = "pypi:motor"\nprereleases = true\n'})
    assert causes(analyze(app)) == {"gears.first": "2.0rc1", "gears.second": "3b1"}


def test_safe_stops_before_the_first_release_that_breaks(index, app):
    for version, source in {"1.0": BOTH, "1.1": BOTH, "1.2": SECOND, "2.0": ""}.items():
        release(index, version, source)
    report = analyze(app, new="safe")
    assert (report.range.new, report.blocker.version, report.blocker.commit) == ("1.1", "1.2", None)


@pytest.mark.parametrize("settings", ['repo = "pypi:motor"\ngit = "../upstream"', 'repo = "../upstream"'])
def test_with_its_repository_the_commit_and_pull_request_are_named(index, app, upstream, settings):
    release(index, "1.0", BOTH)
    release(index, "2.0", SECOND)
    upstream.commit("Start", {"src/gears/__init__.py": BOTH})
    upstream.git("tag", "v1.0.0")
    guilty = upstream.commit("Drop first (#7)", {"src/gears/__init__.py": SECOND})
    upstream.commit("Release", {"README": ""})
    app.write({"m2m.toml": f'[upstream]\n{settings}\nweb = "https://example.com/acme/motor"\n'})
    untagged = analyze(app)
    assert causes(untagged) == {"gears.first": "2.0"}
    assert untagged.notices == ("No commit is named. The upstream's repository has no tag for 2.0.",)
    upstream.git("tag", "motor-2.0")
    (finding,) = analyze(app).findings
    assert (finding.version, finding.commit, finding.pr) == ("2.0", guilty, 7)


def test_a_source_archive_is_read_and_never_built(index, app, tmp_path):
    setup = f"open({str(tmp_path / 'built')!r}, 'w')"
    files = {"setup.py": setup, "src/gears/__init__.py": BOTH, "docs/conf.py": "", "tests/__init__.py": ""}
    index.add("motor-1.0.tar.gz", sdist("motor-1.0", files))
    release(index, "2.0", SECOND)
    assert causes(analyze(app)) == {"gears.first": "2.0"}
    assert not (tmp_path / "built").exists()


def test_a_namespace_package_owns_only_its_part(index, downstream):
    publish(index, "motor", "1.0", {"acme/gears/__init__.py": BOTH, "acme/gears/_c.py": ""})
    publish(index, "motor", "2.0", {"acme/gears/__init__.py": SECOND, "acme/gears/_c.abi3.so": ""})
    downstream.write({"app.py": "import acme.other\nimport acme.gears._c\nfrom acme.gears import first\n"})
    assert causes(analyze(downstream)) == {"acme.gears.first": "2.0"}


def test_a_requirement_that_a_release_drops_is_found(index, downstream):
    release(index, "1.0", BOTH, requires=["oil>=1", 'soap; extra == "clean"'])
    release(index, "1.1", BOTH)
    release(index, "1.2", BOTH)
    downstream.write({"app.py": "import oil\nimport soap\n"})
    assert [(each.symbol, each.version) for each in analyze(downstream).findings] == [("oil", "1.1")]


def test_a_release_in_between_that_cannot_be_read_is_said(index, app):
    for version, source in {"1.0": BOTH, "1.1": SECOND, "1.2": SECOND}.items():
        release(index, version, source)
    index.hashes["motor-1.1-py3-none-any.whl"] = "0" * 64
    report = analyze(app)
    assert causes(report) == {"gears.first": "1.2"}
    assert "may be older" in report.notices[0]
    assert "does not match the hash" in report.notices[0]


@pytest.mark.parametrize(
    ("name", "new", "error", "says"),
    [
        ("nothing", "2.0", InputError, "No package nothing was found"),
        ("motor==2.0", "2.0", InputError, "Write it as pypi:NAME"),
        ("motor", "1.5", InputError, "no release 1.5 of motor.\nThe nearest that it has: 1.0 and 2.0"),
        ("motor", "main", InputError, "'main' is not a version"),
        ("motor", "2.0", InputError, "motor 2.0 has no Python source"),
        ("motor", "3.0", RunError, "does not match the hash"),
        ("motor", "4.0", RunError, "leads outside it"),
        ("motor", "5.0", RunError, "larger than the limit"),
        ("motor", "6.0", RunError, "is damaged"),
    ],
)
def test_bad_input_is_named(index, app, monkeypatch, name, new, error, says):
    monkeypatch.setattr(archives, "MAX_SOURCE", 1000)
    release(index, "1.0", BOTH)
    publish(index, "motor", "2.0", {"gears.abi3.so": ""})
    release(index, "3.0", BOTH)
    index.hashes["motor-3.0-py3-none-any.whl"] = "0" * 64
    index.add("motor-4.0-py3-none-any.whl", wheel({"../gears.py": ""}))
    release(index, "5.0", "#" * 2000)
    index.add("motor-6.0-py3-none-any.whl", b"not a zip")
    with pytest.raises(error, match=says):
        analyze(app, new=new, name=name)


def test_a_login_is_used_and_never_shown(index, app, monkeypatch, capfd):
    release(index, "1.0", BOTH)
    release(index, "2.0", SECOND)
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("://", "://user:hunter2@"))
    arguments = ["analyze", "--upstream", "pypi:motor", "--from", "1.0"]
    index.authorization = "Basic other"
    refused = call_m2m(app.path, arguments, monkeypatch, capfd)
    index.authorization = "Basic dXNlcjpodW50ZXIy"
    done = call_m2m(app.path, arguments, monkeypatch, capfd)
    assert (refused.code, done.code) == (3, 1)
    assert "HTTP 401" in refused.stderr
    assert "motor 1.0..2.0: 1 release\n\nRelease 2.0\n" in done.stdout
    assert "hunter2" not in refused.stderr + done.stderr + done.stdout


@pytest.mark.parametrize("ranges", [True, False])
def test_import_names_need_only_the_end_of_a_wheel(index, app, ranges):
    index.ranges = ranges
    files = {f"gears/{'x' * 200}{number}.py": "" for number in range(700)}
    publish(index, "motor", "1.0", {"gears/__init__.py": "", "_fast.abi3.so": "", "tests/a.py": "", **files})
    project = Project.open(app.path)
    assert project.releases.import_names("motor", Version("1.0")) == ("_fast", "gears")
    assert any(project.cache.glob("releases/*.source.*")) != ranges
    index.requests.clear()
    assert Project.open(app.path).releases.import_names("motor", Version("1.0")) == ("_fast", "gears")
    assert not index.requests


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pyproject.toml", '[[tool.poetry.source]]\nname = "own"\nurl = "URL"\npriority = "supplemental"'),
        ("pyproject.toml", '[[tool.pdm.source]]\nname = "own"\nurl = "URL"'),
        ("Pipfile", 'source = [{name = "a"}, {name = "own", url = "URL"}]\n[packages.motor]\nindex = "own"'),
        ("requirements.txt", "--extra-index-url URL\nmotor>=1\n"),
    ],
)
def test_the_indexes_of_the_project_s_own_tool_are_asked(index, app, file, text):
    with running_index() as own:
        release(own, "1.0", BOTH)
        release(own, "2.0", SECOND)
        app.write({file: text.replace("URL", own.url)})
        assert causes(analyze(app)) == {"gears.first": "2.0"}
