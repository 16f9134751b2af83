"""What an environment needs of the worlds behind it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emurail.envs.backends.episodes import Episodes
from emurail.envs.worlds import EnvMap
from emurail.errors import EmurailError
from emurail.laws.arrays import Flags, Floats, Integers, outcomes_for, read_only
from emurail.laws.written.laws import written_laws
from emurail.world.parts import Element
from emurail.world.world import World

MOST_BYTES = 2**34  # For the worlds of a batch, and as many for its observations.


class ActionError(EmurailError, ValueError):
    """Raised for an action or an agent that an environment does not have. The environment is left unchanged."""


class SlowEpisode(RuntimeWarning):
    """The warning that a compiled environment gives when the interpreter first takes one of its episodes over."""


def check_memory(what: str, needed: int, remedy: str = "Use fewer.") -> None:
    """Raise `EmurailError` if this many bytes are too many. Allocating is no test, as systems overcommit memory."""
    if needed > MOST_BYTES:
        raise EmurailError(
            f"{what} would take {-(-needed // 2**30):,} GB, and may take {MOST_BYTES // 2**30}. {remedy}"
        )


def uncompilable_features(world: World, agents: Collection[Element], known_verbs: Collection[str] = ()) -> list[str]:
    """Name the rules, controllers and queued actions in a world that no compiled backend can run."""
    rules = [each for each in written_laws(world).definitions if each.name in ("ACTION", "REACTION", "SETUP", "ENDING")]
    driven = set(agents)
    others = [each for each in world.parts.of_type(Element) if each.control and each not in driven]
    verbs = {queued.action.verb for queued in world.queue()}.difference(known_verbs)
    return [
        *(f"{entry.name} {entry.label}".strip() for entry in rules),
        *(f"the controller of {world.parts.reference(element)}" for element in others),
        *(f"the scheduled {verb}" for verb in sorted(verbs)),
    ]


class Bounds(NamedTuple):
    """The least and the greatest of each value in one agent's observation."""

    low: Floats
    high: Floats


class Observer:
    """Writes the observations of some worlds into `out[world, agent]`."""

    shape: tuple[int, ...]  # Of the largest.
    dtype: type[np.generic] = np.float32
    space_sizes: Sequence[int] | None = None  # By agent, if an observation is one whole number: how many values it has.
    cost = 0  # Nanoseconds a world, roughly.

    def bounds(self, agent: int) -> Bounds:
        raise NotImplementedError

    def names(self, agent: int) -> tuple[str, ...]:
        """What the values along the last axis are."""
        raise NotImplementedError

    def observe(self, worlds: Integers, out: Floats, thread: int) -> None:
        raise NotImplementedError


class Restarted(NamedTuple):
    """A backend's own arrays after `Backend.step_and_restart`.

    Attributes:
        observations: The default observations, which are those of the next episode where one has ended.
        finished: The agents that have finished, in the episode that is observed.
        senses: The last observations of the episodes that have ended. This and the rest are 0 for other worlds.
        metrics: `[world, metric]`.
    """

    observations: Floats
    finished: Flags
    senses: Floats
    scores: Floats
    ticks: Integers
    metrics: Floats


class Backend:
    """What steps the worlds of a batch. Where a world has fewer agents than the rest, the missing ones are finished."""

    agents: tuple[str, ...]
    actions: Sequence[tuple[str, ...]]  # By agent: what each code stands for, or what each axis is.
    has_wait_action = True  # Whether code 0 does nothing.
    is_continuous = False  # Whether an action is a number from -1 to 1 for each axis, and no code.
    metric_names: Sequence[str] = ()
    threads, cost = 1, 0  # How many may step it at once, and roughly how many nanoseconds a world takes.
    is_compiled = True  # Whether it runs its worlds without their schedulers.
    can_restart = False  # Whether it has `step_and_restart`, and is its own default observer.
    state: Any  # Read-only arrays, for users' own functions.
    sources: Sequence[EnvMap]  # The worlds that it was given.

    def __init__(self, size: int, agents: Sequence[str]) -> None:
        self.size = size
        self.agents = tuple(agents)
        self.outcomes = outcomes_for(size, len(agents))
        self.episodes = Episodes(size)
        self.is_new = np.ones(size, bool)  # By world: no step has been taken in its episode. The batch keeps it.

    def __getstate__(self) -> dict[str, Any]:
        """Leave out `state`, since a copy needs views of its own arrays."""
        return {name: value for name, value in vars(self).items() if name != "state"}

    def copied_state(self) -> Any:
        """Return a `state` that later steps leave as it is."""
        return replace(self.state, **{name: read_only(array.copy()) for name, array in vars(self.state).items()})

    def flags(self) -> dict[str, Flags]:
        """Return any further entries of a batch's `info`, each `[world, agent]`."""
        return {}

    def observer(self, observation: object) -> Observer:
        raise NotImplementedError

    def start(self, world: int, map_index: int, seed: int) -> None:
        """Begin an episode in one world, on one of the maps."""
        raise NotImplementedError

    def start_all(self, worlds: Integers) -> None:
        """Begin the episodes that `episodes` has for some worlds."""
        for world in worlds.tolist():
            self.start(world, self.episodes.map_index(world), self.episodes.seed(world))

    def forget(self) -> None:
        """Drop what earlier episodes have left behind, so that the next depend on their seeds alone."""

    def step(self, actions: NDArray[Any], thread: int, first: int, end: int) -> None:
        """Step the worlds from `first` up to `end`, and fill in their `outcomes`. The actions are already validated."""
        raise NotImplementedError

    def step_and_restart(self, actions: NDArray[Any]) -> Restarted:
        """Step every world, and begin the next episode wherever one ends. It is quicker than separate calls."""
        raise NotImplementedError

    def active(self, world: int) -> Flags:
        """By agent: those that have not finished."""
        raise NotImplementedError

    def write_active(self, worlds: Integers, out: Flags) -> None:
        """Write `active` for some worlds, after which no world's episode is over."""
        for world in worlds.tolist():
            out[world] = self.active(world)

    def tick(self, world: int) -> int:
        return int(self.state.tick[world])

    def scores(self, world: int) -> Floats:
        raise NotImplementedError

    def metrics(self, world: int) -> Mapping[str, float]:
        """Return the metrics of an episode that has just ended."""
        raise NotImplementedError

    def write_results(self, worlds: Integers, info: dict[str, Any]) -> None:
        """Write the scores, ticks and metrics of all the worlds whose episodes have ended to a batch's `info`."""
        columns = info["final_metrics"]
        for world in worlds.tolist():
            info["final_score"][world], info["final_tick"][world] = self.scores(world), self.tick(world)
            # Not every map has every metric, and with copy=False the columns still hold an earlier episode's.
            for name, value in {**dict.fromkeys(columns, 0), **self.metrics(world)}.items():
                if name not in columns:
                    columns[name] = np.zeros(self.size)
                columns[name][world] = value

    def mask(self, out: Flags) -> None:
        raise NotImplementedError

    def overview(self, world: int) -> Floats:
        """A whole world as one vector, for a central critic."""
        raise NotImplementedError

    def details(self, world: int) -> list[dict[str, Any]]:
        """By agent: any further entries for its info."""
        return [{} for _ in self.agents]

    def snapshot(self) -> Any:
        raise NotImplementedError

    def restore(self, snapshot: Any) -> None:
        raise NotImplementedError
