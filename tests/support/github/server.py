"""The HTTP side of the fake: JSON under /api, and git's own smart protocol everywhere else."""

import base64
import json
import os
import subprocess
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Exchange:
    method: str
    path: str
    query: dict
    body: dict | None
    status: int | None = None
    """None where the connection is dropped with no answer."""
    answer: object = None
    headers: dict = field(default_factory=dict)
    injected: bool = False
    repo: str = ""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if url.path.startswith("/api/"):
            self._api(url, data)
        else:
            self._git(url, data)

    do_POST = do_PATCH = do_PUT = do_DELETE = do_GET

    def _api(self, url, data):
        path = "/graphql" if url.path == "/api/graphql" else url.path.removeprefix("/api/v3")
        exchange = Exchange(self.command, path, dict(parse_qsl(url.query)), json.loads(data) if data else None)
        self.server.fake.serve(exchange, self.headers.get("Authorization", "").partition(" ")[2])
        if exchange.status is not None:
            text = exchange.answer if isinstance(exchange.answer, str) else json.dumps(exchange.answer)
            self._reply(exchange.status, {"Content-Type": "application/json", **exchange.headers}, text.encode())

    def _git(self, url, data):
        fake = self.server.fake
        given = self.headers.get_all("Authorization", [])
        if len(given) > 1:
            return self._reply(400, {}, b"Duplicate header: Authorization")
        if not given or base64.b64decode(given[0].split()[1]).decode() != f"x-access-token:{fake.token}":
            return self._reply(401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b"")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(fake.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "REMOTE_USER": "bot",
        }
        output = subprocess.run(["git", "http-backend"], input=data, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self._reply(int(headers.pop("Status", "200").split()[0]), headers, body)

    def _reply(self, status, headers, body):
        try:
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # Some tests kill the client.

    def log_message(self, *args):
        pass
