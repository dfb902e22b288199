"""Links between pages, and the paths that pages name. Links to other sites are not followed."""

import pkgutil
import re
from configparser import ConfigParser
from urllib.parse import unquote, urlsplit

import pytest

import m2m
from tests.docs.pages import MANUAL, ROOT, Page, code_in, page


def dead_links(name, source):
    for link in source.links:
        parts = urlsplit(link)
        if parts.scheme:
            continue
        target = (ROOT / name).parent.joinpath(unquote(parts.path)).resolve() if parts.path else ROOT / name
        if not target.exists() or (
            parts.fragment and target.suffix == ".md" and parts.fragment not in page(target).anchors
        ):
            yield link


@pytest.mark.parametrize("name", [*MANUAL, "tests/cases/README.md"])
def test_no_link_is_dead(name):
    assert list(dead_links(name, page(name))) == []


def test_a_missing_page_or_heading_is_noticed():
    source = Page("[a](settings.md#tests) [b](settings.md#nowhere) ![c](gone.png) [d](#cache) [e](https://a.invalid)")
    assert list(dead_links("docs/reference/settings.md", source)) == ["settings.md#nowhere", "gone.png"]


@pytest.mark.parametrize("name", MANUAL)
def test_the_source_files_that_a_page_names_exist(name):
    paths = [span for span in page(name).spans if re.fullmatch(r"(m2m|bench|templates)/[\w/.]*(\.\w+|/)", span)]
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_architecture_page_names_each_layer_in_order():
    [rows] = page("docs/design/architecture.md").tables("Package")
    modules = {module.name for module in pkgutil.iter_modules(m2m.__path__)} - {"__main__"}
    assert {name for packages, _ in rows for name in code_in(packages)} == modules
    contracts = ConfigParser()
    contracts.read(ROOT / ".importlinter")
    layers = contracts["importlinter:contract:layers"]["layers"].strip().splitlines()
    assert [code_in(packages) for packages, _ in rows] == [layer.split(" | ") for layer in layers]


def test_every_page_can_be_reached_from_the_readme():
    reached, waiting = set(), [ROOT / "README.md"]
    while waiting:
        reached.add(here := waiting.pop())
        targets = ((here.parent / urlsplit(link).path).resolve() for link in page(here).links if "://" not in link)
        waiting += [path for path in targets if path.suffix == ".md" and path.exists() and path not in reached]
    assert {ROOT / name for name in MANUAL} - reached == set()
