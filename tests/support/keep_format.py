"""Keep what today's code writes, for the tests to open ever after. Run it when a format gets a new version."""

import shutil
import signal
import sys
import tempfile
from pathlib import Path

from helpers import ROOT, finish, step
from live_server import Server, enrol

import emurail
from emurail.learn import train

# Each kind of world, with its controller and the ticks before its save.
WORLDS = {
    "junction": (None, 70),
    "crosslink": (None, 40),
    "office": (None, 15),
    "wumpus": (None, 3),
    "maze4": ("qlearning", 5),
    "rescue": (None, 20),
}


def keep_world(folder, name, controller, ticks):
    simulation = emurail.load(name, seed=3, controller=controller)
    with simulation.record(folder / "recording.jsonl"):
        step(simulation, ticks)
    simulation.save(folder / "save")
    (folder / "digest").write_text(simulation.digest())


def keep_learning(release):
    for learner in ("qlearning", "xcs"):
        simulation = emurail.load("woods1", controller=learner)
        for seed in range(2000):
            simulation.reset(seed)
            finish(simulation)
        simulation.export_learning(release / f"{learner}.safetensors")
    with tempfile.TemporaryDirectory() as folder:
        settings = {"frames": 8000, "worlds": 8, "minibatch": 32, "rate": 3e-3, "discount": 0.7, "layers": [32]}
        train({"world": "woods1", **settings}, {}, folder)
        shutil.copy(Path(folder, "policy.safetensors"), release / "mappo.safetensors")


def keep_state(state):
    enrol(state, Tess="operator")
    server = Server("first", "--state", state, "--paused")
    tess = server.sign_in("Tess")
    tess.say("drive red\nforward\nstep 12", "is paused at tick 12")
    server.stop(signal.SIGKILL)
    (state / ".lock").unlink()


if __name__ == "__main__":
    release = ROOT / "tests/kept" / sys.argv[1]
    release.mkdir(parents=True)
    for name, how in WORLDS.items():
        keep_world(release / name, name, *how)
    keep_learning(release)
    keep_state(release / "state")
