"""Keeps the tests on this machine. HTTP clients are given a proxy on loopback, which notes and refuses."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_PROXIES = ("http_proxy", "https_proxy", "all_proxy")


class Fence(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Refusal)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.refused = []
        proxies = dict.fromkeys(_PROXIES, self.url) | {"no_proxy": "127.0.0.1,localhost"}
        self.variables = proxies | {name.upper(): value for name, value in proxies.items()}
        self.before = {name: os.environ.get(name) for name in self.variables}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def take(self):
        """The requests that were refused since the last call."""
        refused, self.refused = self.refused, []
        return refused


class _Refusal(BaseHTTPRequestHandler):
    def refuse(self):
        self.server.refused.append(f"{self.command} {self.path}")
        self.send_error(403, "Tests stay on this machine")

    do_CONNECT = do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = refuse

    def log_message(self, *args):
        pass
