"""Flatland's generators of rails, lines and timetables. The sparse ones are emurail's, so their maps differ."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.flatland.compat.agents import EnvAgent
from emurail.flatland.compat.transition_maps import DistanceMap, RailGridTransitionMap
from emurail.flatland.io.conversion import times_of, waypoints_of
from emurail.flatland.io.reader import read_scenario
from emurail.flatland.io.scenario import Scenario, Times, Waypoint
from emurail.generator.cities import most_cities
from emurail.generator.timetables import draw_journeys, draw_timetable
from emurail.generator.track_network import GeneratedTrack, NoRoomError, lay_network
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.grid_layout import LARGEST_SIDE

Rails = tuple[RailGridTransitionMap, dict[str, Any] | None]
Source = str | os.PathLike[str] | Scenario


class Line(NamedTuple):
    """A line generator's result: each train's waypoints (start, stops and target) and its speed."""

    agent_waypoints: Mapping[int, Sequence[Sequence[Waypoint]]]
    agent_speeds: Any  # By handle.


class Timetable(NamedTuple):
    """A timetable generator's result: the times for each train and waypoint, and the episode's step limit."""

    earliest_departures: Sequence[Times]
    latest_arrivals: Sequence[Times]
    max_episode_steps: int | None


class _Generator:
    generate: Callable[..., Any]

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.generate(*arguments, **named)


@dataclass
class SparseRailGen(_Generator):
    """A rail generator that lays out cities and joins them by lines. Also named `sparse_rail_generator`.

    Its maps differ from Flatland's for the same seed. As in Flatland 4.3, the environment's seed decides the map, and
    `seed` is ignored.
    """

    max_num_cities: int = 2
    grid_mode: bool = False
    max_rails_between_cities: int = 2
    max_rail_pairs_in_city: int = 2
    seed: int | None = None
    p_level_free: float = 0

    def generate(
        self, width: int, height: int, num_agents: int, num_resets: int = 0, np_random: RandomState | None = None
    ) -> Rails:
        """Return the rail, and a dict with `agents_hints` and `level_free_positions` (the bridges)."""
        network = self._network(height, width, np_random or RandomState())
        hints = {
            "city_positions": [city.middle for city in network.cities],
            "city_orientations": [city.heading for city in network.cities],
            "train_stations": [[(at, road) for road, at in enumerate(city.platforms())] for city in network.cities],
        }
        rail = RailGridTransitionMap(width, height, grid=network.grid)
        return rail, {"agents_hints": hints, "level_free_positions": network.bridges}

    def _network(self, height: int, width: int, rng: RandomState) -> GeneratedTrack:
        """Lay the track, with fewer cities if they do not all fit."""
        if not 0 < min(height, width) <= max(height, width) <= LARGEST_SIDE:
            raise EmurailError(f"the width and the height are from 1 to {LARGEST_SIDE:,}, not {width} and {height}")
        cities = max(2, min(self.max_num_cities, most_cities(height, width)))
        pairs, rails = max(1, min(self.max_rail_pairs_in_city, 8)), max(1, min(self.max_rails_between_cities, 2))
        while True:
            try:
                return lay_network(height, width, cities, pairs, rails, self.p_level_free, self.grid_mode, rng)
            except NoRoomError:
                if cities == 2:
                    raise
                cities = max(2, cities * 3 // 4)


@dataclass
class BaseLineGen(_Generator):
    """The base class of line generators. `speed_ratio_map` maps each speed to its share of the trains."""

    speed_ratio_map: Mapping[Any, float] | None = None
    seed: int | None = None
    line_length: int = 2


class SparseLineGen(BaseLineGen):
    """A line generator that gives each train a journey between stations. Also named `sparse_line_generator`.

    A journey has up to `line_length - 2` stops, at stations on its way.
    """

    def generate(
        self,
        rail: RailGridTransitionMap,
        num_agents: int,
        hints: Mapping[str, Any] | None = None,
        num_resets: int = 0,
        np_random: RandomState | None = None,
    ) -> Line:
        if not hints or "train_stations" not in hints:
            raise EmurailError("sparse_line_generator needs a rail generator whose agents_hints have train_stations")
        track, rng, shares = rail.track, np_random or RandomState(), self.speed_ratio_map or {1: 1}
        stations = [[track.cell_at(square) for square, _ in city] for city in hints["train_stations"] if city]
        if any(NOWHERE in cells for cells in stations):
            raise EmurailError("one of the train_stations is off the track")
        if abs(sum(shares.values()) - 1) > 1e-8 or min(shares.values()) < 0:
            raise EmurailError(f"the shares in speed_ratio_map must add up to 1, and are {list(shares.values())}")
        journeys = draw_journeys(track, stations, num_agents, max(0, self.line_length - 2), True, rng)
        speeds = [list(shares)[index] for index in rng.choice(len(shares), num_agents, p=list(shares.values()))]
        return Line({handle: waypoints_of(track, journey) for handle, journey in enumerate(journeys)}, speeds)


def timetable_generator(
    agents: Sequence[EnvAgent], distance_map: DistanceMap, agents_hints: Any, np_random: RandomState | None = None
) -> Timetable:
    """Draw a timetable that each train could keep if it were alone. This is `RailEnv`'s default."""
    journeys, speeds = [each.service.trips[0] for each in agents], [each.service.speed for each in agents]
    trips, limit = draw_timetable(distance_map.rail.track, journeys, speeds, np_random or RandomState())
    times = list(map(times_of, trips))
    return Timetable([departures for departures, _ in times], [arrivals for _, arrivals in times], limit)


def ttgen_flatland2(agents: Sequence[EnvAgent], *unused: Any) -> Timetable:
    """Return the timetable of Flatland 2: every train may leave at step 0, and has until step 1000."""
    return Timetable([[0]] * len(agents), [[1000]] * len(agents), 1000)


@dataclass
class _Constant(_Generator):
    """A generator that always returns the same result."""

    product: Any

    def generate(self, *arguments: Any, **named: Any) -> Any:
        return self.product


def _scenario(source: Source) -> Scenario:
    return source if isinstance(source, Scenario) else read_scenario(source)


def rail_from_grid_transition_map(rail_map: Any, optionals: dict[str, Any] | None = None) -> Callable[..., Rails]:
    """Return a rail generator that always gives `rail_map`, with `optionals` as its dict of hints."""
    return _Constant((rail_map, optionals))


def rail_from_file(filename: Source) -> Callable[..., Rails]:
    """Return a rail generator that always gives the track in a Flatland file."""
    scenario = _scenario(filename)
    rail = RailGridTransitionMap(scenario.grid.shape[1], len(scenario.grid), grid=scenario.grid)
    return rail_from_grid_transition_map(rail, {"level_free_positions": scenario.bridges})


def line_from_file(filename: Source) -> Callable[..., Line]:
    """Return a line generator that always gives the trains' waypoints and speeds in a Flatland file."""
    agents = _scenario(filename).agents
    return _Constant(Line(dict(enumerate(each.waypoints for each in agents)), [each.top_speed for each in agents]))


def timetable_from_file(filename: Source) -> Callable[..., Timetable]:
    """Return a timetable generator that always gives the timetable in a Flatland file."""
    scenario = _scenario(filename)
    departures, arrivals = [each.departures for each in scenario.agents], [each.arrivals for each in scenario.agents]
    return _Constant(Timetable(departures, arrivals, scenario.limit))


sparse_rail_generator = SparseRailGen
sparse_line_generator = SparseLineGen
