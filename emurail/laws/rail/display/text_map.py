"""Drawing a zone's track in characters, with its stations and trains."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

from emurail.laws.rail.display.long_train_text import length_text
from emurail.laws.rail.display.status_text import whereabouts
from emurail.laws.rail.display.train_tables import fleet_table
from emurail.laws.rail.model import tiles
from emurail.laws.rail.model.grid_layout import GridLayout, heading_of
from emurail.laws.rail.model.parts import Station, Train
from emurail.laws.rail.model.railway import Railway
from emurail.laws.text import characters, sentence, truncated, width
from emurail.world.actions import Screen
from emurail.world.parts import Zone

# Select Graphic Rendition codes.
TRACK, PLATFORM, NAME, TARGET, OWN, OTHER, BROKEN = "37", "1;36", "36", "1;35", "1;30;42", "1;33", "1;37;41"
ARROWS, ASCII_ARROWS = "▲▶▼◀", "^>v<"
BODY = {False: "▒", True: "o"}  # What is behind the head of a long train, by whether the screen is ASCII.
LEGEND_LINES = 4
SPOKEN_LINES = 6


@dataclass
class Canvas:
    """A window onto a map, with a character and a style at each position that has been drawn."""

    rows: range
    columns: range
    marks: dict[tuple[int, int], tuple[str, str]] = field(default_factory=dict)  # Character and style.

    def shows(self, position: tuple[int, int]) -> bool:
        return position[0] in self.rows and position[1] in self.columns

    def write_near(self, text: str, positions: list[tuple[int, int]]) -> None:
        """Put a name in the nearest empty stretch, if there is one."""
        cells = _cells_of(text)
        rows, columns = zip(*positions, strict=True)
        centred = (min(columns) + max(columns) - len(cells) + 1) // 2
        centred = max(self.columns.start, min(centred, self.columns.stop - len(cells)))
        spots = [(row, centred + nudge) for nudge in (0, 1, -1, 2, -2, 3, -3) for row in (min(rows) - 1, max(rows) + 1)]
        spots += [(rows[0], max(columns) + 2), (rows[0], min(columns) - 1 - len(cells))]
        for row, column in spots:
            stretch = [(row, column + offset) for offset in range(-1, len(cells) + 1)]
            if all(map(self.shows, stretch[1:-1])) and not any(position in self.marks for position in stretch):
                self.marks |= {position: (cell, NAME) for position, cell in zip(stretch[1:-1], cells, strict=True)}
                return

    def lines(self, colour: bool) -> list[str]:
        lines = []
        for row in self.rows:
            line, current = "", ""
            for column in self.columns:
                character, style = self.marks.get((row, column), (" ", ""))
                if colour and style != current:
                    line, current = f"{line}\x1b[0;{style}m" if style else f"{line}\x1b[0m", style
                line += character
            lines.append(line.rstrip() + ("\x1b[0m" if current else ""))
        return lines


def _cells_of(text: str) -> list[str]:
    """One entry for each column that the text takes. A wide character is followed by an empty one."""
    cells: list[str] = []
    for character in characters(text):
        if columns := width(character):
            cells += [character, *[""] * (columns - 1)]
    return cells


def exact_rows(track: GridLayout, zone: int) -> list[str]:
    """A zone's map as a file has it."""
    rows, columns = track.sizes[zone]
    grid = [[tiles.EMPTY] * columns for _ in range(rows)]
    for cell in track.cells_in_zone(zone):
        row, column = track.position(cell)
        grid[row][column] = tiles.character(int(track.codes[cell]), bool(track.bridges[cell]))
    return ["".join(row) for row in grid]


