import shutil
import uuid

import pytest

from m2m.model.images import ImagePackage, PinState
from m2m.upstream.images import catalog as catalog_module
from m2m.upstream.images.layers import zstd
from m2m.upstream.images.reference import ImageReference
from m2m.util.errors import InputError, RunError
from tests.support.registry import DOCKER, OCI, REVISION, layer, sha256, tar, wheel

parse = ImageReference.parse
DROPPED = (ImagePackage("scipy", "1.14.0", None, ("scipy",)),)


def own_layer(files):
    """One that no other test shares, so that it can be damaged in the registry."""
    return layer(files | {"id": uuid.uuid4().hex})


@pytest.mark.parametrize("types", [OCI, DOCKER])
def test_a_tag_is_pinned_to_its_index(images, catalog, types):
    pin = images.push("nightly", revision="abc", types=types)
    image = catalog().image(parse(f"{images.name}:nightly"))
    assert (str(image.pin), image.platform, image.labels[REVISION]) == (pin, "linux/amd64", "abc")


def test_an_image_with_no_index_is_pinned_itself(images, catalog):
    pin = images.pin("one", images.push_image("one", platform="linux/arm64"))
    image = catalog().image(parse(f"{images.name}:one"))
    assert (str(image.pin), image.platform) == (pin, "linux/arm64")


def test_the_platform_is_a_setting(images, catalog):
    builds = [images.push_image(None, platform=name) for name in ("unknown/unknown", "linux/s390x", "linux/arm64/v8")]
    pin = parse(images.pin("x", images.push_index("x", builds, annotations={REVISION: "abc"})))
    assert catalog().image(pin).platform == "linux/s390x"
    image = catalog(platform="linux/arm64").image(pin)
    assert (image.pin, image.platform, image.labels) == (pin, "linux/arm64/v8", {REVISION: "abc"})
    with pytest.raises(InputError, match=r"one of: linux/s390x, linux/arm64/v8\."):
        catalog(platform="linux/arm").image(pin)


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [
        ("", "linux/amd64"),
        ("linux/arm64/v8", "linux/arm64"),
        (" Linux/AArch64", "linux/arm64"),
        ("linux/arm", "linux/arm/v7"),
        ("linux/arm/5", "linux/arm/v5"),
        ("linux/x86_64/v3", "linux/amd64/v3"),
        ("linux/riscv64", "linux/riscv64/rva22"),
    ],
)
def test_a_platform_is_matched_in_any_spelling_and_exactly_if_possible(images, catalog, wanted, chosen):
    names = ("amd64/v3", "amd64", "arm/v5", "arm/v7", "arm64", "riscv64/rva22")
    builds = [images.push_image(None, platform=f"linux/{name}") for name in names]
    pin = parse(images.pin("x", images.push_index("x", builds)))
    assert catalog(platform=wanted).image(pin).platform == chosen


def test_a_tag_that_moves_during_a_run_keeps_its_first_answer(images, catalog):
    run, tag = catalog(), parse(f"{images.name}:nightly")
    first = images.push("nightly", revision="a")
    run.image(tag)
    images.push("nightly", revision="b")
    assert str(run.image(tag).pin) == first


def test_status_of_a_pin(images, catalog):
    old, new = images.push("nightly", revision="a"), images.push("nightly", revision="b")
    pins = [new, old, f"{images.name}:nightly", old.replace(":nightly", ":gone"), old.replace(":nightly", "")]
    statuses = [catalog().status(parse(pin)) for pin in pins]
    assert [status.state for status in statuses] == [
        PinState.CURRENT,
        PinState.MOVED,
        PinState.NO_DIGEST,
        PinState.TAG_GONE,
        PinState.NO_TAG,
    ]
    assert statuses[1].tag_digest == parse(new).digest


def test_layers_are_downloaded_once(images, catalog, registry, tmp_path):
    base, extra = own_layer(wheel("numpy", "2.0.0")), own_layer(wheel("scipy", "1.14.0"))
    old, new = parse(images.push("1", base, extra)), parse(images.push("2", base))
    assert catalog().compare(old, new).packages == DROPPED
    registry.stored(sha256(base)).unlink()
    assert catalog().compare(old, new).packages == DROPPED
    shutil.rmtree(tmp_path / "images")
    with pytest.raises(RunError, match="HTTP 404 for the blob"):
        catalog().compare(old, new)


def test_a_damaged_cache_is_rebuilt(images, catalog, tmp_path):
    old, new = parse(images.push("1", zstd.compress(tar(wheel("scipy", "1.14.0"))))), parse(images.push("2"))
    catalog().compare(old, new)
    for file in (tmp_path / "images").iterdir():
        file.write_bytes(file.read_bytes()[:-3] + b"xyz")
    assert catalog().compare(old, new).packages == DROPPED


@pytest.mark.parametrize("damage", [lambda _: layer(wheel("a", "1")), lambda data: data[:40], lambda data: data * 2])
def test_a_layer_that_is_not_what_its_digest_says_stops_the_run(images, catalog, registry, tmp_path, damage):
    blob = own_layer(wheel("scipy", "1.14.0"))
    old, new = parse(images.push("1", blob)), parse(images.push("2"))
    registry.stored(sha256(blob)).write_bytes(damage(blob))
    with pytest.raises(RunError, match=f"does not match its digest: expected {sha256(blob)}"):
        catalog().compare(old, new)
    assert not list((tmp_path / "images").glob("layer-*"))


def test_a_manifest_that_is_not_what_its_digest_says_stops_the_run(images, catalog, registry):
    pin = parse(images.push("1", revision=uuid.uuid4().hex))
    stored = registry.stored(pin.digest)
    stored.write_bytes(stored.read_bytes() + b" ")
    for reference in (pin, pin.floating):
        with pytest.raises(RunError, match=r"manifest of .* does not match its digest"):
            catalog().image(reference)


def test_what_prevents_a_comparison_is_said(images, catalog, monkeypatch):
    def reason(old, **settings):
        change = catalog(**settings).compare(parse(old), parse(new))
        assert change.packages == ()
        return change.not_compared

    new = images.push("new", layer({"readme": ""}))
    plain = images.push("plain")
    assert reason(new) == ""
    assert "read_layers is off" in reason(plain, read_layers=False)
    assert "neither image has one" in reason(plain)
    assert "has no digest" in reason(f"{images.name}:new")
    assert "does not have the old image" in reason(f"{images.name}@{sha256(b'')}")
    assert "layer 1 of 1" in reason(images.push("odd", b"BZh9" * 200))
    assert "encrypted" in reason(images.push("odd", b"x", types=OCI | {"layer": OCI["layer"] + "+encrypted"}))
    assert "is for linux/arm64" in reason(images.pin("arm", images.push_image("arm", platform="linux/arm64")))
    monkeypatch.setattr(catalog_module, "MAX_DOWNLOAD", 10)
    assert "is over" in reason(plain)
