import pytest

from m2m.semantic.layout import UpstreamLayout, find_roots

MONOREPO = ["api/src/ns/api/__init__.py", "more/sdk/src/ns/sdk/core.py", "docs/examples/a/src/ns/demo.py"]


@pytest.mark.parametrize(
    ("paths", "roots"),
    [
        (["src/ns/__init__.py", "tests/ns/__init__.py", "stubs/ns/a.py"], ["src/"]),
        (["v1/ns/__init__.py", "v1/ns/a.py", "v2/ns/__init__.py", "v2/ns/a.py"], ["v1/"]),
        ([*MONOREPO, "api/tests/ns/test_a.py"], ["api/src/", "more/sdk/src/"]),
        (["a/ns/__init__.py", "a/ns/a.py", "b/ns/__init__.py", "b/ns/b.py"], ["a/", "b/"]),
        (["other/__init__.py"], []),
    ],
)
def test_only_a_namespace_package_has_several_roots(paths, roots):
    assert find_roots(paths, "ns") == roots


def test_each_part_of_a_namespace_has_its_modules():
    layout = UpstreamLayout.of(["ns"], MONOREPO)
    assert [layout.name_of(path) for path in MONOREPO] == ["ns.api", "ns.sdk.core", None]