def overview(railway: Railway, screen: Screen) -> list[str]:
    """Every map with its rows and columns numbered, then the stations, the joins and the trains."""
    track, parts, lines = railway.track, railway.world.parts, []
    for number, (_, columns) in track.sizes.items():
        zone = parts.zones[number]
        lines += [
            f"{zone.title} ({zone.label})",
            "     " + "".join(f"{ten:<10}" for ten in range(0, columns, 10)).rstrip(),
        ]
        marks = _long_trains(railway, number, screen)
        for row, text in enumerate(exact_rows(track, number)):
            if screen.ascii:
                text = "".join(tiles.keyboard_character(tiles.CODES[c]) if c in tiles.CODES else c for c in text)
            if marks:
                text = "".join(marks.get((row, column), each) for column, each in enumerate(text))
            lines.append(f"{row:>3}  {text}")
        lines.append("")
    for station in parts.of_type(Station):
        platforms = "  ".join(railway.cell_reference(cell) for cell in station.platforms)
        lines.append(f"{station.title} ({parts.reference(station)}): {platforms}")
    lines += [" joins ".join(railway.cell_reference(end.cell) for end in join) for join in track.joins]
    return [*lines, "", *fleet_table(railway), ""]


def _long_trains(railway: Railway, zone: int, screen: Screen) -> dict[tuple[int, int], str]:
    """In a world with long trains, the characters of all trains that are on a zone's track, by position."""
    track, marks = railway.track, {}
    for train in railway.on_the_line() if len(railway.bodies) else ():
        head = (ASCII_ARROWS if screen.ascii else ARROWS)[heading_of(train.viewpoint)]
        for index, cell in enumerate(train.covered_cells):
            if track.zone(cell) == zone:
                marks[track.position(cell)] = BODY[screen.ascii] if index else head
    return marks


