"""`generate`, which puts cities, lines and timetables together as the files of a world."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple, Self

from numpy.random import MT19937, RandomState

from emurail.generator.cities import station_names
from emurail.generator.config import RING, GeneratorConfig, make_config
from emurail.generator.sparse_timetables import CellDistances, draw_sparse_journeys, draw_sparse_timetable
from emurail.generator.sparse_track import draw_bridges, flatland_random_state, lay_sparse_track
from emurail.generator.timetables import draw_journeys, draw_timetable
from emurail.generator.track_network import lay_network
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.language.railway_writer import GeneratedRailway
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.timetable import Breakdowns, RailSettings, Service, Trip
from emurail.laws.text import counted

DOWNTIME = (21, 51)  # The shortest and the longest breakdown, as in Flatland's contests.


class RailwayFamily(Blueprint):
    """What `generate` returns when it is given no seed.

    As a blueprint it is the railway of seed 0. An environment draws another from `config` for each episode.
    """

    config: GeneratorConfig

    def with_config(self, config: GeneratorConfig) -> Self:
        self.config = config
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), super().__reduce__()[1], {"config": self.config}


def generate(preset: int | str | None = None, **choices: Any) -> Blueprint:
    """Generate a random railway: cities, lines between them, and trains with timetables.

    The result is a `Blueprint`. Pass it to `load`, `batch_env` or `parallel_env`, or call its `write` method to put the
    world's files in a folder. The same options and seed give the same railway. Each train could keep its timetable if
    it were alone on the line; all of them together may not be able to.

    Without a `seed`, an environment plays a new railway in each episode: that of the episode's seed.

    `preset` is one of "test0" to "test14", or its number. These are the tests of Flatland 3, round 2, with the railway
    that flatland-rl 4.3.0 makes of the same seed. The keyword arguments are the options of `emurail generate`. They
    override the preset, and the defaults below apply without one:

    - `layout`: "ring", in which one line runs through all cities, or "flatland", as in a preset ("ring").
    - `width`, `height`: the size of the map in cells (40 and 30).
    - `cities`: the number of stations, from 2 to 2,000 (a seventh of the map's side).
    - `trains`: from 1 to 100,000 (12).
    - `platforms`: the most in one city, an even number up to 16 (4).
    - `rails`: the tracks between two cities, 1 or 2. In the layout "flatland", the most, up to 16 (2).
    - `single_track`: the share of lines that have one track, where the others have two. It implies "ring" (0).
    - `bridges`: the share of crossings that are level-free (0).
    - `speeds`: equally likely top speeds, as a list or as one text ("1,1/2,1/3,1/4").
    - `stops`: the most intermediate stops of one train (0).
    - `exact_platforms`: whether a target is one platform, as in Flatland, or the whole station (False).
    - `breakdown_interval`: the mean ticks between one train's breakdowns, or 0 for none (0).
    - `seed`: the seed of the generator (0).

    Raises `EmurailError` if an option is unknown or out of range, or if the cities do not fit on the map.
    """
    config = make_config(preset, choices)
    if choices.get("seed") is None:
        return RailwayFamily.from_texts(build_railway(config).texts()).with_config(config)
    return generate_with_seed(config, config.seed)


def generate_with_seed(config: GeneratorConfig, seed: int) -> Blueprint:
    """Generate the railway of one seed, from options that have been checked already."""
    return Blueprint.from_texts(build_railway(replace(config, seed=seed)).texts())


class _Parts(NamedTuple):
    """What a layout's generator makes."""

    track: GridLayout
    platforms: Sequence[Sequence[int]]  # The cells of each city's.
    speeds: Sequence[Fraction]
    trips: Sequence[Trip]
    limit: int


def _ring(config: GeneratorConfig, rng: RandomState) -> _Parts:
    sizes = config.height, config.width, config.cities, config.platforms // 2, config.rails
    network = lay_network(*sizes, config.bridges, rng, config.single_track)
    track = GridLayout.from_grid(network.grid, network.bridges)
    platforms = [[track.cell_at(square) for square in city.platforms()] for city in network.cities]
    speeds = [config.speeds[index] for index in rng.randint(len(config.speeds), size=config.trains)]
    journeys = draw_journeys(track, platforms, config.trains, config.stops, config.exact_platforms, rng)
    return _Parts(track, platforms, speeds, *draw_timetable(track, journeys, speeds, rng))


def _flatland(config: GeneratorConfig, rng: RandomState) -> _Parts:
    sizes = config.height, config.width, config.cities, config.platforms // 2, config.rails
    network = lay_sparse_track(*sizes, False, rng)
    track = GridLayout.from_grid(network.grid, draw_bridges(network.grid, config.bridges, rng))
    platforms = [[track.cell_at(square) for square in city.platforms()] for city in network.cities]
    distances = CellDistances(track, [cell for cells in platforms for cell in cells])
    headings = [city.heading for city in network.cities]
    journeys = draw_sparse_journeys(track, platforms, headings, distances, config.trains, config.stops + 2, rng)
    shares = [1 / len(config.speeds)] * len(config.speeds)
    speeds = [config.speeds[index] for index in rng.choice(len(shares), config.trains, p=shares)]
    trips, limit = draw_sparse_timetable(track, journeys, speeds, distances, len(platforms), rng)
    return _Parts(track, platforms, speeds, trips, limit)


def build_railway(config: GeneratorConfig) -> GeneratedRailway:
    """Generate the railway that some options describe, without writing it as text."""
    is_ring = config.layout == RING
    # NumPy keeps the numbers of these generators the same in every release.
    rng = RandomState(MT19937(config.seed)) if is_ring else flatland_random_state(config.seed)
    parts = (_ring if is_ring else _flatland)(config, rng)
    stations = dict(zip(station_names(len(parts.platforms), rng), parts.platforms, strict=True))
    interval = config.breakdown_interval
    trains = counted(config.trains, "train")
    return GeneratedRailway(
        name=f"The {next(iter(stations))} railway",
        description=f"Generated from seed {config.seed}: {len(stations):,} cities and {trains}.",
        track=parts.track,
        stations=stations,
        services=[Service(speed, (trip,)) for speed, trip in zip(parts.speeds, parts.trips, strict=True)],
        settings=RailSettings(breakdowns=Breakdowns(Fraction(1, interval), *DOWNTIME) if interval else Breakdowns()),
        limit=parts.limit,
        may_be_faulty=not is_ring,
    )
