"""Reading a GRID definition, and writing a grid's current state back as one."""

from emurail.errors import suggestion
from emurail.language.attributes import merged_values, read_values
from emurail.language.element_reader import place
from emurail.language.load_context import Reading
from emurail.language.lookalike_characters import named
from emurail.language.parser import Drawing
from emurail.language.schema import Entry, Item
from emurail.language.value_formatting import block, couple, quoted, row, text_block, values_block
from emurail.laws.format1 import lists_whole_squares
from emurail.laws.written import values
from emurail.laws.written.field_compilers import expression
from emurail.laws.written.room_grids import PLAIN, SPACE, Grid, Square, SquareAppearance
from emurail.laws.written.scopes import CompileContext
from emurail.laws.written.values import EvaluationError
from emurail.world.parts import Element, Stored, Zone

MOST_SQUARES = 250_000
EMPTY = '""'


class GridReader:
    """Builds a `Grid` in the loader's two passes.

    `declare` creates the squares. `connect` runs when all parts exist, and gives the squares attributes and contents.
    """

    def __init__(self, reading: Reading, context: CompileContext, zone: Zone, entry: Entry) -> None:
        self.reading, self.problems, self.context, self.zone, self.entry = (
            reading,
            reading.problems,
            context,
            zone,
            entry,
        )
        self.entries: dict[str, Entry] = {}  # Of the legend, by key.
        self.grid: Grid | None = None

    def declare(self) -> None:
        entry, parts, errors = self.entry, self.reading.world.parts, len(self.problems.errors)
        legend = self._legend()
        lines = self._map_rows(entry["MAP"], legend) if "MAP" in entry else self._blank_rows()
        if entry.flawed or len(self.problems.errors) > errors:
            self.problems.raise_any()  # Every mention of a square would be one more problem.
        self.grid = Grid(self.zone, lines, legend, int(entry.get("NEIGHBOURS", 4)), entry.get("WRAP", False))
        for square in self.grid.squares:
            parts.add(square)
        parts.views.append(self.grid.way)

    def _legend(self) -> dict[str, SquareAppearance]:
        for entry, _ in self.entry.all("LEGEND"):
            key = entry.get("KEY", PLAIN)
            if len(key) != 1 or (key.isspace() and key != SPACE):
                hint = 'For example: KEY "#".' if key.isascii() else f"This is {', '.join(map(named, key[:4]))}."
                self.problems.add(entry.where("KEY"), "a KEY is one character", hint)
            elif "KEY" in entry and (first := self.entries.setdefault(key, entry)) is not entry:
                self.problems.add(entry.where("KEY"), f"{key} is in the legend twice", f"The first is at {first.spot}.")
            elif entry.get("WALL") and entry.get("HOLDS"):
                self.problems.add(entry.where("HOLDS"), "a wall holds nothing")
        self.entries.setdefault(PLAIN, Entry("LEGEND", self.entry.spot))
        return {
            key: SquareAppearance(
                name=entry.get("NAME", self.entry.get("NAME", "")),
                description=entry.get("DESCRIPTION", self.entry.get("DESCRIPTION", "")),
                wall=entry.get("WALL", False),
                holds=entry.get("HOLDS", ()),
            )
            for key, entry in self.entries.items()
        }

    def _map_rows(self, drawing: Drawing, legend: dict[str, SquareAppearance]) -> list[str]:
        """Check the rows of a MAP against the legend, and return them."""
        lines, reported = drawing.lines, set[str]()
        if SPACE in legend:  # A block loses the spaces at the ends of its lines.
            width = max(map(len, lines), default=0)
            lines = [line.replace("\xa0", SPACE).ljust(width) for line in lines]
        for name in ("ROWS", "COLUMNS"):
            if name in self.entry:
                self.problems.add(self.entry.where(name), f"a GRID with a MAP takes no {name}", "Remove one of them.")
        if not any(lines):
            self.problems.add(self.entry.where("MAP"), "this map is empty")
        self._check_size(sum(map(len, lines)))
        widths = [len(line) for line in lines]
        usual = max(dict.fromkeys(widths), key=widths.count, default=0)
        for number, line in enumerate(lines):
            for key in sorted(set(line) - legend.keys() - reported):
                reported.add(key)
                hint = f"Add LEGEND {{ KEY {quoted(key)} ... }}."
                if key.isspace():
                    hint = (
                        f'A plain square is a {PLAIN} For squares that are drawn as spaces, add LEGEND {{ KEY " " }}.'
                    )
                what = "a space or tab" if key.isspace() else key if key.isascii() else f"{key} ({named(key)})"
                cell = number, line.index(key)
                self.problems.add(drawing.at(*cell), f"{what} is not in the legend", hint, drawing.pin(*cell))
            if len(line) != usual:
                message = f"this row has {len(line)} squares, and others have {usual}"
                cell = number, min(len(line), usual)
                hint = 'A grid is a rectangle. With LEGEND { KEY " " }, short rows are filled up with spaces.'
                self.problems.add(drawing.at(*cell), message, hint, drawing.pin(*cell))
        return lines

    def _blank_rows(self) -> list[str]:
        """Return the rows of a plain grid that has ROWS and COLUMNS instead of a MAP."""
        entry, sizes = self.entry, []
        if not (("ROWS" in entry and "COLUMNS" in entry) or entry.flawed):
            self.problems.add(entry.spot, "a GRID needs a MAP, or ROWS and COLUMNS", "Add them.")
        for name in ("ROWS", "COLUMNS"):
            scope = self.context.scope("GRID", entry.spot)
            size = expression(entry, name, scope, 1)
            try:
                sizes.append(values.whole(size(scope.budget.query_frame({})), 1, MOST_SQUARES))
            except EvaluationError as error:
                self.problems.add(entry.where(name), f"{name}: {error}")
                return []
        self._check_size(sizes[0] * sizes[1])
        return [PLAIN * sizes[1]] * sizes[0]

    def _check_size(self, squares: int) -> None:
        if squares > MOST_SQUARES:
            self.problems.add(self.entry.spot, f"a grid may have at most {MOST_SQUARES:,} squares, not {squares:,}")
            self.problems.raise_any()

    def connect(self) -> Grid:
        grid, reading = self.grid, self.reading
        assert grid
        shared = read_values(reading, self.entry.block("ATTRIBUTES"), self.zone)
        for key, entry in self.entries.items():
            grid.legend[key].attributes = merged_values(reading, shared, entry.block("ATTRIBUTES"), self.zone)
        for square in grid.squares:
            square.attributes = grid.legend[square.key].attributes
        for entry, _ in self.entry.all("SQUARE"):
            if "AT" in entry and (found := reading.resolve(entry.item("AT"), self.zone, Square)):
                found.name, found.description = (
                    entry.get("NAME", found.name),
                    entry.get("DESCRIPTION", found.description),
                )
                if "ATTRIBUTES" in entry:
                    inherited = {} if lists_whole_squares(reading.settings, self.entry) else found.attributes
                    found.attributes = merged_values(reading, inherited, entry["ATTRIBUTES"], self.zone)
        if not self.entry.get("FILLED"):
            self._fill(grid)
        return grid

    def _fill(self, grid: Grid) -> None:
        """Put on the squares what the legend's HOLDS names: a new element for a template, or one existing element."""
        reading, world = self.reading, self.reading.world
        drawn = {word for key in set("".join(grid.lines)) for word in grid.legend[key].holds}
        for key, entry in self.entries.items():
            for word in entry.get("HOLDS", ()):
                squares, item = [each for each in grid.squares if each.key == key], Item(word, entry.where("HOLDS"))
                if not squares and word in drawn:  # Another key places it, so that one legend can serve many maps.
                    continue
                if word in reading.templates:
                    for square in squares:
                        world.parts.move(world.create(reading.templates[word], self.zone), square)
                elif (hint := suggestion(word, reading.templates, most=0)) and not world.parts.labelled(
                    word, self.zone
                ):
                    self.problems.add(item.spot, f"there is no template or element called {word}", hint)
                elif element := reading.resolve(item, self.zone, Element, "template or element"):
                    if len(squares) > 1 or element.held_by or type(element) is not Element:
                        hint = f"Draw {key} once and give {word} no LOCATION, or name a TEMPLATE."
                        self.problems.add(item.spot, f"{word} is one element, and cannot be in two places", hint)
                    elif squares:
                        place(reading, element, squares[0], entry, "HOLDS")
                    else:
                        message = f"{key} is not on the map, so {word} starts nowhere"
                        self.problems.warn(item.spot, message, f"Draw {key} where it is to start.")


