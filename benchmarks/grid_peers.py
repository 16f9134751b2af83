"""Griddly's and Minigrid's side of benchmarks/worlds.py. It runs in an environment that has them.

It prints the steps per CPU-second of the one that is named, under random actions.
"""

import random
import sys
import time

SECONDS = 1


def griddly_env():
    from griddly import GymWrapper, gd

    labyrinth = "Single-Player/GVGAI/labyrinth.yaml"
    return GymWrapper(
        labyrinth, player_observer_type=gd.ObserverType.VECTOR, global_observer_type=gd.ObserverType.NONE, max_steps=100
    )


def minigrid_env():
    import gymnasium

    return gymnasium.make("minigrid:MiniGrid-FourRooms-v0")


def main() -> None:
    env, rng = {"Griddly": griddly_env, "Minigrid": minigrid_env}[sys.argv[1]](), random.Random(0)
    env.reset()
    actions, steps, start = [rng.randrange(env.action_space.n) for _ in range(1000)], 0, time.process_time()
    while time.process_time() - start < SECONDS:
        for action in actions:
            _, _, *flags, _ = env.step(action)
            if any(flags):
                env.reset()
        steps += len(actions)
    print(steps / (time.process_time() - start))


if __name__ == "__main__":
    main()
