import base64

import pytest

from m2m.project import Project
from m2m.upstream import archives
from m2m.util.errors import InputError, RunError
from tests.support.index import sdist, serve_index, wheel

WHEEL = "lib-1.0-py3-none-any.whl"
SOURCE = {"lib/__init__.py": "x = 1\n"}


@pytest.fixture
def index(monkeypatch):
    with serve_index(monkeypatch) as index:
        yield index


@pytest.fixture
def project(downstream):
    downstream.write({"m2m.toml": '[release]\nfile = "tag"\npackage = "Lib"\n'})
    return Project.open(downstream.path)


def texts(tree):
    return {path: data.decode() for path, data in tree.read_many(tree.blobs).items()}


def test_a_tag_is_read_from_git(upstream, downstream):
    upstream.commit("Release", SOURCE)
    upstream.git("tag", "v1.0")
    upstream.commit("Later", {"lib/__init__.py": "x = 2\n"})
    downstream.write({"m2m.toml": '[upstream]\nrepo = "../upstream"\n[release]\nfile = "tag"\n'})
    assert texts(Project.open(downstream.path).sources.release_files("v1.0")) == SOURCE


@pytest.mark.parametrize("json", [False, True])
def test_only_the_python_of_the_right_wheel_is_kept(index, project, json):
    index.json = json
    index.add("lib-1.0.tar.gz", sdist("lib-1.0", {"lib/__init__.py": "sdist"}))
    index.add("lib-1.1-py3-none-any.whl", wheel({"lib/__init__.py": "later"}))
    index.add("lib-1.0-cp38-abi3-win32.whl", wheel({**SOURCE, "lib/_c.so": "", "lib-1.0.data/purelib/extra.py": ""}))
    assert texts(project.sources.release_files("v1.0.0")) == {**SOURCE, "extra.py": ""}


def test_an_sdist_is_read_and_never_built(index, project, tmp_path):
    setup = f"open({str(tmp_path / 'built')!r}, 'w')"
    index.add("lib-1.0.tar.gz", sdist("lib-1.0", {"src/lib/__init__.py": "x = 1", "setup.py": setup, "README": ""}))
    assert set(project.sources.release_files("1.0").blobs) == {"src/lib/__init__.py", "setup.py"}
    assert not (tmp_path / "built").exists()


def test_a_release_is_downloaded_once_and_a_corrupt_entry_again(index, project):
    index.add(WHEEL, wheel(SOURCE))
    project.sources.release_files("1.0")
    project.sources.release_files("v1.0")
    assert len(index.requests) == 2
    (entry,) = (path for path in project.cache.rglob("lib-1.0*") if path.is_file())
    entry.write_bytes(entry.read_bytes()[:-3])
    assert texts(project.sources.release_files("1.0")) == SOURCE
    assert len(index.requests) == 3


@pytest.mark.parametrize("variable", ["UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "PIP_EXTRA_INDEX_URL"])
def test_the_usual_variables_name_the_index(index, project, monkeypatch, variable):
    index.add(WHEEL, wheel(SOURCE))
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("simple", "empty"))
    monkeypatch.setenv(variable, f"own={index.url}" if variable == "UV_INDEX" else index.url)
    assert texts(project.sources.release_files("1.0")) == SOURCE


def test_a_folder_of_files_needs_no_index(index, project, monkeypatch, tmp_path):
    (tmp_path / WHEEL).write_bytes(wheel(SOURCE))
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert texts(project.sources.release_files("1.0")) == SOURCE
    with pytest.raises(InputError, match=r"No wheel or sdist of lib 2\.0"):
        project.sources.release_files("2.0")
    assert index.requests == []


def test_credentials_are_sent_and_never_shown(index, project, monkeypatch):
    index.add(WHEEL, wheel(SOURCE))
    index.authorization = "Basic " + base64.b64encode(b"user:right").decode()
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//user:wrong@"))
    with pytest.raises(RunError, match="HTTP 401") as caught:
        project.sources.release_files("1.0")
    assert "wrong" not in str(caught.value)
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//user:right@"))
    assert texts(Project.open(project.root).sources.release_files("1.0")) == SOURCE


def test_a_file_that_fails_its_hash_is_refused(index, project):
    index.add(WHEEL, wheel(SOURCE))
    index.files[WHEEL] = wheel({"lib/__init__.py": "changed"})
    with pytest.raises(RunError, match="does not match the hash"):
        project.sources.release_files("1.0")


@pytest.mark.parametrize("filename", [WHEEL, "lib-1.0.tar.gz"])
def test_a_damaged_archive_is_named(index, project, filename):
    index.add(filename, b"not an archive")
    with pytest.raises(RunError, match=f"{filename} is damaged"):
        project.sources.release_files("1.0")


@pytest.mark.parametrize("path", ["../lib/a.py", "/lib/a.py", "lib/../../a.py"])
def test_an_archive_with_a_path_outside_it_is_refused(index, project, path):
    index.add(WHEEL, wheel({**SOURCE, path: ""}))
    with pytest.raises(RunError, match="leads outside it"):
        project.sources.release_files("1.0")


def test_the_cache_keeps_apart_the_releases_of_two_indexes(index, project, monkeypatch, tmp_path):
    index.add(WHEEL, wheel(SOURCE))
    assert texts(project.sources.release_files("1.0")) == SOURCE
    (tmp_path / WHEEL).write_bytes(wheel({"lib/private.py": ""}))
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path))
    assert texts(Project.open(project.root).sources.release_files("1.0")) == {"lib/private.py": ""}


def test_a_release_that_the_lane_s_python_cannot_run_names_the_setting(index, downstream):
    index.add(WHEEL, wheel(SOURCE), requires_python=">=3.12")
    downstream.write({"m2m.toml": '[release]\nfile = "tag"\npackage = "lib"\n[tests]\npython_version = "3.10"\n'})
    with pytest.raises(InputError, match=r"(?s)no file for Python 3\.10.*>=3\.12.*tests\.python_version"):
        Project.open(downstream.path).sources.release_files("1.0")


def test_source_past_the_limit_is_refused(index, project, monkeypatch):
    monkeypatch.setattr(archives, "MAX_SOURCE", 3)
    index.add(WHEEL, wheel(SOURCE))
    with pytest.raises(RunError, match="larger than the limit"):
        project.sources.release_files("1.0")


def test_a_tag_that_is_no_version_is_bad_input(index, project):
    with pytest.raises(InputError, match="'stable' is not a version"):
        project.sources.release_files("stable")


def test_without_a_variable_the_index_is_the_one_in_uv_s_settings(index, project, tmp_path, monkeypatch):
    index.add(WHEEL, wheel(SOURCE))
    (tmp_path / "uv.toml").write_text(f'[[index]]\nurl = "{index.url}"\ndefault = true\n')
    monkeypatch.delenv("PIP_INDEX_URL")
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    assert texts(project.sources.release_files("1.0")) == SOURCE
