"""Follows each page of docs/tutorials/ as it is printed, from top to bottom, in an empty folder.

In the text, between backticks:

    tower/bell.emud     names a file.
    emurail serve ...   starts a server, on free ports, in place of any before it. Its process begins with the first
                        dialogue. `emurail serve` alone, or `serve`, is only a mention.
    Ctrl-C              stops the server, as does the end of the page.

Blocks, by their language:

    emud, python,       is written to the file of that kind that the text named last, in place of what it held.
    toml, yaml
    diff                edits the file that the text named last. Its lines without a + stand there once, together.
    console             `$ emurail ...`, `$ python ...` and `$ pip install ./DIR` are run, without a shell. Each must
                        succeed, or fail if its line ends in `# fails`. pip works offline, and installs into a folder
                        that later commands and servers have on PYTHONPATH.
    telnet              `> look` is typed by Ada, and `Ben> look` by Ben. A visitor connects at their first line. A
                        prompt alone types nothing, and shows what that visitor has been told meanwhile.
    sh, text            is only shown.

The lines below a command must appear in its answer, in that order, however they are spaced or wrapped. `...` stands for
anything. A dialogue goes on once the last of them has come, so end with one from the command's last tick.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, write
from live_server import Server

PAGES = sorted((ROOT / "docs/tutorials").glob("*.md"))
PIECE = re.compile(r"^```(?P<language>\w*)\n(?P<body>.*?)^```$|`(?P<quoted>[^`]+)`", re.DOTALL | re.MULTILINE)
SUFFIXES = {"emud": ".emud", "python": ".py", "toml": ".toml", "yaml": ".yaml"}
FILE = rf"[\w./-]*\w({'|'.join(map(re.escape, SUFFIXES.values()))})"
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]


def turns(body, prompt):
    """Each prompt, what is typed at it, and a pattern for the answer."""
    before, *pieces = re.split(rf"^({prompt})(?: |$)(.*)\n", body, flags=re.MULTILINE)
    assert not before, f"No command comes before: {before}"
    for shown, typed, answer in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        yield shown, typed, ".*?".join(map(pattern_of, filter(str.strip, re.split(r"\n|\.\.\.", answer))))


def pattern_of(text):
    """It takes whole numbers only, so that `tick 7` is not found in `tick 70`."""
    words = r"\s+".join(map(re.escape, text.split()))
    return r"(?<!\d)" * words[0].isdigit() + words + r"(?!\d)" * words[-1].isdigit()


class Reader:
    def __init__(self):
        self.packages = Path(".packages").resolve()
        paths = filter(None, [str(self.packages), os.environ.get("PYTHONPATH")])
        self.environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
        self.files = []
        self.serving = self.server = None
        self.visitors = {}
        self.resume_codes = {}

    def follow(self, page):
        try:
            for piece in PIECE.finditer(page):
                if piece["quoted"]:
                    self.note(" ".join(piece["quoted"].split()))
                else:
                    self.carry_out(piece["language"], piece["body"])
        finally:
            self.stop()

    def note(self, quoted):
        if re.fullmatch(FILE, quoted):
            self.files.append(quoted)
        elif quoted.startswith("emurail serve "):
            self.stop()
            self.serving = shlex.split(quoted)[2:]
        elif quoted == "Ctrl-C":
            self.stop()

    def carry_out(self, language, body):
        if language in SUFFIXES:
            write([name for name in self.files if name.endswith(SUFFIXES[language])][-1], body)
        elif language == "diff":
            self.edit(Path(self.files[-1]), body.splitlines())
        elif language == "console":
            for _, typed, answer in turns(body, r"\$"):
                self.run(typed, answer)
        elif language == "telnet":
            for prompt, typed, answer in turns(body, r"\w*>"):
                self.talk(prompt[:-1] or "Ada", typed, answer)
        else:
            assert language in ("sh", "text"), f"A tutorial has no {language!r} blocks"

    def edit(self, file, lines):
        old, new = ("".join(f"\n{line[1:]}" for line in lines if line[:1] != sign) + "\n" for sign in "+-")
        text = "\n" + file.read_text("utf-8")
        assert text.count(old) == 1, f"{file} should have once:{old}It has:{text}"
        file.write_text(text.replace(old, new)[1:], "utf-8")

    def run(self, typed, answer):
        program, *words = shlex.split(typed, comments=True)
        start = {"python": [], "emurail": ["-m", "emurail"], "pip": ["-m", "pip"]}[program]
        if program == "pip":
            words += [*OFFLINE, "--upgrade", "--target", self.packages]
        done = subprocess.run(
            [sys.executable, *start, *words],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=self.environment,
            timeout=600,
        )
        print(f"$ {typed}\n{done.stdout}")
        assert bool(done.returncode) == typed.endswith("# fails") and "Traceback" not in done.stdout, typed
        assert re.search(answer, done.stdout, re.DOTALL), typed

    def talk(self, name, typed, answer):
        assert self.serving, "The text has started no server"
        self.server = self.server or Server(*self.serving, env=self.environment)
        if name not in self.visitors:
            self.visitors[name] = self.server.connect()
            if code := self.resume_codes.pop(name, None):
                self.visitors[name].say(name, "Resume code: ")
            self.visitors[name].say(code or name, "Welcome.*> " if typed else "")
        visitor = self.visitors[name]
        print(f"{name}> {typed}\n{visitor.say(typed, answer) if typed else visitor.expect(answer)}")

    def stop(self):
        for name, visitor in self.visitors.items():
            told = re.findall(r"resume\s+code\s+is\s+([\w-]+)|You hand back|You give up", visitor.text)
            self.resume_codes[name] = told[-1] if told else None
        server, self.server, self.serving, self.visitors = self.server, None, None, {}
        if server:
            try:
                assert server.stop(signal.SIGINT) == 0, server.log
            finally:
                for client in server.clients:
                    client.socket.close()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_tutorial_can_be_followed_from_start_to_end(page):
    Reader().follow(page.read_text("utf-8"))


@pytest.mark.parametrize(
    "block",
    [
        'console\n$ python -c "print(70)"\n7',
        'console\n$ python -c "print(1, 2)"\n2\n1',
        'console\n$ python -c "exit(1)"',
        'console\n$ python -c "exit(0)"  # fails',
        "diff\n-a = 2\n+a = 3",
        "pyhton\na = 2",
    ],
)
def test_a_page_that_is_wrong_is_found_out(block):
    with pytest.raises(AssertionError):
        Reader().follow(f"`a.py`:\n```python\na = 1\n```\n```{block}\n```\n")
