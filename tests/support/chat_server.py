"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Response:
    status: int = 200
    body: object = ""  # A text, or anything else to be sent as JSON.
    headers: dict = field(default_factory=dict)


HANG, DROP, TRICKLE = "hang", "drop", "trickle"  # As the status: never answer; close at once; send spaces for ever.


def completion(content, finish_reason="stop", usage=(100, 10), **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
    }
    counts = {"usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]}} if usage else {}
    return Response(body={"object": "chat.completion", "choices": [choice], **counts})


def error(status, message="Something went wrong", headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


class ChatServer(ThreadingHTTPServer):
    """Answers with what is in `script`, and then with what `model` makes of each request. A text is a completion."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/v1"
        self.script, self.model = [], lambda request: "Command: wait"
        self.requests, self.headers, self.paths = [], [], []
        self.is_hanging, self.is_closing = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.is_closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, request = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.headers.append(self.headers)
        server.paths.append(self.path)
        answer = server.script.pop(0) if server.script else server.model(request)
        with suppress(OSError):
            self._send(completion(answer) if isinstance(answer, str) else answer)

    def _send(self, response):
        if response.status == HANG:
            self.server.is_hanging.set()
            self.server.is_closing.wait()
        elif response.status == TRICKLE:
            self.send_response(200)
            self.end_headers()
            while not self.server.is_closing.wait(0.01):
                self.wfile.write(b" ")
        elif response.status != DROP:
            body = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
            self.send_response(response.status)
            for name, value in {"Content-Length": len(body), **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
