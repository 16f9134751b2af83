"""Writing a world's present state as the text of world files."""

from collections import defaultdict
from collections.abc import Iterator

from emurail.language.dialect import FIRST, LAST, dialect_of
from emurail.language.source_files import SUFFIX
from emurail.language.value_formatting import (
    active_rows,
    block,
    couple,
    instant_text,
    part_block,
    quoted,
    row,
    values_block,
)
from emurail.language.world_fields import ARGUMENTS, FLAGS, FORMAT, NEW_DRAWS, OLD_DRAWS
from emurail.world.clock import Clock, clock_text, duration_text
from emurail.world.parts import Element, Exit, Locus, Part, Zone, zone_of
from emurail.world.scheduler import Queued
from emurail.world.world import World

SECTIONS: dict[type[Part], str] = {Zone: "zone", Locus: "spaces", Exit: "exits", Element: "elements"}


def world_texts(world: World) -> dict[str, str]:
    """The text of each file, by its path: `world.emud`, `queue.emud`, and a folder for each zone."""
    dialects = [dialect_of(name) for name in world.laws]
    texts = {f"world{SUFFIX}": settings_text(world) + "\n"}

    sections: defaultdict[tuple[Zone, str], list[str]] = defaultdict(list)
    for definitions in (_parts(world), *(dialect.write_parts(world) for dialect in dialects)):
        for zone, section, text in definitions:
            sections[zone, section].append(text)
    for (zone, section), rows in sections.items():
        if any(rows):
            # The number keeps apart labels that a file system would confuse or refuse.
            path = f"{zone.number:03}-{zone.label[:40]}/{section}{SUFFIX}"
            texts[path] = block("ZONE", *rows, label=zone.label, tall=True) + "\n"

    if queue := world.queue():
        texts[f"queue{SUFFIX}"] = "".join(_queued(world, queued) + "\n" for queued in queue)
    return texts


def _clock(clock: Clock) -> str:
    return block("CLOCK", couple("START", clock_text(clock.start)), couple("TICK", duration_text(clock.tick, gap="")))


def _settings(world: World) -> list[str]:
    return [
        couple("NAME", quoted(world.name)),
        couple("DESCRIPTION", quoted(world.description)),
        couple("FORMAT", FORMAT),
        couple("LAWS", [name for name in world.laws if name not in (FIRST, LAST)], []),
        couple("SEED", world.seed),
        _clock(world.clock) if world.clock else "",
        couple("TICK", world.tick),
        couple("LIMIT", None if world.limit is None else instant_text(world, world.limit)),
        couple("SIMULTANEOUS", world.is_simultaneous, False),
        couple("DRAWS", OLD_DRAWS if world.has_old_draws else NEW_DRAWS, NEW_DRAWS),
        couple("WAIT-ACTION", world.has_wait_action, True),
        couple("ENTRANCE", world.parts.reference(world.entrance) if world.entrance else None),
        couple("PLAYER", world.parts.reference(world.player) if world.player else None),
        couple("VISITORS", world.newcomer.template if world.newcomer else None),
        values_block("ATTRIBUTES", world.parts.void.attributes),
        couple("SET-UP", world.is_set_up and not world.tick, False),
        couple("ENDED", quoted(world.ended)),
    ]


def settings_text(world: World) -> str:
    """The WORLD block."""
    settings = [line for name in world.laws for line in dialect_of(name).write_settings(world)]
    return block("WORLD", *_settings(world), *settings, tall=True)


def part_text(world: World, part: Part) -> str:
    """The definition of one part; of a zone, only its own couples. Empty for a part that no file defines."""
    rows = [*_rows(world, part), *(dialect_of(name).write_part(world, part) for name in world.laws)]
    return block("ZONE", *rows, label=part.label, tall=True) if isinstance(part, Zone) else "".join(rows)


def _rows(world: World, part: Part) -> Iterator[str]:
    parts = world.parts
    zone = parts.zone(part)
    if type(part) is Zone:
        yield row(couple("ID", part.id, 0), couple("NAME", quoted(part.name)))
        yield couple("DESCRIPTION", quoted(part.description))
        yield values_block("ATTRIBUTES", None if part is parts.void else part.attributes)
    elif type(part) is Locus:
        within = couple("WITHIN", parts.reference(part.container, zone) if part.container else None)
        positions = couple("POSITIONS", [quoted(position) for position in part.positions], [])
        yield part_block("ROOM", part, row(within, couple("CAPACITY", part.capacity), positions))
    elif type(part) is Exit:
        places = {"FROM": parts.reference(part.origin, zone), "TO": parts.reference(part.destination, zone)}
        # Without quotes, a railway would take a square of a grid for a cell of track.
        ends = (couple(name, quoted(place) if "," in place else place) for name, place in places.items())
        front = part.sides[0]
        back_of = couple("BACK-OF", None if front is part else parts.reference(front, zone))
        yield part_block("EXIT", part, row(*ends, couple("LENGTH", part.length, 1), back_of))
    elif type(part) is Element:
        facts = row(
            couple("LOCATION", parts.reference(part.held_by, zone) if part.held_by else None),
            couple("POSITION", quoted(part.position)),
            couple("MADE-LIKE", part.template, ""),
            couple("CAPACITY", part.capacity, 0),
            couple("SIZE", part.size, 1),
            *(couple(name, getattr(part, name.lower()), False) for name in FLAGS),
            couple("SCORE", str(part.score), "0"),
            couple("PLAYED-BY", parts.reference(world.drivers[part]) if part in world.drivers else None),
        )
        yield part_block("ELEMENT", part, facts, *active_rows(world, part))


def _parts(world: World) -> Iterator[tuple[Zone, str, str]]:
    parts = world.parts
    for part in parts:
        for text in _rows(world, part):
            yield parts.zone(part), SECTIONS[type(part)], text
    for last in sorted(parts.last_numbers.values()):
        if parts.get(last) is None:
            yield parts.zones.get(zone_of(last), parts.void), "zone", couple("USED-ID", last)


def _queued(world: World, queued: Queued) -> str:
    couples = [couple("AT", instant_text(world, queued.due)), couple("DO", queued.action.verb)]
    for field, name in ARGUMENTS.items():
        value = getattr(queued.action, field)
        if field == "values":
            couples.append(values_block(name, value))
            continue
        if isinstance(value, str):
            value = quoted(value) or '""'
        elif value is not None and field != "duration":
            value = world.parts.reference(world.parts[value])
        couples.append(couple(name, value))
    return block("SCHEDULE", *couples)
