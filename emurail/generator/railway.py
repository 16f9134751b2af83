"""`generate`, which puts cities, lines and timetables together as the files of a world."""

from fractions import Fraction
from typing import Any

from numpy.random import MT19937, RandomState

from emurail.generator.cities import station_names
from emurail.generator.config import GeneratorConfig, make_config
from emurail.generator.timetables import draw_journeys, draw_timetable
from emurail.generator.track_network import lay_network
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.language.railway_writer import GeneratedRailway
from emurail.laws.rail.model.grid_layout import GridLayout
from emurail.laws.rail.model.timetable import Breakdowns, RailSettings, Service
from emurail.laws.text import counted

DOWNTIME = (21, 51)  # The shortest and the longest breakdown, as in Flatland's contests.


def generate(preset: int | str | None = None, **choices: Any) -> Blueprint:
    """Generate a random railway: cities on a ring line, and trains with timetables.

    The result is a `Blueprint`. Pass it to `load`, `batch_env` or `parallel_env`, or call its `write` method to put the
    world's files in a folder. The same options and seed give the same railway. Each train could keep its timetable if
    it were alone on the line; all of them together may not be able to.

    `preset` is one of "test0" to "test14", or its number. These have the sizes of the tests of Flatland 3, round 2. The
    keyword arguments are the options of `emurail generate`. They override the preset, and the defaults below apply
    without one:

    - `width`, `height`: the size of the map in cells (40 and 30).
    - `cities`: the number of stations, from 2 to 2,000 (a seventh of the map's side).
    - `trains`: from 1 to 100,000 (12).
    - `platforms`: the most in one city, an even number up to 16 (4).
    - `rails`: the tracks between two cities, 1 or 2 (2).
    - `single_track`: the share of lines that have one track, where the others have two (0).
    - `bridges`: the share of crossings that are level-free (0).
    - `speeds`: equally likely top speeds, as a list or as one text ("1,1/2,1/3,1/4").
    - `stops`: the most intermediate stops of one train (0).
    - `exact_platforms`: whether a target is one platform, as in Flatland, or the whole station (False).
    - `breakdown_interval`: the mean ticks between one train's breakdowns, or 0 for none (0).
    - `seed`: the seed of the generator (0).

    Raises `EmurailError` if an option is unknown or out of range, or if the cities do not fit on the map.
    """
    return Blueprint.from_texts(_build_railway(make_config(preset, choices)).texts())


def _build_railway(config: GeneratorConfig) -> GeneratedRailway:
    rng = RandomState(MT19937(config.seed))  # NumPy keeps this generator's numbers the same in every release.
    sizes = config.height, config.width, config.cities, config.platforms // 2, config.rails
    network = lay_network(*sizes, config.bridges, False, rng, config.single_track)
    track = GridLayout.from_grid(network.grid, network.bridges)
    platforms = [[track.cell_at(square) for square in city.platforms()] for city in network.cities]
    speeds = [config.speeds[index] for index in rng.randint(len(config.speeds), size=config.trains)]
    journeys = draw_journeys(track, platforms, config.trains, config.stops, config.exact_platforms, rng)
    trips, limit = draw_timetable(track, journeys, speeds, rng)
    stations = dict(zip(station_names(config.cities, rng), platforms, strict=True))
    interval = config.breakdown_interval
    trains = counted(config.trains, "train")
    return GeneratedRailway(
        name=f"The {next(iter(stations))} railway",
        description=f"Generated from seed {config.seed}: {config.cities:,} cities and {trains}.",
        track=track,
        stations=stations,
        services=[Service(speed, (trip,)) for speed, trip in zip(speeds, trips, strict=True)],
        settings=RailSettings(breakdowns=Breakdowns(Fraction(1, interval), *DOWNTIME) if interval else Breakdowns()),
        limit=limit,
    )
