"""Running trials, and the statistics of their results."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import TypedDict

from emurail.control.simulation import Simulation

ENDLESS_TICKS = 10_000  # How long to run a world that has no limit.


class Trial(TypedDict):
    seed: int
    tick: int
    digest: str
    ended: str
    metrics: dict[str, float]


def ticks_ahead(simulation: Simulation, ticks: int | None) -> int:
    """The most ticks that a trial can take."""
    last = simulation.world.last_tick
    if last is None:
        return ENDLESS_TICKS if ticks is None else ticks
    left = max(0, last - simulation.tick)
    return left if ticks is None else min(left, ticks)


def run_trials(
    simulation: Simulation,
    trials: int,
    ticks: int | None,
    progress: Callable[[float], None],
    at_end: Callable[[], None],
) -> Iterator[Trial]:
    """Run trials with consecutive seeds. `at_end` is called when the last has stopped."""
    first_seed = simulation.world.seed
    for number in range(trials):
        if number:
            simulation.reset(first_seed + number)
        world, most = simulation.world, ticks_ahead(simulation, ticks)
        for done in range(most):
            if not done:
                simulation.release_visitors()
            if world.ending():
                break
            simulation.step()
            progress(number + done / most)
        stopped = f"{most} ticks were run" + (", and nothing else would end the run" if ticks is None else ", as asked")
        ended = world.ending() or stopped
        if world.trace:
            world.trace(f"the run ends: {ended}")
        if number == trials - 1:
            at_end()
        simulation.finish()
        yield Trial(seed=world.seed, tick=world.tick, digest=world.digest(), ended=ended, metrics=world.metrics())


def summarise(trials: Sequence[Trial]) -> dict[str, dict[str, float]]:
    """Each metric's mean, sample standard deviation, least and greatest value."""
    columns = {name: [trial["metrics"][name] for trial in trials] for name in trials[0]["metrics"]}
    return {
        name: {
            "mean": statistics.fmean(values),
            "std": statistics.stdev(values) if len(values) > 1 else 0.0,
            "min": min(values),
            "max": max(values),
        }
        for name, values in columns.items()
    }