def own_attributes(square: Square) -> dict[str, Stored]:
    """The attributes in which a square differs from its legend, with None for each that it has lost."""
    own, inherited = square.attributes, square.grid.legend[square.key].attributes
    if own is inherited:
        return {}
    # By repr, since True == 1.
    return {name: own.get(name) for name in (*own, *inherited) if repr(own.get(name)) != repr(inherited.get(name))}


def _text_couple(name: str, text: str) -> str:
    return f"{name} {quoted(text) or EMPTY}"


def _square_block(square: Square) -> str:
    """Write a SQUARE block with what differs from the square's legend entry, or "" if nothing does."""
    look = square.grid.legend[square.key]
    rows = [
        _text_couple("NAME", square.name) if square.name != look.name else "",
        _text_couple("DESCRIPTION", square.description) if square.description != look.description else "",
        values_block("ATTRIBUTES", own_attributes(square)),
    ]
    return block("SQUARE", couple("AT", square.label), *rows) if any(rows) else ""


def grid_block(grid: Grid) -> str:
    """Write a GRID definition for the grid's current state."""
    # A block cannot hold every map: it loses the spaces at the ends of its rows.
    fits_block = not any('"' in line or line != line.strip() for line in grid.lines)
    return block(
        "GRID",
        couple("MAP", text_block(grid.lines) if fits_block else quoted("\n".join(grid.lines))),
        row(couple("NEIGHBOURS", len(grid.directions)), couple("WRAP", grid.wraps), couple("FILLED", True)),
        *(
            block(
                "LEGEND",
                couple("KEY", quoted(key)),
                _text_couple("NAME", look.name),
                _text_couple("DESCRIPTION", look.description),
                values_block("ATTRIBUTES", look.attributes),
                couple("WALL", look.wall, False),
                couple("HOLDS", list(look.holds), []),
            )
            for key, look in grid.legend.items()
        ),
        *map(_square_block, grid.squares),
    )
