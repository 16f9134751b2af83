"""From a Flatland scenario to the files of a world that a person can read and edit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from emurail.errors import EmurailError
from emurail.flatland.malfunctions import Breakdown, fixed_breakdowns
from emurail.flatland.scenario import Agent, Cell, Place, Scenario
from emurail.language.forms import FORMAT
from emurail.language.writing import block, couple, quoted, row
from emurail.laws.rail.kernel.records import UNREACHABLE
from emurail.laws.rail.language import writing
from emurail.laws.rail.language.forms import OPEN_ENDS, UNREACHABLE_TARGETS
from emurail.laws.rail.timetable import DEFAULT_CONTROL, Breakdowns, Leg, Settings, Working
from emurail.laws.rail.track import Track, cell_id

ZONE, ZONE_NUMBER = "railway", 1
ENTRANCE = "signal-box"


def step_limit(scenario: Scenario) -> int:
    return scenario.limit or 8 * (len(scenario.grid) + len(scenario.grid[0]) + 20)


def world_texts(
    scenario: Scenario, name: str, breakdowns: Iterable[tuple[int, int, int]] | None = None, draw_afresh: bool = False
) -> dict[str, str]:
    """The breakdowns are those given; or those that the file fixes, unless `draw_afresh`; or else its rate."""
    importer = _Importer(scenario)
    settings = Settings(allowed=importer.allowances())
    law = scenario.malfunctions
    if breakdowns is None and law.rate and scenario.random_state and not draw_afresh:
        breakdowns = fixed_breakdowns(scenario, step_limit(scenario))
    elif breakdowns is None and law.rate:
        settings = replace(settings, breakdowns=Breakdowns(_tidy(law.rate), law.min_duration + 1, law.max_duration + 1))
    world = [couple("NAME", quoted(name)), couple("FORMAT", FORMAT), couple("LAWS", "rail")]
    world += [*writing.settings_rows(settings), couple("LIMIT", step_limit(scenario)), couple("ENTRANCE", ENTRANCE)]
    texts = {
        "world.emud": block("WORLD", *world, tall=True),
        f"{ZONE}/zone.emud": block("ZONE", couple("NAME", quoted(name)), *importer.zone_rows(), label=ZONE),
        f"{ZONE}/stations.emud": "\n".join(importer.spaces()),
        f"{ZONE}/trains.emud": "\n".join(map(importer.train, range(len(scenario.agents)))),
        f"{ZONE}/breakdowns.emud": "\n".join(_scheduled(Breakdown(*each)) for each in breakdowns or ()),
    }
    return {path: text + "\n" for path, text in texts.items() if text}


def _tidy(rate: float) -> Fraction:
    """A short fraction, such as 1/540, that is the same float."""
    short = Fraction(rate).limit_denominator(10**9)
    return short if float(short) == rate else Fraction(rate).limit_denominator(10**25)


def _train_label(handle: int) -> str:
    return f"t{handle}"


def _scheduled(breakdown: Breakdown) -> str:
    couples = {"AT": breakdown.step, "DO": "breakdown", "ON": _train_label(breakdown.handle), "FOR": breakdown.duration}
    return block("SCHEDULE", *(couple(name, value) for name, value in couples.items()))


def _letters(number: int) -> str:
    """a, b, ... z, aa, ab, ..."""
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("a") + number % 26)


class _Importer:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        grid = np.array(scenario.grid)
        cells: list[Cell] = [(row, column) for row, column in np.argwhere(grid).tolist()]
        self.index = {cell: index for index, cell in enumerate(cells)}
        ids = np.array([cell_id(ZONE_NUMBER, *cell) for cell in cells], np.int64)
        bridges = np.array([cell in scenario.bridges for cell in cells], bool)
        self.track = Track(ids, grid[grid != 0], bridges, [], {ZONE_NUMBER: (len(grid), len(grid[0]))})
        self.workings = [self._working(handle, agent) for handle, agent in enumerate(scenario.agents)]
        # Flatland names no stations, so each cell at which a journey ends becomes one.
        ends = sorted({place // 4 for working in self.workings for place in working.legs[-1].places})
        self.stations = {cell: f"station-{_letters(number)}" for number, cell in enumerate(ends)}

    def _places(self, places: Iterable[Place]) -> tuple[int, ...]:
        """Those that are on track. No train can be on the others."""
        found = {
            place
            for cell, heading in places
            if cell in self.index
            for place in self.track.places_in(self.index[cell])
            if heading in (None, place % 4)
        }
        return tuple(sorted(found))

    def _working(self, handle: int, agent: Agent) -> Working:
        start = self._places([(agent.start, agent.heading)])
        if not start:
            raise EmurailError(f"train {handle} starts at {agent.start} with heading {agent.heading}, off the track")
        legs = (Leg(self._places(each.places), each.deadline, each.departure) for each in agent.waypoints)
        return Working(start[0], agent.departure, tuple(legs))

    def allowances(self) -> frozenset[str]:
        goals = list({leg.places for working in self.workings for leg in working.legs})
        distances = dict(zip(goals, self.track.distances(goals), strict=True))
        unreachable = any(
            distances[leg.places][list(origins)].min(initial=UNREACHABLE) == UNREACHABLE
            for working in self.workings
            for origins, leg in zip(
                [(working.start,), *(leg.places for leg in working.legs)], working.legs, strict=False
            )
        )
        return frozenset([OPEN_ENDS] * bool(self.track.open_ends()) + [UNREACHABLE_TARGETS] * unreachable)

    def _position(self, cell: int) -> str:
        return "{},{}".format(*self.track.position(cell))

    def _cell_name(self, cell: int) -> str:
        return self.stations.get(cell) or self._position(cell)

    def zone_rows(self) -> list[str]:
        odd = {cell: more for cell in range(len(self.track.ids)) if (more := writing.cell_couples(self.track, cell))}
        cells = [block("CELL", couple("AT", self._position(cell)), more) for cell, more in odd.items()]
        return [writing.map_couple(self.track, ZONE_NUMBER), *cells]

    def spaces(self) -> list[str]:
        view = "Windows on every side look down on the tracks, and lamps on a long panel show where the trains are."
        rows = [
            block("ROOM", couple("NAME", quoted("Signal box")), couple("DESCRIPTION", quoted(view)), label=ENTRANCE)
        ]
        for cell, label in self.stations.items():
            name = quoted(label.upper().replace("STATION-", "Station "))
            rows.append(block("STATION", couple("NAME", name), couple("PLATFORM", self._position(cell)), label=label))
        return rows

    def train(self, handle: int) -> str:
        agent, working = self.scenario.agents[handle], self.workings[handle]

        def places(name: str, wanted: Sequence[int]) -> list[str]:
            return writing.place_couples(name, wanted, self.track, self._cell_name)

        return block(
            "TRAIN",
            *writing.working_rows(working, self._cell_name(working.start // 4), places),
            row(couple("SPEED", agent.top_speed, 1), couple("CONTROL", DEFAULT_CONTROL)),
            block("NOW", couple("SPEED", agent.speed)) if agent.speed != agent.top_speed else "",
            label=_train_label(handle),
            tall=True,
        )
