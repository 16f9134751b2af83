"""The properties of the things in the arena that expressions in a world's files can use."""

from emurail.laws.rescue.action_parsing import is_number
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel.records import NOBODY, WALL
from emurail.laws.rescue.parts import KINDS, Rescuer, SafeZone, Thing, Victim
from emurail.world.laws import Property
from emurail.world.parts import Zone


def properties(arena: Arena) -> list[Property]:
    def fact(name: str, of: type[Thing], bounds: tuple[float, float] | None = None) -> Property:
        """A property for a field of a thing's record. It can be set only if it has `bounds`."""

        def get(thing: Thing) -> object:
            arena.place()
            return thing[name]

        def change(thing: Thing, value: object) -> None:
            assert bounds
            if not (is_number(value) and bounds[0] <= value <= bounds[1]):
                raise ValueError(f"{name} is a number from {bounds[0]:g} to {bounds[1]:g}")
            arena.place()
            thing.record[name] = value

        return Property(name, of, get, change if bounds else None)

    def every(kind: type[Thing]) -> Property:
        void = arena.world.parts.void
        return Property(
            f"{kind.noun.replace(' ', '-')}s",
            Zone,
            lambda zone: tuple(each for each in arena.all(kind) if zone in (void, arena.world.parts.zone(each))),
        )

    return [
        *(fact(name, Thing, (-WALL, WALL)) for name in ("x", "y")),
        fact("energy", Rescuer, (0, 1)),
        *(fact(name, Victim) for name in ("type", "saved")),
        Property("type", SafeZone, lambda zone: zone.index),
        Property("leader", Victim, lambda each: None if each["leader"] == NOBODY else arena.rescuers[each["leader"]]),
        *map(every, KINDS),
    ]
