"""The view that draws a grid, on the web page and in images."""

import math
from collections.abc import Callable, Iterator
from itertools import groupby

from emurail.laws.drawing_helpers import about, colour_for, colour_in, figure_of, gathered, legend_of, symbol_in
from emurail.laws.rooms.descriptions import inventory
from emurail.laws.text import in_words, sentence
from emurail.laws.written.room_grids import Grid, Square
from emurail.world.parts import Element
from emurail.world.view import (
    FAINT,
    GREY,
    WHITE,
    Board,
    Details,
    Figure,
    Key,
    Label,
    Moment,
    Row,
    Scenery,
    Shape,
    Style,
    View,
    box,
    outline,
)
from emurail.world.world import World

WALL = "#59646f"
MOST_LETTERS = 2000  # If more squares than this have a symbol, only their colours are drawn.
MOST_IN_A_SQUARE = 9


class GridView(View):
    """Draws a grid's squares as scenery, and the elements on them as figures.

    `carried` names what an element carries besides other elements.
    """

    def __init__(self, world: World, grid: Grid, carried: Callable[[Element], list[str]]) -> None:
        self.world, self.grid, self._carried = world, grid, carried
        self._colours = {key: self._colour(key) for key in grid.legend}

    def _colour(self, key: str) -> str:
        look, bare = self.grid.legend[key], self.grid.bare_key(key)
        usual = WALL if look.wall else WHITE if bare == self.grid.floor_key else colour_for(look.name or bare)
        return colour_in(look.attributes) or usual

    def _letter(self, key: str) -> str:
        look, bare = self.grid.legend[key], self.grid.bare_key(key)
        return symbol_in(look.attributes) or ("" if look.wall or bare == self.grid.floor_key else bare)

    def scenery(self) -> Scenery:
        grid, runs = self.grid, dict[str, list[tuple[float, float, str]]]()
        for row, line in enumerate(grid.lines):
            left = 0
            for colour, keys in groupby(line, self._colours.__getitem__):
                right = left + len(list(keys))
                if colour != WHITE:
                    runs.setdefault(colour, []).append((left, row, box(left, row, right, row + 1)))
                left = right
        rules = [outline("M", 0, row, "L", grid.columns, row) for row in range(1, grid.rows)]
        rules += [outline("M", column, 0, "L", column, grid.rows) for column in range(1, grid.columns)]
        whole = [box(0, 0, grid.columns, grid.rows)]
        shapes = [
            Shape(whole, [Style(WHITE)]),
            *(Shape(gathered(pieces), [Style(colour)]) for colour, pieces in runs.items()),
            Shape(rules, [Style(FAINT, least=1, zoom=6)]),
            Shape(whole, [Style(GREY, least=2, dash=(3, 3) if grid.wraps else ())]),
        ]
        letters = {key: letter for key in grid.legend if (letter := self._letter(key))}
        lettered = [square for square in grid.squares if square.key in letters]
        if len(lettered) > MOST_LETTERS:
            lettered = []
        labels = [
            Label(each.column + 0.5, each.row + 0.5, letters[each.key], 32, self._text_colour(each.key), span=0.3)
            for each in lettered
        ]
        title = "Grid" if grid.zone is self.world.parts.void else grid.zone.title
        return Scenery(title, (0, 0, grid.columns, grid.rows), shapes, labels, closest=150)

    def _text_colour(self, key: str) -> str:
        return GREY if self._colours[key] == WHITE else WHITE

    def _figures_on(self, square: Square) -> Iterator[tuple[str, Figure]]:
        """Yield the figures of the elements on a square. Hidden ones lie beneath, and do not shift the others."""
        for is_hidden in (True, False):
            present = [each for each in square.elements if each.hidden == is_hidden and not each.is_away]
            side = math.ceil(math.sqrt(min(len(present), MOST_IN_A_SQUARE)))
            for index, element in enumerate(present[:MOST_IN_A_SQUARE]):
                x, y = square.column + (index % side + 0.5) / side, square.row + (index // side + 0.5) / side
                size = 0.8 if is_hidden else 0.7 if element.is_alive or symbol_in(element.attributes) else 0.5
                figure = figure_of(self.world, element, x, y, round(size / side, 2))
                person = element if element.visitor else self.world.drivers.get(element)
                yield str(element.id), figure._replace(caption=person.title) if person else figure

    def moment(self) -> Moment:
        figures, legend = {}, self.grid.legend
        for square in self.grid.squares:
            if square.attributes is not legend[square.key].attributes:
                look = colour_in(square.attributes) or self._colours[square.key], symbol_in(square.attributes)
                if look != (self._colours[square.key], symbol_in(legend[square.key].attributes)):
                    figures[str(square.id)] = Figure(square.column + 0.5, square.row + 0.5, 0, "tile", 1, *look)
            if square.contents:
                figures.update(self._figures_on(square))
        if outcome := self.world.outcome():
            figures |= self._last_encounter(figures)
        coloured = (key for key, colour in self._colours.items() if colour != WHITE)
        keys = [Key("tile", self._colours[key], legend[key].name or key, self._letter(key)) for key in coloured]
        return Moment(
            figures, {}, self._boards(outcome), [*legend_of(self.world, figures.values()), *dict.fromkeys(keys)]
        )

    def _last_encounter(self, figures: dict[str, Figure]) -> dict[str, Figure]:
        """The figures on the player's square once the trial is over. A hidden one, such as a trap, is then revealed."""
        player = self.world.player
        keys = (str(each.id) for each in (player.held_by.elements if player and player.held_by else ()))
        met = {key: figures[key] for key in keys if key in figures}
        if not any(figure.is_secret for figure in met.values()):
            return {}
        return {  # The others shrink, as they lie on top.
            key: figure._replace(is_secret=False) if figure.is_secret else figure._replace(size=figure.size / 2)
            for key, figure in met.items()
        }

    def _boards(self, outcome: str | None) -> list[Board]:
        player = self.world.player
        if not (player and self._holds(player)):
            return []
        rows = [Row([f"Score: {in_words(player.score)}"]), *(Row([line]) for line in self.world.feelings(player))]
        if carried := self._carried(player):
            rows.append(Row([inventory(player, carried)]))
        if outcome:
            rows.append(Row([f"{sentence(outcome)}."]))
        return [Board(sentence(player.title), (), rows)]

    def _holds(self, element: Element) -> bool:
        return isinstance(element.held_by, Square) and element.held_by.grid is self.grid

    def details(self, element: Element) -> Details | None:
        if not (element.held_by and self._holds(element)):
            return None
        return Details([f"At {element.held_by.label}.", *about(self.world, element)])
