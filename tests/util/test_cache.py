import os

import pytest

from m2m.util.cache import cache_folder, in_use, mark_used


@pytest.fixture
def cache():
    return cache_folder()


def fill(cache):
    """Three entries of 100 bytes, from the oldest to the newest."""
    files = [cache / "environments/a/lib/module.py", cache / "summaries/b", cache / "environments/c/module.py"]
    entries = [cache / "environments/a", cache / "summaries/b", cache / "environments/c"]
    for age, (file, entry) in enumerate(zip(files, entries, strict=True)):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(bytes(100))
        os.utime(entry, (age, age))
    return entries


def left(entries):
    return "".join(entry.name for entry in entries if entry.exists())


@pytest.mark.parametrize(("cap", "kept"), [(300, "abc"), (299, "ac"), (100, "a"), (0, "")])
def test_the_least_recently_used_entries_go_first(cache, cap, kept):
    entries = fill(cache)
    with in_use(cache, cap):
        mark_used(entries[0])
    assert left(entries) == kept


def test_nothing_is_evicted_under_a_run_that_goes_on(cache):
    entries = fill(cache)
    with in_use(cache, 0):
        with in_use(cache, 0):
            pass
        assert left(entries) == "abc"
    assert left(entries) == ""


def test_a_folder_that_held_other_things_is_never_trimmed(tmp_path):
    entries = fill(tmp_path / "cache")
    (tmp_path / "cache/CACHEDIR.TAG").write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
    with in_use(cache_folder(), 0):
        pass
    assert left(entries) == "abc"
    assert not (tmp_path / "cache/.gitignore").exists()


def test_a_cache_inside_the_checkout_is_no_part_of_it(downstream, monkeypatch):
    monkeypatch.setenv("M2M_CACHE_DIR", str(downstream.path / "cache"))
    fill(cache_folder())
    assert downstream.git("status", "--porcelain") == ""
