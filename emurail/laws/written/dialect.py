"""The entry point through which the loader reads written laws and the serializer writes them."""

from collections.abc import Iterator
from functools import partial

from emurail.errors import closest, suggestion
from emurail.language.dialect import Dialect, Law
from emurail.language.load_context import Reading
from emurail.language.value_formatting import block, couple, described_rows, quoted
from emurail.laws.written.behaviour_controller import COMMON_SENSES
from emurail.laws.written.call_frames import DEFAULT_BUDGET
from emurail.laws.written.editing_hooks import WrittenEditor
from emurail.laws.written.grid_reader import GridReader, grid_block
from emurail.laws.written.laws import WrittenLaws, written_laws
from emurail.laws.written.room_grids import Square
from emurail.laws.written.schema import ADDITIONS
from emurail.laws.written.scopes import CompileContext
from emurail.laws.written.serializer import entry_block, template_blocks
from emurail.world.actions import split_command
from emurail.world.part_registry import folded
from emurail.world.parts import COMMON, Exit, Locus, Part, Zone
from emurail.world.world import World


class WrittenDialect(Dialect):
    """Reads and writes the definitions of written laws: ACTION, REACTION, SENSE, GRID and the like."""

    additions = ADDITIONS
    editor = WrittenEditor()

    def declare(self, reading: Reading) -> None:
        self.context = CompileContext(reading)
        self.readers: dict[Zone, GridReader] = {}
        for zone, entry in reading.definitions["GRID"]:
            if zone in self.readers:
                hint = f"The first is at {self.readers[zone].entry.spot}. Put each in a ZONE of its own."
                reading.problems.add(entry.spot, f"zone {zone.label} has two grids", hint)
            else:
                self.readers[zone] = GridReader(reading, self.context, zone, entry)
                self.readers[zone].declare()

    def connect(self, reading: Reading) -> WrittenLaws:
        laws = WrittenLaws(reading, self.context, [reader.connect() for reader in self.readers.values()])
        check_rules(reading, laws)
        if laws.definitions:
            self.context.anchors = _anchors(reading.world)
        return laws

    def write_settings(self, world: World) -> list[str]:
        context = written_laws(world).context
        gone = sorted(name for name, part in context.mentions.items() if part is None or not world.parts.get(part.id))
        return [couple("BUDGET", context.step_limit, DEFAULT_BUDGET), couple("GONE", gone, [])]

    def write_parts(self, world: World) -> Iterator[tuple[Zone, str, str]]:
        laws, void = written_laws(world), world.parts.void
        for grid in laws.grids:
            yield grid.zone, "spaces", grid_block(grid)
        for name, skills in laws.context.proficiencies.items():
            yield void, "laws", _proficiency(name, skills)
        for text in (*template_blocks(world, laws.context.templates.values()), *map(entry_block, laws.definitions)):
            yield void, "laws", text

    def write_part(self, world: World, part: Part) -> str:
        if not isinstance(part, Square):
            return ""
        return block("SQUARE", couple("AT", part.label), couple("NAME", quoted(part.name)), *described_rows(part))

    def list_laws(self, world: World) -> Iterator[Law]:
        laws = written_laws(world)
        for grid in laws.grids:
            yield Law("GRID", "", partial(grid_block, grid))
        for name, skills in laws.context.proficiencies.items():
            yield Law("PROFICIENCY", name, partial(_proficiency, name, skills))
        for name, model in laws.context.templates.items():
            yield Law("TEMPLATE", name, partial("".join, template_blocks(world, [model])))
        for entry in laws.definitions:
            yield Law(entry.name, entry.label, partial(entry_block, entry))


def _proficiency(name: str, skills: frozenset[str]) -> str:
    return block("PROFICIENCY", couple("SKILLS", sorted(skills)), label=name)


def _anchors(world: World) -> set[int]:
    """Return the ids of the elements that contain a room, an end of an exit or the entrance."""
    loci = [world.entrance]
    for part in world.parts:
        if type(part) is Locus:
            loci.append(part)
        elif type(part) is Exit:
            loci += [part.origin, part.destination]
    return {locus.container.id for locus in loci if locus and locus.container}


RESERVED_VERBS = ("help", "quit")
IN_EVERY_PERCEPT = (*COMMON_SENSES, "tick", "element", "events", "senses", "random", "finished", "observation")


