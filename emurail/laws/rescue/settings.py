"""The settings of a rescue world."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from emurail.laws.rescue.kernel.records import WEIGHTS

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
