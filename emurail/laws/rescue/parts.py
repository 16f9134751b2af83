"""The settings of a rescue world, and the things in its arena as parts."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

import numpy as np

from emurail.laws.arrays import Record
from emurail.laws.rescue.kernel.records import RESCUER, SPOT, VICTIM, WEIGHTS
from emurail.world.parts import Element, State

CONTINUOUS, DISCRETE = "continuous", "discrete"
DEFAULT_CONTROL = "rescuer"


@dataclass(frozen=True)
class RescueSettings:
    """The rescue settings of a world's `WORLD` block."""

    vision: float = 0.4
    landmarks: int = 9  # How many an observation has room for.
    actions: str = CONTINUOUS
    energy: bool = True
    see_chargers: bool = False
    fixed_zones: bool = False
    fixed_chargers: bool = False
    rewards: Mapping[str, float] = field(default_factory=WEIGHTS.copy)

    @property
    def is_continuous(self) -> bool:
        return self.actions == CONTINUOUS

    def unusual(self) -> dict[str, object]:
        """The settings that differ from their defaults, apart from the rewards."""
        usual = asdict(RescueSettings())
        return {name: value for name, value in asdict(self).items() if value != usual[name] and name != "rewards"}

    def unusual_rewards(self) -> dict[str, float]:
        return {name: weight for name, weight in self.rewards.items() if weight != WEIGHTS[name]}


Push = tuple[float, float]

NO_PUSH = (0.0, 0.0)


class Thing(Element):
    """Anything in the arena. It has a point instead of a location, and `thing["name"]` reads a field of its record."""

    array: ClassVar[str]  # Its name in `Arenas`.
    layout: ClassVar[np.dtype[Any]] = SPOT
    kept: ClassVar[tuple[str, ...]] = ("x", "y", "placed")  # The fields that are part of the world's state.
    fixed = True
    index: int  # Among those of its kind.
    record: Record

    def __getitem__(self, field: str) -> Any:
        return self.record[field].item()

    @property
    def point(self) -> tuple[float, float]:
        return self["x"], self["y"]

    def state(self) -> State:
        """Its state without its record, which the kernel changes directly. `RescueLaws.state` covers the records."""
        return super().state() | {"score": None}


class Rescuer(Thing):
    """An agent that moves by pushes, and leads victims to their safe zones."""

    kind, noun, array, layout = 30, "rescuer", "rescuers", RESCUER
    kept = (*Thing.kept, "vx", "vy", "energy", "score")
    course = NO_PUSH  # The push that it makes in the ticks for which it is given none.

    @property
    def score(self) -> float:
        return float(self.record["score"])

    @score.setter
    def score(self, score: float) -> None:
        self.record["score"] = score

    def state(self) -> State:
        return super().state() | {"course": self.course if self.course != NO_PUSH else None}


class Victim(Thing):
    """Someone who wanders until a rescuer comes near, and is saved on reaching the safe zone of their type."""

    kind, noun, array, layout = 31, "victim", "victims", VICTIM
    kept = (*Thing.kept, "vx", "vy", "type", "leader", "saved")


class Tree(Thing):
    """An obstacle that blocks rescuers' movement and sight."""

    kind, noun, array = 32, "tree", "trees"


class SafeZone(Thing):
    """The circle in which victims of one type are saved. That type is its index."""

    kind, noun, array = 33, "safe zone", "zones"


class Charger(Thing):
    """A circle in which rescuers regain energy."""

    kind, noun, array = 34, "charger", "chargers"


KINDS: tuple[type[Thing], ...] = (Rescuer, Victim, Tree, SafeZone, Charger)
