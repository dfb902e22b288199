"""A package index on loopback, and the files to put on it."""

import hashlib
import html
import io
import json
import os
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


def wheel(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def sdist(folder, files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


class Index(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.files, self.hashes, self.requests = {}, {}, []
        self.details = {}
        self.json = False
        self.ranges = False
        self.authorization = None

    def add(self, filename, data, requires_python="", yanked=False):
        self.details[filename] = {"requires-python": requires_python, "yanked": yanked}
        self.files[filename] = data
        self.hashes[filename] = hashlib.sha256(data).hexdigest()


def _anchor(filename, digest, details):
    attributes = "".join(f' data-{name}="{html.escape(str(value))}"' for name, value in details.items() if value)
    return f'<a href="../../files/{filename}#sha256={digest}"{attributes}>{filename}</a>'


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server
        index.requests.append(self.path)
        name = self.path.strip("/").rpartition("/")[2]
        hashes = {file: digest for file, digest in index.hashes.items() if file.startswith(f"{name}-")}
        if self.headers["Authorization"] != index.authorization:
            self._send(401)
        elif name in index.files and index.ranges and (wanted := self.headers["Range"]):
            data = index.files[name]
            part = data[int(wanted.removeprefix("bytes=")) :]
            self._send(206, part, whole=len(data))
        elif name in index.files:
            self._send(200, index.files[name])
        elif not (hashes and self.path.startswith("/simple/")):
            self._send(404)
        elif index.json:
            files = [{"filename": f, "url": f"/files/{f}", "hashes": {"sha256": h}} for f, h in hashes.items()]
            files = [file | index.details[file["filename"]] for file in files]
            self._send(200, json.dumps({"files": files}).encode(), "application/vnd.pypi.simple.v1+json")
        else:
            self._send(200, "".join(_anchor(f, h, index.details[f]) for f, h in hashes.items()).encode())

    do_HEAD = do_GET

    def _send(self, status, body=b"", kind="text/html", whole=0):
        self.send_response(status)
        if whole:
            self.send_header("Content-Range", f"bytes {whole - len(body)}-{whole - 1}/{whole}")
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *args):
        pass


@contextmanager
def running_index():
    with Index() as index:
        threading.Thread(target=index.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield index
        finally:
            index.shutdown()


@contextmanager
def serve_index(monkeypatch):
    """Start an index, and make it the only one that the environment names."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    with running_index() as index:
        monkeypatch.setenv("PIP_INDEX_URL", index.url)
        yield index
