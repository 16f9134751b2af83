"""Reading and writing a world's own laws."""

from collections.abc import Iterator

from emurail.language.dialect import LAST, Dialect
from emurail.language.reading import Reading
from emurail.language.writing import block, couple
from emurail.laws.written.checking import check_rules
from emurail.laws.written.drawing import GridReader, grid_block
from emurail.laws.written.forms import ADDITIONS
from emurail.laws.written.frames import DEFAULT_BUDGET
from emurail.laws.written.laws import WrittenLaws
from emurail.laws.written.scopes import Book
from emurail.laws.written.writing import entry_block, template_blocks
from emurail.world.parts import Exit, Locus, Zone
from emurail.world.world import World


def written_laws(world: World) -> WrittenLaws:
    laws = world.laws[LAST]
    assert isinstance(laws, WrittenLaws)
    return laws


class WrittenDialect(Dialect):
    additions = ADDITIONS

    def declare(self, reading: Reading) -> None:
        self.book = Book(reading)
        self.readers: dict[Zone, GridReader] = {}
        for zone, entry in reading.definitions["GRID"]:
            if zone in self.readers:
                hint = f"The first is at {self.readers[zone].entry.spot}. Put each in a ZONE of its own."
                reading.problems.add(entry.spot, f"zone {zone.label} has two grids", hint)
            else:
                self.readers[zone] = GridReader(reading, self.book, zone, entry)
                self.readers[zone].declare()

    def connect(self, reading: Reading) -> WrittenLaws:
        laws = WrittenLaws(reading, self.book, [reader.connect() for reader in self.readers.values()])
        check_rules(reading, laws)
        if laws.definitions:
            self.book.anchors = _anchors(reading.world)
        return laws

    def write_settings(self, world: World) -> list[str]:
        book = written_laws(world).book
        gone = sorted(name for name, part in book.mentions.items() if part is None or not world.parts.get(part.id))
        return [couple("BUDGET", book.budget, DEFAULT_BUDGET), couple("GONE", gone, [])]

    def write_parts(self, world: World) -> Iterator[tuple[Zone, str, str]]:
        laws, void = written_laws(world), world.parts.void
        for grid in laws.grids:
            yield grid.zone, "spaces", grid_block(grid)
        for name, skills in laws.book.proficiencies.items():
            yield void, "laws", block("PROFICIENCY", couple("SKILLS", sorted(skills)), label=name)
        for text in (*template_blocks(world, laws.book.templates.values()), *map(entry_block, laws.definitions)):
            yield void, "laws", text


def _anchors(world: World) -> set[int]:
    loci = [world.entrance]
    for part in world.parts:
        loci += [part] if type(part) is Locus else [part.origin, part.destination] if type(part) is Exit else []
    return {locus.container.id for locus in loci if locus and locus.container}
