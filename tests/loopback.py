"""A web server on loopback whose answers a test scripts."""

import hashlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import pytest


@dataclass
class Answer:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    """A value of None leaves that header out."""
    cut_off: bool = False


class Web(ThreadingHTTPServer):
    """Answers a path by its script, else from `folder`, else with 404. Every 200 has an ETag, and honours it."""

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.url = f"http://{host}:{self.server_port}"
        self.folder = None
        self.scripts = {}
        self.api = None
        """A function of the path, the query as a dict and the headers, which answers in place of the scripts."""
        self.requests = []
        """(path with its query, headers, status) of each request."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def serve(self, path, *answers):
        """Scripts a path and gives its URL. An answer is bytes, a status or an Answer; the last one repeats."""
        self.scripts[path] = [
            Answer(given) if isinstance(given, bytes) else Answer(status=given) if isinstance(given, int) else given
            for given in answers
        ]
        return self.url + path

    @staticmethod
    def answer(body=b"", status=200, headers=None, cut_off=False):
        return Answer(body, status, headers or {}, cut_off)

    @staticmethod
    def redirect(target):
        return Answer(status=302, headers={"Location": target})

    @staticmethod
    def mirror_path(address):
        """The path at which a mirror holds an upstream's address."""
        return f"/{urlsplit(address).netloc}{unquote(urlsplit(address).path)}"

    def statuses(self, path):
        return [status for asked, _, status in self.requests if unquote(urlsplit(asked).path) == path]

    @staticmethod
    def json(value, status=200, headers=None):
        return Answer(json.dumps(value).encode(), status, {"Content-Type": "application/json"} | (headers or {}))

    def next_answer(self, target, headers):
        path = unquote(urlsplit(target).path)
        if self.api:
            return self.api(path, dict(parse_qsl(urlsplit(target).query)), headers)
        if script := self.scripts.get(target) or self.scripts.get(path):
            return script.pop(0) if len(script) > 1 else script[0]
        file = self.folder and Path(self.folder, path.lstrip("/"))
        return Answer(file.read_bytes()) if file and file.is_file() else Answer(status=404)

    def handle_error(self, request, client_address):
        """A client that hangs up on a body that is too large is doing its job."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        answer = self.server.next_answer(self.path, self.headers)
        status, body = answer.status, answer.body
        headers = {"ETag": f'"{hashlib.sha256(body).hexdigest()}"', "Content-Length": len(body)} | answer.headers
        validators = (("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since"))
        if status == 200 and any(headers.get(own) and headers[own] == self.headers[asked] for own, asked in validators):
            status, body = 304, b""
        self.server.requests.append((self.path, self.headers, status))
        self.send_response(status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if answer.cut_off else body)
        self.close_connection = answer.cut_off or headers["Content-Length"] is None

    def do_POST(self):
        """The body's keys join the query's, with their values as JSON."""
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.path += "?" + urlencode({key: json.dumps(value) for key, value in body.items()})
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def web(monkeypatch):
    """The server. Clients in this process do not pause between requests or tries, but they do obey Retry-After."""
    monkeypatch.setattr("baserate.sources.fetching.http_client.SECONDS_BETWEEN_REQUESTS", 0)
    monkeypatch.setattr("baserate.sources.fetching.http_client.RETRY_PAUSES", (0, 0, 0))
    with Web() as server:
        yield server
