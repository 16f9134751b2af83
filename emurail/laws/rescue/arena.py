"""The state of one rescue world: the kernel's arrays for a batch of one, and the parts that view their records."""

from collections.abc import Mapping, Sequence
from typing import TypeVar, cast

import numpy as np

from emurail.laws.arrays import NEVER, Floats
from emurail.laws.rescue.kernel.episodes import step_world
from emurail.laws.rescue.kernel.observations import observe_worlds
from emurail.laws.rescue.kernel.random_draws import scatter
from emurail.laws.rescue.kernel.records import CELLS, EPISODE, RULES, Arenas
from emurail.laws.rescue.observation_features import features_of
from emurail.laws.rescue.parts import KINDS, NO_PUSH, Push, Rescuer, RescueSettings, Thing
from emurail.world import chance
from emurail.world.parts import Element
from emurail.world.world import World

T = TypeVar("T", bound=Thing)

ONLY = np.zeros(1, np.int64)  # The worlds of a batch of one.


def rescue_key(seed: int) -> int:
    """The random key for a seed. A draw depends on this, its purpose, the part and the tick."""
    return chance.key(seed, "rescue", 0)


def metrics_of(arenas: Arenas, world: int) -> dict[str, float]:
    """The metrics of one world of a batch."""
    episode, saved = arenas.episodes[world], arenas.victims["saved"][world]
    metrics = {
        "rescued": int(np.count_nonzero(saved)) / len(saved),
        "collisions": int(episode["collisions"]),
        "coverage": int(np.count_nonzero(arenas.covered[world])),
        "steps": int(episode["tick"]),
    }
    if arenas.rules["uses_energy"][world]:
        energies = arenas.rescuers["energy"][world].tolist()
        metrics["energy_left"] = sum(energies) / len(energies)
        metrics |= {name: int(episode[name]) for name in ("recharges", "depleted_steps")}
    return metrics


class Arena:
    """One rescue world's arrays, with its rescuers, victims, trees, safe zones and chargers."""

    def __init__(self, world: World, settings: RescueSettings, things: Mapping[type[Thing], Sequence[Thing]]) -> None:
        self.world, self.settings, self._things = world, settings, things
        records = {kind.array: np.zeros((1, len(things[kind])), kind.layout) for kind in KINDS}
        self.arrays = Arenas(
            np.zeros(1, EPISODE), np.zeros(1, RULES), **records, covered=np.zeros((1, CELLS, CELLS), bool)
        )
        for kind in KINDS:
            for index, thing in enumerate(things[kind]):
                thing.index, thing.record = index, records[kind.array][0, index]
                thing.record["id"] = thing.id
        self.rescuers = self.all(Rescuer)
        self.episode, rules = self.arrays.episodes[0], self.arrays.rules[0]
        self.episode["tick"], self.episode["luck"] = world.tick, rescue_key(world.seed)
        self.episode["limit"] = NEVER if world.limit is None else world.limit
        for name, weight in settings.rewards.items():
            rules[name] = weight
        for name in ("vision", "landmarks", "see_chargers", "fixed_zones", "fixed_chargers"):
            rules[name] = getattr(settings, name)
        for name in ("trees", "zones", "chargers"):
            rules[name] = records[name].size
        rules["uses_energy"] = settings.energy
        self.feature_names = tuple(feature.name for feature in features_of(self.arrays))
        self.pushes: dict[Rescuer, Push] = {}  # For the tick under way.
        self._is_placed = False

    def all(self, kind: type[T]) -> Sequence[T]:
        return cast(Sequence[T], self._things[kind])

    @property
    def things(self) -> list[Thing]:
        return [thing for kind in KINDS for thing in self._things[kind]]

    @property
    def saved(self) -> int:
        return int(np.count_nonzero(self.arrays.victims["saved"]))

    def rescuer_of(self, element: Element) -> Rescuer | None:
        """The rescuer that an element is, or that it guides."""
        if isinstance(element, Rescuer):
            return element
        held = (each for each, person in self.world.drivers.items() if person is element)
        return next((each for each in held if isinstance(each, Rescuer)), None)

    def place(self) -> None:
        """Draw the positions and victim types that the files leave open, once.

        This is put off until it is needed, so that checking a world compiles no kernel.
        """
        if not self._is_placed:
            self._is_placed = True
            scatter(self.arrays, 0)

    def take_pushes(self) -> list[Push]:
        """Return each rescuer's push for this tick, and forget them. One that has been given none keeps its course."""
        pushes = [NO_PUSH if each.finished else self.pushes.get(each, each.course) for each in self.rescuers]
        self.pushes.clear()
        return pushes

    def step(self) -> None:
        step_world(self.arrays, 0, np.array(self.take_pushes(), np.float64))

    def observations(self) -> Floats:
        """The read-only array `[rescuer, feature]` for this tick. Each tick has a new array."""
        return self.world.recall("observations", self._observe)

    def _observe(self) -> Floats:
        self.place()
        out = np.zeros((1, len(self.rescuers), len(self.feature_names)), np.float32)
        observe_worlds(self.arrays, ONLY, out)
        out.flags.writeable = False
        seen: Floats = out[0]
        return seen
