"""Flatland's generators of rails, lines and timetables. The sparse ones give what flatland-rl 4.3.0 gives."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.random import RandomState

from emurail.errors import EmurailError
from emurail.flatland.compat.actions import Grid4TransitionsEnum
from emurail.flatland.compat.agents import EnvAgent
from emurail.flatland.compat.paths import DistanceMap
from emurail.flatland.compat.stations import links_of
from emurail.flatland.compat.transition_maps import RailGridTransitionMap, own_rail
from emurail.flatland.io.conversion import times_of, waypoints_of
from emurail.flatland.io.reader import scenario_from
from emurail.flatland.io.scenario import Scenario, Times, Waypoint
from emurail.generator.sparse_timetables import CellDistances, draw_sparse_journeys, draw_sparse_timetable
from emurail.generator.sparse_track import draw_bridges, lay_sparse_track
from emurail.laws.rail.kernel.records import NOWHERE
from emurail.laws.rail.model.grid_layout import LARGEST_SIDE

Rails = tuple[RailGridTransitionMap, dict[str, Any] | None]
Source = str | os.PathLike[str] | Scenario | None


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


class RailGen(_Generator):
    """The base class of rail generators. Override `generate(width, height, num_agents, num_resets, np_random)`."""

    def __init__(self, *arguments: Any, **named: Any) -> None:
        pass


class EmptyRailGen(RailGen):
    """A rail generator that gives a grid without track. Also named `empty_rail_generator`."""

    def generate(self, width: int, height: int, *unused: Any, **also_unused: Any) -> Rails:
        return RailGridTransitionMap(width, height), None


@dataclass(eq=False)
class SparseRailGen(RailGen):
    """A rail generator that lays out cities and joins them by lines. Also named `sparse_rail_generator`.

    As in Flatland 4.3, the environment's seed decides the map, and `seed` is ignored.
    """

    max_num_cities: int = 2
    grid_mode: bool = False
    max_rails_between_cities: int = 2
    max_rail_pairs_in_city: int = 2
    seed: int | None = None
    p_level_free: float = 0
    backwards_compatibility_mode: bool = False  # Whether to make no draw for bridges, where there are to be none.

    def generate(
        self, width: int, height: int, num_agents: int, num_resets: int = 0, np_random: RandomState | None = None
    ) -> Rails:
        """Return the rail, and a dict with `agents_hints`, `level_free_positions` and `stations_links`."""
        if not 0 < min(height, width) <= max(height, width) <= LARGEST_SIDE:
            raise EmurailError(f"the width and the height are from 1 to {LARGEST_SIDE:,}, not {width} and {height}")
        if self.max_rails_between_cities < 1 or not 0 <= self.p_level_free <= 1:
            raise EmurailError("max_rails_between_cities is at least 1, and p_level_free is from 0 to 1")
        rng, limits = np_random or RandomState(), (self.max_rail_pairs_in_city, self.max_rails_between_cities)
        network = lay_sparse_track(height, width, self.max_num_cities, *limits, self.grid_mode, rng)
        makes_draw = self.p_level_free or not self.backwards_compatibility_mode
        bridges = draw_bridges(network.grid, self.p_level_free, rng) if makes_draw else set()
        hints = {
            "city_positions": [city.middle for city in network.cities],
            "train_stations": [[(at, road) for road, at in enumerate(city.platforms())] for city in network.cities],
            "city_orientations": [Grid4TransitionsEnum(city.heading) for city in network.cities],
        }
        rail = RailGridTransitionMap(width, height, grid=network.grid)
        return rail, {"agents_hints": hints, "level_free_positions": bridges, "stations_links": links_of(network)}


@dataclass(eq=False)
class BaseLineGen(_Generator):
    """The base class of line generators. `speed_ratio_map` maps each speed to its share of the trains."""

    speed_ratio_map: Mapping[Any, float] | None = None
    seed: int | None = None
    line_length: int = 2


def speed_initialization_helper(
    nb_agents: int, speed_ratio_map: Mapping[Any, float] | None = None, np_random: RandomState | None = None
) -> list[Any]:
    """Draw a speed for each train. Without `speed_ratio_map`, all have the speed 1."""
    if not speed_ratio_map:
        return [1.0] * nb_agents
    speeds, shares = list(speed_ratio_map), list(speed_ratio_map.values())
    if abs(sum(shares) - 1) > 1e-8 or min(shares) < 0:
        raise EmurailError(f"the shares in speed_ratio_map must add up to 1, and are {shares}")
    return [speeds[index] for index in (np_random or RandomState()).choice(len(speeds), nb_agents, p=shares)]


class SparseLineGen(BaseLineGen):
    """A line generator that gives each train a journey between stations. Also named `sparse_line_generator`.

    A journey calls at `line_length` cities, or at all if there are fewer.
    """

    def generate(
        self,
        rail: RailGridTransitionMap,
        num_agents: int,
        hints: Mapping[str, Any] | None = None,
        num_resets: int = 0,
        np_random: RandomState | None = None,
    ) -> Line:
        if not hints or not {"train_stations", "city_orientations"} <= hints.keys():
            raise EmurailError(
                "sparse_line_generator needs a rail generator whose agents_hints have train_stations and "
                "city_orientations"
            )
        track, rng = own_rail(rail).current_track(), np_random or RandomState()
        cities = hints["train_stations"][: len(hints.get("city_positions", hints["train_stations"]))]
        stations = [[track.cell_at(square) for square, _ in city] for city in cities]
        if min(len(stations), self.line_length) < 2 or not all(stations):
            raise EmurailError("trains need at least two cities with train_stations, and a line_length of at least 2")
        if any(NOWHERE in cells for cells in stations):
            raise EmurailError("one of the train_stations is off the track")
        distances = CellDistances(track, [cell for cells in stations for cell in cells])
        headings = [int(heading) % 4 for heading in hints["city_orientations"]]
        journeys = draw_sparse_journeys(track, stations, headings, distances, num_agents, self.line_length, rng)
        speeds = speed_initialization_helper(num_agents, self.speed_ratio_map, rng)
        return Line({handle: waypoints_of(track, journey) for handle, journey in enumerate(journeys)}, speeds)


def timetable_generator(
    agents: Sequence[EnvAgent], distance_map: DistanceMap, agents_hints: Any, np_random: RandomState | None = None
) -> Timetable:
    """Draw each train's departure, and allow it a little more than its running time. This is `RailEnv`'s default."""
    if not agents:
        return Timetable([], [], None)
    track, speeds = distance_map.rail.track, [each.speed_counter.speed or each.plan.top_speed for each in agents]
    journeys = [each.service.trips[0] for each in agents]
    if lost := [handle for handle, trip in enumerate(journeys) if not all(leg.places for leg in trip.legs)]:
        raise EmurailError(f"a stop or the target of train {lost[0]} is off the track")
    distances = CellDistances(track, [leg.places[0] // 4 for trip in journeys for leg in trip.legs])
    cities = len(agents_hints.get("city_positions", ())) if agents_hints else 0
    trips, limit = draw_sparse_timetable(track, journeys, speeds, distances, cities or 2, np_random or RandomState())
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


def rail_from_grid_transition_map(rail_map: Any, optionals: dict[str, Any] | None = None) -> Callable[..., Rails]:
    """Return a rail generator that always gives `rail_map`, with `optionals` as its dict of hints."""
    return _Constant((rail_map, optionals))


@dataclass
class _RailOf(_Generator):
    """A rail generator that gives a new copy of a scenario's track each time, since scripts may edit it."""

    scenario: Scenario

    def generate(self, *arguments: Any, **named: Any) -> Rails:
        grid, hints = self.scenario.grid.copy(), {"level_free_positions": self.scenario.bridges}
        return RailGridTransitionMap(grid.shape[1], len(grid), grid=grid), hints


def rail_from_file(
    filename: Source = None, load_from_package: str | None = None, env_dict: Any = None
) -> Callable[..., Rails]:
    """Return a rail generator that always gives the track in a Flatland file."""
    return _RailOf(scenario_from(filename, load_from_package, env_dict))


def line_from_file(
    filename: Source = None, load_from_package: str | None = None, env_dict: Any = None
) -> Callable[..., Line]:
    """Return a line generator that always gives the trains' waypoints and speeds in a Flatland file."""
    agents = scenario_from(filename, load_from_package, env_dict).agents
    return _Constant(Line(dict(enumerate(each.waypoints for each in agents)), [each.top_speed for each in agents]))


def timetable_from_file(
    filename: Source = None, load_from_package: str | None = None, env_dict: Any = None
) -> Callable[..., Timetable]:
    """Return a timetable generator that always gives the timetable in a Flatland file."""
    scenario = scenario_from(filename, load_from_package, env_dict)
    departures, arrivals = [each.departures for each in scenario.agents], [each.arrivals for each in scenario.agents]
    return _Constant(Timetable(departures, arrivals, scenario.limit))


empty_rail_generator = EmptyRailGen
sparse_rail_generator = SparseRailGen
sparse_line_generator = SparseLineGen
