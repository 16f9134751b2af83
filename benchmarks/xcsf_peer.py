"""xcsf's side of benchmarks/xcs.py. It runs in an environment that has xcsf, and uses only its public methods.

Standard input has JSON: the world as a table, the population, and how many steps to warm up and to time.
"""

import json
import random
import sys
import time

import numpy as np
import xcsf

LIMIT = 50


def main() -> None:
    task = json.load(sys.stdin)
    moves, rng = task["moves"], random.Random(task["seed"])
    senses = {cell: np.array([float(bit) for bit in bits]) for cell, bits in task["senses"].items()}
    cells = list(senses)
    learner = xcsf.XCS(
        x_dim=len(senses[cells[0]]),
        y_dim=1,
        n_actions=8,
        omp_num_threads=1,
        random_state=task["seed"],
        pop_init=False,
        pop_size=task["population"],
        beta=0.2,
        gamma=0.71,
        e0=0.005,
        theta_sub=20,
        p_explore=1,
        ea={"theta_ea": 25, "p_crossover": 0.8, "subsumption": True},
        action={"type": "integer"},
        condition={"type": "ternary", "args": {"p_dontcare": 0.33, "bits": 1}},
        prediction={"type": "constant"},
    )

    def play(least: int) -> float:
        steps, start = 0, time.process_time()
        while steps < least:
            cell = rng.choice(cells)
            learner.init_trial()
            for _ in range(LIMIT):
                learner.init_step()
                cell = moves[cell][learner.decision(senses[cell], True)]
                learner.update(float(cell is None), cell is None)
                learner.end_step()
                steps += 1
                if cell is None:
                    break
            learner.end_trial()
        return steps / (time.process_time() - start)

    play(task["warm_up"])
    print(json.dumps({"speed": play(task["steps"]), "rules": learner.pset_size(), "classifiers": learner.pset_num()}))


if __name__ == "__main__":
    main()
