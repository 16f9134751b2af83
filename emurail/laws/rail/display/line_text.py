"""Described lines in text: the cab's messages, the strip diagram of the line ahead, and the overview for `show`."""

from collections.abc import Iterator
from itertools import groupby

from emurail.laws.arrays import NEVER
from emurail.laws.rail.display import long_train_text, status_text
from emurail.laws.rail.display.text_map import BROKEN, NAME, OTHER, OWN, PLATFORM, TRACK
from emurail.laws.rail.kernel.records import NOWHERE, Order, TrainEvent
from emurail.laws.rail.model.line_layout import DOWN, Traversal, direction_of, place_of
from emurail.laws.rail.model.line_railway import Line, LineRailway, LineTrain
from emurail.laws.rail.model.parts import Train
from emurail.laws.rail.operations.long_trains import is_under_body
from emurail.laws.rail.operations.lookahead import is_at_stop, way_ahead
from emurail.laws.text import counted, sentence, table, truncated
from emurail.world.actions import Screen

# Track, platform, a train going our way, one coming, closed track, and the rest of a long train.
GLYPHS = {False: "│■▼▲×▒", True: "|#v^x:"}
MARGIN = 5  # Rows of the screen that the diagram leaves free.

Mark = tuple[str, str]  # A character and its style.


def own_train_lines(train: LineTrain, blocker: str) -> list[str]:
    """The cab's messages about what its own train did in this tick. `blocker` is what is in its way, if anything."""
    railway, world, place = train.railway, train.railway.world, train.viewpoint
    is_waiting = train["order"] in (Order.NONE, Order.STOP)
    if train["has_left"]:
        left = (
            railway.place_name(train["start"])
            if train["leg"] == train["first_leg"]
            else railway.leg_name(train["leg"] - 1)
        )
        return [f"You pull out of {left}.", status_text.leg_ahead(train, train["leg"])]
    if train["has_called"]:
        due = railway.legs["deadline"][train["leg"]]
        timing = "" if due == NEVER else f", {status_text.punctuality(world, world.tick - due)}"
        leaving = (
            f"You may leave at {world.when(train['held_until'] - 1)}." if train["held_until"] > world.tick + 1 else ""
        )
        hint = "Type forward to go on." if is_waiting else ""
        call = f"You call at {railway.place_name(place)}, platform {railway.platform_number(place)}{timing}."
        return [" ".join(filter(None, [call, leaving, hint]))]
    if train["event"] == TrainEvent.BLOCKED:
        return [f"Held at a signal {railway.where(place)}: {blocker} is in the way."]
    if train["event"] == TrainEvent.HALTED:
        return [f"You stand {railway.where(place)}."]
    if train["event"] == TrainEvent.ADVANCED and train.is_at_platform and not is_waiting and not _is_at_start(train):
        return [f"You pass {railway.place_name(place)}."]
    is_due = max(train["held_until"] - 1, train["departure"]) == world.tick and not train["awaits_train"]
    return ["It is time to go. Type forward."] if is_due and is_waiting and train.is_at_platform else []


def _is_at_start(train: LineTrain) -> bool:
    return bool(train.railway.log.starts[train.handle] == NOWHERE)


