"""Serves the live room page, to this computer only."""

import contextlib
import http.server
import queue
import threading
from collections.abc import Iterator
from typing import Any

from tfssl.errors import InputError

_BACKLOG = 200


class PageServer(http.server.ThreadingHTTPServer):
    def __init__(self, port: int, html: str) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.html = html.encode()
        self.viewers: list[queue.Queue[str]] = []

    def publish(self, lines: list[str]) -> None:
        """Never waits: a viewer that has fallen behind misses moments."""
        for viewer in list(self.viewers):
            with contextlib.suppress(queue.Full):
                for line in lines:
                    viewer.put_nowait(line)


class _Handler(http.server.BaseHTTPRequestHandler):
    server: PageServer

    def do_GET(self) -> None:
        # Another site's page could reach loopback under a name of its own, and watch the room.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            self.send_error(403)
        elif self.path == "/":
            self._begin("text/html; charset=utf-8")
            self.wfile.write(self.server.html)
        elif self.path == "/moments":
            self._send_moments()
        else:
            self.send_error(404)

    def log_message(self, *_: Any) -> None:
        """Requests are no news."""

    def _begin(self, kind: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()

    def _send_moments(self) -> None:
        self.server.viewers.append(viewer := queue.Queue[str](_BACKLOG))
        with contextlib.suppress(ConnectionError):
            self._begin("text/event-stream")
            while True:
                self.wfile.write(f"data: {viewer.get()}\n\n".encode())
        self.server.viewers.remove(viewer)


@contextlib.contextmanager
def serve(port: int, html: str) -> Iterator[PageServer]:
    try:
        server = PageServer(port, html)
    except OSError as error:
        raise InputError(f"port {port} cannot be served: {error.strerror}. Choose another, or 0 for any.") from error
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
