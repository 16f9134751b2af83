"""What most tests need: small worlds, stepping them, and running the command."""

import subprocess
import textwrap
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

from processes import launch

import emurail

ROOT = Path(__file__).parents[2]
LOOP = ROOT / "tests/worlds/passing-loop"
FAULTS = ROOT / "tests/worlds/faults"
LOOP_TEXT = (LOOP / "world.emud").read_text(encoding="utf-8")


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