class StripDiagram:
    """Draws a route from top to bottom, with a row for each station and block, and a column for each track."""

    def __init__(self, railway: LineRailway, own: Train | None, screen: Screen) -> None:
        self.railway, self.layout, self.own, self.screen = railway, railway.layout, own, screen
        self.track, self.platform, self.going, self.coming, self.closed, self.body = tuple(GLYPHS[screen.ascii])

    def ahead_of(self, train: LineTrain) -> list[str]:
        """The line from the station behind a train, along its route as far as fits the screen."""
        owners = (self.layout.owners[self.railway.network.cell_of(place)] for place in way_ahead(train))
        steps = ((owner.line, direction_of(place)) for owner, place in zip(owners, way_ahead(train), strict=True))
        route = [Traversal(*step) for step, _ in groupby(steps) if step[0] != NOWHERE]
        heading = f"The line ahead of {train.title}, at {self.railway.world.when()}:"
        station = int(self.railway.network.blocks["station"][train.viewpoint])
        return [heading, *self._rows(route, station, train)]

    def around(self, station: int) -> list[str]:
        """The line through a station, with as much on each side as fits the screen."""
        sides = {self.layout.graph.side(each): each for each in reversed(self.layout.graph.leaving[station])}
        room = (self.screen.rows - MARGIN) // 2
        before, after = (self._onward(sides[side], room) if side in sides else [] for side in (0, 1))
        route = [*(Traversal(line, 1 - direction) for line, direction in reversed(before)), *after]
        heading = f"The line through {self.railway.stations_by_index[station].title}, at {self.railway.world.when()}:"
        return [heading, *self._rows(route, station, None)]

    def _onward(self, first: Traversal, rows: int) -> list[Traversal]:
        graph, route = self.layout.graph, [first]
        while True:
            rows -= graph.lines[route[-1].line].blocks + 1
            taken = {each.line for each in route}
            onward = [each for each in graph.leaving[graph.end_of(route[-1])] if each.line not in taken]
            if not onward or graph.lines[onward[0].line].blocks + 1 > rows:
                return route
            route.append(onward[0])

    def _rows(self, route: list[Traversal], station: int, train: LineTrain | None) -> list[str]:
        """The rows of a route. Without one, only `station` is shown."""
        rows = list(self._marks_and_notes(route, station, train))
        room = max(3, self.screen.rows - MARGIN)
        first = next((index for index, (marks, _) in enumerate(rows) if any(style == OWN for _, style in marks)), 0)
        if train is None:
            title = self.railway.stations_by_index[station].title
            first = next(index for index, (_, note) in enumerate(rows) if f"{note},".startswith(f"{title},"))
        rows = rows[max(0, first - room // (3 if train else 2)) :][:room]
        if self.screen.spoken:
            return [f"{sentence(note)}." for _, note in rows if note]
        width = 2 * max(len(marks) for marks, _ in rows) + 1
        lines = []
        for marks, note in rows:
            drawn = " ".join(self._styled(*mark) for mark in marks)
            text = truncated(note, self.screen.columns - width - 3)
            is_station = any(character == self.platform for character, _ in marks)
            gap = " " * (width - 2 * len(marks) + 1)
            lines.append(f"  {drawn}{gap}{self._styled(text, NAME) if is_station else text}".rstrip())
        has_body = any(character == self.body for marks, _ in rows for character, _ in marks)
        body = f"  {self.body} rest of a long train" if has_body else ""
        return [*lines, f"{self.platform} platform  {self.going}{self.coming} trains{body}  {self.closed} closed"]

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.screen.colour else text

    def _marks_and_notes(
        self, route: list[Traversal], station: int, train: LineTrain | None
    ) -> Iterator[tuple[list[Mark], str]]:
        graph, railway = self.layout.graph, self.railway
        yield self._station(graph.lines[route[0].line].ends[route[0].direction] if route else station, "")
        leg = train.running_leg if train and not train.has_arrived else NOWHERE
        for traversal in route:
            line, step = graph.lines[traversal.line], 1 if traversal.direction == DOWN else -1
            tracks = [self.layout.track_cells(traversal.line, track)[::step] for track in range(line.tracks)][::step]
            for cells in zip(*tracks, strict=True):
                yield self._row(cells, self.track, TRACK, traversal.direction, [])
            booked = ""
            if (
                train
                and leg != NOWHERE
                and leg <= train["last_leg"]
                and railway.legs["station"][leg] == graph.end_of(traversal)
            ):
                due, leg = railway.legs["deadline"][leg], leg + 1
                booked = "stop" if due == NEVER else f"due {railway.world.when(due)}"
            yield self._station(graph.end_of(traversal), booked)

    def _station(self, index: int, booked: str) -> tuple[list[Mark], str]:
        station = self.railway.stations_by_index[index]
        return self._row(station.platforms, self.platform, PLATFORM, NOWHERE, [station.title, booked])

    def _row(
        self, cells: tuple[int, ...], empty: str, style: str, direction: int, notes: list[str]
    ) -> tuple[list[Mark], str]:
        marks = []
        for cell in cells:
            train = self.railway.holder(place_of(cell, DOWN))
            if train is None:
                is_closed = self.railway.is_closed(place_of(cell, DOWN))
                marks.append((self.closed, BROKEN) if is_closed else (empty, style))
                notes += ["closed"] if is_closed and "closed" not in notes else []
                continue
            if is_under_body(train, place_of(cell, DOWN)):
                marks.append((self.body, OWN if train is self.own else BROKEN if train["broken_until"] else OTHER))
                notes.append(long_train_text.part_at(train, place_of(cell, DOWN)))
                continue
            arrow = self.going if direction_of(train["place"]) == direction else self.coming
            character = arrow if direction != NOWHERE else "o"
            marks.append(("@", OWN) if train is self.own else (character, BROKEN if train["broken_until"] else OTHER))
            doing = (
                "broken down" if train["broken_until"] else "" if train["speed"] or is_at_stop(train) else "standing"
            )
            notes.append(" ".join(filter(None, [train.title, "(you)" if train is self.own else "", doing])))
        return marks, ", ".join(filter(None, notes))


def overview(railway: LineRailway) -> list[str]:
    """Tables of the stations, the lines and the services."""
    world, name = railway.world, railway.world.parts.reference

    def line_row(line: Line) -> list[str]:
        blocks = len(line.cells) // line.tracks
        facts = line.length, line.speed, line.tracks, blocks, world.span(line.headway) if line.headway else ""
        return [line.label, *(end.title for end in line.ends), *map(str, facts)]

    def service_row(label: str, trips: list[LineTrain]) -> list[str]:
        first, last = (world.timestamp(choose(trip["departure"] for trip in trips)) for choose in (min, max))
        ends = railway.place_name(trips[0]["start"]), railway.leg_name(trips[0]["last_leg"])
        stops = trips[0]["last_leg"] - trips[0]["first_leg"]
        forms = ", ".join(trips[0].definition.get("FORMS", ()))
        capacity = trips[0].service.capacity
        stock = long_train_text.length_text(trips[0]), "" if capacity is None else f"{capacity:,}"
        return [label, *ends, str(stops), str(len(trips)), first, last if len(trips) > 1 else "", *stock, forms]

    tables = [
        [
            ["Station", "Label", "Platforms", "Length"],
            *(
                [each.title, name(each), str(len(each.cells)), ", ".join(map(str, each.lengths))]
                for each in railway.stations_by_index
            ),
        ],
        [["Line", "From", "To", "Length", "Speed", "Tracks", "Blocks", "Headway"], *map(line_row, railway.lines)],
        [
            ["Service", "From", "To", "Stops", "Trips", "First", "Last", "Length", "Capacity", "Forms"],
            *(service_row(*each) for each in railway.trips_of.items()),
        ],
    ]
    return [line for rows in tables if len(rows) > 1 for line in (*table(rows), "")]


def summary(railway: LineRailway) -> list[str]:
    counts = {"station": len(railway.stations_by_index), "line": len(railway.lines), "service": len(railway.trips_of)}
    return [*(counted(count, noun) for noun, count in counts.items()), counted(len(railway.fleet), "trip")]