def check_rules(reading: Reading, laws: WrittenLaws) -> None:
    """Report clashing names, and commands, skills, exits and attributes that rules use but that do not exist."""
    _check_names(reading, laws)
    _check_commands(reading, laws)
    # In a save, the last part with some attribute, or the last exit with some name, may be gone.
    if laws.context.directions and not reading.world.is_set_up:
        _check_directions(reading, laws)
    if (laws.context.read or laws.context.written) and not reading.world.is_set_up:
        _check_attributes(reading, laws)


def _check_names(reading: Reading, laws: WrittenLaws) -> None:
    problems, owners = reading.problems, {action.name: action for action in laws.actions}
    for action in laws.actions:
        for word in (action.name, *action.command.aliases):
            if word in (*RESERVED_VERBS, COMMON) or len(word.split()) != 1:
                problems.add(action.spot, f"an action cannot be called {word}", "Choose another word.")
            elif (other := owners.setdefault(word, action)) is not action:
                problems.add(action.spot, f"{word} stands for {other.name} already", "Choose another ALIAS.")
    for name, entry in reading.labelled("SENSE").items():
        if name in laws.context.channels:
            problems.add(entry.spot, f"{name} is a channel, so no sense can be called that", "Choose another label.")
        elif name in IN_EVERY_PERCEPT:
            problems.add(entry.spot, f"every controller is told its {name} already", "Choose another label.")
    for name, entry in reading.labelled("PROFICIENCY").items():
        if name in owners and name not in entry.get("SKILLS", ()):
            problems.add(entry.spot, f"{name} is an action, so no proficiency can be called that", "Rename one.")


def _check_commands(reading: Reading, laws: WrittenLaws) -> None:
    world, context = reading.world, laws.context
    commands = [*world.commands.values(), *laws.commands]
    verbs = dict.fromkeys(command.verb for command in commands)
    for skill, spot in context.skills:
        if skill not in (*verbs, COMMON):
            reading.problems.add(spot, f"there is no skill called {skill}", suggestion(skill, verbs, most=20))
    if not context.commands:
        return
    words = {*verbs, *(alias for command in commands for alias in command.aliases)}
    words |= {word for action in laws.actions for word in action.bare_words}
    words |= {split_command(way.name)[0] for way in world.parts.of_type(Exit)}
    words |= {direction for grid in laws.grids for direction in grid.directions}
    for root in context.commands:
        if root.kind == "constant" and (verb := split_command(str(root.word))[0]) not in words:
            hint = suggestion(verb, verbs, most=20) or "To work a command out, put it in brackets."
            reading.problems.add(root.spot, f"there is no command called {verb}", hint)


def _check_directions(reading: Reading, laws: WrittenLaws) -> None:
    names = {way.name: None for way in reading.world.parts.of_type(Exit)}
    names |= {direction: None for grid in laws.grids for direction in grid.directions}
    names |= {name: None for each in reading.world.laws.values() for name in each.directions}
    for node in laws.context.directions:
        if folded(node.word) not in names:
            reading.problems.add(node.spot, f"no exit is called {node.word[:40]}", suggestion(node.word, names))


def _check_attributes(reading: Reading, laws: WrittenLaws) -> None:
    context, world = laws.context, reading.world
    used_by_laws = {*context.properties, *(name for each in world.laws.values() for name in each.watched_attributes)}
    known = used_by_laws | {name for part in (*world.parts, *context.templates.values()) for name in part.attributes}
    known |= {name.lower() for _, _, entry in reading.attributed for name in entry.block("ATTRIBUTES").items}
    known |= {name for grid in laws.grids for look in grid.legend.values() for name in look.attributes}
    read = dict(reversed(context.read))
    for name, spot in context.written.items():
        if name not in known and name not in read and (meant := closest(name, sorted(used_by_laws), likeness=0.85)):
            reading.problems.warn(spot, f"{name} is set, and nothing reads it", f"Did you mean {meant}?")
    known |= context.written.keys()
    for name, spot in read.items():
        if name not in known:
            hint = suggestion(name, sorted(known), most=0) or f"Give it to a part: ATTRIBUTES {{ {name} 0 }}."
            if name.rpartition("-")[0] in known and name.rpartition("-")[2].isdigit():
                hint = "A name may hold hyphens, so put spaces around a minus sign."
            reading.problems.add(spot, f"no part has an attribute called {name}, and no rule sets one", hint)
