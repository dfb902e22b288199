"""What a lane has besides the blobs of a tree: submodules, LFS files, filtered files and ignored folders."""

import hashlib
import subprocess
import sys

import pytest

from m2m.git import GitError, Repo
from m2m.git.full_export import export_in_full
from m2m.git.snapshot import tree_id
from m2m.testrun.environments import downstream as copies
from m2m.testrun.environments.overlay import hide_missing_modules, write_overlay
from tests.support.repos import GitRepo


def test_a_submodule_is_fetched_at_the_commit_that_the_upstream_names(upstream, tmp_path):
    inner = GitRepo(tmp_path / "inner")
    first = inner.commit("Start", {"data.py": "1"})
    inner.commit("Later", {"data.py": "2"})

    def link(url):
        modules = f"[submodule 'a']\npath = lib/inner\nurl = {url}\n[submodule 'b']\npath = docs/theme\nurl = ../gone"
        upstream.write({"lib/__init__.py": "", ".gitmodules": modules.replace("'", '"')})
        upstream.git("add", "lib/__init__.py", ".gitmodules")
        for path in ("lib/inner", "docs/theme"):
            upstream.git("update-index", "--add", "--cacheinfo", f"160000,{first},{path}")
        upstream.git("commit", "-qm", "Link")
        return upstream.git("rev-parse", "HEAD")

    def export(commit, name):
        export_in_full(Repo(upstream.path), commit, tmp_path / name, lambda _: True, tmp_path / "store")

    export(link("../inner"), "good")
    assert (tmp_path / "good/lib/inner/data.py").read_text() == "1"
    with pytest.raises(GitError, match="submodule lib/inner could not be fetched"):
        export(link("../gone"), "bad")
    upstream.git("remote", "add", "origin", "https://h.invalid/lib")
    with pytest.raises(GitError, match="it is a path on this machine"):
        export(link(inner.path), "refused")


def test_an_lfs_file_has_its_content_or_is_named(upstream, tmp_path):
    digest = hashlib.sha256(b"content").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 7\n"
    commit = upstream.commit("Start", {".gitattributes": "*.bin filter=lfs", "lib/a.py": "", "lib/a.bin": pointer})
    with pytest.raises(GitError, match=r"keeps lib/a\.bin in Git LFS"):
        write_overlay(Repo(upstream.path), commit, ["lib"], tmp_path / "bad", tmp_path / "store")
    upstream.write({f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": "content"})
    write_overlay(Repo(upstream.path), commit, ["lib"], tmp_path / "good", tmp_path / "store")
    assert (tmp_path / "good/lib/a.bin").read_text() == "content"


def test_an_editable_install_does_not_supply_a_module_that_was_removed(upstream, tmp_path):
    old = upstream.commit("Start", {"lib/__init__.py": "", "lib/gone.py": ""})
    new = upstream.commit("Remove", {"lib/gone.py": None})
    [entry] = write_overlay(Repo(upstream.path), new, ["lib"], tmp_path / "lane", tmp_path / "store")
    hide_missing_modules(Repo(upstream.path), new, [old, new], ["lib"], entry)
    program = """if True:
        import importlib.util, sys
        class Finder:  # as setuptools installs one, before `sitecustomize` is imported
            def find_spec(self, name, path, target=None):
                return importlib.util.spec_from_loader(name, None) if name.startswith("lib.") else None
        sys.meta_path.append(Finder())
        import sitecustomize
        print([bool(importlib.util.find_spec(name)) for name in ("lib.gone", "lib.compiled")])
    """
    done = subprocess.run([sys.executable, "-S", "-c", program], env={"PYTHONPATH": str(entry)}, capture_output=True)
    assert (done.stdout, done.stderr) == (b"[False, True]\n", b"")


def test_the_baselines_files_go_through_gits_filters(downstream, tmp_path):
    downstream.git("config", "filter.big.clean", "base64")
    downstream.git("config", "filter.big.smudge", "base64 -d")
    base = downstream.commit("Start", {".gitattributes": "*.bin filter=big", "want.bin": "old"})
    downstream.write({"want.bin": "new"})
    copies.copy_downstream(Repo(downstream.path), tree_id(Repo(downstream.path)), tmp_path / "before", base)
    assert (tmp_path / "before/want.bin").read_text() == "old"


def test_an_ignored_folder_is_a_real_folder_in_the_copy(downstream, tmp_path, monkeypatch):
    monkeypatch.setattr(copies, "_MAX_COPIED_BYTES", 5)
    downstream.commit("Start", {".gitignore": "small/\nlarge/", "small/a/b": "1", "large/a/b": "123456"})
    copies.copy_downstream(Repo(downstream.path), tree_id(Repo(downstream.path)), tmp_path / "copy")
    links = [
        path.relative_to(tmp_path / "copy").as_posix() for path in (tmp_path / "copy").rglob("*") if path.is_symlink()
    ]
    assert (links, (tmp_path / "copy/small/a/b").read_text()) == (["large/a"], "1")
