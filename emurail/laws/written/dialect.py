"""The entry point through which the loader reads written laws and the serializer writes them."""

from collections.abc import Iterator
from functools import partial

from emurail.language.dialect import Dialect, Law
from emurail.language.formatting import block, couple, described_rows, quoted
from emurail.language.load_context import Reading
from emurail.laws.written.call_frames import DEFAULT_BUDGET
from emurail.laws.written.editor import WrittenEditor
from emurail.laws.written.grid_reader import GridReader, grid_block
from emurail.laws.written.laws import WrittenLaws, written_laws
from emurail.laws.written.room_grids import Square
from emurail.laws.written.schema import ADDITIONS
from emurail.laws.written.scopes import CompileContext
from emurail.laws.written.serializer import entry_block, template_blocks
from emurail.laws.written.validation import check_rules
from emurail.world.parts import Exit, Locus, Part, Zone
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
