"""Writing an arena and its current state as world-file text."""

from emurail.language.formatting import active_rows, block, couple, part_block, row, text_block
from emurail.language.schema import couple_name
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel.records import NOBODY, TALLIES, UNDRAWN
from emurail.laws.rescue.language.schema import BLOCKS, COVERED, UNCOVERED
from emurail.laws.rescue.parts import NO_PUSH, Push, Rescuer, Thing, Victim
from emurail.laws.rescue.settings import DEFAULT_CONTROL


def settings_rows(arena: Arena) -> list[str]:
    """The couples for the `WORLD` block. The counts are left out, so that parts can be added or removed by hand."""
    settings, covered = arena.settings, arena.arrays.covered[0]
    rewards = [couple(couple_name(name), repr(weight)) for name, weight in settings.unusual_rewards().items()]
    so_far = [couple(couple_name(name), int(arena.episode[name]), 0) for name in TALLIES]
    if covered.any():
        lines = ("".join(COVERED if cell else UNCOVERED for cell in cells) for cells in covered[::-1].tolist())
        so_far.append(couple("COVERED", text_block(lines)))
    return [
        *(couple(couple_name(name), value) for name, value in settings.unusual().items()),
        *(block(name, *rows) for name, rows in {"REWARDS": rewards, "SO-FAR": so_far}.items() if any(rows)),
    ]


def _pair(name: str, pair: Push) -> str:
    return f"{name} {pair[0]!r}, {pair[1]!r}"


def definition(arena: Arena, thing: Thing) -> str:
    rows = [_pair("AT", thing.point) if thing["placed"] else ""]
    if isinstance(thing, Rescuer | Victim) and (velocity := (thing["vx"], thing["vy"])) != (0, 0):
        rows.append(_pair("VELOCITY", velocity))
    if isinstance(thing, Rescuer):
        rows += _rescuer_rows(arena, thing)
    elif isinstance(thing, Victim):
        leader = None if thing["leader"] == NOBODY else arena.world.parts.reference(arena.rescuers[thing["leader"]])
        kind, saved = couple("TYPE", thing["type"], UNDRAWN), couple("SAVED", thing["saved"], False)
        rows.append(row(kind, couple("LEADER", leader), saved))
    return part_block(BLOCKS[type(thing)], thing, *rows)


def _rescuer_rows(arena: Arena, rescuer: Rescuer) -> list[str]:
    world = arena.world
    guide = world.parts.reference(world.drivers[rescuer]) if rescuer in world.drivers else None
    return [
        row(couple("ENERGY", repr(rescuer["energy"]), "1.0"), couple("SCORE", repr(rescuer.score), "0.0")),
        row(
            _pair("COURSE", rescuer.course) if rescuer.course != NO_PUSH else "",
            couple("FINISHED", rescuer.finished, False),
            couple("GUIDED-BY", guide),
        ),
        *active_rows(world, rescuer, DEFAULT_CONTROL),
    ]
