import json

import pytest

from m2m.config.images import ImageSettings
from m2m.upstream.images.catalog import Catalog
from m2m.util.progress import Progress
from tests.support.registry import docker_registry, token_registry


@pytest.fixture(scope="session")
def registry(tmp_path_factory):
    with docker_registry(tmp_path_factory.mktemp("registry")) as server:
        yield server


@pytest.fixture(scope="session")
def guarded(registry):
    """The same images, behind bearer tokens."""
    with token_registry(registry.folder) as server:
        yield server


@pytest.fixture
def images(registry):
    return registry.repository()


@pytest.fixture(autouse=True)
def docker_config(tmp_path, monkeypatch):
    """Hide the user's logins. The value saves a `config.json` in their place."""
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    return lambda **config: (tmp_path / "config.json").write_text(json.dumps(config))


@pytest.fixture
def catalog(tmp_path):
    """Each call is a new run, with the same cache."""
    return lambda **settings: Catalog(ImageSettings(**settings), tmp_path / "images", Progress())
