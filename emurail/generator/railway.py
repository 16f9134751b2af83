"""A whole random railway, as the files of a world."""

from fractions import Fraction
from typing import Any

from numpy.random import MT19937, RandomState

from emurail.generator.cities import station_names
from emurail.generator.config import GeneratorConfig, brief_of
from emurail.generator.lines import lay_network
from emurail.generator.timetables import draw_journeys, draw_timetable
from emurail.language.blueprint import Blueprint
from emurail.laws.rail.language.generated_railway import GeneratedRailway
from emurail.laws.rail.model.grid import GridLayout
from emurail.laws.rail.model.timetable import Breakdowns, RailSettings, Service
from emurail.laws.text import counted

DOWNTIME = (21, 51)  # The shortest and the longest breakdown, as in Flatland's contests.


def generate(preset: int | str | None = None, **choices: Any) -> Blueprint:
    """A random railway, for `load`, `batch_env` or `parallel_env` to take, or to `write` into a folder.

    `preset` is one of "test0" to "test14". The choices are the options of `emurail generate`: `width`, `height`,
    `cities`, `trains`, `platforms`, `rails`, `single_track`, `speeds`, `stops`, `exact_platforms`, `bridges`,
    `breakdown_interval` and `seed`.
    """
    return Blueprint.from_texts(_sketch(brief_of(preset, choices)).texts())


def _sketch(brief: GeneratorConfig) -> GeneratedRailway:
    draws = RandomState(MT19937(brief.seed))  # NumPy keeps this generator's numbers the same in every release.
    sizes = brief.height, brief.width, brief.cities, brief.platforms // 2, brief.rails
    network = lay_network(*sizes, brief.bridges, False, draws, brief.single_track)
    track = GridLayout.from_grid(network.grid, network.bridges)
    platforms = [[track.cell_at(square) for square in city.platforms()] for city in network.cities]
    speeds = [brief.speeds[index] for index in draws.randint(len(brief.speeds), size=brief.trains)]
    journeys = draw_journeys(track, platforms, brief.trains, brief.stops, brief.exact_platforms, draws)
    workings, limit = draw_timetable(track, journeys, speeds, draws)
    stations = dict(zip(station_names(brief.cities, draws), platforms, strict=True))
    interval = brief.breakdown_interval
    return GeneratedRailway(
        name=f"The {next(iter(stations))} railway",
        description=f"Generated from seed {brief.seed}: {brief.cities:,} cities and {counted(brief.trains, 'train')}.",
        track=track,
        stations=stations,
        services=[Service(speed, (working,)) for speed, working in zip(speeds, workings, strict=True)],
        settings=RailSettings(breakdowns=Breakdowns(Fraction(1, interval), *DOWNTIME) if interval else Breakdowns()),
        limit=limit,
    )