def draw(railway: Railway, zone: Zone, centre: int | None, own: Train | None, screen: Screen) -> list[str]:
    """As much of a zone as fits the screen, around a cell, and a legend."""
    track = railway.track
    rows, columns = track.sizes[zone.number]
    row, column = (rows // 2, columns // 2) if centre is None else track.position(centre)
    canvas = Canvas(_window(row, rows, screen.rows - LEGEND_LINES - 4), _window(column, columns, screen.columns - 1))
    cells = track.window(zone.number, canvas.rows, canvas.columns)
    targets = railway.cells_of_leg(own["last_leg"]) if own else []
    for cell, position in cells.items():
        code = int(track.codes[cell])
        character = tiles.keyboard_character(code) if screen.ascii else tiles.character(code, bool(track.bridges[cell]))
        if cell in targets:
            canvas.marks[position] = "*", TARGET
        elif cell in railway.stations:
            canvas.marks[position] = "#" if screen.ascii else "■", PLATFORM
        else:
            canvas.marks[position] = character, TRACK

    near = (
        train
        for train, place in zip(railway.fleet, railway.columns["place"].tolist(), strict=True)
        if train is own or railway.network.cell_of(place) in cells
    )
    shown = [train for train in near if (train.is_on_map or train is own) and train.cell_index in cells]
    for train in railway.on_the_line() if len(railway.bodies) else ():
        if body := [cells[cell] for cell in train.covered_cells[1:] if cell in cells]:
            canvas.marks |= dict.fromkeys(body, (BODY[screen.ascii], _train_mark(train, own, screen)[1]))
            shown += [] if train.cell_index in cells else [train]
    for train in sorted(shown, key=lambda train: train is own):
        if train.cell_index in cells:
            canvas.marks[cells[train.cell_index]] = _train_mark(train, own, screen)
    for name, named in _names(railway, screen):
        if positions := [cells[cell] for cell in named if cell in cells]:
            canvas.write_near(name, positions)

    if screen.spoken:
        return _in_words(railway, zone, cells, shown, own, (row, column))
    whole = canvas.rows.stop - canvas.rows.start > rows and len(canvas.columns) > columns
    heading = zone.title if whole else f"{zone.title}, around {row},{column}"
    return [heading, *canvas.lines(screen.colour), *_legend(shown, own, (row, column), screen)]


def _window(centre: int, size: int, room: int) -> range:
    """The part of one axis to show, with a margin for names."""
    room = max(room, 5)
    first = max(-1, min(centre - room // 2, size + 1 - room))
    return range(first, min(first + room, size + 1))


def _train_mark(train: Train, own: Train | None, screen: Screen) -> tuple[str, str]:
    arrow = (ASCII_ARROWS if screen.ascii else ARROWS)[heading_of(train.viewpoint)]
    if train is own:
        return arrow if screen.colour else "@", OWN
    return (arrow if screen.colour else "!", BROKEN) if train["broken_until"] else (arrow, OTHER)


def _names(railway: Railway, screen: Screen) -> Iterator[tuple[str, tuple[int, ...]]]:
    for station in dict.fromkeys(railway.stations.values()):
        if name := next((each for each in (station.title, station.label) if _can_show(each, screen)), ""):
            yield name, station.platforms
    for join in railway.track.joins:
        for here, there in (join, join[::-1]):
            label = railway.world.parts.zones[railway.track.zone(there.cell)].label
            if _can_show(label, screen):
                yield f"({label})", (here.cell,)


def _can_show(name: str, screen: Screen) -> bool:
    """A terminal may reverse a whole line for text that is written from right to left, and the track with it."""
    if screen.ascii:
        return name.isascii()
    return not any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in name)


def _bearing(position: tuple[int, int], centre: tuple[int, int]) -> str:
    down, across = position[0] - centre[0], position[1] - centre[1]
    steps = ((down, "south" if down > 0 else "north"), (across, "east" if across > 0 else "west"))
    return " and ".join(f"{abs(cells)} {way}" for cells, way in steps if cells) or "here"


def _in_words(
    railway: Railway,
    zone: Zone,
    cells: dict[int, tuple[int, int]],
    shown: list[Train],
    own: Train | None,
    centre: tuple[int, int],
) -> list[str]:
    """Describe a map for a screen reader: the stations and trains that it would show, nearest first."""
    nearest = sorted(cells, key=lambda cell: abs(cells[cell][0] - centre[0]) + abs(cells[cell][1] - centre[1]))
    platforms = {railway.stations[cell]: cell for cell in reversed(nearest) if cell in railway.stations}
    lines = ["{}, around {},{}. Distances are in cells.".format(zone.title, *centre)]
    for cell in sorted(platforms.values(), key=nearest.index)[:SPOKEN_LINES]:
        lines.append(f"Station {railway.cell_name(cell)}: {_bearing(cells[cell], centre)}.")
    for train in _nearest_first(shown, own, centre)[:SPOKEN_LINES]:
        doing = f"{whereabouts(train)}, heading {train.heading}"
        ends = [_bearing(cells[cell], centre) for cell in train.covered_cells or [train.cell_index] if cell in cells]
        length = f", {length_text(train)} long, and reaching back to {ends[-1]}" if train.body else ""
        lines.append(sentence(f"{train.title}: {ends[0]}, {doing}{length}."))
    return lines


def _nearest_first(shown: list[Train], own: Train | None, centre: tuple[int, int]) -> list[Train]:
    def remoteness(train: Train) -> tuple[bool, int]:
        row, column = train.railway.track.position(train.cell_index)
        return train is not own, abs(row - centre[0]) + abs(column - centre[1])

    return sorted(shown, key=remoteness)


def _legend(shown: list[Train], own: Train | None, centre: tuple[int, int], screen: Screen) -> list[str]:
    lines = []
    for train in _nearest_first(shown, own, centre)[:LEGEND_LINES]:
        mark, style = _train_mark(train, own, screen)
        text = truncated(f"{train.title}{' (you)' if train is own else ''}, {whereabouts(train)}", screen.columns - 3)
        lines.append(f"\x1b[{style}m{mark}\x1b[0m {text}" if screen.colour else f"{mark} {text}")
    body = f"  {BODY[screen.ascii]} rest of a long train" if any(train.body for train in shown) else ""
    return [*lines, f"{'#' if screen.ascii else '■'} platform{body}" + ("  * your target" if own else "")]
