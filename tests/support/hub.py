"""A Hugging Face hub on the loopback interface."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class HubHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub = self.server
        path = urlsplit(self.path).path  # a proxy is asked for a whole URL
        hub.requests.append((self.path, self.headers["Authorization"]))
        if hub.is_stalled:
            hub.closing.wait()
            return
        status, headers, body = hub.replies.get(path, (401, {"X-Error-Code": "RepoNotFound"}, b""))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), HubHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = {}
        self.requests = []
        """The path and the Authorization header of each."""
        self.is_stalled = False
        self.closing = threading.Event()

    def handle_error(self, *_):
        """A client hangs up on a file that is too large."""

    def reply(self, hub_id, status=200, body=b"", *, file="config.json", headers=None):
        self.replies[f"/{hub_id}/resolve/main/{file}"] = (status, headers or {}, body)

    def publish(self, hub_id, file="config.json", **config):
        self.reply(hub_id, body=json.dumps(config).encode(), file=file)


@contextmanager
def serve_hub():
    with Hub() as hub:
        thread = threading.Thread(target=hub.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
            thread.join()
