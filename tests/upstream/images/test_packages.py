import gzip
import io
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2m.model.images import ImagePackage
from m2m.upstream.images import layers
from m2m.upstream.images.layers import OversizedLayer, UnreadableLayer, zstd
from m2m.upstream.images.packages import compare, installed
from tests.support.registry import SITE, Link, layer, tar, wheel

SCIPY = wheel("scipy", "1.14.0")
NUMPY = wheel("numpy", "2.0.0")


def summarize(blob):
    return layers.summarize(io.BufferedReader(io.BytesIO(blob)))


def stack(*contents, **env):
    return installed([summarize(layer(files)) for files in contents], env)


def versions(*contents, **env):
    return {name: package.version for name, package in stack(*contents, **env).items()}


def in_two_frames(data):
    skippable = b"\x50\x2a\x4d\x18\x02\x00\x00\x00hi"
    return skippable + zstd.compress(data[:700]) + zstd.compress(data[700:]) + skippable


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress, in_two_frames])
def test_each_compression_is_read(pack):
    assert installed([summarize(pack(tar(SCIPY)))], {})["scipy"].version == "1.14.0"


@pytest.mark.parametrize("blob", [b"", gzip.compress(b""), gzip.compress(bytes(1024))], ids=len)
def test_an_empty_layer_changes_nothing(blob):
    assert list(installed([summarize(layer(SCIPY)), summarize(blob)], {})) == ["scipy"]


@pytest.mark.parametrize(
    ("upper", "left"),
    [
        ({f"{SITE}/.wh.scipy-1.14.0.dist-info": ""}, ["numpy"]),
        ({f"./{SITE}/.wh.scipy-1.14.0.dist-info": ""}, ["numpy"]),
        ({f"{SITE}/scipy-1.14.0.dist-info/.wh..wh..opq": ""}, ["numpy"]),
        ({f"{SITE}/.wh.scipy-1.14": ""}, ["numpy", "scipy"]),
        ({"usr/lib/.wh.python3.11": ""}, []),
        ({".wh..wh..opq": ""}, []),
        ({"usr/lib/python3.11": Link("/elsewhere")}, []),
        (NUMPY | {f"{SITE}/.wh..wh..opq": ""}, ["numpy"]),
    ],
)
def test_a_whiteout_hides_only_what_lies_below_it(upper, left):
    assert sorted(versions(SCIPY | NUMPY, upper)) == left


def test_an_upgrade_in_a_later_layer_leaves_one_version():
    upgrade = wheel("scipy", "1.15.0") | {f"{SITE}/.wh.scipy-1.14.0.dist-info": ""}
    assert versions(SCIPY, upgrade) == {"scipy": "1.15.0"}


def test_copies_that_python_would_not_import_do_not_count():
    vendored = wheel("a", "1", site=f"{SITE}/setuptools/_vendor")
    cached = wheel("b", "1", site="root/.cache/uv/archive-v0/x") | wheel("c", "1", site="root/.cache/e/site-packages")
    assert versions(vendored | cached | wheel("d", "1", site="app/lib"), PYTHONPATH="/x:/app/lib/") == {"d": "1"}


def test_files_linked_to_an_installers_cache_are_followed():
    cache = wheel("pillow", "11.0", "PIL/__init__.py", site="cache")
    links = {SITE + path.removeprefix("cache"): Link(path, tarfile.LNKTYPE) for path in cache}
    assert stack(cache | links)["pillow"].modules == {"PIL"}
    assert versions(links) == {"pillow": "11.0"}


@pytest.mark.parametrize(("shares", "seen"), [("false", ["numpy"]), ("true", ["numpy", "scipy"])])
def test_an_active_virtual_environment_hides_the_systems_packages(shares, seen):
    venv = wheel("numpy", "2.0.0", site="opt/venv/lib/python3.11/site-packages")
    venv["opt/venv/pyvenv.cfg"] = f"home = /usr/bin\ninclude-system-site-packages = {shares}\n"
    assert sorted(versions(SCIPY, venv, PATH="/opt/venv/bin:/usr/bin")) == seen


def test_eggs_of_a_system_package_manager_count():
    site = "usr/lib/python3/dist-packages"
    eggs = {
        f"{site}/PyYAML-6.0.egg-info/PKG-INFO": "Name: PyYAML\r\nVersion: 6.0\r\n",
        f"{site}/PyYAML-6.0.egg-info/top_level.txt": "_yaml\nyaml\n",
        f"{site}/old_style-0.1-py3.11.egg-info": "Name: old.style\nVersion: 0.1\n",
    }
    assert compare(stack(eggs), {}) == (
        ImagePackage("old-style", "0.1", None, ("old_style",)),
        ImagePackage("pyyaml", "6.0", None, ("_yaml", "yaml")),
    )


def test_import_names_come_from_the_record():
    paths = ["google/protobuf/__init__.py", "google/protobuf/a/b.py", "six.py", "_c.cpython-311-x86_64-linux-gnu.so"]
    paths += ["../../bin/tool.py", "x.libs/libz.so", "__pycache__/six.cpython-311.pyc", "x.pth"]
    assert stack(wheel("x", "1", *paths))["x"].modules == {"google.protobuf", "six", "_c"}


def test_drops_additions_and_changes_are_listed_by_name():
    old = stack(SCIPY | NUMPY | wheel("Same_Name", "1") | wheel("vision", "4", "cv/__init__.py"))
    new = stack(wheel("numpy", "2.1.0") | wheel("same-name", "1") | wheel("vision-headless", "4", "cv/__init__.py"))
    assert compare(old, new) == (
        ImagePackage("numpy", "2.0.0", "2.1.0"),
        ImagePackage("scipy", "1.14.0", None, ("scipy",)),
        ImagePackage("vision", "4", None, ()),
        ImagePackage("vision-headless", None, "4"),
    )


def test_markup_in_metadata_is_not_passed_on():
    assert versions({f"{SITE}/a-1.dist-info/METADATA": "Name: <b>\x1b[2J\nVersion: `|`\n"}) == {"a": "1"}


@pytest.mark.parametrize(
    "blob", [b"not a tar archive" * 99, layer(SCIPY)[:-30], tar(SCIPY)[:512] + b"x" * 512 + tar(NUMPY)]
)
def test_a_damaged_archive_is_not_taken_for_a_short_one(blob):
    with pytest.raises(UnreadableLayer):
        summarize(blob)


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_ENTRIES", 2), ("MAX_KEPT", 9), ("MAX_UNPACKED", 999), ("MAX_FILE", 600)]
)
def test_a_layer_past_a_limit_is_refused(monkeypatch, limit, value):
    monkeypatch.setattr(layers, limit, value)
    with pytest.raises(OversizedLayer):
        summarize(layer(SCIPY | {"long/" * 200: ""}))


@given(st.integers(0, 3000), st.binary(min_size=1, max_size=20))
def test_damage_anywhere_is_reported_or_invents_no_package(position, noise):
    whole = tar(SCIPY)
    try:
        summary = summarize(whole[:position] + noise + whole[position + len(noise) :])
    except (UnreadableLayer, OversizedLayer):
        return
    assert len(installed([summary], {})) == 1
