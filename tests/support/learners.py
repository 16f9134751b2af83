"""Training a learner briefly, and comparing what has been learnt."""

from pathlib import Path

from helpers import finish

import emurail
from emurail.control.persistence.learned_state import read_learned_states


def learnt_in(path):
    return [
        (lesson.plain, {name: each.tolist() for name, each in lesson.arrays.items()})
        for lesson in read_learned_states(Path(path))
    ]


def train(controller="qlearning"):
    simulation = emurail.load("maze4", controller=controller)
    for seed in range(5):
        simulation.reset(seed)
        finish(simulation)
    simulation.export_learning("learnt")
