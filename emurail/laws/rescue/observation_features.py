"""The names and bounds of the values in a rescuer's observation."""

from typing import NamedTuple

from emurail.laws.rescue.kernel.records import FASTEST, Arenas


class Feature(NamedTuple):
    """The name and the bounds of one value of an observation."""

    name: str
    low: float = 0
    high: float = 1


def features_of(arenas: Arenas) -> tuple[Feature, ...]:
    """List an observation's features, in the order in which the kernel writes them."""
    rules, rescuers, victims = arenas.rules[0], arenas.rescuers.shape[1], arenas.victims.shape[1]
    dx, dy, seen = Feature("dx", -1), Feature("dy", -1), Feature("seen")
    kind = Feature("type", 0, max(1, int(arenas.rules["zones"].max()) - 1))
    energy = [Feature("energy")] if rules["uses_energy"] else []
    chargers = rules["chargers"] if rules["see_chargers"] else 0

    def slots(noun: str, count: int, *features: Feature) -> list[Feature]:
        return [each._replace(name=f"{noun}[{slot}].{each.name}") for slot in range(count) for each in features]

    return (
        *(Feature(name, -FASTEST, FASTEST) for name in ("vx", "vy")),
        *(Feature(name, -1) for name in ("x", "y")),
        *(Feature(f"identity[{index}]") for index in range(rescuers)),
        *energy,
        *slots("landmark", rules["landmarks"], dx, dy, seen, Feature("is_zone"), kind),
        *slots("victim", victims, dx, dy, kind, seen),
        *slots("rescuer", rescuers - 1, dx, dy, seen),
        *slots("charger", chargers, dx, dy, seen),
    )
