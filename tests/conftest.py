import os
import subprocess
import textwrap
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

import pytest
from hypothesis import HealthCheck, settings
from launching import allow_forks, launch
from serving import HALL, Server

import emurail

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

LOOP = Path(__file__).parent / "worlds/passing-loop"
FAULTS = Path(__file__).parent / "worlds/faults"
LOOP_TEXT = (LOOP / "world.emud").read_text(encoding="utf-8")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return (os.cpu_count() or 1) + 1  # Tests of servers spend much of their time waiting.


@pytest.fixture(autouse=True, scope="session")
def _starting_quickly():
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Each process would start threads that only take cores from other tests.
    allow_forks()


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def load_text(text, **options):
    return emurail.load(write("world.emud", text), **options)


def traced(world, **options):
    """A simulation, and the list that its trace goes into."""
    lines = []
    return emurail.load(world, trace=lambda tick, line: lines.append(line), **options), lines


def edited(*changes):
    """The passing loop, with each old piece of text replaced by the one after it."""
    text = LOOP_TEXT
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def line(*trains, drawing="╶──────────╴", world=""):
    return f'WORLD {{ LAWS rail  LIMIT 60  {world} }}\nZONE z {{ MAP """\n{drawing}\n"""\n{" ".join(trains)} }}'


def train(label, start, target, more="", control="greedy"):
    return f"TRAIN {label} {{ START {start}  TARGET {target}  CONTROL {control}  {more} }}"


def at(simulation, label):
    cell = simulation.part(label).location
    return cell and cell.position


def resumes_alike(simulation, ticks):
    """Whether a save goes on as the world itself does."""
    simulation.save("kept")
    twin = emurail.load("kept")
    return twin.digest() == simulation.digest() and step(twin, ticks).digest() == step(simulation, ticks).digest()


def step(simulation, ticks):
    for _ in range(ticks):
        simulation.step()
    return simulation


def finish(simulation):
    while not simulation.ended:
        simulation.step()
    return simulation.metrics()


def command(*words, typed=None):
    with ExitStack() as stack:
        stdin, *output = (stack.enter_context(TemporaryFile("w+", encoding="utf-8")) for _ in range(3))
        stdin.write(typed or "")
        stdin.seek(0)
        process = launch(words, stdin, *output)
        stack.callback(process.kill)
        status = process.wait(300)
        for stream in output:
            stream.seek(0)
        done = subprocess.CompletedProcess(words, status, *(stream.read() for stream in output))
    assert "Traceback" not in done.stderr
    return done


class Script(emurail.Controller):
    """Gives these answers, one a tick, and keeps what it perceives."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.percepts = []

    def process(self, percept):
        self.percepts.append(percept)
        return self.answers.pop(0) if self.answers else None

    @property
    def heard(self):
        return [event.text for percept in self.percepts for event in percept.events]


@pytest.fixture
def serve():
    servers = []

    def start(*words, tick=0.02, **options):
        servers.append(Server(*words, "--tick", tick, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
        for client in server.clients:
            client.socket.close()


@pytest.fixture
def hall(serve):
    """Starts a server of two rooms and a lamp, whose state folder is `state`."""
    write("hall.emud", HALL)
    return lambda *words, **options: serve("hall.emud", "--state", "state", *words, **options)
