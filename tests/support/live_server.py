"""A real server in a process of its own, and clients on real sockets."""

import json
import os
import re
import signal
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

from processes import launch

from emurail.server.accounts import passwords
from emurail.server.accounts.store import Account, Accounts, role_called

NEGOTIATION = re.compile(rb"\xff[\xef\xf9]|\xff[\xfb-\xfe].|\xff\xfa.*?\xff\xf0", re.DOTALL)
PATIENCE = int(os.environ.get("PATIENCE", "180"))  # Seconds. The first server on a machine compiles the rules.
PASSWORD = "points and signals"

HALL = """
WORLD { NAME "Hall" }
ROOM hall { NAME "The hall"  DESCRIPTION "A long room with a floor of black and white tiles, and a clock that ticks." }
ROOM yard { NAME "The yard" }
EXIT { FROM hall  TO yard  NAME north  BACK south }
ELEMENT lamp { NAME "a lamp"  LOCATION hall }
"""


def enrol(state="state", **roles):
    """Accounts, by name, that all have the same password."""
    hashed = passwords.hashed(PASSWORD)
    Accounts(Path(state)).add(*(Account(name, role_called(role), hashed) for name, role in roles.items()))


class Server:
    def __init__(self, *words, env=None):
        self._output, end = os.pipe()
        with Path(os.devnull).open() as nothing, os.fdopen(end, "w") as output:
            self.process = launch(["serve", "--port", 0, "--web-port", 0, *words], nothing, output, output, env)
        self.log = ""
        self.clients = []
        self._has_ended = False
        self._news = threading.Condition()
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()

    def _read_log(self):
        with os.fdopen(self._output, encoding="utf-8") as lines:
            while not self._has_ended:
                line = lines.readline()
                with self._news:
                    self.log += line
                    self._has_ended = not line
                    self._news.notify_all()

    def await_log(self, pattern):
        with self._news:
            self._news.wait_for(lambda: self._has_ended or re.search(pattern, self.log), PATIENCE)
        found = re.search(pattern, self.log)
        assert found, self.log
        return found

    @property
    def port(self):
        return int(self.await_log(r"telnet [\d.]+ (\d+)\n")[1])

    @property
    def address(self):
        return self.await_log(r"(https?://\S+)\n(?s:.*)telnet")[1]

    def connect(self):
        self.clients.append(Client(self.port))
        return self.clients[-1]

    def visit(self, name):
        client = self.connect()
        client.say(name, "Welcome.*> ")
        return client

    def sign_in(self, name, password=PASSWORD):
        client = self.connect()
        client.say(name, "Password: ")
        client.say(password, "Welcome.*> ")
        return client

    def program(self, **signing_in):
        self.clients.append(Program(int(self.await_log(r"json [\d.]+ (\d+)\n(?s:.*)telnet")[1])))
        self.clients[-1].send(**signing_in)
        return self.clients[-1]

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            status = self.process.wait(PATIENCE)
        finally:
            self.process.kill()
        self._reader.join()
        assert "Traceback" not in self.log, self.log
        return status


class Client:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=min(30, PATIENCE))
        self._received = b""
        self._seen = 0

    @property
    def raw(self):
        return self._received

    @property
    def text(self):
        return NEGOTIATION.sub(b"", self._received).decode(errors="ignore")

    def expect(self, pattern):
        """Wait for a pattern in what has not been matched yet. Returns all up to its end."""
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(pattern, self.text[self._seen :], re.DOTALL)):
            data = b""
            with suppress(TimeoutError):
                data = self.socket.recv(65536)
            assert data and time.monotonic() < deadline, f"No {pattern!r} in: {self.text[self._seen :][-3000:]}"
            self._received += data
        self._seen += found.end()
        return found.string[: found.end()]

    def say(self, line, answer=""):
        self.socket.sendall(f"{line}\r\n".encode())
        return self.expect(answer)

    def rest(self):
        """All that comes until the server hangs up."""
        while data := self.socket.recv(65536):
            self._received += data
        return self.text[self._seen :]

    def be_a_terminal(self, columns, rows):
        self.socket.sendall(b"\xff\xfb\x18\xff\xfa\x18\x00xterm\xff\xf0\xff\xfb\x1f")
        self.socket.sendall(b"\xff\xfa\x1f" + columns.to_bytes(2) + rows.to_bytes(2) + b"\xff\xf0")


class Program:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self._messages = map(json.loads, self.socket.makefile(encoding="utf-8"))

    def close(self):
        self.socket.shutdown(socket.SHUT_RDWR)  # Its file would keep it open.

    def send(self, **request):
        self.socket.sendall(f"{json.dumps(request)}\n".encode())

    def next(self, kind):
        return next(message for message in self._messages if message["type"] == kind)

    def ask(self, **request):
        self.send(**request)
        return self.next("reply")
