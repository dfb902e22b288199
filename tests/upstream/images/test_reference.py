import pytest
from hypothesis import given
from hypothesis import strategies as st

from m2m.upstream.images.reference import ImageReference
from m2m.util.errors import InputError

DIGEST = "sha256:" + "ab" * 32


@pytest.mark.parametrize(
    ("text", "host", "repository", "tag"),
    [
        ("python:3.12", "docker.io", "library/python", "3.12"),
        ("team/engine:nightly", "docker.io", "team/engine", "nightly"),
        ("index.docker.io/python:3", "docker.io", "library/python", "3"),
        ("registry.example/a/b/c:v1.0_rc-1", "registry.example", "a/b/c", "v1.0_rc-1"),
        ("localhost/engine:1", "localhost", "engine", "1"),
        ("localhost:5000/engine", "localhost:5000", "engine", ""),
        ("[::1]:5000/engine:1", "[::1]:5000", "engine", "1"),
    ],
)
def test_names_mean_what_they_mean_to_docker(text, host, repository, tag):
    reference = ImageReference.parse(f"{text}@{DIGEST}")
    assert (reference.host, reference.repository, reference.tag) == (host, repository, tag)
    assert str(reference) == f"{text}@{DIGEST}"


def test_an_upper_case_digest_is_the_same_digest():
    assert ImageReference.parse(f"a:1@{DIGEST.upper()}").digest == DIGEST


@pytest.mark.parametrize("text", ["", "Engine:1", "a/../b:1", "a:${TAG}", "https://a.example/b:1", "a:1?x", "a" * 9999])
def test_what_is_no_reference_is_refused(text):
    with pytest.raises(InputError, match="is not an image reference"):
        ImageReference.parse(text)


@pytest.mark.parametrize("digest", ["", "sha256:abc", DIGEST + "0", "md5:" + "a" * 32])
def test_a_malformed_digest_is_named(digest):
    with pytest.raises(InputError, match="64 hex digits"):
        ImageReference.parse(f"a:1@{digest}")


@given(st.text("ab1./:-_@", max_size=12))
def test_whatever_is_accepted_is_written_back_unchanged(text):
    try:
        reference = ImageReference.parse(text)
    except InputError:
        return
    assert str(reference) == text
    assert ".." not in reference.repository
