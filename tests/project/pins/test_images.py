import pytest

from m2m.config.anchor import AnchorSettings, PinLocation
from m2m.project.pins import Pin
from m2m.util.errors import InputError

OLD = "registry.example:5000/team/engine:nightly@sha256:" + "a" * 64
NEW = "registry.example:5000/team/engine:v2@sha256:" + "b" * 64
OTHER = "cache:7@sha256:" + "c" * 64


def pin(name="", **settings):
    return Pin("anchor", AnchorSettings(file="file", **settings), name)


@pytest.mark.parametrize(
    "text",
    [
        "{}\n",
        f"# syntax=docker/dockerfile:1\n# was {OLD}\nFROM python:3.12 AS build\nFROM --platform=$P {{}} AS run\n",
        f"FROM {{}}\nCOPY --from={OTHER} /a /a\n",
        'ARG BASE="{}"\nFROM ${{BASE}}\n',
        "a:\n  image: {0}  # pinned\nb: {{image: '{0}', port: 80}}\n",
    ],
)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_an_image_needs_no_pattern_and_only_it_changes(tmp_path, text, encoding, line_end):
    def saved(image):
        return text.format(image).replace("\n", line_end).encode(encoding)

    (tmp_path / "file").write_bytes(saved(OLD))
    assert pin().read(tmp_path) == OLD
    assert pin().edits(tmp_path, NEW) == {"file": saved(NEW)}


@pytest.mark.parametrize("text", ["FROM {} AS a\nFROM a\nEXPOSE 80:80\n", "base_image: '{}'\nports: [80:80]\n"])
def test_an_image_with_no_digest_gets_one(tmp_path, text):
    (tmp_path / "file").write_text(text.format("team/engine:1"))
    assert pin().read(tmp_path) == "team/engine:1"
    assert pin().edits(tmp_path, NEW) == {"file": text.format(NEW).encode()}


def test_a_name_chooses_among_several():
    text = f"FROM {OTHER}\nFROM {OLD}\nFROM my/cache:1\n".encode()
    with pytest.raises(InputError, match=r"several images(?s:.*)images\.name"):
        pin().parse(text)
    assert pin("cache").parse(text) == OTHER
    assert pin("my/cache").parse(text) == "my/cache:1"
    with pytest.raises(InputError, match="does not name the image cach "):
        pin("cach").parse(text)


def test_a_copy_keeps_its_other_images(tmp_path):
    (tmp_path / "file").write_text(OLD)
    (tmp_path / "deploy.yaml").write_text(f"a: {OTHER}\nb: {OLD}\n")
    edits = pin(copies=(PinLocation("deploy.yaml"),)).edits(tmp_path, NEW)
    assert edits["deploy.yaml"] == f"a: {OTHER}\nb: {NEW}\n".encode()


def test_a_commit_that_lacks_its_pattern_is_not_mistaken_for_the_base_image():
    with pytest.raises(InputError, match="give it a `pattern`"):
        pin().parse(b"FROM python:3.12\nARG COMMIT=" + b"a" * 40)
