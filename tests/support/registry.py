"""A real docker-registry on loopback, a token service for it, and small images to push."""

import base64
import datetime
import gzip
import hashlib
import io
import json
import os
import shutil
import socket
import subprocess
import tarfile
import threading
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import jwt
import pytest
import requests
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

SITE = "usr/lib/python3.11/site-packages"
REVISION = "org.opencontainers.image.revision"
OCI = {
    "index": "application/vnd.oci.image.index.v1+json",
    "manifest": "application/vnd.oci.image.manifest.v1+json",
    "config": "application/vnd.oci.image.config.v1+json",
    "layer": "application/vnd.oci.image.layer.v1.tar+gzip",
}
DOCKER = {
    "index": "application/vnd.docker.distribution.manifest.list.v2+json",
    "manifest": "application/vnd.docker.distribution.manifest.v2+json",
    "config": "application/vnd.docker.container.image.v1+json",
    "layer": "application/vnd.docker.image.rootfs.diff.tar.gzip",
}


@dataclass
class Link:
    target: str
    kind: bytes = tarfile.SYMTYPE


def tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, Link):
                member.type, member.linkname = content.kind, content.target
                archive.addfile(member)
            else:
                data = content.encode() if isinstance(content, str) else content
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def layer(files):
    return gzip.compress(tar(files), mtime=0)


def wheel(name, version, *paths, site=SITE):
    """The files that installing a wheel leaves."""
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    paths = paths or (f"{name}/__init__.py",)
    return {
        **{f"{site}/{path}": "" for path in paths},
        f"{site}/{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n\nVersion: text\n",
        f"{site}/{info}/RECORD": "".join(f"{path},,\n" for path in (*paths, f"{info}/RECORD")),
    }


def sha256(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


@dataclass
class Server:
    host: str
    folder: Path

    def repository(self):
        return Repository(self, f"team/{uuid.uuid4().hex[:8]}")

    def stored(self, digest):
        """The file in which the registry keeps a blob or a manifest."""
        code = digest.removeprefix("sha256:")
        return self.folder / "storage/docker/registry/v2/blobs/sha256" / code[:2] / code / "data"


@dataclass
class Repository:
    server: Server
    path: str

    @property
    def name(self):
        return f"{self.server.host}/{self.path}"

    def push(self, tag, *layers, revision=None, env=(), types=OCI):
        """Push a multi-arch image as buildx does, and give its pin."""
        labels = {REVISION: revision} if revision else None
        image = self.push_image(None, *layers, labels=labels, env=env, types=types)
        others = [
            self.push_image(None, platform=platform, types=types) for platform in ("unknown/unknown", "linux/arm64")
        ]
        return self.pin(tag, self.push_index(tag, [*others, image], types=types))

    def pin(self, tag, descriptor):
        return f"{self.name}:{tag}@{descriptor['digest']}"

    def push_index(self, tag, images, types=OCI, **extra):
        return self._push_manifest(tag, {"mediaType": types["index"], "manifests": images, **extra})

    def push_image(self, tag, *layers, platform="linux/amd64", labels=None, env=(), types=OCI):
        where = dict(zip(("os", "architecture", "variant"), platform.split("/"), strict=False))
        config = json.dumps({**where, "config": {"Labels": labels, "Env": list(env)}}).encode()
        manifest = {
            "mediaType": types["manifest"],
            "config": self._push_blob(config, types["config"]),
            "layers": [self._push_blob(data, types["layer"]) for data in layers],
        }
        return self._push_manifest(tag, manifest) | {"platform": where}

    def _push_blob(self, data, media_type):
        upload = self._ask("POST", "blobs/uploads/").headers["Location"]
        self._ask("PUT", f"{upload.partition(self.path + '/')[2]}&digest={sha256(data)}", data=data)
        return {"mediaType": media_type, "digest": sha256(data), "size": len(data)}

    def _push_manifest(self, tag, manifest):
        data = json.dumps({"schemaVersion": 2, **manifest}, indent=1).encode()
        self._ask("PUT", f"manifests/{tag or sha256(data)}", data=data, headers={"Content-Type": manifest["mediaType"]})
        return {"mediaType": manifest["mediaType"], "digest": sha256(data), "size": len(data)}

    def _ask(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False
            response = session.request(
                method, f"http://{self.server.host}/v2/{self.path}/{path}", timeout=60, **options
            )
        assert response.ok, response.text
        return response


@contextmanager
def docker_registry(folder, auth=None, tls=None):
    """Servers that are given one folder serve the same images."""
    tools = Path(__file__).parents[2] / ".tools/bin"
    program = shutil.which("docker-registry") or shutil.which("docker-registry", path=tools)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Run .ci/setup/docker-registry.sh first.")
    port = free_port()
    config = {
        "version": "0.1",
        "log": {"level": "error", "accesslog": {"disabled": True}},
        "storage": {"filesystem": {"rootdirectory": str(folder / "storage")}},
        "http": {"addr": f"127.0.0.1:{port}", "secret": "test", **({"tls": tls} if tls else {})},
        **({"auth": auth} if auth else {}),
    }
    file, log = folder / f"{port}.yml", folder / f"{port}.log"
    file.write_text(json.dumps(config))
    with log.open("wb") as output, subprocess.Popen([program, "serve", file], stdout=output, stderr=output) as process:
        try:
            _wait_for(port, process, log)
            yield Server(f"127.0.0.1:{port}", folder)
        finally:
            process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _wait_for(port, process, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    pytest.fail(f"docker-registry did not start: {log.read_text()}")


@contextmanager
def http_server(answer):
    """`answer(path, headers)` gives the status, headers and body of each GET."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self.path, self.headers)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Authority:
    """A self-signed certificate, for signing tokens and for TLS on 127.0.0.1."""

    def __init__(self, folder):
        self.key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name.from_rfc4514_string("CN=m2m tests")
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        public = self.key.public_key()
        self.certificate = (
            x509.CertificateBuilder(name, name, public, x509.random_serial_number(), now - day, now + day)
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
            .sign(self.key, hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        self.certificate_file, self.key_file = folder / "certificate.pem", folder / "key.pem"
        self.certificate_file.write_bytes(self.certificate.public_bytes(pem))
        self.key_file.write_bytes(
            self.key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )

    def token(self, repositories):
        now = int(time.time())
        access = [{"type": "repository", "name": name, "actions": ["pull"]} for name in repositories]
        claims = {"iss": "tests", "aud": "registry", "nbf": now - 60, "exp": now + 600, "access": access}
        chain = [base64.b64encode(self.certificate.public_bytes(serialization.Encoding.DER)).decode()]
        return jwt.encode(claims, self.key, "ES256", headers={"x5c": chain})


LOGIN = base64.b64encode(b"reader:right-password").decode()


@contextmanager
def token_registry(folder):
    """As on Docker Hub: a wrong login gets no token, and no login gets one that opens only what is under `public/`."""
    authority = Authority(folder)

    def answer(path, headers):
        login = headers.get("Authorization")
        if login not in (None, f"Basic {LOGIN}"):
            return 401, {}, b'{"details": "incorrect username or password"}'
        name = parse_qs(urlsplit(path).query)["scope"][0].split(":")[1]
        granted = [name] if login or name.startswith("public/") else []
        return 200, {}, json.dumps({"token": authority.token(granted)}).encode()

    with http_server(answer) as service:
        token = {"realm": f"http://{service}/token", "service": "registry", "issuer": "tests"}
        with docker_registry(folder, {"token": token | {"rootcertbundle": str(authority.certificate_file)}}) as server:
            yield server
