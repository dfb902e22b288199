import pytest

from m2m.util.urls import is_url, web_address


@pytest.mark.parametrize(
    ("address", "page"),
    [
        ("HTTPS://Example.com:8443/org/lib.git/", "https://example.com:8443/org/lib"),
        ("https://me:p#s?[w@rd@example.com/org/lib", "https://example.com/org/lib"),
        ("https://example.com/org/lib?tab=readme#usage", "https://example.com/org/lib"),
        ("http://[::1]:3000/org/lib", "http://[::1]:3000/org/lib"),
        ("ssh://git@example.com:2222/org/lib.git", "https://example.com/org/lib"),
        ("git@example.com:org/lib.git", "https://example.com/org/lib"),
        ("file:///srv/lib", ""),
    ],
)
def test_a_url_leads_to_its_page(address, page):
    assert is_url(address)
    assert web_address(address) == page


@pytest.mark.parametrize("address", ["../lib", "/srv/a:b", "C:/lib", "./a://b", "http://[x/lib", ""])
def test_anything_else_is_a_path(address):
    assert not is_url(address)
    assert web_address(address) == ""
