"""Reading and writing a world of search and rescue."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import ClassVar

from emurail.language.dialect import Dialect
from emurail.language.editing_hooks import Editor, ReloadPolicy
from emurail.language.load_context import Definition, Reading
from emurail.language.schema import Entry, Item, couple_name
from emurail.language.value_formatting import active_rows, block, couple, part_block, row, text_block
from emurail.laws.rescue.action_parsing import checked
from emurail.laws.rescue.arena import Arena
from emurail.laws.rescue.kernel.records import NOBODY, TALLIES, UNDRAWN, WEIGHTS
from emurail.laws.rescue.language.schema import ADDITIONS, BLOCKS, COVERED, MOST, NEEDED, UNCOVERED
from emurail.laws.rescue.laws import RescueLaws, arena_of
from emurail.laws.rescue.parts import DEFAULT_CONTROL, NO_PUSH, Push, Rescuer, RescueSettings, SafeZone, Thing, Victim
from emurail.laws.text import counted
from emurail.world.actions import Refusal
from emurail.world.parts import Element, Part, Zone
from emurail.world.world import World


class RescueEditor(Editor):
    """Tells the world editor which couples of a rescuer a builder may set."""

    kinds: ClassVar = {"RESCUER": ReloadPolicy(always_kept=("CONTROL",))}
    reserved = ("GUIDED-BY",)


class RescueDialect(Dialect):
    """Builds an `Arena` from a world's files, and writes it back for a save."""

    additions = ADDITIONS
    editor = RescueEditor()

    def declare(self, reading: Reading) -> None:
        self.declared = {kind: _declare_all(reading, kind) for kind in BLOCKS}
        things = {kind: list(declared) for kind, declared in self.declared.items()}
        self.arena = Arena(reading.world, _settings(reading.settings), things)

    def connect(self, reading: Reading) -> RescueLaws:
        arena, so_far = self.arena, reading.settings.block("SO-FAR")
        for declared in self.declared.values():
            for thing, (zone, entry) in declared.items():
                _read_motion(thing, entry)
                if isinstance(thing, Rescuer):
                    _read_rescuer(reading, arena, thing, zone, entry)
                elif isinstance(thing, Victim):
                    _read_victim(reading, thing, zone, entry, len(arena.all(SafeZone)))
        for name in TALLIES:
            arena.episode[name] = so_far.get(couple_name(name), 0)
        arena.arrays.covered[0] = so_far.get("COVERED", False)
        return RescueLaws(arena)

    def write_settings(self, world: World) -> list[str]:
        return settings_rows(arena_of(world))

    def write_parts(self, world: World) -> Iterator[tuple[Zone, str, str]]:
        for thing in arena_of(world).things:
            yield world.parts.zone(thing), "elements", self.write_part(world, thing)

    def write_part(self, world: World, part: Part) -> str:
        return definition(arena_of(world), part) if isinstance(part, Thing) else ""


def _settings(entry: Entry) -> RescueSettings:
    given = {name: entry[couple_name(name)] for name in vars(RescueSettings()) if couple_name(name) in entry}
    rewards = {name: entry.block("REWARDS").get(couple_name(name), usual) for name, usual in WEIGHTS.items()}
    return replace(RescueSettings(**given), rewards=rewards)


def _declare_all(reading: Reading, kind: type[Thing]) -> dict[Thing, Definition]:
    """Declare the things of one kind that the files define, and more up to the world's count. Sorted by identifier."""
    name, settings, parts = BLOCKS[kind], reading.settings, reading.world.parts
    definitions = reading.definitions[name]
    wanted, where = settings.get(f"{name}S", len(definitions)), settings.where(f"{name}S")
    if wanted < len(definitions):
        message = f"{name}S is {wanted}, and the files define {counted(len(definitions), kind.noun)}"
        reading.problems.add(where, message, f"Remove some {name} blocks, or the count.")
    elif wanted > MOST:
        reading.problems.add(definitions[MOST].entry.spot, f"a world may have at most {counted(MOST, kind.noun)}")
    elif not wanted and kind in NEEDED and not settings.flawed:
        reading.problems.add(where, f"this world has no {kind.noun}", f"Add {name}S 1 to WORLD, or a {name} block.")
    declared = {reading.declare(kind, *definition): definition for definition in definitions}
    labels = (f"{name.lower()}-{number}" for number in count(len(declared)))
    free = (label for label in labels if not parts.labelled(label, parts.void))
    while len(declared) < wanted:
        label = next(free)
        definition = Definition(parts.void, Entry(name, where, label, {"NAME": [Item(label.replace("-", " "), where)]}))
        declared[reading.declare(kind, *definition)] = definition
    return dict(sorted(declared.items(), key=lambda pair: pair[0].id))


def _read_motion(thing: Thing, entry: Entry) -> None:
    record = thing.record
    if "AT" in entry:
        (record["x"], record["y"]), record["placed"] = entry["AT"], True
    if "VELOCITY" in entry:
        record["vx"], record["vy"] = entry["VELOCITY"]


def _read_rescuer(reading: Reading, arena: Arena, rescuer: Rescuer, zone: Zone, entry: Entry) -> None:
    rescuer.record["energy"], rescuer.score = entry.get("ENERGY", 1), entry.get("SCORE", 0)
    rescuer.finished = entry.get("FINISHED", False)
    try:
        rescuer.course = checked(arena, *entry.get("COURSE", NO_PUSH))
    except Refusal as refusal:
        reading.problems.add(entry.where("COURSE"), "this is no course for discrete actions", str(refusal))
    reading.activate(rescuer, entry, DEFAULT_CONTROL)
    if "GUIDED-BY" in entry and (person := reading.resolve(entry.item("GUIDED-BY"), zone, Element)):
        reading.world.drivers[rescuer] = person


def _read_victim(reading: Reading, victim: Victim, zone: Zone, entry: Entry, types: int) -> None:
    record = victim.record
    record["type"], record["saved"] = entry.get("TYPE", UNDRAWN), entry.get("SAVED", False)
    if types and record["type"] >= types:
        hint = f"The safe zones have the types 0 to {types - 1}, in their order."
        reading.problems.add(entry.where("TYPE"), f"no safe zone has the type {record['type']}", hint)
    leader = reading.resolve(entry.item("LEADER"), zone, Rescuer) if "LEADER" in entry else None
    record["leader"] = leader.index if leader and not record["saved"] else NOBODY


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
