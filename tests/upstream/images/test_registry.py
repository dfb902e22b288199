import base64
import json
import os
import socket

import pytest

from m2m.upstream.images import registry as registry_module
from m2m.upstream.images.reference import ImageReference
from m2m.upstream.images.registry import Registry
from m2m.util.errors import InputError, RunError
from tests.support.registry import (
    LOGIN,
    Authority,
    Repository,
    docker_registry,
    free_port,
    http_server,
    layer,
    sha256,
    wheel,
)

parse = ImageReference.parse


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(registry_module, "RETRY", registry_module.RETRY.new(backoff_factor=0))


def manifest(text):
    return Registry(parse(text)).manifest(parse(text))


def through(server, pin):
    return f"{server.host}/{pin.partition('/')[2]}"


def test_a_public_image_is_read_with_an_anonymous_token(registry, guarded, catalog):
    images = Repository(registry, "public/engine")
    old, new = images.push("1", layer(wheel("scipy", "1.14.0"))), images.push("2")
    change = catalog().compare(parse(through(guarded, old)), parse(through(guarded, new)))
    assert [package.name for package in change.packages] == ["scipy"]


def test_a_private_image_needs_a_login(images, guarded, docker_config, tmp_path, monkeypatch):
    pin = through(guarded, images.push("1"))
    with pytest.raises(RunError, match=r"refused the token(?s:.*)docker login.*has no login"):
        manifest(pin)
    docker_config(auths={guarded.host: {"auth": LOGIN}})
    (tmp_path / "netrc").write_text("default login someone password else\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert manifest(pin)[0] == parse(pin).digest


def test_a_refused_login_is_named_and_not_shown(images, guarded, docker_config):
    secret = base64.b64encode(b"reader:wrong-password").decode()
    docker_config(auths={guarded.host: {"auth": secret}})
    with pytest.raises(RunError, match=r"refused a token(?s:.*)has expired or may not pull") as raised:
        manifest(through(guarded, images.push("1")))
    assert secret not in str(raised.value)


def test_a_credential_helper_is_asked(images, guarded, docker_config, tmp_path, monkeypatch):
    helper = tmp_path / "docker-credential-test"
    helper.write_text("""#!/bin/sh\necho '{"Username": "reader", "Secret": "right-password"}'\n""")
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    docker_config(credHelpers={guarded.host: "test"})
    pin = through(guarded, images.push("1"))
    assert manifest(pin)[0] == parse(pin).digest
    helper.write_text("#!/bin/sh\necho nonsense\n")
    with pytest.raises(InputError, match="no usable login"):
        manifest(pin)


def test_tls_is_verified(images, registry, tmp_path, monkeypatch):
    authority = Authority(tmp_path)
    tls = {"certificate": str(authority.certificate_file), "key": str(authority.key_file)}
    with docker_registry(registry.folder, tls=tls) as secure:
        pin = through(secure, images.push("1"))
        with pytest.raises(RunError, match=r"certificate verify failed(?s:.*)REQUESTS_CA_BUNDLE"):
            manifest(pin)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(authority.certificate_file))
        assert manifest(pin)[0] == parse(pin).digest


def test_loopback_is_not_sent_through_a_proxy(images, monkeypatch):
    pin = images.push("1")
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    assert manifest(pin)[0] == parse(pin).digest


def test_an_unknown_tag_or_digest_is_bad_input(images):
    images.push("1")
    with pytest.raises(InputError, match="with the tag 2"):
        manifest(f"{images.name}:2")
    with pytest.raises(InputError, match=f"with the digest {sha256(b'')}"):
        manifest(f"{images.name}:1@{sha256(b'')}")


def test_a_registry_that_is_down_or_silent_ends_the_run(monkeypatch):
    with pytest.raises(RunError, match="Connection refused"):
        manifest(f"127.0.0.1:{free_port()}/a:1")
    monkeypatch.setattr(registry_module, "TIMEOUT", (5, 0.02))
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(RunError, match="timed out"):
        manifest(f"127.0.0.1:{silent.getsockname()[1]}/a:1")


# What docker-registry cannot be made to do is played by a small server.


def scripted(*answers):
    remaining = list(answers)
    return http_server(lambda path, headers: remaining.pop(0))


def test_a_passing_failure_is_retried():
    with scripted((503, {"Retry-After": "9999"}, b""), (200, {}, b"{}")) as host:
        assert manifest(f"{host}/a:1") == (sha256(b"{}"), b"{}")


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([(502, {}, b"")] * 3, r"keeps failing \(HTTP 502\)"),
        ([(429, {"Retry-After": "9999"}, b"")], "is limiting our requests"),
        ([(403, {}, b"")], "refused access"),
        ([(401, {}, b"")], "refused a token or login"),
        ([(200, {"Content-Length": "99"}, b"{")], "Cannot pull"),
        ([(200, {}, b"<html>")], "is not an OCI or Docker image"),
        ([(200, {}, b'{"schemaVersion": 1}')], "has no configuration"),
        ([(200, {}, b'{"manifests": []}')], "lists no image"),
        ([(200, {}, b'{"config": {"digest": "../x", "size": 1}}')], "is not an OCI or Docker image"),
        ([(200, {}, b" " * (4 << 20) + b"{}")], "is over 4 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_answer_is_explained(catalog, answers, message):
    with scripted(*answers) as host, pytest.raises((RunError, InputError), match=message):
        catalog().image(parse(f"{host}/a:1"))


def test_an_expired_token_is_replaced():
    issued, spent = [], set()

    def answer(path, headers):
        if path.startswith("/token"):
            issued.append(f"t{len(issued)}")
            return 200, {}, json.dumps({"access_token": issued[-1]}).encode()
        token = headers.get("Authorization")
        if token is None or token in spent:
            return 401, {"WWW-Authenticate": f'Bearer realm="http://{headers["Host"]}/token"'}, b""
        spent.add(token)
        return 200, {}, b"{}"

    with http_server(answer) as host:
        client = Registry(image := parse(f"{host}/a:1"))
        assert client.manifest(image) == client.manifest(image)
    assert issued == ["t0", "t1"]


def test_a_basic_login_does_not_follow_a_blob_to_its_storage(docker_config):
    seen = []

    def storage(path, headers):
        seen.append(headers.get("Authorization"))
        return 200, {}, b"data"

    def front(path, headers):
        if headers.get("Authorization") != f"Basic {LOGIN}":
            return 401, {"WWW-Authenticate": 'Basic realm="registry"'}, b""
        return 307, {"Location": f"http://{elsewhere}/blob"}, b""

    with http_server(storage) as elsewhere, http_server(front) as host:
        docker_config(auths={f"https://{host}": {"auth": LOGIN}})
        with Registry(parse(f"{host}/a")).blob(sha256(b"data"), 4) as stream:
            assert stream.read() == b"data"
    assert seen == [None]
