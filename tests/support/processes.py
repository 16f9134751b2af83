"""The command in a process of its own. Tests start hundreds, so most are forked from one that has done its imports."""

import multiprocessing
import os
import subprocess
import sys
from multiprocessing.connection import Connection
from pathlib import Path

_warm_environment = None


def _environment():
    return {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}


def allow_forks():
    global _warm_environment
    if "forkserver" in multiprocessing.get_all_start_methods():
        paths = str(Path(__file__).parent), os.environ.get("PYTHONPATH")
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))  # The fork server takes no other path.
        multiprocessing.set_forkserver_preload(["preload"])
        _warm_environment = _environment()


def launch(words, stdin, stdout, stderr, env=None):
    """The streams are open files. With another environment than the warm process has, it starts from nothing."""
    words = [*map(str, words)]
    if env is None and _environment() == _warm_environment:
        return Fork(words, (stdin, stdout, stderr))
    words = [sys.executable, "-m", "emurail", *words]
    return subprocess.Popen(words, stdin=stdin, stdout=stdout, stderr=stderr, env=env)


class Fork:
    """As much of `Popen` as the tests use."""

    def __init__(self, words, streams):
        self._words = words
        ends = [Connection(os.dup(stream.fileno())) for stream in streams]
        self._process = multiprocessing.get_context("forkserver").Process(target=_run, args=(words, ends))
        self._process.start()
        self.pid, self.kill = self._process.pid, self._process.kill
        for end in ends:
            end.close()

    def send_signal(self, number):
        if self._process.is_alive():
            os.kill(self.pid, number)

    def wait(self, timeout):
        self._process.join(timeout)
        if self._process.exitcode is None:
            raise subprocess.TimeoutExpired(self._words, timeout)
        return self._process.exitcode


def _run(words, ends):
    from emurail.cli import main

    for number, end in enumerate(ends):
        os.dup2(end.fileno(), number)
        end.close()
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)
    sys.argv = ["emurail", *words]
    main()
