"""A small HTTP server on loopback, and a proxy made of it that causes faults."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@dataclass
class Request:
    method: str
    target: str  # path and query
    headers: object
    body: bytes


@dataclass
class Reply:
    status: int
    body: object = b""  # anything but bytes is sent as JSON
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        reply = self.server.respond(Request(self.command, self.path, self.headers, self._body()))
        if reply is None:
            return  # the connection closes unanswered
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response_only(reply.status)  # with no Date but the reply's own
        headers = {"Content-Type": "application/json", **reply.headers, "Content-Length": len(body)}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def _body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def serve(respond):
    """Yields the URL at which `respond(Request)` answers, with a Reply or None."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.respond = respond
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class FaultyProxy:
    """Passes requests on to a forge, and loses the first reply to each kind of change."""

    def __init__(self, upstream):
        self.upstream = upstream
        self.lost = []

    def __call__(self, request):
        headers = {
            k: v for k, v in request.headers.items() if k in ("Authorization", "Content-Type")
        }
        url = self.upstream + request.target
        real = httpx.request(
            request.method, url, headers=headers, content=request.body, timeout=60, verify=False
        )
        change = (request.method, request.target)
        if request.method != "GET" and real.is_success and change not in self.lost:
            self.lost.append(change)
            return Reply(502) if len(self.lost) % 2 else None
        link = {"Link": real.headers["link"]} if "link" in real.headers else {}
        return Reply(real.status_code, real.content, link)
