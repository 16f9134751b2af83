"""A real server in a process of its own, and clients on real sockets."""

import re
import signal
import socket
import subprocess
import sys

NEGOTIATION = re.compile(rb"\xff[\xfb-\xfe].|\xff\xfa.*?\xff\xf0", re.DOTALL)


class Server:
    def __init__(self, *words):
        words = [sys.executable, "-m", "emurail", "serve", "--port", "0", *map(str, words)]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
        self.log = ""
        self.clients = []

    def await_log(self, pattern):
        while not (found := re.search(pattern, self.log)):
            line = self.process.stdout.readline()
            assert line, self.log
            self.log += line
        return found

    @property
    def port(self):
        return int(self.await_log(r"telnet 127\.0\.0\.1 (\d+)\n")[1])

    def connect(self):
        self.clients.append(Client(self.port))
        return self.clients[-1]

    def visit(self, name):
        client = self.connect()
        client.say(name, "Welcome.*> ")
        return client

    def stop(self, how=signal.SIGTERM):
        if self.process.returncode is None:
            self.process.send_signal(how)
            self.log += self.process.stdout.read()
            self.process.stdout.close()
        assert "Traceback" not in self.log
        return self.process.wait()


class Client:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=30)
        self._received = b""
        self._seen = 0

    @property
    def text(self):
        return NEGOTIATION.sub(b"", self._received).decode(errors="ignore")

    def expect(self, pattern):
        """Wait for a pattern in what has not been matched yet. Returns all up to its end."""
        while not (found := re.search(pattern, self.text[self._seen :], re.DOTALL)):
            data = self.socket.recv(65536)
            assert data, self.text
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
