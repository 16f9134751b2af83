"""Running trials, and the statistics of their results."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypedDict

from emurail.control.simulation import Simulation
from emurail.world.parts import Element
from emurail.world.world import World

ENDLESS_TICKS = 10_000  # How long to run a world that has no limit.

Summary = dict[str, dict[str, float]]
Watch = Callable[[World, int], None]


class TrialResult(TypedDict):
    """The outcome of one trial, as `emurail run --json` prints it."""

    seed: int
    tick: int
    digest: str
    ended: str
    metrics: dict[str, float]
    scores: dict[str, float]  # By element.
    alarms: list[dict[str, Any]]


def ticks_ahead(simulation: Simulation, ticks: int | None) -> int:
    """Return the most ticks that the trial can still run, given the world's limit and the caller's."""
    last = simulation.world.last_tick
    if last is None:
        return ENDLESS_TICKS if ticks is None else ticks
    left = max(0, last - simulation.tick)
    return left if ticks is None else min(left, ticks)


def _agents(simulation: Simulation) -> dict[str, Element]:
    """The elements that have a score in the results, by name. One that is destroyed later keeps its last score."""
    name = simulation.world.parts.reference
    return {
        name(element): element for binding in simulation.bindings for element in binding.elements if not element.hidden
    }


def run_trials(
    simulation: Simulation,
    trials: int,
    ticks: int | None,
    progress: Callable[[float], None],
    at_end: Callable[[], None],
    watch: Watch | None = None,
) -> Iterator[TrialResult]:
    """Run trials with consecutive seeds. `at_end` is called when the last has stopped.

    `watch` is given the world and the number of its trial, at the start and after each tick.
    """
    first_seed = simulation.world.seed
    if trials > 1 and simulation.world.is_episodic and simulation.tick and simulation.ended:
        first_seed += 1  # The save is of a trial that is over, and so has been counted.
        simulation.reset(first_seed)
    for number in range(trials):
        if number:
            simulation.reset(first_seed + number)
        world, most = simulation.world, ticks_ahead(simulation, ticks)
        ended = world.ending()
        initial_agents = _agents(simulation)
        if most:
            simulation.release_visitors()
        if watch:
            watch(world, number + 1)
        for done in range(0 if ended else most):
            progress(number + done / most)
            ended = simulation.advance()
            if watch:
                watch(world, number + 1)
            if ended:
                break
        reason = ", and nothing else would end the run" if ticks is None else ""
        span = f"{world.span(most)} had" if world.clock else f"{most} {'tick was' if most == 1 else 'ticks were'}"
        ended = ended or f"{span} {'passed' if world.clock else 'run'}{reason}"
        if world.trace:
            world.trace(f"the run ends: {ended}")
        if number == trials - 1:
            at_end()
        simulation.finish()
        yield TrialResult(
            seed=world.seed,
            tick=world.tick,
            digest=world.digest(),
            ended=ended,
            metrics=world.metrics(),
            scores={name: agent.score for name, agent in initial_agents.items()} | simulation.scores(),
            alarms=world.alarms(),
        )


def summarise(trials: Sequence[TrialResult], what: Literal["metrics", "scores"] = "metrics") -> Summary:
    """The mean, sample standard deviation, least and greatest value of each metric, or of each element's score."""
    columns: defaultdict[str, list[float]] = defaultdict(list)
    for trial in trials:
        for name, value in trial[what].items():
            columns[name].append(value)
    return {
        name: {
            "mean": statistics.fmean(values),
            "std": statistics.stdev(values) if len(values) > 1 else 0.0,
            "min": min(values),
            "max": max(values),
        }
        for name, values in columns.items()
    }
